package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/faultproxy"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// armCommit aims a fault at the COMMIT of the next call of "add".
func armCommit(t *testing.T, reg *onprest.Registry, proxy *faultproxy.Proxy, fault faultproxy.Fault) (fired func() bool) {
	t.Helper()
	dialecttest.Expect(t, reg, "add", id(0), oneChanged)
	fault.Exchange = 1
	return proxy.Arm(fault)
}

// loseCommit adds note 1 under a fault that must leave its outcome unknown.
func loseCommit(t *testing.T, reg *onprest.Registry, proxy *faultproxy.Proxy, fault faultproxy.Fault) *onprest.Error {
	t.Helper()
	armCommit(t, reg, proxy, fault)
	res, err := reg.Call(t.Context(), "add", id(1))
	e, _ := errors.AsType[*onprest.Error](err)
	if got := dialecttest.Summary(res, err); got != "OUTCOME_UNKNOWN unknown" || e.Retryable() {
		t.Fatalf("got %s, want an unknown outcome that is not retryable", got)
	}
	return e
}

func expectNote(t *testing.T, db *dialecttest.Database, want string) {
	t.Helper()
	if got := db.Value(t, "select count(*) from notes where id = 1"); got != want {
		t.Errorf("the note is in the table %s times, want %s", got, want)
	}
}

func TestSettleFromAnotherRegistry(t *testing.T) {
	for _, c := range []struct {
		name  string
		fault faultproxy.Fault
		want  onprest.Outcome
		rows  string
	}{
		{"reply lost", faultproxy.Fault{When: faultproxy.BeforeReply}, onprest.OutcomeCommitted, "1"},
		{"request lost", faultproxy.Fault{When: faultproxy.BeforeRequest}, onprest.OutcomeRolledBack, "0"},
		{"still open", faultproxy.Fault{When: faultproxy.BeforeRequest, Do: faultproxy.CutClient}, onprest.OutcomeRolledBack, "0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := newNotes(t, shared(t))
			db, proxy := testdb.BehindProxy(t, testdb.Of(d))
			c.fault.Hook = func() { proxy.Refuse(true) }
			receipt := loseCommit(t, db.Load(t, notes), proxy, c.fault).Receipt
			other := testdb.Of(d).Load(t, notes)
			for range 2 {
				if got, err := other.Settle(t.Context(), receipt); got != c.want || err != nil {
					t.Errorf("got %s, %v; want %s", got, err, c.want)
				}
			}
			expectNote(t, db, c.rows)
		})
	}
}

func TestSettleKnowsNothingOfABadReceipt(t *testing.T) {
	reg := testdb.Of(newNotes(t, shared(t))).Load(t, notes)
	for _, receipt := range []string{"", "nonsense", "other:1/2/3", "primary:", "primary:1", "primary:-1/2/3", "primary:1/2/3"} {
		got, err := reg.Settle(t.Context(), receipt)
		if e, ok := errors.AsType[*onprest.Error](err); got != onprest.OutcomeUnknown || !ok || e.Receipt != "" {
			t.Errorf("%q gave %s, %v; want unknown for good", receipt, got, err)
		}
	}
}

func TestWriteWithoutTheRightToSettle(t *testing.T) {
	d := newNotes(t, shared(t))
	d.Administer(t, "revoke execute on function pg_control_system() from public")
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	reg := db.Load(t, notes)
	if e := loseCommit(t, reg, proxy, faultproxy.Fault{When: faultproxy.BeforeReply}); e.Receipt != "" {
		t.Errorf("the receipt is %q, though the server cannot be asked", e.Receipt)
	}
	expectNote(t, db, "1")
	dialecttest.Expect(t, reg, "add", id(2), oneChanged)
}

func TestLostCommitOnAServerThatChanges(t *testing.T) {
	// With these, nothing writes the log of an open transaction to the disk.
	server := testserver.Start(t, testserver.Postgres, testserver.Options{Args: []string{
		"-c", "wal_level=minimal", "-c", "max_wal_senders=0", "-c", "wal_writer_delay=10s", "-c", "autovacuum=off", "-c", "bgwriter_lru_maxpages=0",
	}})
	t.Run("a crash gives the ID to another transaction", func(t *testing.T) { testReusedID(t, newNotes(t, server)) })
	t.Run("a crash follows the commit", func(t *testing.T) { testCrashAfterCommit(t, newNotes(t, server)) })
	t.Run("another server takes the address", func(t *testing.T) { testOtherServer(t, newNotes(t, shared(t)), server) })
}

func testReusedID(t *testing.T, d *testserver.Database) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	d.Administer(t, "checkpoint")
	receipt := loseCommit(t, db.Load(t, notes), proxy, faultproxy.Fault{
		When: faultproxy.BeforeRequest, Do: faultproxy.CutClient, Hook: func() { proxy.Refuse(true) },
	}).Receipt
	lost := db.Value(t, "select backend_xid::text from pg_stat_activity where state = 'idle in transaction'")
	if err := d.Server.Crash(); err != nil {
		t.Fatal(err)
	}
	reg := testdb.Of(d).Load(t, notes)
	if got, err := reg.Settle(t.Context(), receipt); got != onprest.OutcomeRolledBack {
		t.Errorf("before the ID is used again: got %s, %v; want rolled_back", got, err)
	}

	other, err := d.Admin.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Rollback() }()
	var reused uint64
	if err := other.QueryRow("insert into notes values (2) returning pg_current_xact_id()::text").Scan(&reused); err != nil {
		t.Fatal(err)
	}
	if strconv.FormatUint(reused, 10) != lost {
		t.Fatalf("the next transaction is %d, so the crash did not free %s", reused, lost)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if got, _ := reg.Settle(ctx, receipt); got == onprest.OutcomeCommitted {
		t.Error("while the other transaction is open: got committed")
	}
	if err := other.Commit(); err != nil {
		t.Fatalf("settling ended the other transaction: %v", err)
	}
	if status := db.Value(t, "select pg_xact_status('"+lost+"')"); status != "committed" {
		t.Fatalf("the server calls the transaction %s, want committed", status)
	}
	if got, _ := reg.Settle(t.Context(), receipt); got == onprest.OutcomeCommitted {
		t.Error("after the other transaction committed: got committed")
	}
	expectNote(t, db, "0")
}

func testCrashAfterCommit(t *testing.T, d *testserver.Database) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	reg := db.Load(t, notes)
	crashed := make(chan error, 1)
	fired := armCommit(t, reg, proxy, faultproxy.Fault{When: faultproxy.BeforeReply, Hook: func() { crashed <- d.Server.Crash() }})
	if got := dialecttest.Summary(reg.Call(t.Context(), "add", id(1))); got != oneChanged && got != "OUTCOME_UNKNOWN unknown" || !fired() {
		t.Fatalf("got %s for a write that stands; the fault fired: %t", got, fired())
	}
	if err := <-crashed; err != nil {
		t.Fatal(err)
	}
	expectNote(t, db, "1")
	dialecttest.Expect(t, reg, "add", id(2), oneChanged)
}

func testOtherServer(t *testing.T, d *testserver.Database, other *testserver.Server) {
	admin := other.NewDatabase(t)
	admin.Administer(t, fmt.Sprintf("create role %s login password '%s'", d.User, d.Password))
	admin.Administer(t, "create database "+d.Name)
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	reg := db.Load(t, notes)
	// There the ID is in the future, or that of some other transaction.
	_ = loseCommit(t, reg, proxy, faultproxy.Fault{When: faultproxy.BeforeReply, Hook: func() { proxy.SetTarget(other.Addr()) }})
	testdb.Of(admin).Await(t, "select sessions > 0 from pg_stat_database where datname = '"+d.Name+"'", "true")
	expectNote(t, db, "1")
}

func TestSettleOutlivesAStalledConnection(t *testing.T) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(newNotes(t, shared(t))))
	reg := db.Load(t, notes)
	stalled := make(chan func() bool, 1)
	armCommit(t, reg, proxy, faultproxy.Fault{When: faultproxy.BeforeReply, Hook: func() {
		stalled <- proxy.Arm(faultproxy.Fault{NewConns: true, When: faultproxy.BeforeRequest, Do: faultproxy.Stall})
	}})
	dialecttest.Expect(t, reg, "add", id(1), oneChanged)
	if !(<-stalled)() {
		t.Error("no connection was stalled")
	}
	proxy.Release()
	expectNote(t, db, "1")
}
