package onprest_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// twoSources gives a registry whose sources primary and other are both one database, with the table notes.
func twoSources(t *testing.T) (*onprest.Registry, *dialecttest.Database) {
	t.Helper()
	db := testdb.New(t, "postgres")
	db.Exec(t, "create table notes (id integer unique deferrable initially deferred)")
	source, err := json.Marshal(db.Source)
	if err != nil {
		t.Fatal(err)
	}
	cfg := db.Config("")
	cfg.FS = fstest.MapFS{"capability.yaml": {Data: fmt.Appendf(nil, `
sources: {databases: {primary: %s, other: %[1]s}}
capabilities:
  add:
    executor: {source: primary, sql: "insert into notes values (:n)"}
    input: {properties: {n: {type: integer, default: 1}}}
    policy: {readonly: false, max_concurrent: 1}
  add_other:
    executor: {source: other, sql: "insert into notes values (9)"}
    policy: {readonly: false}
  count_other:
    executor: {source: other, sql: "select count(*) + 1 as n from notes"}
    output: {data: {}}
`, source)}}
	return dialecttest.Load(t, cfg), db
}

func TestTransact(t *testing.T) {
	reg, db := twoSources(t)
	expect := func(ctx context.Context, t *testing.T, name string, params onprest.Params, want string) {
		t.Helper()
		if got := dialecttest.Summary(reg.Call(ctx, name, params)); got != want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
	var kept context.Context
	for _, c := range []struct {
		name       string
		then       func(ctx context.Context, t *testing.T, cancel func())
		want, rows string
	}{
		{"reads another source", func(ctx context.Context, t *testing.T, _ func()) { expect(ctx, t, "count_other", nil, oneRow) }, "", "1"},
		{"writes to another source", func(ctx context.Context, t *testing.T, _ func()) {
			expect(ctx, t, "add_other", nil, "INTERNAL_ERROR not_started")
		}, "INTERNAL_ERROR rolled_back", "0"},
		{"nests", func(ctx context.Context, t *testing.T, _ func()) {
			err := reg.Transact(ctx, "primary", nil, func(context.Context) error { panic("it ran") })
			if got := dialecttest.Summary(nil, err); got != "INTERNAL_ERROR not_started" {
				t.Errorf("got %s", got)
			}
		}, "INTERNAL_ERROR rolled_back", "0"},
		{"calls what does not exist", func(ctx context.Context, t *testing.T, _ func()) {
			expect(ctx, t, "missing", nil, "NOT_FOUND not_started")
		}, "NOT_FOUND rolled_back", "0"},
		{"breaks a deferred constraint", func(ctx context.Context, t *testing.T, _ func()) {
			expect(ctx, t, "add", nil, `{"count":1}`)
		}, "CONFLICT rolled_back", "0"},
		{"is canceled", func(_ context.Context, _ *testing.T, cancel func()) { cancel() }, "CANCELED rolled_back", "0"},
		{"calls from many goroutines", func(ctx context.Context, t *testing.T, _ func()) {
			var running sync.WaitGroup
			for n := range 8 {
				running.Go(func() { expect(ctx, t, "add", onprest.Params{"n": n + 2}, `{"count":1}`) })
			}
			running.Wait()
		}, "", "9"},
		{"keeps its context", func(ctx context.Context, _ *testing.T, _ func()) { kept = context.WithoutCancel(ctx) }, "", "1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db.Exec(t, "delete from notes")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			got := ""
			if err := reg.Transact(ctx, "primary", nil, func(ctx context.Context) error {
				expect(ctx, t, "add", nil, `{"count":1}`)
				c.then(ctx, t, cancel)
				return nil
			}); err != nil {
				got = dialecttest.Summary(nil, err)
			}
			if rows := db.Value(t, "select count(*) from notes"); got != c.want || rows != c.rows {
				t.Errorf("got %q and %s rows, want %q and %s", got, rows, c.want, c.rows)
			}
		})
	}
	expect(kept, t, "add", onprest.Params{"n": 2}, "INTERNAL_ERROR not_started")
}

func TestTransactGivenItsContextsError(t *testing.T) {
	reg, _ := twoSources(t)
	ctx, cancel := context.WithCancel(t.Context())
	err := reg.Transact(ctx, "primary", nil, func(ctx context.Context) error {
		cancel()
		return ctx.Err()
	})
	if got := dialecttest.Summary(nil, err); got != "CANCELED no_change" {
		t.Errorf("got %s", got)
	}
}

func TestTransactWithAPanic(t *testing.T) {
	reg, db := twoSources(t)
	func() {
		defer func() {
			if v := recover(); v != "the host's" {
				t.Errorf("recovered %v", v)
			}
		}()
		t.Error(reg.Transact(t.Context(), "primary", nil, func(ctx context.Context) error {
			if _, err := reg.Call(ctx, "add", nil); err != nil {
				return err
			}
			panic("the host's")
		}))
	}()
	dialecttest.Expect(t, reg, "add", nil, `{"count":1}`)
	if rows := db.Value(t, "select count(*) from notes"); rows != "1" {
		t.Errorf("the table has %s rows, want only the later one", rows)
	}
}

func TestWithTxMisused(t *testing.T) {
	reg, db := twoSources(t)
	tx, err := db.Owner.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	for name, ctx := range map[string]context.Context{
		"no transaction": reg.WithTx(t.Context(), "primary", nil),
		"a misspelling":  reg.WithTx(t.Context(), "primry", tx),
		"another source": reg.WithTx(t.Context(), "other", tx),
	} {
		if got := dialecttest.Summary(reg.Call(ctx, "add", nil)); got != "INTERNAL_ERROR not_started" {
			t.Errorf("with %s the write gave %s", name, got)
		}
	}
}

var onCall = testdb.Declare("count", "select count(*) as n from doctors where on_call = 1", "", "") +
	testdb.Declare("leave", "update doctors set on_call = 0 where id = :id", "id: {type: integer}", "readonly: false")

func twoDoctors(t *testing.T, engine string) (*onprest.Registry, *dialecttest.Database) {
	t.Helper()
	db := testdb.New(t, engine)
	db.Exec(t, "create table doctors (id integer primary key, on_call integer)", "insert into doctors values (1, 1), (2, 1)")
	return db.Load(t, onCall), db
}

func begin(ctx context.Context, t *testing.T, pool *sql.DB, level sql.IsolationLevel, statements ...string) *sql.Tx {
	t.Helper()
	tx, err := pool.BeginTx(ctx, &sql.TxOptions{Isolation: level})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tx.Rollback() })
	for _, statement := range statements {
		if _, err := tx.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	return tx
}

func callIn(ctx context.Context, reg *onprest.Registry, tx *sql.Tx, name string, params onprest.Params) string {
	return dialecttest.Summary(reg.Call(reg.WithTx(ctx, "primary", tx), name, params))
}

// Each transaction sees that two are on call, and lets one leave. The first round prepares the statements.
func TestWithTxStaysSerializable(t *testing.T) {
	reg, db := twoDoctors(t, "postgres")
	for range 2 {
		db.Exec(t, "update doctors set on_call = 1")
		var txs [2]*sql.Tx
		for i := range txs {
			txs[i] = begin(t.Context(), t, db.Owner, sql.LevelSerializable)
			callIn(t.Context(), reg, txs[i], "count", nil)
		}
		for i, tx := range txs {
			callIn(t.Context(), reg, tx, "leave", onprest.Params{"id": i + 1})
		}
		err := errors.Join(txs[0].Commit(), txs[1].Commit())
		if left := db.Value(t, "select sum(on_call) from doctors"); left != "1" {
			t.Errorf("%s are on call, want 1 (the commits gave %v)", left, err)
		}
	}
}

func TestWithTxThatTheEngineHasEnded(t *testing.T) {
	for engine, ending := range map[string]string{
		"postgres": "commit", "mysql": "create table other (n integer)", "mariadb": "create table other (n integer)",
		"sqlite": "insert or rollback into doctors values (1, 1)",
	} {
		t.Run(engine, func(t *testing.T) {
			reg, db := twoDoctors(t, engine)
			tx := begin(t.Context(), t, db.Owner, sql.LevelDefault)
			_, _ = tx.Exec(ending) // SQLite's fails, on purpose.
			got := callIn(t.Context(), reg, tx, "leave", onprest.Params{"id": 1})
			if left := db.Value(t, "select sum(on_call) from doctors"); got != "EXECUTION_FAILED not_started" || left != "2" {
				t.Errorf("got %s with %s on call, want not_started with 2", got, left)
			}
		})
	}
}

func TestWithTxWhoseContextEnds(t *testing.T) {
	reg, db := twoDoctors(t, "postgres")
	begin(t.Context(), t, db.Owner, sql.LevelDefault, "update doctors set on_call = 1")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tx, got := begin(ctx, t, db.Owner, sql.LevelDefault), make(chan string)
	go func() { got <- callIn(ctx, reg, tx, "leave", onprest.Params{"id": 1}) }()
	db.Await(t, "select count(*) from pg_stat_activity where usename = '{{user}}' and wait_event_type = 'Lock'", "1")
	cancel()
	if got := <-got; got != "CANCELED rolled_back" {
		t.Errorf("got %s", got)
	}
}

// A read that loses a deadlock ends the host's transaction, whose connection then serves others.
func TestWithTxLeavesTheHostItsConnection(t *testing.T) {
	for _, engine := range []string{"mysql", "mariadb"} {
		t.Run(engine, func(t *testing.T) {
			reg, db := twoDoctors(t, engine)
			pool, err := db.OpenPool(db.Source)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = pool.Close() })
			session := func() (id string) {
				if err := pool.QueryRow("select connection_id()").Scan(&id); err != nil {
					t.Fatal(err)
				}
				return id
			}
			before := session()
			rival := begin(t.Context(), t, db.Admin, sql.LevelDefault, // The server undoes the smaller transaction.
				"insert into doctors values (3, 0), (4, 0), (5, 0), (6, 0), (7, 0), (8, 0)", "update doctors set on_call = 0 where id = 2")
			tx, got := begin(t.Context(), t, pool, sql.LevelSerializable, "select id from doctors where id = 1"), make(chan string)
			go func() { got <- callIn(t.Context(), reg, tx, "count", nil) }()
			if _, err := rival.Exec("update doctors set on_call = 0 where id = 1"); err != nil {
				t.Error(err)
			}
			if got, err := <-got, tx.Commit(); got != "EXECUTION_FAILED no_change" || !errors.Is(err, sql.ErrTxDone) {
				t.Errorf("got %s, and %v from the commit", got, err)
			}
			if err := reg.Close(); err != nil { // It waits for any KILL.
				t.Error(err)
			}
			if after := session(); after != before {
				t.Errorf("the host's session was %s and is %s", before, after)
			}
		})
	}
}
