package postgres_test

import (
	"context"
	"database/sql"
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestRoundTrips(t *testing.T) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(newNotes(t, shared(t))))
	reg := db.Load(t, notes)
	for name, want := range map[string]int{"get": 1, "add": 2} {
		// The first call prepares, and one that follows a pause checks its connection.
		fewest := math.MaxInt
		for range 4 {
			before := proxy.Exchanges()
			if _, err := reg.Call(t.Context(), name, id(1)); err != nil {
				t.Fatal(err)
			}
			fewest = min(fewest, proxy.Exchanges()-before)
		}
		if fewest != want {
			t.Errorf("%s takes %d round trips, want %d", name, fewest, want)
		}
	}
}

func TestAllocationsDoNotGrowWithTheRows(t *testing.T) {
	document := "jsonb_build_object('g', g)"
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		document = "null::jsonb" // The race detector makes sync.Pool drop the JSON library's decoders.
	}
	reg := testdb.New(t, "postgres").Load(t, testdb.Declare("rows", `select g, 'é"' || g as text, g / 7.0 as exact, g / 7.0::float8 as float,
		g > 1 as flag, now() as instant, current_date as day, md5(g::text)::uuid as uuid, int4send(g) as bytes,
		`+document+` as json, array[g, g] as list, g * interval '1 hour' as span, null::text as nothing
		from generate_series(1, :n) g`, "n: {type: integer}", "max_rows: 10000, max_output_bytes: 16MB, timeout: 60s"))
	allocations := func(rows int64) float64 {
		return testing.AllocsPerRun(3, func() {
			if res, err := reg.Call(t.Context(), "rows", onprest.Params{"n": rows}); err != nil || res.Count() != rows {
				t.Fatalf("want %d rows: %v", rows, err)
			}
		})
	}
	const slack = 30 // for the result's buffer
	if few, many := allocations(10), allocations(2000); many > few+slack {
		t.Errorf("10 rows take %.0f allocations, and 2000 take %.0f", few, many)
	}
}

func TestCallsRecoverThoughALoginOutlastsTheirTimeout(t *testing.T) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(newNotes(t, shared(t))))
	reg := db.Load(t, testdb.Declare("get", "select 1 as n", "", "timeout: 400ms"))
	proxy.SetLatency(100 * time.Millisecond) // A login takes five exchanges, and a first call two.
	proxy.CutAll()
	var got []string
	for len(got) < 50 && !slices.Contains(got, `{"rows":[{"n":1}],"count":1}`) {
		got = append(got, dialecttest.Summary(reg.Call(t.Context(), "get", nil)))
	}
	if len(got) == 1 || len(got) == 50 {
		t.Errorf("got %q, want timeouts and then a success", got)
	}
}

func TestAHugeRowIsNotHeldInsideATransaction(t *testing.T) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(shared(t).NewDatabase(t)))
	reg := db.Load(t, testdb.Declare("huge", "select repeat('x', 64 << 20) as x", "", "timeout: 60s"))
	err := reg.Transact(t.Context(), "primary", nil, func(ctx context.Context) error {
		_, err := reg.Call(ctx, "huge", nil)
		return err
	})
	if got := dialecttest.Summary(nil, err); got != "LIMIT_EXCEEDED no_change" || proxy.Received() > 32<<20 {
		t.Errorf("got %s after %d bytes", got, proxy.Received())
	}
}

func TestTransactBeginsWithItsFirstCall(t *testing.T) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(newNotes(t, shared(t))))
	reg := db.With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}}).Load(t, notes+
		testdb.Declare("level", "select current_setting('transaction_isolation') as level", "", ""))
	serializable, fewest := &sql.TxOptions{Isolation: sql.LevelSerializable}, math.MaxInt
	for range 4 {
		before := proxy.Exchanges()
		if err := reg.Transact(t.Context(), "primary", serializable, func(ctx context.Context) error {
			if got := dialecttest.Summary(reg.Call(ctx, "level", nil)); got != `{"rows":[{"level":"serializable"}],"count":1}` {
				t.Errorf("got %s", got)
			}
			_, err := reg.Call(ctx, "add", id(1))
			return err
		}); err != nil {
			t.Fatal(err)
		}
		fewest = min(fewest, proxy.Exchanges()-before)
		// One that makes no call leaves nothing behind for the next.
		if err := reg.Transact(t.Context(), "primary", serializable, func(context.Context) error { return nil }); err != nil {
			t.Fatal(err)
		}
		dialecttest.Expect(t, reg, "level", nil, `{"rows":[{"level":"read committed"}],"count":1}`)
	}
	if rows := db.Value(t, "select count(*) from notes"); fewest != 3 || rows != "4" {
		t.Errorf("two calls and a commit take %d round trips, and left %s rows; want 3 and 4", fewest, rows)
	}
}
