package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/onprest-go/onprest/dialect"
)

func (c *conn) Read(ctx context.Context, req *dialect.Request) error {
	_, err := c.run(ctx, req, nil)
	if err != nil {
		c.undo(ctx) // After an error, the server skips the ROLLBACK that was sent.
	}
	return err
}

func (c *conn) Write(ctx context.Context, req *dialect.Request) (w dialect.Written, err error) {
	var witness *command
	if !c.open {
		if witness, err = c.witness(ctx); err != nil {
			return w, err
		}
	}
	w.Count, err = c.run(ctx, req, witness)
	return w, err
}

// run runs a statement, and prepares it anew if its tables have changed. It is tried
// a second time only if it is a read, or if the server refused it before running it.
func (c *conn) run(ctx context.Context, req *dialect.Request, witness *command) (int64, error) {
	st := req.Statement
	p, err := c.prepare(ctx, st)
	if err != nil {
		return 0, dialect.Unsent(err)
	}
	r := reply{c: c, Request: req, p: p}
	if err = r.exchange(ctx, witness); err == nil || !r.mayBeStale(err) {
		return r.count, err
	}
	refusal := refusalOf(err)
	surelyStale := refusal == nil || refusal.Code == stateResultChanged
	again := c.undo(ctx) && (!r.bound || !st.Write)
	if c.forget(st); !again {
		if e, ok := errors.AsType[*dialect.Error](err); ok && surelyStale {
			e.Class = dialect.Transient
		}
		return 0, err
	}
	fresh, failed := c.prepare(ctx, st)
	if st.Text != "" && refusalOf(failed) != nil {
		return 0, dialect.Unsent(failed) // It says where.
	}
	if failed != nil || !surelyStale && fresh.sameAs(p) {
		return 0, err
	}
	r = reply{c: c, Request: req, p: fresh}
	err = r.exchange(ctx, witness)
	return r.count, err
}

// reply follows the server's answer to one call.
type reply struct {
	*dialect.Request
	c *conn
	p *prepared

	// ahead is how many commands have yet to complete before the statement; it is -1 after it.
	ahead int
	// note, if set, takes the row of the last of those.
	note func(cells [][]byte)
	// bound is set once the server has taken the arguments, and may run the statement.
	bound   bool
	changed bool
	started bool
	count   int64
	// refused is the first error of rows, while a short remainder is read to keep the connection.
	refused error
	wasted  int
}

// queueOpening queues what comes before the statement.
func (r *reply) queueOpening(ctx context.Context, witness *command) {
	c, write := r.c, r.Statement.Write
	switch r.ahead = 1; {
	case !c.open && write:
		c.queue(begin)
	case !c.open:
		c.queue(beginRead)
	case !write:
		c.queueSavepoint()
		c.queue(readOnly)
		r.ahead++
	case c.joined:
		c.queueSavepoint()
	default:
		r.ahead = 0 // A failure dooms the whole transaction, so no savepoint is needed.
	}
	if !write && r.Statement.Text != "" && !c.named {
		c.queue(noJIT)
		r.ahead++
	}
	if c.queueSettings(r.Settings) {
		if r.ahead++; c.joined {
			r.note = c.rememberSettings
		}
	}
	if witness != nil {
		c.queueWitness(ctx, witness)
		r.ahead, r.note = r.ahead+1, c.keepReceipt
	}
}

// exchange sends the whole of a read, or a write up to its commit.
func (r *reply) exchange(ctx context.Context, witness *command) error {
	c, p := r.c, r.p
	r.queueOpening(ctx, witness)
	if !c.named {
		c.wire.SendParse(&pgproto3.Parse{Query: p.sql, ParameterOIDs: p.forced})
	}
	c.wire.SendBind(&pgproto3.Bind{
		PreparedStatement:    p.name,
		ParameterFormatCodes: p.paramFormats,
		Parameters:           c.args.encode(p.slots, r.Args),
		ResultFormatCodes:    p.resultFormats,
	})
	if !c.named {
		// A named statement fails if its columns change. This one has to be looked at.
		c.wire.SendDescribe(&pgproto3.Describe{ObjectType: 'P'})
	}
	c.wire.SendExecute(&pgproto3.Execute{})
	// A read ends with a rollback: a read-only COMMIT would keep what set_config and lo_create did.
	if !r.Statement.Write && c.open {
		c.queue(rollbackTo)
		c.queue(release)
	} else if !r.Statement.Write {
		c.queue(rollback)
	}
	c.wire.SetMaxBodyLen(int(min(r.Statement.RowBytes, int64(c.largestMessage))))
	err := c.exchange(ctx, r.receive)
	c.wire.SetMaxBodyLen(c.largestMessage)
	c.saved = c.saved && (r.Statement.Write || err != nil)
	c.args.release()
	c.decoder.release()
	switch {
	case r.refused != nil:
		return r.refused
	case err != nil:
		return r.explain(err)
	case r.changed:
		return &dialect.Error{Class: dialect.Transient, Err: errChanged}
	}
	return nil
}

// mostWasted is how much of an unwanted result costs less to read than a new connection.
const mostWasted = 64 << 10

func (r *reply) receive(msg pgproto3.BackendMessage) error {
	switch msg := msg.(type) {
	case *pgproto3.DataRow:
		if r.ahead > 0 {
			if r.ahead == 1 && r.note != nil {
				r.note(msg.Values)
			}
			return nil
		}
		if r.start() {
			r.refused = r.row(msg.Values)
			return nil
		}
		for _, cell := range msg.Values {
			r.wasted += 4 + len(cell)
		}
		if r.wasted > mostWasted && r.refused != nil && !r.c.open {
			return r.refused
		}
	case *pgproto3.BindComplete:
		r.bound = r.ahead <= 0
	case *pgproto3.RowDescription:
		r.changed = !slices.Equal(fieldsOf(msg), r.p.fields)
	case *pgproto3.CommandComplete:
		if r.ahead == 0 {
			r.start()
			if r.Statement.Write {
				r.count = pgconn.NewCommandTag(string(msg.CommandTag)).RowsAffected()
			}
		}
		r.ahead--
	}
	return nil
}

// start announces the columns once, and reports whether rows are still wanted.
func (r *reply) start() bool {
	if r.Rows == nil || r.changed {
		return false
	}
	if !r.started {
		r.started, r.refused = true, r.Rows.Columns(r.p.columns)
	}
	return r.refused == nil
}

func (r *reply) row(cells [][]byte) error {
	row, err := r.c.decoder.row(r.p.types, cells)
	if err != nil {
		return &dialect.Error{Err: err}
	}
	return r.Rows.Row(row)
}

// explain names the parameter whose value the server could not read.
func (r *reply) explain(err error) error {
	e, _ := errors.AsType[*dialect.Error](err)
	if e != nil && e.State == stateNoSuchStatement {
		r.c.broken = true // Something has dropped the session's prepared statements.
	}
	refusal := refusalOf(err)
	if refusal == nil || r.bound || r.ahead > 0 || !strings.HasPrefix(refusal.Code, "22") {
		return err
	}
	// The context's last line is about the parameter; earlier ones may quote its value.
	context := refusal.Where[strings.LastIndexByte(refusal.Where, '\n')+1:]
	if slot := slotIn(context, len(r.p.slots)); slot >= 0 {
		e.Class, e.Param = dialect.BadArgument, r.Statement.Params[r.p.slots[slot].param].Name
	}
	return e
}

// mayBeStale reports whether a change to a table could be behind err: one that
// alters the columns, or the types that the parameters should have.
func (r *reply) mayBeStale(err error) bool {
	if r.changed {
		return true
	}
	refusal := refusalOf(err)
	if refusal == nil || r.bound || r.ahead > 0 {
		return false
	}
	class := refusal.Code[:min(2, len(refusal.Code))]
	return class == "0A" || class == "08" || class == "22" || class == "42" && refusal.Code != "42501"
}
