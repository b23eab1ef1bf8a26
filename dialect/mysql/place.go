package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// place is where a parameter stands. The server types a placeholder by that, and not by its value.
type place struct {
	// selected is set in a query's select list, where its type can be a column's.
	selected bool
	// merged is set if it is one of several values, of which one is returned or stored.
	merged bool
}

func placeOf(sql *sqlcheck.Statement, token int) place {
	clause := sql.At(clauseOf(sql, token))
	if is(clause, conditions...) {
		return place{}
	}
	from, to, isMerged := merger(sql, token)
	// In a sum or a comparison the other values' type is the better one: as text it would pass through a double.
	isOperand := is(sql.At(to+1), operators...) || is(sql.At(from-1), operators...) && (clause.Is("select") || !isAssigned(sql, from))
	return place{selected: sql.Verb == sqlcheck.Select && clause.Is("select"), merged: isMerged && !isOperand}
}

// asText is a placeholder that is text as a literal is. A cast would give it a
// collation of its own, which could clash with a column's.
const asText = "if(false, '', ?)"

// typed returns the placeholder with which a value keeps its declared type.
func (p place) typed(s link.Slot, mariaDB bool) string {
	isNull := s.Value.Kind == dialect.Null
	if isNull && !p.selected {
		return "?" // It must not send another value through text.
	}
	// MySQL would give a merged one the other values' type, and read "none" as 0. To MariaDB a NULL is binary.
	switch s.Kind {
	case dialect.Bool, dialect.Int:
		if isNull {
			return "cast(? as signed)"
		}
	case dialect.Float:
		if isNull {
			return "cast(? as double)"
		}
	case dialect.Date:
		if p.merged {
			return "cast(? as date)"
		}
	case dialect.Timestamp, dialect.Instant:
		if _, fraction, _ := strings.Cut(strings.TrimSuffix(string(s.Value.Bytes), "Z"), "."); p.merged {
			return "cast(? as datetime(" + strconv.Itoa(min(len(fraction), 6)) + "))"
		}
	case dialect.Text, dialect.UUID:
		if p.merged || isNull && mariaDB {
			return asText
		}
	case dialect.JSON, dialect.Array, dialect.Time:
		if isNull && mariaDB {
			return asText
		}
	}
	return "?"
}

// longestPlain is how many characters the server takes a placeholder to have. In a temporary
// table, as for UNION or DISTINCT, it would cut a longer value without a word.
const longestPlain = 16383

// widened gives a placeholder room for any value. The spaces are never made.
func (p place) widened(placeholder string, kind dialect.Kind, mariaDB bool) string {
	if p.merged && p.selected && !mariaDB && (kind == dialect.JSON || kind == dialect.Array) {
		return "cast(? as json)" // Text would turn the other values into text.
	}
	return "if(false, space(" + strconv.Itoa(largestPacket) + "), " + placeholder + ")"
}

var (
	conditions = []string{"from", "where", "on", "having", "by", "limit"}
	operators  = []string{"=", "<=>", "<>", "!=", "<", "<=", ">", ">=", "between", "and", "in", "+", "-", "*", "/", "%", "div", "mod"}
	// merging has the functions that give one of their arguments, and which those are. The others are only compared.
	merging = map[string]func(argument int) bool{
		"coalesce": func(int) bool { return true },
		"ifnull":   func(int) bool { return true },
		"if":       func(i int) bool { return i > 0 },
		"nullif":   func(i int) bool { return i == 0 },
		"lag":      func(i int) bool { return i == 2 },
		"lead":     func(i int) bool { return i == 2 },
	}
)

func is(t sqlcheck.Token, texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

// clauseOf returns the token that starts a token's clause, or -1 in an INSERT's values.
func clauseOf(sql *sqlcheck.Statement, token int) int {
	for depth := sql.At(token).Depth; token >= 0; token-- {
		t := sql.At(token)
		if depth = min(depth, t.Depth); t.Depth == depth && (is(t, "select", "set", "update") || is(t, conditions...)) {
			break
		}
	}
	return token
}

// isAssigned reports whether a token starts the right side of an assignment.
func isAssigned(sql *sqlcheck.Statement, token int) bool {
	column := token - 2
	for sql.At(column - 1).Is(".") {
		column -= 2
	}
	return sql.At(token).Depth == 0 && sql.At(token-1).Is("=") && is(sql.At(column-1), "set", "update", ",")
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
