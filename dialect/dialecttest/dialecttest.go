// Package dialecttest is the suite that every dialect passes on its real server.
//
// It goes through onprest's public API, and checks values, parameters, guards
// and limits, and then breaks the connection at every step of a write and
// compares each reported outcome with what the table holds.
//
// Two environment variables lengthen it: ONPREST_TEST_FAULTS is the number of
// faulted writes, and ONPREST_TEST_SOAK how long the crowded run lasts ("1m").
package dialecttest

import (
	"context"
	"errors"
	"testing"

	"github.com/onprest-go/onprest"
)

// Target is an engine under test.
type Target struct {
	Fixture *Fixture
	// NewDatabase returns an empty database that lasts until t ends.
	NewDatabase func(t *testing.T) *Database
}

// Run runs the suite.
func Run(t *testing.T, target Target) {
	t.Helper()
	for _, test := range []struct {
		name   string
		run    func(*testing.T, *Fixture, *Database)
		hosted bool // it is run on the host's pool as well
	}{
		{"Cases", runCases, true},
		{"RowCap", testRowCap, false},
		{"OutputCap", testOutputCap, false},
		{"ReadTimeout", testReadTimeout, true},
		{"WriteBehindLock", testWriteBehindLock, true},
		{"Concurrent", testConcurrent, true},
		{"Transact", testTransact, true},
		{"WithTx", testWithTx, false},
		{"Faults", testFaults, true},
		{"Recovery", testRecovery, false},
		{"Restart", testRestart, false},
		{"Crowd", testCrowd, false},
	} {
		run := func(t *testing.T, hosted bool) {
			db := target.NewDatabase(t)
			if db.hosted = hosted; hosted && db.OpenPool == nil {
				t.Skip("the target opens no pool for the host")
			}
			db.Exec(t, target.Fixture.tables...)
			test.run(t, target.Fixture, db)
		}
		t.Run(test.name, func(t *testing.T) { run(t, false) })
		if test.hosted {
			t.Run(test.name+"OnHostPool", func(t *testing.T) { run(t, true) })
		}
	}
}

// Load loads a configuration until tb ends.
func Load(tb testing.TB, cfg onprest.Config) *onprest.Registry {
	tb.Helper()
	reg, err := onprest.Load(cfg)
	if err != nil {
		tb.Fatalf("Load: %v", err)
	}
	tb.Cleanup(func() {
		if err := reg.Close(); err != nil {
			tb.Errorf("Close: %v", err)
		}
	})
	return reg
}

// Summary returns a call's JSON or, if it failed, "CODE outcome".
func Summary(res *onprest.Result, err error) string {
	if e, ok := errors.AsType[*onprest.Error](err); ok {
		return string(e.Code) + " " + string(e.Outcome)
	} else if err != nil {
		return "not an *onprest.Error: " + err.Error()
	}
	return string(res.JSON())
}

// Expect makes a call, and fails the test unless its [Summary] is want.
func Expect(tb testing.TB, reg *onprest.Registry, name string, params onprest.Params, want string) {
	tb.Helper()
	expectIn(tb.Context(), tb, reg, name, params, want)
}

func expectIn(ctx context.Context, tb testing.TB, reg *onprest.Registry, name string, params onprest.Params, want string) {
	tb.Helper()
	res, err := reg.Call(ctx, name, params)
	if got := Summary(res, err); got != want {
		tb.Errorf("%s %v gave %.300s, want %.300s\nerror: %v\ncause: %v", name, params, got, want, err, errors.Unwrap(err))
	}
}
