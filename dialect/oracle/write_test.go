package oracle_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sijms/go-ora/v2/network"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/oracle/internal/orastub"
	"github.com/onprest-go/onprest/internal/testdb"
)

// traced hides the driver's connection, as a tracing library does.
type traced struct{ *orastub.Conn }

func trace(c *orastub.Conn) driver.Conn { return traced{c} }

var (
	stopped   = orastub.Failure(1013, "user requested cancel of current operation")
	badCursor = orastub.Failure(1001, "invalid cursor") // The driver calls it ErrBadConn, though the session lives.
)

func TestOutcomeAgainstWhatWasCommitted(t *testing.T) {
	deferred := orastub.Failure(2091, "transaction rolled back\nORA-02291: integrity constraint (APP.FK) violated - parent key not found")
	for _, c := range []struct {
		name, step string
		failure    *network.OracleError
		want       string
	}{
		{"ErrBadConn after success", "close", badCursor, "DEPENDENCY_UNAVAILABLE rolled_back"},
		{"a killed session", "exec update", orastub.Failure(28, "your session has been killed"), "DEPENDENCY_UNAVAILABLE rolled_back"},
		{"a panic after success", "close", orastub.Garble, "EXECUTION_FAILED rolled_back"},
		{"a trigger's NO_DATA_FOUND, which the driver hides", "exec update", orastub.Failure(1403, "no data found"), "EXECUTION_FAILED rolled_back"},
		{"a deferred constraint", "commit", deferred, "CONFLICT rolled_back"},
		{"a commit that fails with the transaction open", "commit", stopped, "OUTCOME_UNKNOWN unknown"},
	} {
		for _, pool := range []string{"own", "host's"} {
			t.Run(c.name+"/"+pool, func(t *testing.T) {
				db := newStock(t)
				cfg := db.Config(stockCapabilities)
				if pool != "own" {
					one := orastub.Pool(t, db.server.Port, "app", nil)
					one.SetMaxOpenConns(1) // The next call needs its place back.
					cfg = testdb.OnPool(db.Database, one, stockCapabilities)
				}
				reg := dialecttest.Load(t, cfg)
				db.steps()
				db.failOnce(c.step, c.failure)
				dialecttest.Expect(t, reg, "add", nil, c.want)
				if got := db.steps(); strings.Count(strings.Join(got, " "), "update") != 1 || slices.Contains(got, "logoff") {
					t.Errorf("it sent %q, want one update and no log-off", got)
				}
				dialecttest.Expect(t, reg, "add", nil, `{"count":1}`)
				db.expectQty(t, "11")
			})
		}
	}
}

func TestWriteBindsEachArgument(t *testing.T) {
	db := newStandIn(t, "create table t (id integer, doc clob, again integer)")
	reg := db.Load(t, allowing("json", one("-- it's first\ninsert into t values (:id, :doc, :id);",
		input("id: {type: integer}, doc: {type: object, additionalProperties: true}"), "policy: {readonly: false}")))
	long := strings.Repeat("x", 5000)
	dialecttest.Expect(t, reg, "one", onprest.Params{"id": 7, "doc": map[string]any{"s": long}}, `{"count":1}`)
	if got := db.Value(t, "select id || doc || again from t"); got != `7{"s":"`+long+`"}7` {
		t.Errorf("the table holds %.40s", got)
	}
}

// After a rollback that fails, autocommit is on and a log-off commits.
func TestFailedRollback(t *testing.T) {
	overdraw := one("insert into stock select * from stock union all select * from stock", "policy: {readonly: false, max_affected_rows: 1}")
	for _, c := range []struct {
		name       string
		hosted     bool
		wrap       func(*orastub.Conn) driver.Conn
		want, rows string
	}{
		{"own", false, nil, "LIMIT_EXCEEDED rolled_back", "1"},
		{"host's", true, nil, "LIMIT_EXCEEDED rolled_back", "1"},
		{"host's, wrapped", true, trace, "LIMIT_EXCEEDED unknown", "3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := newStock(t)
			cfg := db.Config(overdraw)
			if c.hosted {
				cfg = testdb.OnPool(db.Database, orastub.Pool(t, db.server.Port, "app", c.wrap), overdraw)
			}
			reg := dialecttest.Load(t, cfg)
			db.failOnce("rollback", stopped)
			dialecttest.Expect(t, reg, "one", nil, c.want)
			db.Await(t, "select count(*) from v$session where username = upper('app')", "0")
			if got := db.Value(t, "select count(*) from stock"); got != c.rows {
				t.Errorf("the stand-in has committed %s rows, want %s", got, c.rows)
			}
		})
	}
}

// waitForBreak holds every update as a lock would, and then lets it through, as if the break had come too late.
func waitForBreak(ctx context.Context, r orastub.Request) *network.OracleError {
	if strings.HasPrefix(r.SQL, "update") {
		<-ctx.Done()
	}
	return nil
}

func TestTimedOutWriteIsStopped(t *testing.T) {
	db := newStock(t)
	for _, reg := range []*onprest.Registry{
		db.Load(t, stockCapabilities),
		db.loadOn(t, orastub.Pool(t, db.server.Port, "app", nil), stockCapabilities),
		db.loadOn(t, orastub.Pool(t, db.server.Port, "app", trace), stockCapabilities),
	} {
		db.server.Before(waitForBreak)
		dialecttest.Expect(t, reg, "add", nil, "EXECUTION_TIMEOUT rolled_back")
		db.expectQty(t, "10")
		dialecttest.Expect(t, reg, "qty", nil, ten)
	}
}

func TestJoinedWriteThatCannotBeUndoneEndsTheHostsTransaction(t *testing.T) {
	db := newStock(t)
	reg := db.Load(t, stockCapabilities)
	tx, err := db.Owner.Begin()
	if err != nil {
		t.Fatal(err)
	}
	closes := 0
	db.server.Before(func(_ context.Context, r orastub.Request) *network.OracleError {
		if r.Op == "close" {
			closes++
		}
		if r.Op == "close" && closes == 2 || strings.HasPrefix(r.SQL, "rollback to") {
			return badCursor
		}
		return nil
	})
	db.steps()
	res, err := reg.Call(reg.WithTx(t.Context(), "primary", tx), "add", nil)
	db.server.Before(nil)
	if got := dialecttest.Summary(res, err); got != "DEPENDENCY_UNAVAILABLE rolled_back" {
		t.Errorf("got %s", got)
	}
	if got := db.steps(); strings.Count(strings.Join(got, " "), "update") != 1 {
		t.Errorf("it sent %q, want one update", got)
	}
	if err := tx.Commit(); !errors.Is(err, sql.ErrTxDone) {
		t.Errorf("the host's commit gave %v", err)
	}
	db.expectQty(t, "10")
}

func TestIsolation(t *testing.T) {
	db := newStock(t)
	reg := db.Load(t, stockCapabilities)
	for options, want := range map[sql.TxOptions]string{
		{}:                                   "query",
		{Isolation: sql.LevelReadCommitted}:  "exec set transaction isolation level read committed",
		{Isolation: sql.LevelRepeatableRead}: "exec set transaction isolation level serializable",
		{Isolation: sql.LevelSerializable}:   "exec set transaction isolation level serializable",
		{ReadOnly: true}:                     "exec set transaction read only",
		{Isolation: sql.LevelLinearizable}:   "",
	} {
		db.steps()
		err := reg.Transact(t.Context(), "primary", &options, func(ctx context.Context) error {
			_, err := reg.Call(ctx, "qty", nil)
			return err
		})
		got := strings.TrimPrefix(strings.Join(db.steps(), ", "), "ping, ")
		if (err != nil) != (want == "") || !strings.HasPrefix(got, want) {
			t.Errorf("%+v gave %v and sent %q, want it to begin with %q", options, err, got, want)
		}
	}
}

func TestErrorClasses(t *testing.T) {
	db := newStock(t)
	reg := db.Load(t, stockCapabilities)
	for _, c := range []struct {
		number     int
		text       string
		code       onprest.Code
		constraint string
		retryable  bool
	}{
		{1, "unique constraint (APP.ITEMS_KEY) violated", onprest.CodeConflict, "ITEMS_KEY", false},
		{1, "unique constraint (APP.K) violated on table APP.T columns (N)\nORA-03301: row with column values (N:'(a.secret)') already exists", onprest.CodeConflict, "K", false},
		{1, "Unique Constraint (APP.K) verletzt", onprest.CodeConflict, "K", false},
		{1, "unique constraint (.) violated\nORA-06512: (a.secret)", onprest.CodeConflict, "", false},
		{1400, `cannot insert NULL into ("APP"."T"."N")`, onprest.CodeConflict, "", false},
		{1407, `cannot update ("APP"."T"."N") to NULL`, onprest.CodeConflict, "", false},
		{2290, "check constraint (APP.POSITIVE) violated", onprest.CodeConflict, "POSITIVE", false},
		{2291, "integrity constraint (APP.FK) violated - parent key not found", onprest.CodeConflict, "FK", false},
		{2292, "integrity constraint (APP.FK) violated - child record found", onprest.CodeConflict, "FK", false},
		{20001, "x\nORA-00001: unique constraint (a.secret) violated", onprest.CodeExecutionFailed, "", false},
		{1722, "unable to convert (a.secret) to a number", onprest.CodeExecutionFailed, "", false},
		{1031, "insufficient privileges", onprest.CodePermissionDenied, "", false},
		{14551, "cannot perform a DML operation inside a query", onprest.CodePermissionDenied, "", false},
		{60, "deadlock detected while waiting for resource", onprest.CodeExecutionFailed, "", true},
		{8177, "can't serialize access for this transaction", onprest.CodeExecutionFailed, "", true},
		{2396, "exceeded maximum idle time, please connect again", onprest.CodeDependencyUnavailable, "", true},
	} {
		db.failOnce("exec update", orastub.Failure(c.number, c.text))
		_, err := reg.Call(t.Context(), "add", nil)
		e, _ := errors.AsType[*onprest.Error](err)
		if e == nil || e.Code != c.code || e.Constraint != c.constraint || e.Retryable() != c.retryable ||
			e.Outcome != onprest.OutcomeRolledBack || strings.Contains(e.Error(), "secret") {
			t.Errorf("ORA-%05d gave %#v", c.number, e)
		}
	}
}

func TestHostSessionThatWouldBreakAPromise(t *testing.T) {
	db := newStock(t)
	pool := orastub.Pool(t, db.server.Port, "app", nil)
	expectRefused(t, testdb.OnPool(db.Database, orastub.Pool(t, db.server.Port, "sys", nil), stockCapabilities), "SYS")

	db.Database = db.With(dialecttest.Keys{"time_zone": "UTC"})
	at := one("select qty from stock where :at is not null", input("at: {type: string, format: date-time}"))
	expectRefused(t, testdb.OnPool(db.Database, pool, at), "has the time zone +09:00, not the source's UTC")

	pool.SetMaxOpenConns(1)
	if _, err := pool.Exec("alter session set time_zone = '+00:00'"); err != nil {
		t.Fatal(err)
	}
	reg, now := db.loadOn(t, pool, at), onprest.Params{"at": "2026-03-15T08:45:47Z"}
	dialecttest.Expect(t, reg, "one", now, ten)
	if _, err := pool.Exec("alter session set time_zone = '+01:00'"); err != nil {
		t.Fatal(err)
	}
	dialecttest.Expect(t, reg, "one", now, "EXECUTION_FAILED not_started")
}
