package mysql_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/faultproxy"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

var whoAmI = testdb.Declare("session", "select connection_id() as id", "", "timeout: 30s")

func sessionOf(t *testing.T, reg *onprest.Registry) int {
	t.Helper()
	res, err := reg.Call(t.Context(), "session", nil)
	var result struct{ Rows []struct{ ID int } }
	if err != nil || json.Unmarshal(res.JSON(), &result) != nil {
		t.Fatalf("session gave %s", dialecttest.Summary(res, err))
	}
	return result.Rows[0].ID
}

// newSession logs in as the database's owner, whose sessions the source may end.
func newSession(t *testing.T, d *testserver.Database) (conn *sql.Conn, id int) {
	t.Helper()
	conn, err := d.Owner.Conn(t.Context())
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		err = conn.QueryRowContext(t.Context(), "select connection_id()").Scan(&id)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn, id
}

func testKillOnAnotherServer(t *testing.T, d *testserver.Database, other *testserver.Server) {
	other.NewDatabase(t).Administer(t, "create database "+d.Name,
		fmt.Sprintf("create user %s identified by '%s'", d.User, d.Password), fmt.Sprintf("grant all on %s.* to %s", d.Name, d.User))
	for target, wantKill := range map[string]bool{d.Server.Addr(): true, other.Addr(): false} {
		db, proxy := testdb.BehindProxy(t, testdb.Of(d))
		reg := db.Load(t, whoAmI)
		kill := regexp.MustCompile(fmt.Sprintf(`(?i)kill (query |connection )?%d`, sessionOf(t, reg)))
		proxy.Record()
		proxy.Arm(faultproxy.Fault{Do: faultproxy.CutClient, Hook: func() { proxy.SetTarget(target) }})
		sessionOf(t, reg)
		if err := reg.Close(); err != nil { // It waits for the KILL.
			t.Fatal(err)
		}
		if got := kill.Match(proxy.Sent()); got != wantKill {
			t.Errorf("KILL was sent: %t; the session is on that server: %t", got, wantKill)
		}
	}
}

func testKillAfterRestart(t *testing.T, d *testserver.Database) {
	db := testdb.Of(d)
	restart := func() {
		if err := d.Server.Crash(); err != nil {
			t.Fatal(err)
		}
		d.Owner.SetMaxIdleConns(0)
	}
	restart()
	for range 10 { // The first IDs after a start go to whoever looks whether the server is up.
		if err := d.Owner.Ping(); err != nil {
			t.Fatal(err)
		}
	}
	old := db.Load(t, whoAmI)
	oldID := sessionOf(t, old)
	time.Sleep(4 * time.Second) // Uptime counts whole seconds, so a shorter run could pass for the next.
	young := db.Load(t, whoAmI)
	youngID := sessionOf(t, young)
	restart()

	heirs := map[int]*sql.Conn{}
	for last := 0; last < youngID; {
		conn, id := newSession(t, d)
		heirs[id], last = conn, id
	}
	for _, c := range []struct {
		name string
		reg  *onprest.Registry
		id   int
	}{{"long before", old, oldID}, {"just before", young, youngID}} {
		if heirs[c.id] == nil {
			t.Fatalf("the ID %d was not given to the test", c.id)
		}
		sessionOf(t, c.reg)
		if err := c.reg.Close(); err != nil { // It waits for the KILL.
			t.Fatal(err)
		}
		if _, err := heirs[c.id].ExecContext(t.Context(), "do 1"); err != nil {
			t.Errorf("a session was ended that took over the ID of one opened %s the restart: %v", c.name, err)
		}
	}
}

func TestKillInTheHostsTransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		d := newDatabase(t, engine)
		cfg, pool := onHostPool(t, d, "", testdb.Declare("two", "select connection_id() as id union all select connection_id()", "", "")+
			testdb.Declare("slow", "select benchmark(10000000000, rand()) as n", "", "timeout: 60s"))
		// join begins a transaction that database/sql ends when the call's context does.
		join := func(reg *onprest.Registry) (context.Context, context.CancelFunc, *sql.Tx) {
			ctx, cancel := context.WithCancel(t.Context())
			tx, err := pool.BeginTx(ctx, nil)
			if err != nil {
				t.Fatal(err)
			}
			return reg.WithTx(ctx, "primary", tx), cancel, tx
		}

		t.Run("spares a connection that the pool has taken back", func(t *testing.T) {
			reg := dialecttest.Load(t, cfg)
			two, err := onprest.Bind[struct{}, struct{ ID int }](reg, "two")
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel, tx := join(reg)
			defer cancel()
			var before, after int
			for row, err := range two.Stream(ctx, struct{}{}) {
				if err == nil {
					before = row.ID
					_ = tx.Rollback()
				}
			}
			if err := errors.Join(reg.Close(), pool.QueryRow("select connection_id()").Scan(&after)); err != nil || after != before { // Close waits for a KILL.
				t.Errorf("the pool's connection was %d, and is %d (%v)", before, after, err)
			}
		})

		t.Run("stops a statement that runs on", func(t *testing.T) {
			const running = "select count(*) from information_schema.processlist where user = '{{user}}' and info like '%benchmark(%'"
			reg, ended := dialecttest.Load(t, cfg), make(chan struct{})
			ctx, cancel, _ := join(reg)
			go func() {
				defer close(ended)
				_, _ = reg.Call(ctx, "slow", nil)
			}()
			testdb.Of(d).Await(t, running+" and command = 'Execute'", "1")
			cancel()
			<-ended
			testdb.Of(d).Await(t, running, "0")
		})
	})
}
