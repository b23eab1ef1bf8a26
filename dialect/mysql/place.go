package mysql

import (
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/link"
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
	clause := clauseOf(sql, token)
	p := place{selected: sql.Verb == sqlcheck.Select && clause.Is("select")}
	isRow := clause.Is("values") && clause.Depth == 0
	p.held = !isRow && !clause.IsAny("set", "update", "where", "on", "having")
	from, to, isMerged := merger(sql, token)
	if p.merged = isMerged; !isMerged || sql.At(from).IsAny("greatest", "least", "nullif") { // These also compare it.
		return p
	}
	before, after, depth := sql.At(from-1), sql.At(to+1), sql.At(from).Depth-clause.Depth
	switch {
	case after.Kind == sqlcheck.Symbol && !after.IsAny(",", ")"), after.IsAny("between", "in", "div", "mod"):
	case clause.Is("select"):
		p.whole = depth == 0 && before.IsAny("select", "distinct", "all", ",")
	case isRow && depth == 1:
		p.whole = before.IsAny("(", ",")
	case depth == 0 && before.Is("=") && (isRow || clause.IsAny("set", "update")):
		column := sql.At(from - 2).Name()
		p.whole = !slices.ContainsFunc(sql.Tokens[from:min(to, len(sql.Tokens))], func(t sqlcheck.Token) bool {
			return t.Kind != sqlcheck.Param && strings.EqualFold(t.Name(), column)
		})
	}
	return p
}

// clauseOf returns the token that starts a token's clause, or the zero Token.
func clauseOf(sql *sqlcheck.Statement, token int) sqlcheck.Token {
	for depth := sql.At(token).Depth; token >= 0; token-- {
		t := sql.At(token)
		if depth = min(depth, t.Depth); t.Depth > depth {
			continue
		}
		if t.IsAny("select", "set", "update", "values", "where", "on", "having", "by", "limit") ||
			t.Is("from") && !sql.At(link.Opening(sql, token)-1).IsAny("trim", "substring", "substr", "mid", "extract") {
			return t
		}
	}
	return sqlcheck.Token{}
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
	for sql.At(from-1).Is("(") && sql.At(to+1).Is(")") && sql.At(from-2).IsAny("(", ",", "then", "else") {
		from, to = from-1, to+1
	}
	before, after := sql.At(from-1), sql.At(to+1)
	if before.IsAny("then", "else") && after.IsAny("when", "else", "end") {
		return enclosing(sql, from, -1, "end", "case"), enclosing(sql, to, 1, "case", "end"), true
	}
	if !before.IsAny("(", ",") || !after.IsAny(")", ",") {
		return from, to, false
	}
	open, argument := link.Opening(sql, from), 0
	for _, t := range sql.Tokens[open+1 : from] {
		if t.Is(",") && t.Depth == sql.At(from).Depth {
			argument++
		}
	}
	gives := merging[strings.ToLower(sql.At(open-1).Text)]
	return open - 1, closing(sql, open), gives != nil && gives(argument)
}

// enclosing steps from a token to one end of the CASE around it, past those that are nested.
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
