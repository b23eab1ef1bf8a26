package sqlite

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// Check compiles st, which runs nothing.
func (c *conn) Check(ctx context.Context, st *dialect.Statement) (d dialect.Description, err error) {
	handle, err := c.handle(ctx, st.Write)
	if err != nil {
		return d, err
	}
	if err := c.checkHandle(ctx, handle, st.Write); err != nil {
		return d, err
	}
	p := c.db.plan(st)
	if _, err := c.describe(ctx, handle, st, "explain ", p.sql, ""); err != nil {
		return d, err
	}
	if st.InsertID {
		return d, c.checkInsertID(ctx, handle, st.SQL)
	}
	if st.SQL.Verb != sqlcheck.Select && st.SQL.Returning == 0 {
		return d, nil
	}
	shaped, err := c.shape(ctx, handle, p)
	if err != nil {
		return d, err
	}
	return dialect.Description{Columns: shaped.columns}, nil
}

func (c *conn) checkHandle(ctx context.Context, handle link.Conn, write bool) error {
	if err := readSchema(ctx, handle); err != nil || !c.borrowed {
		return err
	}
	if codeOf(handle.Exec(ctx, "not a statement")) == 0 {
		return link.Unfit("is not from modernc.org/sqlite, whose errors this dialect reads")
	}
	settings, err := link.Table(ctx, handle, "select foreign_keys, journal_mode, '2000-01-01' from pragma_foreign_keys, pragma_journal_mode")
	switch {
	case err != nil:
		return classify(err)
	case settings[0][2] != "2000-01-01":
		return errParsesTime()
	case !write:
		return nil
	case settings[0][0] != "1":
		return link.Unfit("does not enforce foreign keys; add _foreign_keys=1")
	case settings[0][1] == "off":
		return link.Unfit("has no journal, and so cannot roll back; change its journal_mode")
	}
	return nil
}

// checkInsertID refuses the statements after which SQLite would report an
// earlier insert's row, or a number that is not the table's key.
func (c *conn) checkInsertID(ctx context.Context, handle link.Conn, sql *sqlcheck.Statement) error {
	const mend = "; use RETURNING with executor.allow: [returning]"
	if slices.ContainsFunc(sql.Tokens, func(t sqlcheck.Token) bool { return t.Depth == 0 && t.Is("update") }) {
		return errors.New("output.insert_id cannot tell an upsert's row" + mend)
	}
	from, to := sql.Target()
	rows, err := handle.Query(ctx, "select _rowid_ from "+sql.Text[sql.At(from).Offset:sql.At(to).Offset]+"\nlimit 0")
	if err == nil {
		defer rows.Close()
	}
	// The row's ID is reported under the name of the column that stands for it.
	if err != nil || strings.EqualFold(strings.Trim(rows.Columns()[0], "_"), "rowid") {
		return errors.New("output.insert_id needs a table with an INTEGER PRIMARY KEY" + mend)
	}
	return nil
}
