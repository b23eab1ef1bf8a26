package sqlite

import (
	"bytes"
	"database/sql/driver"
	"strconv"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/sqlcheck"
)

func (c *conn) bind(r *dialect.Request, sql *sqlcheck.Statement) (string, []driver.NamedValue, error) {
	return link.Bind(r, sql, binder{sql, c.db.zone})
}

type binder struct {
	sql  *sqlcheck.Statement
	zone *time.Location
}

func (binder) NoRows(null string) string { return "select " + null + " where 0" }

func (b binder) Bind(s link.Slot) (sql string, arg driver.Value, problem string) {
	use := b.sql.Uses[s.Use]
	if s.Value.Kind == dialect.Decimal && isStored(b.sql, use.Token) {
		return "?", string(s.Value.Bytes), "" // A TEXT column keeps every digit, and a numeric one converts it.
	}
	arg, problem = argument(s.Value, b.zone)
	return "?", arg, problem
}

func argument(v *dialect.Value, zone *time.Location) (arg driver.Value, problem string) {
	switch v.Kind {
	case dialect.Null:
		return nil, ""
	case dialect.Bool, dialect.Int:
		return v.Int, ""
	case dialect.Uint:
		return nil, "SQLite's integers are signed"
	case dialect.Float:
		return v.Float, ""
	case dialect.Decimal:
		return number(v.Bytes)
	case dialect.Bytes:
		return append([]byte{}, v.Bytes...), "" // The driver takes nil bytes for NULL.
	case dialect.Timestamp, dialect.Instant:
		// Times compare as text, so they are spelled as SQLite's own functions spell them.
		text, ok := value.AppendSQLTime(nil, v, zone)
		if !ok {
			return nil, "it is outside of the years 1 to 9999"
		}
		return string(text), ""
	}
	return string(v.Bytes), ""
}

// number returns a decimal as the same literal would be typed. As text it would
// be greater than every number, wherever no column converts it.
func number(decimal []byte) (arg driver.Value, problem string) {
	if n, err := strconv.ParseInt(string(decimal), 10, 64); err == nil {
		return n, ""
	}
	if bytes.ContainsRune(decimal, '.') {
		decimal = bytes.TrimSuffix(bytes.TrimRight(decimal, "0"), []byte("."))
	}
	f, err := strconv.ParseFloat(string(decimal), 64)
	if err != nil || strconv.FormatFloat(f, 'f', -1, 64) != string(decimal) {
		return nil, "it has more digits than SQLite computes with"
	}
	return f, ""
}

// isStored reports whether a token is a whole item of VALUES, or the whole right side of an assignment.
func isStored(sql *sqlcheck.Statement, token int) bool {
	clauses := []string{"values", "set", "where", "from", "select", "on", "returning"}
	clause := token
	for clause > 0 && (sql.At(clause).Depth > 0 || !sql.At(clause).IsAny(clauses...)) {
		clause--
	}
	before, after := sql.At(token-1), sql.At(token+1)
	switch depth := sql.At(token).Depth; {
	case sql.Verb == sqlcheck.Select:
		return false
	case sql.At(clause).Is("values"):
		return depth == 1 && (before.Is("(") || before.Is(",")) && (after.Is(")") || after.Is(","))
	case sql.At(clause).Is("set"):
		isAssignment := before.Is("=") && (sql.At(token-3).Is("set") || sql.At(token-3).Is(","))
		return depth == 0 && isAssignment && (after.Text == "" || after.Is(",") || after.IsAny(clauses...))
	}
	return false
}
