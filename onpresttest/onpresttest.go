// Package onpresttest fakes the database in a service's unit tests.
//
// [Load] takes the service's own [onprest.Config] and returns a real registry
// that needs no database, secret, environment variable or network. Only the
// statement is replaced: authorization, validation, limits, transactions and
// the checks on results all run as they do in production.
//
//	reg, fake := onpresttest.Load(t, service.Config())
//	fake.On("get_customer").With(onprest.Params{"customer_id": 1}).Rows(Customer{ID: 1, Name: "Example Books"})
//	fake.On("rename_customer").Deadlock().Then().Count(1)
//
//	// Run the service on reg, and then:
//	calls := fake.Calls("rename_customer")
//
// A call that no [Script] answers fails the test, and so does a script that the
// capability could never give. The SQL is held to the rules of the file, but
// nothing runs it: test that against a database.
package onpresttest

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// T is the part of [testing.TB] that a fake uses.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Fake scripts one registry's database, and records what reaches it. It is safe
// for concurrent use, and shares nothing with other fakes.
type Fake struct {
	t T
	// These are fixed by Load.
	capabilities, commits map[string]*target
	toolOutputs           map[string][]byte
	host                  func() *hostPool

	// mu also guards the fake's targets, scripts, records and transactions.
	mu           sync.Mutex
	records      []*record
	transactions []*transaction
	pool         *hostPool // nil until host is called
}

// target is what scripts answer for: a capability, or the commits of a source.
type target struct {
	name    string
	spec    *capfile.Capability // nil for commits
	scripts []*Script
	// output has the columns that scripted rows are held to.
	output capfile.Output
	// rejection is the schema of a rejected row, for a tool pack's inserts.
	rejection *schema.Column
}

func (t *target) shape() *output.Shape {
	return output.DeclaredShape(t.output, t.spec.Source.Connect.TimeZone)
}

// Load loads cfg's file with a fake in place of every database, and closes the
// registry when the test ends. It stops the test if the file has a problem.
//
// [onprest.Source.DB] is never touched, so it may be a nil *sql.DB.
// [onprest.Source.Credentials] and the other hooks are called for each call.
func Load(t T, cfg onprest.Config) (*onprest.Registry, *Fake) {
	t.Helper()
	f := &Fake{t: t, capabilities: map[string]*target{}, commits: map[string]*target{}, toolOutputs: map[string][]byte{}}
	f.host = sync.OnceValue(f.openHostPool)
	cfg.Dialects, cfg.Sources = slices.Clone(cfg.Dialects), maps.Clone(cfg.Sources)
	for i, d := range cfg.Dialects {
		if d != nil {
			cfg.Dialects[i] = engine{d, f}
		}
	}
	for name, s := range cfg.Sources {
		if s.Credentials != nil {
			s.Credentials = exceptAtLoad(s.Credentials)
			cfg.Sources[name] = s
		}
	}
	reg, err := onprest.LoadContext(context.WithValue(context.Background(), loadingKey{}, true), cfg)
	if err != nil {
		t.Fatalf("onpresttest: the file does not load:\n%v", err)
	}
	t.Cleanup(func() {
		_ = reg.Close() // A fake's connections close without fail.
		f.closeHostPool()
	})
	return reg, f
}

type loadingKey struct{}

type resolver = func(context.Context) (onprest.Credentials, error)

// exceptAtLoad keeps a resolver from being asked where there is no caller. In
// production the login for that may come from the environment, which is not read here.
func exceptAtLoad(own resolver) resolver {
	return func(ctx context.Context) (onprest.Credentials, error) {
		if ctx.Value(loadingKey{}) != nil {
			return onprest.Credentials{User: "onpresttest"}, nil
		}
		return own(ctx)
	}
}

// On begins a script for a capability, or a tool of a tool pack. Of the scripts
// that match a call, the one with the most conditions answers it, and of those the newest.
func (f *Fake) On(capability string) *Script {
	f.t.Helper()
	return f.newScript(f.find(f.capabilities, "capability", capability))
}

// OnCommit begins a script for the commits of [onprest.Registry.Transact] on a
// source. Without one they succeed. A transaction that wrote nothing has no commit.
func (f *Fake) OnCommit(source string) *Script {
	f.t.Helper()
	return f.newScript(f.find(f.commits, "source", source))
}

func (f *Fake) find(targets map[string]*target, kind, name string) *target {
	f.t.Helper()
	if targets[name] == nil {
		known := slices.Sorted(maps.Keys(targets))
		f.t.Fatalf("onpresttest: the file has no %s %q%s", kind, name, yamltree.Suggest(name, known))
	}
	return targets[name]
}

// DB returns a pool that runs no SQL, but begins and ends transactions for
// [onprest.Registry.WithTx]. [Fake.Calls] then shows whether the host committed.
func (f *Fake) DB() *sql.DB { return f.host().db }
