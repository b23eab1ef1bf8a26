// Package onprest calls reviewed database operations by name.
//
// A capability file lists the operations. Each is one SQL statement with a
// declared input, a declared output and a policy. A caller gives parameters and
// gets columns; it never sees SQL or credentials. The file's keys are in
// docs/capability-file.md.
//
// # Loading
//
// [Load] reads the file, connects, and has the database check every statement.
// It reports every problem at once, as a [*LoadError]. Pass the dialects that
// the file uses; no other driver is linked.
//
//	reg, err := onprest.Load(onprest.Config{
//		File:     "capability.yaml",
//		Dialects: []dialect.Dialect{postgres.New()},
//	})
//	defer reg.Close()
//
// # Calling
//
// [Registry.Call] validates the parameters, runs the statement under its policy
// and returns a [Result], which is already JSON. [Capability.CallJSON] takes the
// parameters as JSON.
//
//	res, err := reg.Call(ctx, "get_customer", onprest.Params{"customer_id": 1})
//	w.Write(res.JSON()) // {"rows":[{"id":1,"name":"..."}],"count":1}
//
// # Failing
//
// A failed call returns an [*Error], which is safe to show to the caller. Its
// [Code] says what went wrong, and its [Outcome] whether a write took effect.
// A write is never retried; [Error.Retryable] says when the host may.
//
// # Inside a service
//
// [Bind] and [BindWrite] give calls with structs for parameters and rows.
// [Registry.Transact] makes several calls atomic, and [Registry.WithTx] lets
// them join a transaction of the host's. [WithValue] carries a tenant or a user
// to a statement, and [Source] takes the host's own pool or a login for each
// call. [Config] has the hooks for authorization, audit and logs. For unit
// tests without a database, see package onpresttest. The packages under adapter
// serve a registry over HTTP and MCP, and report its calls to OpenTelemetry.
package onprest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
)

// Config says what to load.
type Config struct {
	// File is the capability file. The default is capability.yaml.
	File string
	// FS, if set, holds File and any seed_file, as with go:embed. Secrets,
	// certificates and SQLite's path always come from the disk.
	FS fs.FS
	// Dialects are the engines that the file's sources may use.
	Dialects []dialect.Dialect
	// Sources changes how some of the file's sources connect, by name.
	Sources map[string]Source

	// Offline checks only what needs no database, secret or environment
	// variable. The capabilities describe themselves, and every call fails.
	Offline bool
	// LazyCheck loads without connecting, so that a service can start while a
	// database is down or a migration is pending. Each statement is checked
	// before its first use, or by [Registry.Check] or [Capability.Check]. The default is to check at load.
	LazyCheck bool

	// Authorize decides whether the caller in ctx may call c; any error says no.
	// It runs first, and also decides what listings show. The default allows all.
	Authorize func(ctx context.Context, c *Capability) error
	// Observe sees each finished call and transaction, on the caller's goroutine.
	Observe func(ctx context.Context, e Event)
	// Logger gets a line for each of those: at debug level for a success, and
	// above for a failure. No line holds a value. The default logs nothing.
	Logger *slog.Logger
	// Workspace returns the files that a tool pack may read for the caller in
	// ctx. By default there are none.
	Workspace func(ctx context.Context) (fs.FS, error)
}

// Registry is a loaded capability file. It is safe for concurrent use.
type Registry struct {
	config       Config
	service      Service
	capabilities []*Capability
	byName       map[string]*Capability
	sources      map[string]*source

	mu      sync.RWMutex
	closed  bool
	running sync.WaitGroup
	close   func() error
}

// Service is what the file says of itself.
type Service struct{ Title, Version, Description string }

// Load is [LoadContext] with a background context.
func Load(cfg Config) (*Registry, error) { return LoadContext(context.Background(), cfg) }

// LoadContext reads a capability file and checks each statement on its database
// without running it. If the file is wrong, the error is a [*LoadError]. ctx
// bounds only the loading.
func LoadContext(ctx context.Context, cfg Config) (*Registry, error) {
	cfg.File = cmp.Or(cfg.File, "capability.yaml")
	options, dialects, err := cfg.options()
	if err != nil {
		return nil, err
	}
	file, problems, err := capfile.Read(options)
	if err != nil {
		return nil, err
	}
	r := newRegistry(cfg, file, dialects)
	if !cfg.Offline {
		problems = append(problems, r.eachSource(func(s *source) []capfile.Problem {
			if problems := s.open(ctx); problems != nil || cfg.LazyCheck {
				return problems
			}
			return s.check(ctx, s.capabilities)
		})...)
	}
	if err := r.report(ctx, problems); err != nil {
		_ = r.Close() // The problems matter more.
		return nil, err
	}
	return r, nil
}

func (cfg *Config) options() (capfile.Options, map[string]dialect.Dialect, error) {
	options := capfile.Options{Path: cfg.File, FS: cfg.FS, Offline: cfg.Offline}
	dialects := map[string]dialect.Dialect{}
	for _, d := range cfg.Dialects {
		if d == nil || dialects[d.Traits().Driver] != nil {
			return options, nil, errors.New("onprest: Config.Dialects holds nil, or one driver twice")
		}
		_, fake := d.(operation.Faker)
		options.Engines, options.Offline = append(options.Engines, d.Traits()), options.Offline || fake
		dialects[d.Traits().Driver] = d
		if dialects[""] == nil || slices.Contains(d.Traits().Features, "toolpacks") {
			dialects[""] = d // Offline, a driver from the environment is not known.
		}
	}
	for name, s := range cfg.Sources {
		switch {
		case (s.DB == nil) == (s.Credentials == nil):
			return options, nil, fmt.Errorf("onprest: Config.Sources[%q] needs either DB or Credentials", name)
		case s.DB != nil:
			options.HostPools = append(options.HostPools, name)
		default:
			options.Resolvers = append(options.Resolvers, name)
		}
	}
	return options, dialects, nil
}

func newRegistry(cfg Config, file *capfile.File, dialects map[string]dialect.Dialect) *Registry {
	r := &Registry{config: cfg, service: Service(file.Service), byName: map[string]*Capability{}, sources: map[string]*source{}}
	r.close = sync.OnceValue(r.shutDown)
	for _, spec := range file.Sources {
		r.sources[spec.Name] = &source{spec: spec, dialect: dialects[spec.Driver], host: cfg.Sources[spec.Name]}
	}
	for _, spec := range file.Capabilities {
		r.add(operation.Tool{Spec: spec, Operation: operation.Statement(spec)})
	}
	for _, pack := range file.ToolPacks {
		for _, tool := range dialects[pack.Source.Driver].(operation.Packer).Tools(pack) {
			r.add(tool)
		}
	}
	return r
}

// eachSource works on the sources side by side, so that several that do not answer cost one wait.
func (r *Registry) eachSource(work func(*source) []capfile.Problem) (problems []capfile.Problem) {
	found := make(chan []capfile.Problem)
	for _, s := range r.sources {
		go func() { found <- work(s) }()
	}
	for range r.sources {
		problems = append(problems, <-found...)
	}
	return problems
}

func (r *Registry) report(ctx context.Context, problems []capfile.Problem) error {
	switch {
	case len(problems) == 0:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("onprest: checking %s: %w", r.config.File, ctx.Err())
	}
	return newLoadError(r.config.File, problems)
}

// Check serves a readiness probe. It makes one round trip to each source, and
// checks the statements that have not passed yet. What is wrong comes as a [*LoadError].
func (r *Registry) Check(ctx context.Context) error {
	if e := r.enter(); e != nil {
		return e
	}
	defer r.running.Done()
	return r.report(ctx, r.eachSource(func(s *source) []capfile.Problem { return s.check(ctx, s.capabilities) }))
}

// Service returns the file's service block.
func (r *Registry) Service() Service { return r.service }

// Capabilities returns every capability, in the file's order.
func (r *Registry) Capabilities() []*Capability { return slices.Clone(r.capabilities) }

// Capability returns the one with this name, or an [*Error] with [CodeNotFound].
func (r *Registry) Capability(name string) (*Capability, error) {
	if c := r.byName[name]; c != nil {
		return c, nil
	}
	return nil, noCapability()
}

func noCapability() *Error {
	return &Error{Code: CodeNotFound, Message: "there is no capability with this name", Outcome: OutcomeNotStarted}
}

// Call is [Registry.Capability] followed by [Capability.Call].
func (r *Registry) Call(ctx context.Context, name string, params Params) (*Result, error) {
	c := r.byName[name]
	if c == nil {
		t, _ := ctx.Value(transactionKey{r}).(*transaction)
		t.doom(noCapability())
		return nil, noCapability()
	}
	return c.Call(ctx, params)
}

// Close refuses new calls, waits for the running ones, and closes the connections.
func (r *Registry) Close() error { return r.close() }

func (r *Registry) shutDown() (err error) {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.running.Wait()
	for _, s := range r.sources {
		err = errors.Join(err, s.close())
	}
	return err
}

// enter counts a call that Close must wait for. It ends with r.running.Done.
func (r *Registry) enter() *Error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch {
	case r.closed:
		return &Error{Code: CodeDependencyUnavailable, Message: "the registry is closed", Outcome: OutcomeNotStarted}
	case r.config.Offline:
		return &Error{Code: CodeDependencyUnavailable, Message: "the registry was loaded offline", Outcome: OutcomeNotStarted}
	}
	r.running.Add(1)
	return nil
}
