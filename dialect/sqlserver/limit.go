package sqlserver

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/sqlcheck"
)

// capRows returns a SELECT that gives at most the first n rows of sql.
//
// SET ROWCOUNT would be simpler, but it also holds for the statements inside
// the functions that a query calls, and so can change which rows there are.
// The few statements that take no cap are stopped when a row too many arrives.
func capRows(sql *sqlcheck.Statement, n int64) (*sqlcheck.Statement, error) {
	if sql.Verb != sqlcheck.Select || findPhrase(sql, "next", "value", "for") >= 0 { // A sequence refuses any cap.
		return sql, nil
	}
	text := newQuery(sql).capped(n)
	capped, err := sqlcheck.ParseAllowing(text, sqlcheck.SQLServer(), sql.Allow)
	if err != nil {
		return nil, fmt.Errorf("the row cap cannot be added to this statement; check its TOP, OFFSET and FETCH (%w)", err)
	}
	return capped, nil
}

// query is the tokens [from, to) of a SELECT: those after its WITH and before its OPTION.
type query struct {
	*sqlcheck.Statement
	from, to int
}

func newQuery(sql *sqlcheck.Statement) query {
	q := query{sql, sql.VerbAt, len(sql.Tokens)}
	for q.At(q.from - 1).Is("(") {
		q.from--
	}
	if option := q.find(q.from, "option"); option >= 0 {
		q.to = option
	}
	return q
}

func (q query) capped(most int64) string {
	n := bigint(most)
	order, top, fetch := q.find(q.from, "order"), q.find(q.from, "top"), q.find(q.from, "fetch")
	compound := q.from < q.VerbAt || q.find(q.from, "union", "except", "intersect") >= 0
	hasOffset := order >= 0 && q.find(order, "offset") >= 0 && q.endsInRows()
	fetchN := " fetch next " + n + " rows only"
	switch {
	case fetch >= 0 && fetch+2 < q.to-2: // FETCH NEXT count ROWS ONLY
		return q.clamp(fetch+2, q.to-2, most)
	case hasOffset:
		return q.insert(q.to, fetchN)
	case compound && order < 0:
		return q.Text[:q.At(q.from).Offset] + "select top (" + n + ") * from (" + q.text(q.from, q.to) + ") as capped" + q.Text[q.end(q.to):]
	case compound && top < 0:
		return q.insert(q.to, " offset 0 rows"+fetchN)
	case compound: // TOP and OFFSET do not go together.
		return q.Text
	case top < 0 && (q.At(q.from+1).Is("distinct") || q.At(q.from+1).Is("all")):
		return q.insert(q.from+2, " top ("+n+") ")
	case top < 0:
		return q.insert(q.from+1, " top ("+n+") ")
	}
	after := top + 2
	if q.At(top + 1).Is("(") {
		after = q.find(after, ")") + 1
	}
	if after <= top || after > q.to || q.At(after).Is("percent") {
		return q.Text
	}
	return q.clamp(top+1, after, most)
}

// endsInRows tells OFFSET n ROWS from an ordering by a column named offset.
func (q query) endsInRows() bool {
	last, before := q.At(q.to-1), q.At(q.to-2)
	return (last.Is("row") || last.Is("rows")) && !before.Is("by") && (before.Kind != sqlcheck.Symbol || before.Is(")"))
}

// clamp replaces the count in the tokens [from, to) by the smaller of it and most.
// A NULL stays one, for the server to refuse.
func (q query) clamp(from, to int, most int64) string {
	count, n := q.text(from, to), bigint(most)
	smaller := "case when " + count + " > " + n + " then " + n + " else " + count + " end"
	if literal, err := strconv.ParseInt(strings.Trim(count, "( )"), 10, 64); err == nil {
		smaller = bigint(min(literal, most)) // The server plans for a number that it can see.
	}
	return q.Text[:q.At(from).Offset] + " (" + smaller + ") " + q.Text[q.end(to):]
}

// bigint spells a count of rows. A literal past 32 bits is a decimal, which a count may not be.
func bigint(n int64) string {
	if n > math.MaxInt32 {
		return fmt.Sprintf("cast(%d as bigint)", n)
	}
	return strconv.FormatInt(n, 10)
}

// find returns the first of these words outside of parentheses, from an index on, or -1.
func (q query) find(from int, words ...string) int {
	for i := from; i < q.to; i++ {
		if t := q.At(i); t.Depth == 0 && t.IsAny(words...) {
			return i
		}
	}
	return -1
}

// end returns the offset at which the tokens before an index end.
func (q query) end(to int) int { return q.At(to-1).Offset + len(q.At(to-1).Text) }

func (q query) text(from, to int) string { return q.Text[q.At(from).Offset:q.end(to)] }

func (q query) insert(at int, text string) string {
	return q.Text[:q.end(at)] + text + q.Text[q.end(at):]
}

// findPhrase returns where these tokens first follow each other, at any depth, or -1.
func findPhrase(sql *sqlcheck.Statement, words ...string) int {
	for i := range len(sql.Tokens) - len(words) + 1 {
		if slices.EqualFunc(sql.Tokens[i:i+len(words)], words, sqlcheck.Token.Is) {
			return i
		}
	}
	return -1
}
