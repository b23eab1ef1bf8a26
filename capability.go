package onprest

import (
	"context"
	"encoding/json"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/schema"
)

// Params are a call's parameters. A value is anything that stands for JSON: a
// string, a number, a bool, nil, a time.Time, a []byte, a pointer to one, or a
// type that marshals itself. nil is null, which is not the same as leaving it out.
type Params map[string]any

// Capability is one reviewed operation. It is safe for concurrent use.
type Capability struct {
	registry     *Registry
	source       *source
	spec         *capfile.Capability
	operation    operation.Operation
	outputSchema []byte // nil if it follows from the shape
	guide        fs.FS
	gate         *gate

	// checked is set once the database has passed it, after shape has its last value.
	checked atomic.Bool
	shape   atomic.Pointer[output.Shape] // nil if it gives no rows
	mu      sync.Mutex                   // guards the setting of both
}

// Annotations are hints for callers such as language models. Nothing enforces them.
type Annotations struct{ ReadOnly, Destructive, Idempotent, OpenWorld bool }

func (r *Registry) add(tool operation.Tool) {
	spec, s := tool.Spec, r.sources[tool.Spec.Source.Name]
	c := &Capability{registry: r, source: s, spec: spec, operation: tool.Operation, outputSchema: tool.OutputSchema, guide: tool.Guide, gate: newGate(spec.Policy)}
	if faker, ok := s.dialect.(operation.Faker); ok {
		c.operation = faker.Fake(spec, c.operation)
	}
	if spec.GivesRows {
		c.shape.Store(output.DeclaredShape(spec.Output, spec.Source.Connect.TimeZone))
	}
	r.capabilities, r.byName[spec.Name], s.capabilities = append(r.capabilities, c), c, append(s.capabilities, c)
}

// Name returns the name that it is called by.
func (c *Capability) Name() string { return c.spec.Name }

// Description returns the file's description of it.
func (c *Capability) Description() string { return c.spec.Description }

// Writes reports whether it may change the database.
func (c *Capability) Writes() bool { return !c.spec.Policy.ReadOnly }

// Exposed reports whether it belongs in listings, such as an OpenAPI document.
func (c *Capability) Exposed() bool { return c.spec.Policy.Expose }

// Annotations returns its hints, which follow its policy unless the file sets them.
func (c *Capability) Annotations() Annotations { return Annotations(c.spec.Annotations) }

// Examples returns the parameters of each of its examples.
func (c *Capability) Examples() []json.RawMessage {
	examples := make([]json.RawMessage, len(c.spec.Examples))
	for i, example := range c.spec.Examples {
		examples[i] = slices.Clone(example)
	}
	return examples
}

// Guide returns the folder with a tool pack's guide for agents, SKILL.md in the
// Agent Skills format. It is nil for a reviewed statement.
func (c *Capability) Guide() fs.FS { return c.guide }

// InputSchema returns the JSON Schema of its parameters.
func (c *Capability) InputSchema() json.RawMessage { return slices.Clone(c.spec.Input.JSON()) }

// OutputSchema returns the JSON Schema of its result. Until the database has
// checked it, that has only what the file declares.
func (c *Capability) OutputSchema() json.RawMessage {
	switch shape := c.shape.Load(); {
	case c.outputSchema != nil:
		return slices.Clone(c.outputSchema)
	case shape != nil:
		return shape.Schema()
	}
	return output.WrittenSchema(c.spec.Output.InsertID)
}

// GivesRows reports whether its result has rows, and not only a count.
func (c *Capability) GivesRows() bool { return c.spec.GivesRows }

// Columns returns the columns that it publishes. It is nil if there are none, or
// if they are not declared and only the database, or each result, can tell.
func (c *Capability) Columns() []Column { return columnsOf(c.shape.Load()) }

// OffersJSON is false if its rows are offered only as a file. [Capability.Call],
// [Capability.CallJSON] and typed calls are then refused.
func (c *Capability) OffersJSON() bool { return c.spec.Output.Data || c.spec.Output.File == nil }

// Call runs it. Every error is an [*Error].
func (c *Capability) Call(ctx context.Context, params Params) (*Result, error) {
	return c.call(ctx, c.fromGo(params))
}

// CallJSON is [Capability.Call] with the parameters as a JSON object, whose
// numbers keep every digit. Empty input stands for no parameters.
func (c *Capability) CallJSON(ctx context.Context, params []byte) (*Result, error) {
	return c.call(ctx, c.fromJSON(params))
}

func (c *Capability) fromJSON(params []byte) input {
	return func() (schema.Object, error) { return c.spec.Input.FromJSON(params, c.spec.Policy.Input) }
}

// refused fails a call in place of its input, so that it is authorized and observed like any other.
func refused(message string) input {
	return func() (schema.Object, error) { return nil, &Error{Code: CodeInvalidRequest, Message: message} }
}

const onlyAsFile = "this capability offers its rows only as a CSV file"

func (c *Capability) fromGo(params Params) input {
	return func() (schema.Object, error) { return c.spec.Input.FromGo(params, c.spec.Policy.Input) }
}

func (c *Capability) call(ctx context.Context, in input) (*Result, error) {
	x := &execution{Capability: c, input: in}
	if !c.OffersJSON() {
		x.input = refused(onlyAsFile)
	}
	if !c.spec.GivesRows {
		return x.execute(ctx)
	}
	w := output.NewJSON(c.spec.Policy.MaxOutputBytes)
	defer w.Release()
	x.writer = w
	result, err := x.execute(ctx)
	if err == nil {
		result.json, result.shape = w.Result()
	}
	return result, err
}

// Check is [Registry.Check] for this capability and its source alone. It is of use under [Config.LazyCheck].
func (c *Capability) Check(ctx context.Context) error {
	if e := c.registry.enter(); e != nil {
		return e
	}
	defer c.registry.running.Done()
	return c.registry.report(ctx, c.source.check(ctx, []*Capability{c}))
}

// check has the database check it, and fixes the published columns. It returns
// an error only if the connection failed.
func (c *Capability) check(ctx context.Context, conn dialect.Conn) ([]capfile.Problem, error) {
	shape, found, err := c.operation.Check(ctx, conn)
	if err != nil || found != nil {
		problems := make([]capfile.Problem, len(found))
		for i, p := range found {
			problems[i] = capfile.Problem{Pos: p.Pos, Subject: c.spec.Name, Message: p.Message}
		}
		return problems, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if shape != nil && !c.checked.Load() {
		c.shape.Store(shape)
	}
	c.checked.Store(true)
	return nil, nil
}
