package mysql_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// onHostPool returns a configuration whose source is a pool of one connection with these options.
func onHostPool(t *testing.T, d *testserver.Database, options, capabilities string) (onprest.Config, *sql.DB) {
	t.Helper()
	dsn, _, _ := strings.Cut(d.DSN(), "?")
	pool, err := sql.Open("mysql", dsn+"?"+options)
	if err != nil {
		t.Fatal(err)
	}
	pool.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = pool.Close() })
	return testdb.OnPool(testdb.Of(d), pool, capabilities), pool
}

func TestHostPool(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		d := newDatabase(t, engine)
		d.Exec(t, "create table days (id integer primary key, day date)", "insert into days values (1, '2024-02-29')")
		days := testdb.Declare("get", "select id, day from days", "", "max_rows: 1")

		for _, c := range []struct{ options, capabilities, want string }{
			{"sql_mode=''", days, "STRICT_ALL_TABLES"},
			{"charset=latin1", days, "utf8mb4"},
			{"sql_auto_is_null=1", days, "sql_auto_is_null"},
			{"parseTime=true", days, "parseTime"},
			{"group_concat_max_len=1024", testdb.Declare("all", "select group_concat(id) as ids from days", "", ""), "group_concat_max_len"},
		} {
			cfg, _ := onHostPool(t, d, c.options, c.capabilities)
			if reg, err := onprest.Load(cfg); err == nil {
				t.Errorf("with %s it loaded (Close: %v)", c.options, reg.Close())
			} else if !strings.Contains(err.Error(), c.want) {
				t.Errorf("with %s: %v\nwant it to name %s", c.options, err, c.want)
			}
		}

		cfg, pool := onHostPool(t, d, "", days+testdb.Declare("add", "insert into days values (2, null)", "", "readonly: false"))
		session := func() (state string) {
			t.Helper()
			if err := pool.QueryRow("select concat_ws(' ', connection_id(), @@sql_mode, @@autocommit, @@sql_select_limit, @@time_zone)").Scan(&state); err != nil {
				t.Fatal(err)
			}
			return state
		}
		before, reg := session(), dialecttest.Load(t, cfg)
		dialecttest.Expect(t, reg, "add", nil, oneChanged)
		dialecttest.Expect(t, reg, "add", nil, "CONFLICT rolled_back")
		dialecttest.Expect(t, reg, "get", nil, `{"rows":[{"id":1,"day":"2024-02-29"}],"count":1,"truncated":true}`)
		if err := reg.Close(); err != nil {
			t.Fatal(err)
		}
		if after := session(); after != before {
			t.Errorf("the session was\n%s and is\n%s", before, after)
		}
		if _, err := pool.Exec("insert into days values (3, null)"); err != nil {
			t.Errorf("the host cannot write: %v", err)
		}
		if got := testdb.Of(d).Value(t, "select count(*) from days"); got != "3" {
			t.Errorf("others see %s rows, want 3", got)
		}
	})
}

type panicking struct{}

func (*panicking) Scan(any) error { panic("the host's") }

func TestAPanickingScannerLeavesTheHostsPoolUsable(t *testing.T) {
	cfg, pool := onHostPool(t, newDatabase(t, "mariadb"), "", testdb.Declare("two", "select 1 as n union all select 2", "", "timeout: 20s"))
	two, err := onprest.Bind[struct{}, panicking](dialecttest.Load(t, cfg), "two")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	if _, err := two.All(ctx, struct{}{}); dialecttest.Summary(nil, err) != "INTERNAL_ERROR no_change" {
		t.Errorf("got %v", err)
	}
	if err := pool.PingContext(ctx); err != nil {
		t.Errorf("the pool was held until the context ended: %v", err)
	}
}
