package postgres

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/onprest-go/onprest/dialect"
)

// The server's transaction statuses.
const idle, inTransaction = 'I', 'T'

// conn speaks to the server through pgx's protocol layer, so that a whole
// transaction goes out in one write and cells are read where they arrive.
type conn struct {
	db        *database
	pg        *pgconn.PgConn
	wire      *pgproto3.Frontend
	interrupt func()

	status byte
	broken bool
	// running is set while the server may be at work on a request.
	running bool
	closed  bool

	// open is set inside a transaction that outlasts one statement, and saved inside a savepoint.
	open, saved bool
	// beginning counts the commands that open it and have yet to complete.
	beginning int
	// borrowed marks the host's connection, and joined the host's transaction.
	borrowed, joined bool
	receipt          []byte
	settings         *settings
	restore          [][]byte // the arguments that bring back the host's settings

	// named is set if the server keeps this connection's prepared statements.
	named    bool
	cache    *cache
	prepares int

	largestMessage int
	decoder        decoder
	args           arguments
	bulk           *bulk // nil outside OpenBulk and CloseBulk
}

// cache is what one connection has learned, or all of the host's together.
type cache struct {
	statements sync.Map // *dialect.Statement to *prepared
	// recent has the statements that were made at run time, by their text.
	recent  *lru.Cache[string, *prepared]
	witness atomic.Pointer[command]
}

// command is a fixed statement. A direct connection prepares those with a name once.
type command struct{ name, sql string }

func (db *database) newConn(pg *pgconn.PgConn, cache *cache, settings *settings) *conn {
	return &conn{
		db: db, pg: pg, wire: pg.Frontend(), status: pg.TxStatus(), cache: cache, settings: settings,
		largestMessage: 1<<30 - 1,
		interrupt:      func() { _ = pg.Conn().SetDeadline(time.Unix(1, 0)) },
	}
}

func (c *conn) setUp(ctx context.Context) error {
	if c.db.pooler {
		return nil
	}
	// A pooler makes up the process ID that it announces.
	row, err := c.queryRow(ctx, "select pg_catalog.pg_backend_pid()")
	if err != nil {
		return err
	}
	if c.named = row[0] == strconv.FormatUint(uint64(c.pg.PID()), 10); !c.named {
		return nil
	}
	for _, cmd := range []command{beginRead, begin, commit, rollback, c.settings.command} {
		c.wire.SendParse(&pgproto3.Parse{Name: cmd.name, Query: cmd.sql})
	}
	c.queue(sessionNoJIT)
	// Sent with the first request, these would take a snapshot before its BEGIN could set the isolation level.
	return c.exchange(ctx, nil)
}

// queue adds a command to the next exchange.
func (c *conn) queue(cmd command, args ...[]byte) {
	if !c.named {
		cmd.name = ""
	}
	if cmd.name == "" {
		c.wire.SendParse(&pgproto3.Parse{Query: cmd.sql})
	}
	c.wire.SendBind(&pgproto3.Bind{PreparedStatement: cmd.name, Parameters: args})
	c.wire.SendExecute(&pgproto3.Execute{})
}

// exchange sends what is queued and passes each message of the reply to
// receive, which may be nil. If receive fails, the reply is abandoned, and the
// connection with it.
func (c *conn) exchange(ctx context.Context, receive func(pgproto3.BackendMessage) error) error {
	if err := ctx.Err(); err != nil || c.broken {
		c.broken = true // What is queued must never go out.
		return &dialect.Error{Class: dialect.Unavailable, Unsent: true, Err: errors.Join(err, errLost)}
	}
	stop := context.AfterFunc(ctx, c.interrupt)
	c.broken, c.running = true, true
	err := c.converse(receive)
	// If the transaction has failed to begin, what followed would run outside of one.
	c.broken = !stop() || c.running || c.beginning > 0
	return err
}

func (c *conn) converse(receive func(pgproto3.BackendMessage) error) error {
	c.wire.SendSync(&pgproto3.Sync{})
	if err := c.wire.Flush(); err != nil {
		return &dialect.Error{Class: dialect.Unavailable, Unsent: pgconn.SafeToRetry(err), Err: err}
	}
	var refusal *pgconn.PgError
	for {
		msg, err := c.receive()
		if err != nil {
			return lostReply(err, refusal)
		}
		switch msg := msg.(type) {
		case *pgproto3.ReadyForQuery:
			c.status, c.running = msg.TxStatus, false
			if refusal != nil {
				return classify(refusal)
			}
			return nil
		case *pgproto3.ErrorResponse:
			refusal = pgconn.ErrorResponseToPgError(msg)
		default:
			if c.beginning > 0 {
				c.followBeginning(msg)
			} else if receive != nil {
				if err := receive(msg); err != nil {
					return err
				}
			}
		}
	}
}

func (c *conn) receive() (pgproto3.BackendMessage, error) {
	if !c.borrowed {
		return c.wire.Receive()
	}
	// pgx keeps track of the session for the host.
	msg, err := c.pg.ReceiveMessage(context.Background())
	if fatal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, fatal
	}
	return msg, err
}

// queryRow runs one of the dialect's own statements, and returns its last row
// as text, with NULL as "".
func (c *conn) queryRow(ctx context.Context, sql string, args ...string) (row []string, err error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	c.queue(command{sql: sql}, values...)
	err = c.exchange(ctx, func(msg pgproto3.BackendMessage) error {
		if data, ok := msg.(*pgproto3.DataRow); ok {
			row = row[:0]
			for _, cell := range data.Values {
				row = append(row, string(cell))
			}
		}
		return nil
	})
	if err == nil && row == nil {
		err = &dialect.Error{Err: errNoRow}
	}
	return row, err
}

func (c *conn) Ping(ctx context.Context) error {
	c.queue(command{sql: ""})
	return c.exchange(ctx, nil)
}

func (c *conn) Valid() bool { return !c.broken && c.status == idle && c.beginning == 0 }

const (
	// goodbyeTime is the wait for an idle session to end, so that its place is free on the server.
	goodbyeTime = 100 * time.Millisecond
	cancelTime  = 500 * time.Millisecond
)

func (c *conn) Close() error {
	wasSound, wasClosed := !c.broken, c.closed
	c.closed, c.broken = true, true
	switch {
	case wasClosed:
	case wasSound:
		c.hangUp(1, goodbyeTime)
	default:
		c.db.stopping.Go(func() { c.hangUp(4, cancelTime) })
	}
	return nil
}

// hangUp ends the session. A server at work does not notice that its client has
// gone, so it is asked to stop until it closes the connection: a request that
// arrives between two statements has no effect.
func (c *conn) hangUp(attempts int, patience time.Duration) {
	socket := c.pg.Conn()
	defer socket.Close()
	for attempt := range attempts {
		if c.running {
			c.cancel()
		}
		_ = socket.SetDeadline(time.Now().Add(patience))
		if attempt == 0 {
			terminate, _ := (&pgproto3.Terminate{}).Encode(nil)
			_, _ = socket.Write(terminate)
		}
		// A server that sends much more is stopped by the closed socket.
		if _, err := io.CopyN(io.Discard, socket, 64<<10); !errors.Is(err, os.ErrDeadlineExceeded) || !c.running {
			return
		}
	}
}

func (c *conn) cancel() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTime)
	defer cancel()
	_ = c.pg.CancelRequest(ctx) // Closing the socket is all that is left to do.
}
