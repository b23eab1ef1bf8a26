package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
)

// hosted works on a connection of the host's. For the length of each method it
// reaches pgx's connection under database/sql, and then does what conn does.
type hosted struct {
	db *database
	// One of these is set.
	lent *sql.Conn
	tx   *sql.Tx

	inner *conn
}

func (db *database) borrow(ctx context.Context) (dialect.Conn, error) {
	lent, err := db.host.Conn(ctx)
	if err != nil {
		return nil, &dialect.Error{Class: dialect.Unavailable, Unsent: true, Err: err}
	}
	return &hosted{db: db, lent: lent}, nil
}

func (db *database) Join(_ context.Context, tx *sql.Tx) (dialect.Conn, error) {
	return &hosted{db: db, tx: tx}, nil
}

// visit is how pgx's connection is reached through a *sql.Tx, or through a
// driver that wraps pgx: pgx hands it to an argument that may rewrite the query.
type visit func(*pgx.Conn)

func (v visit) RewriteQuery(_ context.Context, conn *pgx.Conn, _ string, _ []any) (string, []any, error) {
	v(conn)
	return "", nil, nil
}

func (h *hosted) with(ctx context.Context, work func(*conn) error) (err error) {
	visited := false
	v := visit(func(native *pgx.Conn) {
		if visited = true; h.inner == nil {
			if h.inner, err = h.db.adopt(native, h.tx != nil); err != nil {
				return
			}
		}
		defer h.inner.handBack()
		err = work(h.inner)
	})
	var unreached error
	if h.tx != nil {
		_, unreached = h.tx.ExecContext(ctx, "-- onprest", v)
	} else if unreached = h.lent.Raw(v.direct); unreached == nil && !visited {
		_, unreached = h.lent.ExecContext(ctx, "-- onprest", v)
	}
	switch {
	case visited:
		return err
	case ctx.Err() != nil, errors.Is(unreached, driver.ErrBadConn), errors.Is(unreached, sql.ErrConnDone):
		return &dialect.Error{Class: dialect.Unavailable, Unsent: true, Err: unreached}
	case errors.Is(unreached, sql.ErrTxDone):
		return &dialect.Error{Unsent: true, Err: unreached}
	}
	return link.Unfit("is not pgx's; open the pool with github.com/jackc/pgx/v5/stdlib, in a wrapper that passes arguments on unchanged if any")
}

func (v visit) direct(driverConn any) error {
	if c, ok := driverConn.(interface{ Conn() *pgx.Conn }); ok {
		v(c.Conn())
	}
	return nil
}

// adopt readies the host's connection. It prepares nothing on it, and sets nothing but for a transaction.
func (db *database) adopt(native *pgx.Conn, joined bool) (*conn, error) {
	pg := native.PgConn()
	switch {
	case pg.IsClosed():
		return nil, &dialect.Error{Class: dialect.Unavailable, Unsent: true, Err: errLost}
	case pg.IsBusy():
		return nil, link.Unfit("is still reading rows; close them first")
	case pg.ParameterStatus("client_encoding") != "UTF8":
		return nil, link.Unfit("does not use UTF-8; add client_encoding=UTF8")
	case pg.ParameterStatus("standard_conforming_strings") != "on":
		return nil, link.Unfit("reads a backslash in a string as an escape; add standard_conforming_strings=on")
	case joined && pg.TxStatus() != inTransaction:
		return nil, link.Unfit("is in a transaction that has failed")
	}
	c := db.newConn(pg, db.hostCache, db.hostSettings)
	c.borrowed, c.joined, c.open = true, joined, joined
	c.largestMessage = cmp.Or(messageLimit(native), c.largestMessage)
	return c, nil
}

// messageLimit is the host's own, or 0. The connection remembers it, since Config makes a deep copy.
func messageLimit(native *pgx.Conn) int {
	const key = "onprest.messageLimit"
	data := native.PgConn().CustomData()
	if data[key] == nil {
		data[key] = native.Config().MaxProtocolMessageBodyLen
	}
	return data[key].(int)
}

// handBack closes a borrowed connection that is in no state for the host to use.
func (c *conn) handBack() {
	if !c.broken || c.closed {
		return
	}
	c.closed = true
	if c.running { // A pooler passes on a request to cancel only while its client is there.
		asked := make(chan struct{})
		c.db.stopping.Go(func() {
			c.cancel()
			close(asked)
			// One that arrives between two statements has no effect, and pgx's socket can no longer tell.
			for _, pause := range []time.Duration{goodbyeTime, cancelTime} {
				time.Sleep(pause)
				c.cancel()
			}
		})
		select {
		case <-asked:
		case <-time.After(goodbyeTime):
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTime)
	defer cancel()
	_ = c.pg.Close(ctx) // database/sql then drops it.
}

func (h *hosted) Check(ctx context.Context, st *dialect.Statement) (d dialect.Description, err error) {
	err = h.with(ctx, func(c *conn) (err error) {
		d, err = c.Check(ctx, st)
		return err
	})
	return d, err
}

func (h *hosted) Begin(ctx context.Context, options sql.TxOptions) error {
	return h.with(ctx, func(c *conn) error { return c.Begin(ctx, options) })
}

func (h *hosted) Read(ctx context.Context, r *dialect.Request) error {
	return h.with(ctx, func(c *conn) error { return c.Read(ctx, r) })
}

func (h *hosted) Write(ctx context.Context, r *dialect.Request) (w dialect.Written, err error) {
	err = h.with(ctx, func(c *conn) (err error) {
		w, err = c.Write(ctx, r)
		return err
	})
	return w, err
}

func (h *hosted) Commit(ctx context.Context) error {
	err := h.with(ctx, func(c *conn) error { return c.Commit(ctx) })
	if e, failed := errors.AsType[*dialect.Error](err); failed && h.tx != nil {
		e.Undone = link.Spoil(h.tx) == nil
	} else if failed && e.Unsent {
		e.Undone = true
	}
	return err
}

func (h *hosted) Rollback(ctx context.Context) error {
	if h.inner == nil {
		return nil
	}
	_ = h.with(ctx, func(c *conn) error { return c.Rollback(ctx) })
	if h.tx != nil && h.inner.saved {
		// database/sql ends the transaction when its context ends. On a closed connection that was no commit.
		if err := link.Spoil(h.tx); !h.inner.closed {
			return err
		}
	}
	return nil // If the transaction is still open, Close has the connection dropped.
}

func (h *hosted) Settle(ctx context.Context, receipt string) (committed bool, err error) {
	err = h.with(ctx, func(c *conn) (err error) {
		committed, err = c.Settle(ctx, receipt)
		return err
	})
	return committed, err
}

func (h *hosted) Ping(ctx context.Context) error {
	return h.with(ctx, func(c *conn) error { return c.Ping(ctx) })
}

func (h *hosted) Valid() bool { return h.inner != nil && h.inner.Valid() }

func (h *hosted) Close() error {
	switch {
	case h.tx != nil && h.inner != nil && h.inner.saved:
		_ = link.Spoil(h.tx) // Something has cut the call short.
	case h.tx != nil:
	case h.inner != nil && !h.inner.Valid():
		link.Drop(h.lent)
	default:
		_ = h.lent.Close() // It fails only the second time.
	}
	return nil
}
