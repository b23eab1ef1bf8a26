package mysql

import (
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// place says how far a parameter can decide the type of a column.
type place uint8

const (
	elsewhere place = iota
	selected        // in a select list
	merged          // there, and one of several values of which one becomes the result
)

func placeOf(sql *sqlcheck.Statement, token int) place {
	switch {
	case sql.Verb != sqlcheck.Select || !isSelected(sql, token):
		return elsewhere
	case isMerged(sql, token):
		return merged
	}
	return selected
}

// asText is a placeholder that is text as a literal is. A cast would give it a
// collation of its own, which could clash with a column's.
const asText = "if(false, '', ?)"

// typed returns the placeholder with which a column has the type that a literal would give it.
func (p place) typed(s link.Slot, mariaDB bool) string {
	isNull := p != elsewhere && s.Value.Kind == dialect.Null
	switch s.Kind {
	case dialect.Bool, dialect.Int:
		if isNull {
			return "cast(? as signed)"
		}
	case dialect.Float:
		if isNull {
			return "cast(? as double)"
		}
	case dialect.Text, dialect.UUID:
		// MySQL would take the other values' type, and read "none" as 0. To MariaDB a NULL is binary.
		if p == merged || isNull && mariaDB {
			return asText
		}
	case dialect.JSON, dialect.Array, dialect.Time:
		if isNull && mariaDB {
			return asText
		}
	}
	return "?"
}

// isSelected reports whether a token is in a select list, where its type can be a column's.
func isSelected(sql *sqlcheck.Statement, token int) bool {
	clauses := []string{"from", "where", "on", "having", "by", "limit", "set", "values"}
	for depth := sql.At(token).Depth; token >= 0; token-- {
		t := sql.At(token)
		if depth = min(depth, t.Depth); t.Depth > depth {
			continue
		}
		if t.Is("select") || slices.ContainsFunc(clauses, t.Is) {
			return t.Is("select")
		}
	}
	return false
}

var merging = []string{"coalesce", "ifnull", "if", "nullif", "greatest", "least"}

// isMerged reports whether a token is a whole result of a CASE, or a whole argument of a function that picks one.
func isMerged(sql *sqlcheck.Statement, token int) bool {
	before, after := sql.At(token-1), sql.At(token+1)
	if before.Is("then") || before.Is("else") {
		return after.Is("when") || after.Is("else") || after.Is("end")
	}
	if !before.Is("(") && !before.Is(",") || !after.Is(")") && !after.Is(",") {
		return false
	}
	open := token
	for open >= 0 && sql.At(open).Depth >= sql.At(token).Depth {
		open--
	}
	return slices.ContainsFunc(merging, sql.At(open-1).Is)
}
