package bench

import (
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/sqlite"
	"github.com/onprest-go/onprest/onpresttest"
)

var quickStart = onprest.Config{File: "../../testdata/quickstart/capability.yaml", Dialects: []dialect.Dialect{sqlite.New()}}

// oneTest ends when its cleanup is called, so that fakes do not pile up until the benchmark does.
type oneTest struct {
	*testing.B
	cleanup func()
}

func (t *oneTest) Cleanup(f func()) { t.cleanup = f }

func loadFake(t onpresttest.T) *onprest.Registry {
	reg, fake := onpresttest.Load(t, quickStart)
	fake.On("get_customer").With(onprest.Params{"customer_id": 1}).Rows(map[string]any{"id": 1, "name": "Example Books", "email": "books@example.com"})
	return reg
}

// BenchmarkFake sets a fake beside the other way to test without a server, a scratch SQLite database.
func BenchmarkFake(b *testing.B) {
	b.Run("load", func(b *testing.B) {
		race(b, runner{"fake", func() error {
			t := &oneTest{B: b}
			loadFake(t)
			t.cleanup()
			return nil
		}}, runner{"sqlite", func() error {
			reg, err := onprest.Load(quickStart)
			if err != nil {
				return err
			}
			return reg.Close()
		}})
	})
	j := &job{capability: "get_customer", input: input{CustomerID: 1}, count: 1}
	faked, scratch := loadFake(b), dialecttest.Load(b, quickStart)
	for _, c := range []struct {
		name string
		way  func(b *testing.B, name string, reg *onprest.Registry) way
	}{{"go", j.inGo}, {"http", j.throughHandler}, {"mcp", j.throughMCP}} {
		b.Run(c.name, func(b *testing.B) { j.race(b, c.way(b, "fake", faked), c.way(b, "sqlite", scratch)) })
	}
}
