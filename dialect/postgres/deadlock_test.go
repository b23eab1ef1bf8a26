package postgres_test

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestDeadlockIsRetryable(t *testing.T) {
	d := newNotes(t, shared(t))
	d.Exec(t, "insert into notes values (1), (2), (3)")
	d.Administer(t, "alter role "+d.User+" set deadlock_timeout = '20ms'")
	db := testdb.Of(d)
	reg := db.Load(t, testdb.Declare("shift", "update notes set id = id + 10", "", "readonly: false, timeout: 60s"))
	hold := func(id string) *sql.Tx {
		tx, err := d.Admin.BeginTx(t.Context(), nil)
		if err == nil {
			_, err = tx.Exec("set local deadlock_timeout = '1min'; select from notes where id = " + id + " for update")
		}
		if err != nil {
			t.Fatal(err)
		}
		return tx
	}
	const waiting = "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"

	// The gate holds the call back, so that it is the call that closes the circle.
	gate, rival := hold("2"), hold("3")
	called, rivalDone := make(chan error, 1), make(chan error, 1)
	go func() {
		_, err := reg.Call(t.Context(), "shift", nil)
		called <- err
	}()
	db.Await(t, waiting, "1")
	go func() {
		_, err := rival.Exec("select from notes where id = 1 for update")
		rivalDone <- errors.Join(err, rival.Commit())
	}()
	db.Await(t, waiting, "2")
	if err := errors.Join(gate.Commit(), <-rivalDone); err != nil {
		t.Fatal(err)
	}
	err := <-called
	if e, ok := errors.AsType[*onprest.Error](err); !ok || e.State != "40P01" || e.Outcome != onprest.OutcomeRolledBack || !e.Retryable() {
		t.Fatalf("got %#v, want a retryable deadlock", err)
	}
	dialecttest.Expect(t, reg, "shift", nil, `{"count":3}`)
	if got := db.Value(t, "select sum(id) from notes"); got != "36" {
		t.Errorf("the sum is %s, want 36", got)
	}
}
