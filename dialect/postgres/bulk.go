package postgres

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/toolpack/write"
)

// Between two steps a savepoint is always open, and nothing that should stand has happened since it.
var (
	stepSave    = command{"onprest_step_save", "savepoint onprest_step"}
	stepUndo    = command{"onprest_step_undo", "rollback to savepoint onprest_step"}
	stepRelease = command{"onprest_step_release", "release savepoint onprest_step"}
	stepControl = []command{stepSave, stepUndo, stepRelease}
)

// mostPrepared bounds the statements that one write keeps on the server. Later ones are parsed for each step.
const mostPrepared = 128

// bulk is a write of many steps. It names its statements even on the host's
// connection and behind a pooler: a transaction stays with one server, and they
// are dropped before it ends. If the host ends it first they stay, so each name
// is also freed before it is used.
type bulk struct {
	statements map[*write.Statement]*stepStatement
	// saving is set once the savepoint and the statements of stepControl exist.
	saving bool
	out    []byte
}

type stepStatement struct {
	name string
	// sent is set if the server has it, or will by the time that it comes to a later step.
	sent bool
}

var _, _ write.Conn = (*conn)(nil), (*hosted)(nil)

var bulkWrite = &dialect.Statement{Write: true}

func (c *conn) OpenBulk(ctx context.Context, settings []string, lock, query string, args ...string) (o write.Opened, err error) {
	var witness *command
	if !c.open {
		if witness, err = c.witness(ctx); err != nil {
			return o, err
		}
	}
	opening := command{sql: query}
	if c.named { // Planning it takes longer than all the rest of a small write.
		p, err := c.prepare(ctx, &dialect.Statement{Text: query, Params: make([]dialect.Param, len(args))})
		if err != nil {
			return o, dialect.Unsent(err)
		}
		opening.name = p.name
	}
	c.bulk = &bulk{statements: map[*write.Statement]*stepStatement{}}
	r := reply{c: c, Request: &dialect.Request{Statement: bulkWrite, Settings: settings}}
	r.queueOpening(ctx, witness)
	c.wire.SendParse(&pgproto3.Parse{Query: lock})
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	c.queue(opening, values...)
	err = c.exchange(ctx, func(msg pgproto3.BackendMessage) error {
		if row, ok := msg.(*pgproto3.DataRow); ok && r.ahead == 0 {
			o.Cell = bytes.Clone(row.Values[0])
		}
		return r.receive(msg)
	})
	if e := refusalOf(err); e != nil && e.Code == stateNoSuchStatement {
		c.broken = true
	}
	o.Shared, o.Direct = c.open, c.named
	return o, err
}

func (c *conn) Prime(ctx context.Context, sql string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.queue(command{sql: sql})
	return c.exchange(ctx, nil)
}

// startSaving makes the first savepoint.
func (c *conn) startSaving(ctx context.Context) error {
	for _, cmd := range stepControl {
		c.wire.SendClose(&pgproto3.Close{ObjectType: 'S', Name: cmd.name})
		c.wire.SendParse(&pgproto3.Parse{Name: cmd.name, Query: cmd.sql})
	}
	c.queue(command{sql: stepSave.sql})
	c.bulk.saving = true
	return c.exchange(ctx, nil)
}

// statement returns one without a name past mostPrepared.
func (b *bulk) statement(st *write.Statement) *stepStatement {
	known := b.statements[st]
	if known == nil {
		if known = new(stepStatement); len(b.statements) < mostPrepared {
			known.name, b.statements[st] = "onprest_step_"+strconv.Itoa(len(b.statements)), known
		}
	}
	return known
}

func (c *conn) CloseBulk(ctx context.Context) error {
	b := c.bulk
	if c.bulk = nil; b == nil || !b.saving {
		return nil
	}
	if ctx.Err() != nil { // The connection may be the host's, whose transaction can go on.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
		defer cancel()
	}
	for _, cmd := range stepControl {
		c.wire.SendClose(&pgproto3.Close{ObjectType: 'S', Name: cmd.name})
	}
	for _, st := range b.statements {
		c.wire.SendClose(&pgproto3.Close{ObjectType: 'S', Name: st.name})
	}
	c.queue(command{sql: stepUndo.sql})
	c.queue(command{sql: stepRelease.sql})
	return c.exchange(ctx, nil)
}

func (h *hosted) OpenBulk(ctx context.Context, settings []string, lock, query string, args ...string) (o write.Opened, err error) {
	err = h.with(ctx, func(c *conn) (err error) {
		o, err = c.OpenBulk(ctx, settings, lock, query, args...)
		return err
	})
	return o, err
}

func (h *hosted) Prime(ctx context.Context, sql string) error {
	return h.with(ctx, func(c *conn) error { return c.Prime(ctx, sql) })
}

func (h *hosted) Try(ctx context.Context, results []write.StepResult, steps []write.Step, meanwhile func()) (_ []write.StepResult, err error) {
	err = h.with(ctx, func(c *conn) (err error) {
		results, err = c.Try(ctx, results, steps, meanwhile)
		return err
	})
	return results, err
}

func (h *hosted) CloseBulk(ctx context.Context) error {
	if h.inner == nil || h.inner.bulk == nil {
		return nil
	}
	return h.with(context.WithoutCancel(ctx), func(c *conn) error { return c.CloseBulk(ctx) })
}
