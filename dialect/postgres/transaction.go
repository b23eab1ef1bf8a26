package postgres

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
)

var (
	beginRead = command{"onprest_read", "begin read only"}
	begin     = command{"onprest_begin", "begin"}
	commit    = command{"onprest_commit", "commit"}
	rollback  = command{"onprest_rollback", "rollback"}
	// The server cannot be stopped while it compiles a statement, which for a large one takes seconds.
	// A session that others use too is left as it is, except for the length of a caller's plan.
	sessionNoJIT = command{sql: "set jit = off"}
	noJIT        = command{sql: "set local jit = off"}

	savepoint  = command{sql: "savepoint onprest"}
	rollbackTo = command{sql: "rollback to savepoint onprest"}
	release    = command{sql: "release savepoint onprest"}
	// Unlike SET, a SELECT takes the transaction's snapshot first. A serializable transaction
	// that is read-only at that moment is not watched for conflicts, even if it writes later.
	readOnly = command{sql: "select pg_catalog.set_config('transaction_read_only', 'on', true)"}
)

// Begin sends its commands with the first statement, which saves a round trip.
func (c *conn) Begin(ctx context.Context, options sql.TxOptions) error {
	modes, err := link.Isolation(options.Isolation)
	if err != nil {
		return err
	}
	if options.ReadOnly {
		c.queue(command{sql: "begin read only " + modes})
		c.beginning = 1
	} else {
		witness, err := c.witness(ctx)
		if err != nil {
			return err
		}
		c.queue(command{sql: "begin " + modes})
		c.queueWitness(ctx, witness)
		c.beginning = 2
	}
	if c.open = true; c.borrowed { // Nothing may stay queued while pgx has the connection back.
		return c.exchange(ctx, nil)
	}
	return nil
}

// followBeginning takes the replies to what Begin queued.
func (c *conn) followBeginning(msg pgproto3.BackendMessage) {
	switch msg := msg.(type) {
	case *pgproto3.DataRow:
		c.keepReceipt(msg.Values)
	case *pgproto3.CommandComplete:
		c.beginning--
	}
}

// queueSavepoint shields the open transaction from what follows, until undo or a release.
func (c *conn) queueSavepoint() {
	c.queue(savepoint)
	c.saved = true
}

// undo takes back a statement: to its savepoint or, if it has its own transaction, all of that.
// If it cannot, the connection is broken. It reports whether the statement could be run again.
func (c *conn) undo(ctx context.Context) bool {
	switch {
	case c.broken, c.open && !c.saved:
		return false
	case c.saved:
		c.queue(rollbackTo)
		c.queue(release)
	case c.status == idle && c.beginning == 0:
		return true
	default:
		c.queue(command{sql: rollback.sql}) // The prepared one may be what has gone missing.
	}
	if c.exchange(ctx, nil) != nil {
		c.broken = true
		return false
	}
	c.saved = false
	return !c.broken
}

// Rollback cannot fail: a transaction that is never committed has no effect.
func (c *conn) Rollback(ctx context.Context) error {
	if !c.joined {
		c.open, c.saved = false, false
	}
	c.undo(ctx)
	return nil
}

func (c *conn) Commit(ctx context.Context) error {
	if c.joined {
		return c.keepInHost(ctx)
	}
	var tag string
	c.open = false
	c.queue(commit)
	err := c.exchange(ctx, func(msg pgproto3.BackendMessage) error {
		if done, ok := msg.(*pgproto3.CommandComplete); ok {
			tag = string(done.CommandTag)
		}
		return nil
	})
	if tag == "COMMIT" {
		return nil // It stands, even if the rest of the reply was lost.
	}
	e, failed := errors.AsType[*dialect.Error](err)
	if !failed {
		return &dialect.Error{Undone: true, Err: errors.New("the server answered COMMIT with " + tag)}
	}
	// A pooler reports with class 08 that it lost the server.
	refused := refusalOf(err) != nil && !strings.HasPrefix(e.State, "08") && e.State != "40003"
	if e.Undone = e.Unsent || refused; !e.Undone {
		e.Receipt = string(c.receipt)
	}
	return e
}

// keepInHost leaves a write in the host's transaction, with the settings as they were.
func (c *conn) keepInHost(ctx context.Context) error {
	if c.restore != nil {
		c.queue(c.settings.command, c.restore...)
	}
	c.queue(release)
	err := c.exchange(ctx, nil)
	c.saved = err != nil
	return err
}
