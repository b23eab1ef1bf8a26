package onprest

import (
	"context"
	"errors"
	"iter"
	"reflect"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/typed"
)

// Query is a capability that gives rows, bound to Go types. It is safe for
// concurrent use. Every error of its calls is an [*Error].
type Query[In, Row any] struct {
	bound binding[In]
	rows  *typed.Rows[Row]
}

// Page is the rows of one call.
type Page[Row any] struct {
	// Rows is empty, and not nil, if there are none.
	Rows []Row
	// Truncated reports whether rows past max_rows were cut off.
	Truncated bool
}

// Bind checks two Go types against a capability that gives rows: a read, or a
// write with RETURNING. Its error is an [*Error] whose Fields name each Go field that does not fit.
//
// In is a struct of the parameters, or struct{} for none. Row is a struct with a
// field for each column that is wanted or, if there is only one, that column's type.
// A field goes by its db tag, its json tag or its name, in which case and
// underscores do not count. Embedded structs are flattened, and db:"-" leaves a field out.
//
// An optional parameter gets its default if its field is a nil pointer, or is zero and
// tagged omitzero or omitempty. In a read, so does a zero that the parameter would refuse.
//
// A value that its field cannot hold exactly fails the call with
// [CodeOutputInvalid], before any commit. NULL is such a value, but for a
// pointer, a sql.Null, a slice or a map. Columns that only the database can
// tell, as with [Config.LazyCheck], are checked when they first come.
func Bind[In, Row any](reg *Registry, name string) (*Query[In, Row], error) {
	c, err := reg.Capability(name)
	switch {
	case err != nil:
		return nil, unbound(name, err)
	case !c.GivesRows():
		return nil, unbound(name, misuse("it gives no rows; use BindWrite"))
	case !c.OffersJSON():
		return nil, unbound(name, &Error{Code: CodeInvalidRequest, Message: onlyAsFile})
	}
	rows, problems := typed.NewRows[Row](c.shape.Load(), c.spec.Policy.MaxOutputBytes)
	b, err := newBinding[In](c, problems)
	if err != nil {
		return nil, err
	}
	return &Query[In, Row]{b, rows}, nil
}

// Call returns up to max_rows rows, and says whether there were more.
func (q *Query[In, Row]) Call(ctx context.Context, in In) (Page[Row], error) {
	list := q.rows.List()
	result, err := q.bound.execute(ctx, in, list, false)
	if err != nil {
		return Page[Row]{}, err
	}
	return Page[Row]{list.Items, result.truncated}, nil
}

// All returns every row. More than max_rows are [CodeLimitExceeded].
func (q *Query[In, Row]) All(ctx context.Context, in In) ([]Row, error) {
	list := q.rows.List()
	if _, err := q.bound.execute(ctx, in, whole{list, q.bound.capability}, false); err != nil {
		return nil, err
	}
	return list.Items, nil
}

// One returns the only row. None is [CodeNotFound] and several are
// [CodeLimitExceeded]; either way a write is rolled back.
func (q *Query[In, Row]) One(ctx context.Context, in In) (row Row, _ error) {
	list := q.rows.List()
	if _, err := q.bound.execute(ctx, in, &single{Writer: list, c: q.bound.capability}, false); err != nil {
		return row, err
	}
	return list.Items[0], nil
}

// Stream makes the call each time that it is ranged over, and yields the rows as
// they arrive, in flat memory. A failure, or a cut-off at max_rows, is yielded last, with a zero Row.
//
// The loop holds a connection, and the timeout covers it. Leaving it early, by a panic
// too, stops the statement, and is no failure. The rows of a write come only once it has succeeded.
func (q *Query[In, Row]) Stream(ctx context.Context, in In) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		// Pulled, so that the body's panic or Goexit ends the call as a break does, and does not unwind through a driver.
		next, stop := iter.Pull2(q.stream(ctx, in))
		defer stop()
		for {
			if row, err, ok := next(); !ok || !yield(row, err) {
				return
			}
		}
	}
}

func (q *Query[In, Row]) stream(ctx context.Context, in In) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var rows []Row
		var err error
		if c := q.bound.capability; c.Writes() || c.spec.Policy.ExpectOne { // What comes later can still undo the first row.
			rows, err = q.All(ctx, in)
		} else {
			stream := q.rows.Stream(yield)
			if _, err = q.bound.execute(ctx, in, stoppable{whole{stream, c}, &stream.Stopped}, true); stream.Stopped {
				return
			}
		}
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
		if err != nil {
			var zero Row
			yield(zero, err)
		}
	}
}

// Command is a write, bound to the Go type of its parameters. It is safe for concurrent use.
type Command[In any] struct{ bound binding[In] }

// Written is what a write reports.
type Written struct {
	// Count is how many rows it changed.
	Count int64
	// InsertID is the key of the row inserted if HasInsertID is set, as with [Result.InsertID].
	InsertID    int64
	HasInsertID bool
}

// BindWrite is [Bind] for a write of which only the count is wanted.
func BindWrite[In any](reg *Registry, name string) (*Command[In], error) {
	c, err := reg.Capability(name)
	switch {
	case err != nil:
		return nil, unbound(name, err)
	case !c.Writes():
		return nil, unbound(name, misuse("it only reads; use Bind"))
	case c.outputSchema != nil: // A count alone would hide the rows that an import rejected.
		return nil, unbound(name, misuse("its result says more than a count; use Capability.Call"))
	}
	b, err := newBinding[In](c, nil)
	if err != nil {
		return nil, err
	}
	return &Command[In]{b}, nil
}

// Call runs the write. Every error is an [*Error].
func (c *Command[In]) Call(ctx context.Context, in In) (Written, error) {
	result, err := c.bound.capability.call(ctx, c.bound.input(in))
	if err != nil {
		return Written{}, err
	}
	w := Written{Count: result.count}
	if id, ok := result.InsertID(); ok {
		w.InsertID, w.HasInsertID = id, true
	}
	return w, nil
}

// binding is a capability and the way from an In to its parameters.
type binding[In any] struct {
	capability *Capability
	params     *typed.Input
}

// newBinding reports In's problems together with those of the rows.
func newBinding[In any](c *Capability, ofRows typed.Problems) (binding[In], error) {
	params, problems := typed.NewInput(reflect.TypeFor[In](), c.spec)
	if problems = append(problems, ofRows...); len(problems) > 0 {
		e := misuse("the Go types do not fit")
		e.Fields = fieldErrors(problems)
		return binding[In]{}, unbound(c.Name(), e)
	}
	return binding[In]{c, params}, nil
}

// unbound says which capability could not be bound.
func unbound(name string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Capability, e.Outcome = name, OutcomeNotStarted
	}
	return err
}

func (b *binding[In]) input(in In) input {
	return func() (schema.Object, error) {
		spec := b.capability.spec
		return spec.Input.FromGo(b.params.Params(reflect.ValueOf(in)), spec.Policy.Input)
	}
}

func (b *binding[In]) execute(ctx context.Context, in In, w output.Writer, streams bool) (*Result, error) {
	x := &execution{Capability: b.capability, input: b.input(in), writer: w, streams: streams}
	return x.execute(ctx)
}

// single holds a result to one row, as expect: one does.
type single struct {
	output.Writer
	c    *Capability
	seen bool
}

func (w *single) Row(row []dialect.Value) error {
	if w.seen {
		return w.Finish(1, true)
	}
	w.seen = true
	return w.Writer.Row(row)
}

func (w *single) Finish(count int64, truncated bool) error {
	policy := w.c.spec.Policy
	policy.ExpectOne = true
	return checkCount(&policy, count, truncated)
}

// stoppable does not take a stream that the host has stopped for one that was cut off.
type stoppable struct {
	whole
	stopped *bool
}

func (w stoppable) Finish(count int64, truncated bool) error {
	return w.whole.Finish(count, truncated && !*w.stopped)
}
