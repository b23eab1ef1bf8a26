package mysql

import (
	"database/sql/driver"
	"slices"
	"strconv"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// capped is a statement that gives no more than a number of rows.
type capped struct {
	sql      *sqlcheck.Statement
	rowLimit int64
	// limitUse is the use of a parameter that is the statement's own row count, or -1.
	limitUse int
}

// capRows lowers a SELECT's own limit, or gives it one. A wrapping query will
// not do: MariaDB drops ORDER BY in a derived table, and both engines would
// first produce all the rows of an inner limit.
func capRows(sql *sqlcheck.Statement, rowLimit int64) capped {
	c := capped{sql: sql, rowLimit: rowLimit, limitUse: -1}
	if sql.Verb == sqlcheck.Select {
		t := findTail(sql, queryStart(sql), len(sql.Tokens)-1)
		c.sql = t.lower(sql, rowLimit)
		c.limitUse = slices.IndexFunc(sql.Uses, func(u sqlcheck.Use) bool { return u.Token == t.count })
	}
	return c
}

// emptied returns a SELECT that gives its columns and does no work. A limit of
// zero is not enough: MySQL computes a derived table of one row while it plans,
// and MariaDB runs the parts of a union.
func emptied(sql *sqlcheck.Statement, mariaDB bool) capped {
	before := []string{"from", "join", "lateral", ","}
	if !mariaDB || !slices.ContainsFunc(sql.Tokens, func(t sqlcheck.Token) bool { return t.Is("recursive") }) {
		before = append(before, "as") // MariaDB takes no limit in a recursive CTE.
	}
	for i, t := range sql.Tokens {
		if t.Is("(") && sql.At(i+1).Is("select") && sql.At(i-1).IsAny(before...) {
			sql = findTail(sql, i, closing(sql, i)).lower(sql, 0)
		}
	}
	c := capRows(sql, 0)
	if t := findTail(c.sql, queryStart(sql), len(sql.Tokens)-1); mariaDB && !t.standard && !t.examined {
		c.sql = link.Splice(c.sql, t.end(c.sql), t.end(c.sql), " rows examined 0 ")
	}
	return c
}

func (c *capped) limitArgument(v *dialect.Value) (arg driver.Value, problem string) {
	switch {
	case v.Kind == dialect.Uint, v.Kind == dialect.Null: // NULL is no limit, as on PostgreSQL.
		return c.rowLimit, ""
	case v.Kind != dialect.Int || v.Int < 0:
		return nil, "a row count must be a whole number, and not negative"
	}
	return min(v.Int, c.rowLimit), ""
}

// tail is what follows a query's ORDER BY.
type tail struct {
	count int // the token where its row count stands, or zero
	// MariaDB's OFFSET n ROWS or FETCH FIRST, and its ROWS EXAMINED.
	standard, examined bool
	next               int // the token before which a limit would stand
}

// queryStart returns the first token after a statement's WITH clause.
func queryStart(sql *sqlcheck.Statement) int {
	i := sql.VerbAt
	for sql.At(i - 1).Is("(") {
		i--
	}
	if sql.At(0).Is("(") { // WITH may stand inside parentheses.
		return 0
	}
	return i
}

// findTail looks at the query from token first to token last.
func findTail(sql *sqlcheck.Statement, first, last int) tail {
	for sql.At(first).Is("(") && closing(sql, first) == last {
		first, last = first+1, last-1
	}
	t := tail{next: last + 1}
	for i := last; i > first; i-- {
		token, next := sql.At(i), sql.At(i+1)
		switch {
		case token.Depth != sql.At(first).Depth || sql.At(i-1).Is("."):
		case token.Is("union"), token.Is("intersect"), token.Is("except"):
			return t
		case token.Is("for") && (next.Is("update") || next.Is("share")), token.Is("lock") && next.Is("in"):
			t.next = i
		case token.Is("limit") && sql.At(i+2).Is(","):
			t.count = i + 3
		case token.Is("limit"):
			t.count = i + 1
		case token.Is("fetch") && (next.Is("first") || next.Is("next")):
			t.count, t.standard = i+2, true
		case token.Is("offset") && (sql.At(i+2).Is("rows") || sql.At(i+2).Is("row")):
			t.standard = true
		case token.Is("rows") && next.Is("examined"):
			t.examined = true
		}
	}
	return t
}

// end returns the offset at which a limit would stand, after any that was added.
func (t tail) end(sql *sqlcheck.Statement) int {
	if t.next == len(sql.Tokens) {
		return len(sql.Text)
	}
	return sql.At(t.next).Offset
}

// lower brings the query's limit down to rowLimit, unless that is a parameter.
func (t tail) lower(sql *sqlcheck.Statement, rowLimit int64) *sqlcheck.Statement {
	limit, end := strconv.FormatInt(rowLimit, 10), t.end(sql)
	switch count := sql.At(t.count); {
	case t.count == 0 && t.standard:
		return link.Splice(sql, end, end, " fetch first "+limit+" rows only ")
	case t.count == 0:
		return link.Splice(sql, end, end, " limit "+limit+" ")
	case count.Kind == sqlcheck.Number:
		if own, err := strconv.ParseInt(count.Text, 10, 64); err != nil || own > rowLimit {
			return link.Replace(sql, t.count, limit)
		}
	}
	return sql
}

// closing returns the token that closes the parenthesis at open.
func closing(sql *sqlcheck.Statement, open int) int {
	i := open + 1
	for sql.At(i).Depth > sql.At(open).Depth {
		i++
	}
	return i
}
