package bench

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/onprest-go/onprest/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m, func() { _ = os.RemoveAll(commandFolder) }) }

// runner is one way to do a job.
type runner struct {
	name string
	run  func() error
}

// race gives the runners short turns, one after the other, so that a change in
// the machine's speed meets them all. It reports the first one's median time,
// and how many times as fast it is as each of the others.
func race(b *testing.B, runners ...runner) {
	b.Helper()
	// A slow job gets more time than -benchtime, so that there is a median to take.
	const turn, leastRounds, patience = 5 * time.Millisecond, 9, 10 * time.Second
	times := make([][]float64, len(runners))
	round := func() {
		for i, r := range runners {
			calls, start := 0, time.Now()
			for ; calls == 0 || time.Since(start) < turn; calls++ {
				if err := r.run(); err != nil {
					b.Fatalf("%s: %v", r.name, err)
				}
			}
			times[i] = append(times[i], float64(time.Since(start))/float64(calls))
		}
	}
	round()
	clear(times) // That one warmed the connections.
	for b.Loop() {
		round()
	}
	for start := time.Now(); len(times[0]) < leastRounds && time.Since(start) < patience; {
		round()
	}
	b.ReportMetric(median(times[0]), "ns/op")
	for i := 1; i < len(runners); i++ {
		ratios := make([]float64, len(times[0]))
		for j := range ratios {
			ratios[j] = times[i][j] / times[0][j]
		}
		b.ReportMetric(median(ratios), "x-"+runners[i].name)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
