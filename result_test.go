package onprest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func marshal(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestResult(t *testing.T) {
	db := testdb.New(t, "sqlite")
	db.Exec(t, "create table t (n integer)", "insert into t values (1), (9007199254740993)")
	reg := db.Load(t, testdb.Declare("all", "select n from t order by n", "", "max_rows: 2")+
		testdb.Declare("first", "select n from t order by n", "", "max_rows: 1")+
		testdb.Declare("touch", "update t set n = n", "", "readonly: false"))
	for _, c := range []struct {
		name, json string
		count      int64
		truncated  bool
	}{
		{"all", `{"rows":[{"n":1},{"n":9007199254740993}],"count":2}`, 2, false},
		{"first", `{"rows":[{"n":1}],"count":1,"truncated":true}`, 1, true},
		{"touch", `{"count":2}`, 2, false},
	} {
		res, err := reg.Call(t.Context(), c.name, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := marshal(t, res); got != c.json || string(res.JSON()) != c.json || res.Count() != c.count || res.Truncated() != c.truncated {
			t.Errorf("got %s, Count %d, Truncated %t; want %s", got, res.Count(), res.Truncated(), c.json)
		}
	}
}

// loadRepeat loads a capability that gives the row {"s": s} n times, up to 100.
func loadRepeat(t *testing.T, policy string) *onprest.Registry {
	t.Helper()
	db := testdb.New(t, "sqlite")
	db.Exec(t, "create table t as with recursive r (n) as (select 0 union all select n + 1 from r where n < 99) select n from r")
	return db.Load(t, testdb.Declare("repeat", "select :s as s from t where n < :n", "s: {type: string}, n: {type: integer}", policy))
}

func repeated(s string, n int) string {
	return fmt.Sprintf(`{"rows":[%s],"count":%d}`, strings.Repeat(`,{"s":"`+s+`"}`, n)[1:], n)
}

// A result of up to 64 KB is written in a buffer that calls share.
func TestLargeResultsAreIntactAndNeverShared(t *testing.T) {
	reg := loadRepeat(t, "timeout: 60s")
	type shape struct{ width, rows int }
	var shapes []shape
	for size := 64<<10 - 2; size <= 64<<10+14; size++ { // The edge falls on each byte of the ending.
		shapes = append(shapes, shape{size - len(repeated("", 1)), 1}, shape{1, 1})
	}
	for rows := 60; rows <= 68; rows++ {
		shapes = append(shapes, shape{1015, rows})
	}
	shapes = append(shapes, shape{9000, 100}, shape{700, 100}, shape{32 << 10, 2}, shape{1, 100})

	var callers sync.WaitGroup
	kept := make([]map[*onprest.Result]string, 3)
	for caller := range kept {
		kept[caller] = map[*onprest.Result]string{}
		callers.Go(func() {
			for i, s := range shapes {
				text := strings.Repeat(string(rune('a'+(8*caller+i)%26)), s.width)
				res, err := reg.Call(t.Context(), "repeat", onprest.Params{"s": text, "n": s.rows})
				if err != nil {
					t.Error(err)
					return
				}
				kept[caller][res] = repeated(text, s.rows)
			}
		})
	}
	callers.Wait()
	for _, results := range kept {
		for res, want := range results {
			if got := res.JSON(); string(got) != want {
				t.Errorf("got %d bytes, %.40s...; want %d bytes, %.40s...", len(got), got, len(want), want)
			}
		}
	}
}

func TestOutputLimitIsExact(t *testing.T) {
	for _, kilobytes := range []int{1, 63, 64, 65, 200} {
		reg := loadRepeat(t, fmt.Sprintf("max_output_bytes: %dKB", kilobytes))
		for _, rows := range []int{1, 3, 100} {
			text := strings.Repeat("x", (kilobytes<<10-len(repeated("", rows)))/rows)
			dialecttest.Expect(t, reg, "repeat", onprest.Params{"s": text, "n": rows}, repeated(text, rows))
			dialecttest.Expect(t, reg, "repeat", onprest.Params{"s": text + "x", "n": rows}, "LIMIT_EXCEEDED no_change")
		}
	}
}
