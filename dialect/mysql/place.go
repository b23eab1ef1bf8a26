package mysql

import (
	"slices"
	"strings"

	"github.com/onprest-go/onprest/sqlcheck"
)

// place is where a parameter stands. The server types a placeholder by that, and not by its value.
type place struct {
	// selected is set in a query's select list, where its type can be a column's.
	selected bool
	// held is set where its value may pass through a temporary table.
	held bool
	// merged is set if it is one of several values, of which a CASE or a function picks one.
	merged bool
	// whole is set if what is picked is returned or stored as it is, and not in the column of one of those values.
	whole bool
}

func placeOf(sql *sqlcheck.Statement, token int) place {
	at := clauseOf(sql, token)
	clause := sql.At(at)
	p := place{selected: sql.Verb == sqlcheck.Select && clause.Is("select")}
	isRow := clause.Is("values") && clause.Depth == 0
	p.held = !isRow && !is(clause, "set", "update", "where", "on", "having")
	from, to, isMerged := merger(sql, token)
	if p.merged = isMerged; !isMerged || is(sql.At(from), "greatest", "least", "nullif") { // These also compare it.
		return p
	}
	before, after, depth := sql.At(from-1), sql.At(to+1), sql.At(from).Depth-clause.Depth
	switch {
	case after.Kind == sqlcheck.Symbol && !is(after, ",", ")"), is(after, "between", "in", "div", "mod"):
	case clause.Is("select"):
		p.whole = depth == 0 && is(before, "select", "distinct", "all", ",")
	case isRow && depth == 1:
		p.whole = is(before, "(", ",")
	case depth == 0 && before.Is("=") && (isRow || is(clause, "set", "update")):
		column := sql.At(from - 2).Name()
		p.whole = !slices.ContainsFunc(sql.Tokens[from:min(to, len(sql.Tokens))], func(t sqlcheck.Token) bool {
			return t.Kind != sqlcheck.Param && strings.EqualFold(t.Name(), column)
		})
	}
	return p
}

func is(t sqlcheck.Token, texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

// clauseOf returns the token that starts a token's clause, or -1.
func clauseOf(sql *sqlcheck.Statement, token int) int {
	for depth := sql.At(token).Depth; token >= 0; token-- {
		t := sql.At(token)
		if depth = min(depth, t.Depth); t.Depth > depth {
			continue
		}
		if is(t, "select", "set", "update", "values", "where", "on", "having", "by", "limit") ||
			t.Is("from") && !is(sql.At(enclosing(sql, token, -1, ")", "(")-1), "trim", "substring", "substr", "mid", "extract") {
			break
		}
	}
	return token
}

func every(int) bool { return true }

// merging has the functions that give one of their arguments, and which those may be.
var merging = map[string]func(argument int) bool{
	"coalesce": every, "ifnull": every, "greatest": every, "least": every,
	"if":     func(i int) bool { return i > 0 },
	"nullif": func(i int) bool { return i == 0 },
	"lag":    func(i int) bool { return i == 2 },
	"lead":   func(i int) bool { return i == 2 },
}

// merger returns the first and last tokens of the CASE or the call of which a token is a whole result.
func merger(sql *sqlcheck.Statement, token int) (from, to int, ok bool) {
	from, to = token, token
	for sql.At(from-1).Is("(") && sql.At(to+1).Is(")") && is(sql.At(from-2), "(", ",", "then", "else") {
		from, to = from-1, to+1
	}
	before, after := sql.At(from-1), sql.At(to+1)
	if is(before, "then", "else") && is(after, "when", "else", "end") {
		return enclosing(sql, from, -1, "end", "case"), enclosing(sql, to, 1, "case", "end"), true
	}
	if !is(before, "(", ",") || !is(after, ")", ",") {
		return from, to, false
	}
	open, argument := enclosing(sql, from, -1, ")", "("), 0
	for _, t := range sql.Tokens[open+1 : from] {
		if t.Is(",") && t.Depth == sql.At(from).Depth {
			argument++
		}
	}
	gives := merging[strings.ToLower(sql.At(open-1).Text)]
	return open - 1, enclosing(sql, to, 1, "(", ")"), gives != nil && gives(argument)
}

// enclosing steps from a token to the first outward that no inward on the way accounts for.
func enclosing(sql *sqlcheck.Statement, token, step int, inward, outward string) int {
	for level := 1; level > 0 && token >= 0 && token < len(sql.Tokens); {
		if token += step; sql.At(token).Is(inward) {
			level++
		} else if sql.At(token).Is(outward) {
			level--
		}
	}
	return token
}
