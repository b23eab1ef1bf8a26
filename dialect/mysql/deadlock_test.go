package mysql_test

import (
	"errors"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// loseDeadlock has "add" lose a deadlock after its trigger has written to a table of the given engine.
func loseDeadlock(t *testing.T, d *testserver.Database, auditEngine string) (*onprest.Registry, *onprest.Error) {
	t.Helper()
	d.Exec(t, "create table stock (id integer primary key)", "insert into stock values (2)",
		"create table ballast (n integer)", "create table audit (id integer) engine = "+auditEngine,
		"create trigger audit after insert on stock for each row begin insert into audit values (new.id); do get_lock(database(), 0); end")
	db := testdb.Of(d)
	reg := db.Load(t, testdb.Declare("add", "insert into stock values (1), (2) on duplicate key update id = id", "", "readonly: false, timeout: 10s"))
	rival, err := d.Admin.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	run := func(statement string) {
		if _, err := rival.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	for range 30 { // The server undoes the smaller transaction.
		run("insert into ballast values (1)")
	}
	run("select id from stock where id = 2 for update")
	called := make(chan error, 1)
	go func() {
		_, err := reg.Call(t.Context(), "add", nil)
		called <- err
	}()
	db.Await(t, "select is_free_lock(database())", "0") // The call has row 1.
	// InnoDB spares a transaction that has changed a table which cannot roll back, unless both have.
	run("create temporary table spare (n integer) engine = MyISAM")
	run("insert into spare values (1)")
	run("select id from stock where id = 1 for update")
	if err := rival.Rollback(); err != nil {
		t.Fatal(err)
	}
	err = <-called
	e, ok := errors.AsType[*onprest.Error](err)
	if !ok || e.State != "1213" {
		t.Fatalf("got %v, want a deadlock", err)
	}
	return reg, e
}

func TestDeadlockIsRetryable(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		d := newDatabase(t, engine)
		reg, e := loseDeadlock(t, d, "InnoDB")
		if e.Outcome != onprest.OutcomeRolledBack || !e.Retryable() {
			t.Errorf("got %v, Retryable %t", e, e.Retryable())
		}
		dialecttest.Expect(t, reg, "add", nil, oneChanged)
		if got := testdb.Of(d).Value(t, "select count(*) from stock"); got != "2" {
			t.Errorf("the table has %s rows, want 2", got)
		}
	})
}

func TestDeadlockAfterMyISAMIsNotRetryable(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		d := newDatabase(t, engine)
		_, e := loseDeadlock(t, d, "MyISAM")
		if kept := testdb.Of(d).Value(t, "select count(*) from audit"); kept != "1" || e.Outcome != onprest.OutcomeUnknown || e.Retryable() {
			t.Errorf("got %v, Retryable %t, with %s rows kept; want unknown with 1", e, e.Retryable(), kept)
		}
	})
}
