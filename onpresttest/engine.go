package onpresttest

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// engine has a real dialect's rules and tools, and the fake for its databases.
type engine struct {
	dialect.Dialect
	fake *Fake
}

func (e engine) Open(context.Context, dialect.Source) (dialect.Database, error) {
	return database{e.fake}, nil
}

func (e engine) Tools(pack *capfile.ToolPack) []operation.Tool {
	tools := e.Dialect.(operation.Packer).Tools(pack)
	for _, tool := range tools {
		e.fake.toolOutputs[tool.Spec.Name] = tool.OutputSchema
	}
	return tools
}

func (e engine) Fake(spec *capfile.Capability, own operation.Operation) operation.Operation {
	t, source := &target{name: spec.Name, spec: spec, output: spec.Output}, spec.Source.Name
	t.adopt(e.fake.toolOutputs[spec.Name])
	e.fake.capabilities[spec.Name], e.fake.commits[source] = t, &target{name: "the commit on " + source}
	return &scripted{Operation: own, fake: e.fake, target: t, valueNames: valueNames(spec)}
}

// scripted binds as the capability's own operation does, and runs a script.
type scripted struct {
	operation.Operation
	fake       *Fake
	target     *target
	valueNames []string
}

func (*scripted) Check(context.Context, dialect.Conn) (*output.Shape, []yamltree.Problem, error) {
	return nil, nil, nil
}

func (s *scripted) Run(ctx context.Context, on dialect.Conn, call *operation.Call) (operation.Result, error) {
	spec, c := s.target.spec, on.(*conn)
	r := &record{capability: spec.Name, user: call.Login.User, params: call.Params}
	if s.valueNames != nil {
		r.values = map[string]string{}
	}
	for _, name := range s.valueNames {
		r.values[name], _ = operation.Value(ctx, name) // Binding has refused a call that lacks one.
	}
	a := s.begin(c, r)
	if err := wait(ctx, a.delay); err != nil {
		if c.tx != nil && c.tx.Host {
			_ = c.tx.host.Rollback() // A real database may have to, and a test must not rely on better.
		}
		return operation.Result{}, err
	}
	if a.failure != nil {
		c.fail(r, a.failure.scripted.Outcome)
		return operation.Result{}, a.failure.raise(spec.Source.Name)
	}
	if spec.GivesRows {
		return operation.Result{}, a.rows.send(s.target, call.Rows)
	}
	if s.target.rejection != nil {
		return a.report(call.Params), nil
	}
	return operation.Result{Written: a.written}, nil
}

// begin records a call and finds its answer.
func (s *scripted) begin(c *conn, r *record) answer {
	f, spec := s.fake, s.target.spec
	f.mu.Lock()
	defer f.mu.Unlock()
	f.records, r.tx = append(f.records, r), c.tx
	if spec.Policy.ReadOnly {
		r.outcome = onprest.OutcomeNoChange
	} else if c.write = r; c.tx != nil {
		c.tx.source = spec.Source.Name
	}
	a, ok := s.target.next(r)
	switch {
	case !ok:
		f.t.Errorf("onpresttest: %s", f.unscripted(r))
	case a.rejected != nil && r.params.Bool("atomic"):
		f.t.Errorf("onpresttest: %s: with atomic set, a rejected row fails the call; script that with Fail", spec.Name)
	default:
		return a
	}
	return answer{failure: &failure{scripted: onprest.Error{
		Code: onprest.CodeInternalError, Message: "the test has no script for this call", Outcome: onprest.OutcomeNotStarted,
	}}}
}

func wait(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

type database struct{ fake *Fake }

func (d database) Connect(context.Context, dialect.Login) (dialect.Conn, error) {
	return &conn{fake: d.fake}, nil
}

func (d database) Join(ctx context.Context, host *sql.Tx) (dialect.Conn, error) {
	tx, err := d.fake.join(ctx, host)
	if err != nil {
		return nil, &dialect.Error{Unsent: true, Err: err}
	}
	return &conn{fake: d.fake, tx: tx}, nil
}

func (database) Close() error { return nil }

// conn keeps the records in step with its commits and rollbacks.
type conn struct {
	fake   *Fake
	tx     *transaction // Transact's while it is open, or the host's
	write  *record      // the last one, until it is committed or rolled back
	closed bool
}

func (c *conn) inTransact() bool { return c.tx != nil && !c.tx.Host }

func (c *conn) Begin(_ context.Context, options sql.TxOptions) error {
	c.fake.mu.Lock()
	defer c.fake.mu.Unlock()
	c.tx = c.fake.list(&transaction{Transaction: Transaction{Options: options}})
	return nil
}

// fail notes a scripted outcome. Transact reports one that leaves something written as that of the whole.
func (c *conn) fail(r *record, outcome onprest.Outcome) {
	c.fake.mu.Lock()
	defer c.fake.mu.Unlock()
	r.outcome = cmp.Or(outcome, r.outcome)
	if c.inTransact() && (outcome == onprest.OutcomeUnknown || outcome == onprest.OutcomeCommitted) {
		c.tx.Outcome = outcome
	}
}

func (c *conn) Commit(ctx context.Context) error {
	if !c.inTransact() {
		if c.tx != nil {
			c.write = nil // Its fate is now that of the host's transaction.
		}
		c.end(onprest.OutcomeCommitted)
		return nil
	}
	source := c.tx.source
	c.fake.mu.Lock()
	a, _ := c.fake.commits[source].next(nil)
	c.fake.mu.Unlock()
	if err := wait(ctx, a.delay); err != nil {
		c.end(onprest.OutcomeUnknown)
		return err
	}
	if a.failure != nil {
		c.end(cmp.Or(a.failure.scripted.Outcome, onprest.OutcomeRolledBack))
		return a.failure.raise(source)
	}
	c.end(onprest.OutcomeCommitted)
	return nil
}

func (c *conn) Rollback(context.Context) error {
	c.end(onprest.OutcomeRolledBack)
	return nil
}

func (c *conn) end(outcome onprest.Outcome) {
	c.fake.mu.Lock()
	defer c.fake.mu.Unlock()
	switch {
	case c.inTransact() && c.tx.source == "":
		c.tx.Outcome = cmp.Or(c.tx.Outcome, onprest.OutcomeNoChange)
	case c.inTransact():
		c.tx.Outcome = cmp.Or(c.tx.Outcome, outcome)
	case c.write != nil:
		c.write.outcome = cmp.Or(c.write.outcome, outcome)
	}
	c.tx, c.write = nil, nil
}

// Settle reads the outcome that [Script.Settles] put into the receipt.
func (*conn) Settle(_ context.Context, receipt string) (bool, error) {
	if outcome := onprest.Outcome(receipt); outcome == onprest.OutcomeCommitted || outcome == onprest.OutcomeRolledBack {
		return outcome == onprest.OutcomeCommitted, nil
	}
	return false, dialect.ErrNeverKnown
}

func (c *conn) Close() error {
	c.end(onprest.OutcomeRolledBack)
	c.closed = true
	return nil
}

func (c *conn) Valid() bool              { return !c.closed }
func (*conn) Ping(context.Context) error { return nil }

// No statement gets as far as these.

func (*conn) Check(context.Context, *dialect.Statement) (dialect.Description, error) {
	return dialect.Description{}, errors.ErrUnsupported
}

func (*conn) Read(context.Context, *dialect.Request) error { return errors.ErrUnsupported }

func (*conn) Write(context.Context, *dialect.Request) (dialect.Written, error) {
	return dialect.Written{}, errors.ErrUnsupported
}
