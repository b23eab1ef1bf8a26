package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
)

type conn struct {
	session
	db    *database
	login dialect.Login
	link  link.Conn
	// socket and interrupt are nil on the host's connection.
	socket    *link.Socket
	interrupt func()
	// joined is set in the host's transaction.
	joined bool
	// tag is a comment that starts each statement there, and is the call's own.
	tag string
	// mayBeLent is set if that transaction has ended, so that its connection may serve someone else.
	mayBeLent bool

	// spoiled is set once the connection must not serve another call.
	spoiled bool
	// lost is set if it broke, perhaps with the server still at work.
	lost    bool
	closed  bool
	tx      transaction
	decoder decoder
}

func (c *conn) borrowed() bool { return c.socket == nil }

// guard runs work, and calls interrupt if ctx ends meanwhile. The driver gets
// ctx only on the host's connection: its watcher costs two goroutine switches a
// statement, and only closes the socket, which stops nothing on the server.
func (c *conn) guard(ctx context.Context, interrupt func(), work func(forDriver context.Context) error) error {
	if err := tooLate(ctx); err != nil {
		return err
	}
	if c.borrowed() {
		return work(ctx)
	}
	stop := context.AfterFunc(ctx, interrupt)
	err := work(context.Background())
	if !stop() {
		c.spoiled = true
	}
	return err
}

// tooLate is asked before each statement. database/sql would refuse it with the same
// error that the driver gives for a connection it has closed, and a sound one would be killed.
func tooLate(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return &dialect.Error{Class: dialect.Timeout, Unsent: true, Err: err}
	}
	return nil
}

func (c *conn) exec(ctx context.Context, sql string) error {
	if err := tooLate(ctx); err != nil {
		return err
	}
	return c.classify(c.link.Exec(ctx, sql))
}

func (c *conn) query(ctx context.Context, sql string) ([][]string, error) {
	if err := tooLate(ctx); err != nil {
		return nil, err
	}
	rows, err := link.Table(ctx, c.link, sql)
	return rows, c.classify(err)
}

func (c *conn) prepare(ctx context.Context, sql string) (link.Stmt, error) {
	if err := tooLate(ctx); err != nil {
		return nil, err
	}
	stmt, err := c.link.Prepare(ctx, sql)
	return stmt, dialect.Unsent(c.classify(err))
}

// allow bounds what the server may send before the next row is whole.
func (c *conn) allow(bytes int64) {
	// Passing the bound costs the connection, which must not befall a transaction with more to do.
	if !c.borrowed() && !c.tx.explicit {
		c.socket.Allow(bytes)
	}
}

func (c *conn) Read(ctx context.Context, r *dialect.Request) error {
	p := c.db.plan(r.Statement)
	sql, args, err := c.bind(p, r)
	if err != nil {
		return err
	}
	before, after := c.aroundRead(p)
	return c.guard(ctx, c.interrupt, func(ctx context.Context) error {
		if before != "" {
			if err := c.shield(ctx, before); err != nil {
				return dialect.Unsent(err)
			}
		}
		stmt, err := c.prepare(ctx, sql)
		if err == nil {
			err = c.fetch(ctx, p, stmt, sql, args, r.Rows)
		}
		if c.tx.explicit && classes[numberOf(err)] == dialect.Transient {
			c.spoiled, c.tx.unwarned = true, true // The server may have rolled back, and the host must not go on.
		}
		if after == "" {
			return err
		}
		if undone := c.exec(ctx, after); undone != nil {
			c.spoiled = true
			if _, failed := errors.AsType[*dialect.Error](err); c.tx.explicit && !failed {
				return &dialect.Error{Class: dialect.Unavailable, Err: undone} // The transaction cannot go on.
			}
		}
		return err
	})
}

// aroundRead returns the statements that keep a read from writing.
func (c *conn) aroundRead(p *plan) (before, after string) {
	switch {
	case c.borrowed() && !c.tx.explicit:
		return "start transaction read only", rollbackSQL
	case p.noStoredCode.Load():
		return "", ""
	case c.tx.explicit: // A transaction cannot change its mode.
		return savepointSQL, rollbackToSQL
	}
	// A stored function can undo the session's setting, on both engines, for the
	// statements after its own. Only stored code can make use of that.
	return readOnlySQL, ""
}

// mostWasted is how much of an unwanted result costs less to read than a new connection.
const mostWasted = 64 << 10

func (c *conn) fetch(ctx context.Context, p *plan, stmt link.Stmt, sql string, args []driver.NamedValue, to dialect.Rows) error {
	if err := tooLate(ctx); err != nil {
		return err
	}
	c.allow(p.st.RowBytes)
	defer c.allow(math.MaxInt64)
	rows, err := stmt.QueryContext(ctx, args)
	if err != nil {
		return c.classify(err)
	}
	columns, err := p.columnsOf(rows.(link.Rows), sql, c.mariaDB)
	c.decoder = decoder{conn: c, columns: columns, rowBytes: p.st.RowBytes, scratch: c.decoder.scratch}
	if err = cmp.Or(err, c.readsExactly(columns)); err == nil {
		err = link.Pump(ctx, rows, columns, &c.decoder, to)
	}
	c.allow(mostWasted)
	if closed := c.classify(rows.Close()); err == nil {
		return closed
	}
	return err
}

func (c *conn) Settle(context.Context, string) (bool, error) { return false, dialect.ErrNeverKnown }

func (c *conn) Ping(ctx context.Context) error {
	return c.guard(ctx, c.interrupt, func(ctx context.Context) error { return c.exec(ctx, "do 0") })
}

func (c *conn) Valid() bool { return !c.spoiled && !c.lost && !c.tx.open && c.link.Valid() }

func (c *conn) Close() error {
	if c.closed {
		return nil
	}
	sound := c.Valid()
	c.closed, c.spoiled = true, true
	if c.lost && c.joined { // One that still answers goes back to the host's pool, and must not be killed there.
		err := c.link.Exec(context.Background(), "do 0")
		c.lost, c.mayBeLent = err != nil, errors.Is(err, sql.ErrTxDone)
	}
	if c.lost && c.id != "" {
		// The server may be running the statement still, or holding its locks.
		defer c.db.stopping.Go(func() { c.kill("connection", 2*time.Second) })
	}
	if !c.borrowed() {
		_ = c.socket.SetDeadline(time.Now().Add(100 * time.Millisecond)) // for the goodbye
	}
	if sound {
		_ = c.link.Close() // The server may have hung up first.
	} else {
		_ = c.link.Abandon() // It fails only if the host has ended its transaction.
	}
	return nil
}
