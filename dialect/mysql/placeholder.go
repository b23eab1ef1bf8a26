package mysql

import (
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/sqlcheck"
)

// asText is a placeholder that is text as a literal is. A cast would give it a
// collation of its own, which could clash with a column's.
const asText = "if(false, '', ?)"

// placeholder returns the SQL with which a value keeps its declared meaning.
//
// MySQL gives a merged parameter the other values' type, and so reads "none" as 0. A literal would
// instead make those text, and so cut a float to six digits, and compare 9 and 10 by their spelling.
// The server's typing is therefore overridden only where it is the value's spelling that is wanted.
func (b binder) placeholder(s link.Slot) string {
	p, v := b.places[s.Use], s.Value
	isNull := v.Kind == dialect.Null
	switch {
	case s.Kind == dialect.Decimal:
		return asDecimal(v.Bytes)
	case s.Kind == dialect.Bytes:
		return "cast(? as binary)" // The driver sends bytes as text.
	case s.Kind == dialect.Instant && b.zone == nil:
		return "convert_tz(?, '+00:00', @@time_zone)"
	case isNull && !p.selected:
		return "?"
	}
	switch s.Kind {
	case dialect.Bool, dialect.Int:
		if isNull {
			return "cast(? as signed)"
		}
	case dialect.Float:
		if isNull {
			return "cast(? as double)"
		}
		// A double would round the other values, which a write stores too.
		if p.merged && b.st.SQL.Verb != sqlcheck.Select && v.Kind == dialect.Float && value.IsDecimal(v.Bytes) && fitsDecimal(v.Bytes) {
			return asDecimal(v.Bytes)
		}
	case dialect.Date:
		if p.whole && p.selected && !b.mariaDB {
			return "cast(? as date)"
		}
	case dialect.Timestamp, dialect.Instant:
		if p.whole && p.selected && !b.mariaDB {
			_, fraction, _ := strings.Cut(strings.TrimSuffix(string(v.Bytes), "Z"), ".")
			return "cast(? as datetime(" + strconv.Itoa(min(len(fraction), 6)) + "))"
		}
	case dialect.Text, dialect.UUID:
		// To MariaDB a NULL is binary.
		if p.whole || isNull && b.mariaDB || p.merged && p.selected && !isNull && !isNumeral(v.Bytes) {
			return asText
		}
	case dialect.JSON, dialect.Array, dialect.Time:
		if isNull && b.mariaDB {
			return asText
		}
	}
	return "?"
}

// asDecimal keeps a number from passing through a double. Its own scale gives the result that a literal would.
func asDecimal(digits []byte) string {
	_, fraction := value.SplitDecimal(digits)
	return "cast(? as decimal(65," + strconv.Itoa(len(fraction)) + "))"
}

// The most digits of a DECIMAL, and of its fraction.
const mostDigits, mostScale = 65, 30

func fitsDecimal(digits []byte) bool {
	whole, fraction := value.SplitDecimal(digits)
	return len(fraction) <= mostScale && len(whole)+len(fraction) <= mostDigits
}

// isNumeral reports whether text is spelled as a number would be, which 007 is not.
func isNumeral(text []byte) bool {
	whole, _ := value.SplitDecimal(text)
	return value.IsDecimal(text) && (len(whole) == 1 || whole[0] != '0')
}

// The server takes a placeholder to have this many characters, or bytes. In a temporary
// table, as for UNION or DISTINCT, it would cut a longer value without a word.
const plainCharacters, plainBytes = 16383, 65535

// widened gives a placeholder room for a value of some size, or says why it cannot.
func (b binder) widened(placeholder string, s link.Slot, size int) (sql, problem string) {
	switch p := b.places[s.Use]; {
	case !p.held || size <= plainCharacters:
		return placeholder, ""
	case b.mariaDB || !p.merged || s.Kind != dialect.JSON && s.Kind != dialect.Array:
		return "if(false, space(" + strconv.Itoa(largestPacket) + "), " + placeholder + ")", "" // The spaces are never made.
	case size > plainBytes: // Only the server knows whether the other values are JSON or text.
		return "", "it is too long to stand among other values; cast it to json or char in the statement"
	}
	return placeholder, ""
}
