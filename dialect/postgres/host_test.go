package postgres_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

func hostPool(t *testing.T, d *testserver.Database, options string, size int) *sql.DB {
	t.Helper()
	pool, err := sql.Open("pgx", d.DSN()+options)
	if err != nil {
		t.Fatal(err)
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func TestHostPoolIsLeftAsItWas(t *testing.T) {
	d := shared(t).NewDatabase(t)
	newLedger(t, d, "t", "current_setting('app.tenant', true)")
	pool := hostPool(t, d, "", 1)
	session := func() (state string) {
		t.Helper()
		if err := pool.QueryRow(`select concat_ws(' ', pg_backend_pid(), nullif(current_setting('app.tenant', true), ''), now() = statement_timestamp(),
			(select count(*) from pg_prepared_statements), (select md5(string_agg(setting, '' order by name)) from pg_settings))`).Scan(&state); err != nil {
			t.Fatal(err)
		}
		return state
	}
	before := session()
	db := testdb.Of(d).With(tenantSetting).With(dialecttest.Keys{"time_zone": "Asia/Tokyo"})
	reg := dialecttest.Load(t, testdb.OnPool(db, sqlx.NewDb(pool, "pgx"), ledger+
		testdb.Declare("zone", "select current_setting('TimeZone') as zone, set_config('work_mem', '77MB', false) as m", "", "")))
	ctx := onprest.WithValue(t.Context(), "tenant", "t7")
	for name, want := range map[string]string{
		"owners": `{"rows":[{"owner":"t7"}],"count":1}`, "touch": `{"count":2}`, "fail": "EXECUTION_FAILED no_change",
		"zone": `{"rows":[{"zone":"Asia/Tokyo","m":"77MB"}],"count":1}`,
	} {
		if got := dialecttest.Summary(reg.Call(ctx, name, nil)); got != want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
	if err := reg.Close(); err != nil {
		t.Fatal(err)
	}
	if after := session(); after != before {
		t.Errorf("the session was\n%s and is\n%s", before, after)
	}
}

func TestSettingsInTheHostsTransaction(t *testing.T) {
	d := shared(t).NewDatabase(t)
	newLedger(t, d, "t", "current_setting('app.tenant', true)")
	reg := testdb.Of(d).With(tenantSetting).Load(t, ledger)
	tx, err := d.Owner.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	ctx := onprest.WithValue(reg.WithTx(t.Context(), "primary", tx), "tenant", "t7")
	for _, own := range []string{"", "t1"} {
		if own != "" {
			if _, err := tx.Exec("select set_config('app.tenant', $1, true)", own); err != nil {
				t.Fatal(err)
			}
		}
		for name, want := range map[string]string{"owners": `{"rows":[{"owner":"t7"}],"count":1}`, "touch": `{"count":2}`, "fail": "EXECUTION_FAILED no_change"} {
			if got := dialecttest.Summary(reg.Call(ctx, name, nil)); got != want {
				t.Errorf("%s gave %s, want %s", name, got, want)
			}
			var seen string
			if err := tx.QueryRow("select coalesce(max(owner), '') from ledger").Scan(&seen); err != nil || seen != own {
				t.Errorf("after %s the host sees the rows of %q (%v), want %q", name, seen, err, own)
			}
		}
	}
}

// wrapper hides pgx's connection, as a driver that adds tracing does. If it is
// strict, it takes only database/sql's own kinds of argument, as other drivers do.
type wrapper struct {
	dsn    string
	strict bool
}

type wrappedConn struct {
	driver.Conn
	driver.ExecerContext
	strict bool
}

func (w wrapper) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (w wrapper) Connect(context.Context) (driver.Conn, error) {
	c, err := w.Driver().Open(w.dsn)
	if err != nil {
		return nil, err
	}
	return wrappedConn{c, c.(driver.ExecerContext), w.strict}, nil
}

func (c wrappedConn) CheckNamedValue(*driver.NamedValue) error {
	if c.strict {
		return driver.ErrSkip
	}
	return nil
}

func wrappedPool(t *testing.T, w wrapper) *sql.DB {
	t.Helper()
	pool := sql.OpenDB(w)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func TestWrappedDriver(t *testing.T) {
	d := newNotes(t, shared(t))
	reg := dialecttest.Load(t, testdb.OnPool(testdb.Of(d), wrappedPool(t, wrapper{dsn: d.DSN()}), notes))
	dialecttest.Expect(t, reg, "add", id(4), oneChanged)
	dialecttest.Expect(t, reg, "get", id(4), `{"rows":[{"id":4}],"count":1}`)
}

func TestUnfitHostPools(t *testing.T) {
	d := newNotes(t, shared(t))
	for want, pool := range map[string]*sql.DB{
		"is not pgx's":                   wrappedPool(t, wrapper{dsn: d.DSN(), strict: true}),
		"client_encoding=UTF8":           hostPool(t, d, "&client_encoding=LATIN1", 1),
		"standard_conforming_strings=on": hostPool(t, d, "&standard_conforming_strings=off", 1),
	} {
		reg, err := onprest.Load(testdb.OnPool(testdb.Of(d), pool, notes))
		if err == nil {
			t.Errorf("it loaded, want %q (Close: %v)", want, reg.Close())
		} else if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
