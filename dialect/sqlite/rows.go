package sqlite

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"sync/atomic"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// plan is what is worked out once for a statement.
type plan struct {
	st  *dialect.Statement
	sql *sqlcheck.Statement
	// shaped is set once its columns are known, if it gives rows.
	shaped atomic.Pointer[shaped]
}

// shaped is a statement as it is run to give rows. Each column that is declared
// as a time gets a plus sign, which drops that type: the driver would parse
// the text, and lose whether it had a zone.
type shaped struct {
	sql     *sqlcheck.Statement
	columns []dialect.Column
}

func (db *database) plan(st *dialect.Statement) *plan {
	p, ok := db.plans.Load(st)
	if !ok {
		p, _ = db.plans.LoadOrStore(st, &plan{st: st, sql: strictlyQuoted(st.SQL)})
	}
	return p.(*plan)
}

// strictlyQuoted makes a mistyped "column" an error; SQLite would take it for a string.
func strictlyQuoted(sql *sqlcheck.Statement) *sqlcheck.Statement {
	for i, t := range sql.Tokens {
		if t.Kind == sqlcheck.Quoted && t.Text[0] == '"' {
			sql = link.Replace(sql, i, quote(t.Name()))
		}
	}
	return sql
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func wrap(before string, sql *sqlcheck.Statement, after string) *sqlcheck.Statement {
	return link.Splice(link.Splice(sql, len(sql.Text), len(sql.Text), after), 0, 0, before)
}

// describe returns the columns of a query that does no work, with NULL for each parameter.
func (c *conn) describe(ctx context.Context, handle link.Conn, st *dialect.Statement, before string, sql *sqlcheck.Statement, after string) ([]dialect.Column, error) {
	text, args, _ := c.bind(&dialect.Request{Statement: st, Args: make([]dialect.Value, len(st.Params))}, wrap(before, sql, after))
	defer handle.Forget(text)
	rows, err := query(ctx, handle, text, args)
	if err != nil {
		return nil, dialect.Unsent(err)
	}
	defer rows.Close()
	var columns []dialect.Column
	for i, name := range rows.Columns() {
		declared := rows.(link.Rows).ColumnTypeDatabaseTypeName(i)
		kind := declaredKind(declared)
		columns = append(columns, dialect.Column{Name: name, Type: declared, Kind: kind, Loose: true, MaybeJSON: kind == dialect.Text})
	}
	link.MarkUnnamed(columns, text, sqlcheck.SQLite())
	return columns, nil
}

// reshape finds out the statement's columns as they are now.
func (c *conn) reshape(ctx context.Context, handle link.Conn, p *plan) (*shaped, error) {
	if err := readSchema(ctx, handle); err != nil {
		return nil, dialect.Unsent(err)
	}
	return c.shape(ctx, handle, p)
}

// shape is reshape for a handle that has just read the schema.
func (c *conn) shape(ctx context.Context, handle link.Conn, p *plan) (_ *shaped, err error) {
	selected := p.st
	if p.sql.Verb != sqlcheck.Select {
		if selected, err = link.AsSelect(p.st, sqlcheck.SQLite()); err != nil {
			return nil, err
		}
	}
	s := &shaped{}
	if s.columns, err = c.describe(ctx, handle, selected, "select * from (", strictlyQuoted(selected.SQL), ") limit 0"); err != nil {
		return nil, err
	}
	distinct := make([]string, len(s.columns))
	for i := range s.columns {
		distinct[i] = "+" + quote(s.columns[i].Name)
		s.columns[i].Name = ownName(s.columns, i)
	}
	c.restoreNames(ctx, handle, selected, s.columns)
	if p.sql.Verb == sqlcheck.Select {
		// MATERIALIZED puts all the work before the first row, which is as far as the driver heeds the context.
		s.sql = wrap("with `onprest rows` as materialized (select "+strings.Join(distinct, ", ")+" from (", p.sql,
			fmt.Sprintf(") limit %d) select * from `onprest rows`", p.st.RowLimit))
	} else {
		s.sql = untypedReturning(p.sql, s.columns)
	}
	p.shaped.Store(s)
	return s, nil
}

// untypedReturning spells out each star of a RETURNING clause, and puts the plus signs in.
func untypedReturning(sql *sqlcheck.Statement, columns []dialect.Column) *sqlcheck.Statement {
	var items []int
	stars := 0
	for i := sql.Returning; i < len(sql.Tokens); i++ {
		if t := sql.At(i); i == sql.Returning || t.Depth == 0 && t.Is(",") {
			if items = append(items, i+1); sql.At(i + 1).Is("*") {
				stars++
			}
		}
	}
	starWidth := (len(columns) - len(items) + stars) / max(stars, 1)
	for _, item := range items {
		first := sql.At(item)
		if !first.Is("*") {
			if columns[0].Type != "" { // Only a bare column has a type.
				sql = link.Splice(sql, first.Offset, first.Offset, " +")
			}
			columns = columns[1:]
			continue
		}
		names := make([]string, starWidth)
		for i := range names {
			names[i] = " +" + quote(columns[i].Name)
		}
		sql, columns = link.Replace(sql, item, strings.Join(names, ",")), columns[starWidth:]
	}
	return sql
}

func (c *conn) fetch(ctx context.Context, handle link.Conn, r *dialect.Request) error {
	p := c.db.plan(r.Statement)
	s, rows, err := c.start(ctx, handle, r, p, p.shaped.Load())
	if codeOf(err) == sqlite3.SQLITE_ERROR && s != nil {
		// A column under a star may have gone. The statement then did not compile.
		if fresh, _ := c.reshape(ctx, handle, p); fresh != nil && fresh.sql.Text != s.sql.Text && !r.Statement.Write {
			s, rows, err = c.start(ctx, handle, r, p, fresh)
		}
	}
	if err != nil {
		return err
	}
	defer rows.Close() // Its only error is the one that Next gave.
	c.decoder.columns = s.columns
	if err = link.Pump(ctx, rows, s.columns, &c.decoder, r.Rows); err != nil {
		p.shaped.Store(nil) // If the columns were refused, they may be mended by the next call.
	}
	return err
}

func (c *conn) start(ctx context.Context, handle link.Conn, r *dialect.Request, p *plan, s *shaped) (_ *shaped, _ driver.Rows, err error) {
	if s == nil {
		if s, err = c.reshape(ctx, handle, p); err != nil {
			return nil, nil, err
		}
	}
	text, args, err := c.bind(r, s.sql)
	if err != nil {
		return nil, nil, err
	}
	rows, err := query(ctx, handle, text, args)
	return s, rows, err
}

func query(ctx context.Context, handle link.Conn, sql string, args []driver.NamedValue) (rows driver.Rows, err error) {
	stmt, err := prepare(ctx, handle, sql)
	if err != nil {
		return nil, err
	}
	err = whileBusy(ctx, func() (err error) {
		rows, err = stmt.QueryContext(ctx, args)
		return err
	})
	return rows, err
}
