package csvin

import (
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/onprest-go/onprest/internal/testseed"
	"github.com/onprest-go/onprest/internal/toolpack/filetext"
)

func TestMain(m *testing.M) {
	testseed.Fix(500)
	os.Exit(m.Run())
}

var options = Options{Known: func(name string) bool { return name == "a" || name == "b" }, RowBytes: 4 << 20}

func TestCellsAndLinesComeBackAsTheyWereWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		delimiter := rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "delimiter")
		cell := rapid.Custom(func(t *rapid.T) Cell {
			text := rapid.StringOfN(rapid.RuneFrom([]rune("xé \",;\t\n")), 0, 5, -1).Draw(t, "text")
			must := text != strings.TrimSpace(text) || strings.HasPrefix(text, `"`) || strings.ContainsAny(text, delimiter+"\n")
			return Cell{text, must || rapid.Bool().Draw(t, "quoted")}
		})
		file := "a" + delimiter + "b\n"
		var rows [][]Cell
		var lines []int64
		for _, row := range rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 0, 6).Draw(t, "rows") {
			file += strings.Repeat("\n", rapid.IntRange(0, 2).Draw(t, "empty lines"))
			if row[0] != (Cell{}) || row[1] != (Cell{}) {
				rows, lines = append(rows, row), append(lines, int64(1+strings.Count(file, "\n")))
			}
			for i, c := range row {
				if c.Quoted {
					c.Text = `"` + strings.ReplaceAll(c.Text, `"`, `""`) + `"`
				}
				file += c.Text + []string{delimiter, "\n"}[i]
			}
		}
		file = strings.ReplaceAll(file, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"))
		r, err := NewReader(iotest.OneByteReader(strings.NewReader(file)), options)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range rows {
			if got, line, err := r.Next(); err != nil || !slices.Equal(got, want) || line != lines[i] {
				t.Fatalf("%q: got %v on line %d (%v), want %v on line %d", file, got, line, err, want, lines[i])
			}
		}
		if _, _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("%q: got %v at the end", file, err)
		}
	})
}

// endless gives one byte for ever.
type endless byte

func (e endless) Read(buf []byte) (int, error) {
	for i := range buf {
		buf[i] = byte(e)
	}
	return len(buf), nil
}

func TestAnEndlessRowIsRefusedInLittleMemory(t *testing.T) {
	for start, filler := range map[string]endless{"a,b\n1,": 'x', "a,b\n1,\"": '\n', "a,b\n": ',', "a,b\n2,": '"', "": 'x', "a": ','} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r, err := NewReader(io.MultiReader(strings.NewReader(start), filler), options)
		if err == nil {
			_, _, err = r.Next()
		}
		runtime.ReadMemStats(&after)
		if _, ok := errors.AsType[*filetext.RowTooLong](err); !ok {
			t.Errorf("%q and %q: got %v", start, filler, err)
		}
		// That counts garbage too.
		if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 150 {
			t.Errorf("%q and %q: %d MB were allocated", start, filler, spent)
		}
	}
}
