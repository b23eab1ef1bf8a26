package sqlserver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/tdsserver"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestTheCountIsNotTheDrivers(t *testing.T) {
	s := newStock(t, "create table audit (qty int)", "create trigger audits on stock after update as insert into audit values (1), (2)")
	res, err := s.Owner.Exec("update stock set qty = qty")
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := res.RowsAffected(); n != 3 {
		t.Fatalf("the driver counts %d rows, want the trigger's too", n)
	}
	reg := s.Load(t, one("update stock set qty = 11", "policy: {readonly: false, max_affected_rows: 1}"))
	dialecttest.Expect(t, reg, "one", nil, `{"count":1}`)
	s.expectQty(t, "11")
}

func TestErrorsAreClassifiedByNumber(t *testing.T) {
	s := newStock(t)
	reg := s.Load(t, stockCapabilities)
	for _, c := range []struct {
		tdsserver.Error
		code       onprest.Code
		constraint string
		retryable  bool
	}{
		{Error: tdsserver.Error{Number: 2601, Message: "Cannot insert duplicate key row in object 'dbo.stock' with unique index 'ix_qty'. The duplicate key value is (' with unique index 'x')."},
			code: onprest.CodeConflict, constraint: "ix_qty"},
		{Error: tdsserver.Error{Number: 2627, Message: "Violation of PRIMARY KEY constraint 'pk'. The duplicate key value is (constraint 'x')."},
			code: onprest.CodeConflict, constraint: "pk"},
		{Error: tdsserver.Error{Number: 2627, Message: "Verletzung der PRIMARY KEY-Einschränkung. (Violation of PRIMARY KEY constraint 'x')"},
			code: onprest.CodeConflict},
		{Error: tdsserver.Error{Number: 547, Message: `The DELETE statement conflicted with the SAME TABLE REFERENCE constraint "fk".`},
			code: onprest.CodeConflict, constraint: "fk"},
		{Error: tdsserver.Error{Number: 229}, code: onprest.CodePermissionDenied},
		{Error: tdsserver.Error{Number: 3906}, code: onprest.CodePermissionDenied},
		{Error: tdsserver.Error{Number: 1205}, code: onprest.CodeExecutionFailed, retryable: true},
		{Error: tdsserver.Error{Number: 50000, AfterRows: true}, code: onprest.CodeExecutionFailed},
		{Error: tdsserver.Error{Number: 9001, Severity: 21}, code: onprest.CodeDependencyUnavailable, retryable: true},
	} {
		s.server.Fail("update stock", &c.Error)
		_, err := reg.Call(t.Context(), "add", nil)
		e, _ := errors.AsType[*onprest.Error](err)
		if e == nil || e.Code != c.code || e.Outcome != onprest.OutcomeRolledBack || e.Constraint != c.constraint ||
			e.Retryable() != c.retryable || e.State != fmt.Sprint(c.Number) {
			t.Errorf("error %d gave %#v", c.Number, e)
		}
		s.expectQty(t, "10")
	}
}

func TestACommitThatTheServerRefuses(t *testing.T) {
	for number, want := range map[int32]string{41325: "EXECUTION_FAILED rolled_back", 3930: "EXECUTION_FAILED rolled_back", 9002: "OUTCOME_UNKNOWN unknown"} {
		s := newStock(t)
		reg := s.Load(t, stockCapabilities)
		s.server.Fail("commit", &tdsserver.Error{Number: number})
		dialecttest.Expect(t, reg, "add", nil, want)
		s.expectQty(t, "10")
	}
}

func TestIsolationLastsForItsTransactionOnly(t *testing.T) {
	s := newStandIn(t)
	pool, capability := openPool(t, "sqlserver", s.hostURL()), one("select @@isolation as level")
	pool.SetMaxOpenConns(1)
	own := s.With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}}).Load(t, capability)
	for _, reg := range []*onprest.Registry{own, dialecttest.Load(t, testdb.OnPool(s.Database, pool, capability))} {
		for level, name := range map[sql.IsolationLevel]string{
			sql.LevelReadUncommitted: "read uncommitted", sql.LevelRepeatableRead: "repeatable read",
			sql.LevelSnapshot: "snapshot", sql.LevelSerializable: "serializable",
		} {
			err := reg.Transact(t.Context(), "primary", &sql.TxOptions{Isolation: level}, func(ctx context.Context) error {
				expectIn(ctx, t, reg, "one", `{"rows":[{"level":"`+name+`"}],"count":1}`)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
			dialecttest.Expect(t, reg, "one", nil, `{"rows":[{"level":"read committed"}],"count":1}`)
		}
		err := reg.Transact(t.Context(), "primary", &sql.TxOptions{Isolation: sql.LevelLinearizable}, func(context.Context) error { return nil })
		if err == nil || dialecttest.Summary(nil, err) != "EXECUTION_FAILED not_started" {
			t.Errorf("a level that the engine lacks gave %v", err)
		}
	}
}

func expectIn(ctx context.Context, t *testing.T, reg *onprest.Registry, name, want string) {
	t.Helper()
	res, err := reg.Call(ctx, name, nil)
	if got := dialecttest.Summary(res, err); got != want {
		t.Errorf("%s gave %s, want %s; cause: %v", name, got, want, errors.Unwrap(err))
	}
}

func begin(t *testing.T, pool *sql.DB) *sql.Tx {
	t.Helper()
	// Rolling back for a context that has ended, the driver frees a buffer that it is still reading into.
	tx, err := pool.BeginTx(context.WithoutCancel(t.Context()), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

func TestATriggerThatEndsTheHostsTransaction(t *testing.T) {
	for _, c := range []struct{ body, want, qty string }{
		{"rollback transaction", "EXECUTION_FAILED unknown", "10"},
		{"commit transaction", "EXECUTION_FAILED unknown", "11"},
		{"commit transaction; begin transaction", "LIMIT_EXCEEDED unknown", "11"},
	} {
		s := newStock(t, "insert into stock values (2, 10)", "create trigger ends on stock after update as "+c.body)
		reg := s.Load(t, one("update stock set qty = 11", "policy: {readonly: false, max_affected_rows: 1}"))
		tx := begin(t, s.Owner)
		expectIn(reg.WithTx(t.Context(), "primary", tx), t, reg, "one", c.want)
		if tx.Commit() == nil {
			t.Errorf("after %q the host could commit", c.body)
		}
		s.expectQty(t, c.qty)
	}
}

func TestAHostsTransactionThatCannotReturnToItsSavepointIsRolledBack(t *testing.T) {
	s := newStock(t, "insert into stock values (2, 10)")
	reg := s.Load(t, one("update stock set qty = 11", "policy: {readonly: false, max_affected_rows: 1}"))
	s.server.Fail("rollback transaction onprest", &tdsserver.Error{Number: 3931})
	tx := begin(t, s.Owner)
	expectIn(reg.WithTx(t.Context(), "primary", tx), t, reg, "one", "LIMIT_EXCEEDED rolled_back")
	if tx.Commit() == nil {
		t.Error("the host could commit")
	}
	s.expectQty(t, "10")
}

func TestAWriteThatTimesOutEndsTheHostsTransaction(t *testing.T) {
	s := newStock(t)
	reg := s.Load(t, one("update stock set qty = 11", "policy: {readonly: false, timeout: 500ms}"))
	holder, tx := begin(t, s.Owner), begin(t, s.Owner)
	if _, err := holder.Exec("update stock set qty = 7"); err != nil {
		t.Fatal(err)
	}
	expectIn(reg.WithTx(t.Context(), "primary", tx), t, reg, "one", "EXECUTION_TIMEOUT rolled_back")
	if err := holder.Rollback(); err != nil || tx.Commit() == nil {
		t.Errorf("the host could commit, or the lock was not freed: %v", err)
	}
	s.expectQty(t, "10")
}

func TestAGrantThatIsTakenAwayDeniesTheCall(t *testing.T) {
	s := newStock(t)
	reg := s.Load(t, stockCapabilities)
	s.Exec(t, "deny update on stock to onprest_app")
	dialecttest.Expect(t, reg, "add", nil, "PERMISSION_DENIED rolled_back")
	expectRefused(t, s.Config(stockCapabilities), "no UPDATE permission on stock")
}

// poolWith runs a statement at the start of each session.
func (s standIn) poolWith(t *testing.T, statement string) *sql.DB {
	t.Helper()
	connector, err := mssql.NewConnector(s.hostURL())
	if err != nil {
		t.Fatal(err)
	}
	connector.SessionInitSQL = statement
	pool := sql.OpenDB(connector)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func TestAHostsPoolThatWouldBreakAPromiseIsRefused(t *testing.T) {
	s := newStock(t)
	for want, pool := range map[string]*sql.DB{
		"guid conversion":       openPool(t, "sqlserver", s.hostURL()+"&guid+conversion=true"),
		"timezone":              openPool(t, "sqlserver", s.hostURL()+"&timezone=Europe/Paris"),
		`named "sqlserver"`:     openPool(t, "mssql", s.hostURL()),
		"IMPLICIT_TRANSACTIONS": s.poolWith(t, "set implicit_transactions on"),
		"QUOTED_IDENTIFIER":     s.poolWith(t, "set quoted_identifier off"),
	} {
		t.Run(want, func(t *testing.T) { expectRefused(t, testdb.OnPool(s.Database, pool, stockCapabilities), want) })
	}
}

func TestAHostsTransactionThatWouldChangeAValueIsRefused(t *testing.T) {
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	s := newStandIn(t)
	reg := s.Load(t, one("select cast('"+id+"' as uniqueidentifier) id, cast('2026-03-29T02:30:00' as datetime2) wall"))
	for _, c := range []struct{ setting, want string }{
		{"", `{"rows":[{"id":"` + id + `","wall":"2026-03-29T02:30:00"}],"count":1}`},
		{"&guid+conversion=true", "EXECUTION_FAILED not_started"},
		{"&timezone=Europe/Paris", "EXECUTION_FAILED not_started"},
	} {
		ctx := reg.WithTx(t.Context(), "primary", begin(t, openPool(t, "sqlserver", s.hostURL()+c.setting)))
		expectIn(ctx, t, reg, "one", c.want)
		expectIn(ctx, t, reg, "one", c.want)
	}
}

func TestTheHostsSessionIsLeftAsItWas(t *testing.T) {
	const ansiWarnings, quotedIdentifier, xactAbort = 8, 256, 16384
	s := newStock(t)
	reg := s.Load(t, stockCapabilities+one("select @@options as options"))
	tx := begin(t, s.poolWith(t, "set ansi_warnings off; set xact_abort on"))
	ctx := reg.WithTx(t.Context(), "primary", tx)
	expectIn(ctx, t, reg, "add", `{"count":1}`)
	expectIn(ctx, t, reg, "one", fmt.Sprintf(`{"rows":[{"options":%d}],"count":1}`, ansiWarnings|quotedIdentifier))
	var options, depth int
	if err := tx.QueryRow("select @@options a, @@trancount b").Scan(&options, &depth); err != nil || options != quotedIdentifier|xactAbort || depth != 1 {
		t.Errorf("the host is left with options %d at depth %d: %v", options, depth, err)
	}
}
