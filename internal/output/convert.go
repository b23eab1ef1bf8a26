package output

import (
	"bytes"
	"math"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/value"
)

// converter turns cells into their declared forms, where that loses nothing.
type converter struct {
	zone    *time.Location
	scratch []byte // holds the converted cells of one row
}

// check holds a cell whose kind is not among the column's plain ones to the
// declaration, and converts it in place.
func (c *converter) check(col *column, v *dialect.Value) error {
	if !col.formed.has(v.Kind) && !c.convert(col.form, v) {
		return &InvalidError{Column: col.name, Problem: "holds a value that does not fit {" + col.form.String() + "}"}
	}
	if v.Kind == dialect.Null {
		if col.plain.has(dialect.Null) {
			return nil
		}
		return &InvalidError{Column: col.name, Problem: "is null, but is declared nullable: false"}
	}
	if col.declared != nil && col.declared.Constrained() && !col.declared.Check(v) {
		return &InvalidError{Column: col.name, Problem: "holds a value that its declared schema refuses"}
	}
	return nil
}

func (c *converter) convert(f form, v *dialect.Value) bool {
	isDocument := f.jsonType == "object" || f.jsonType == "array"
	if v.Kind == dialect.JSON || v.Kind == dialect.Text && isDocument {
		return convertJSON(f, v) && (f.jsonType != "string" || v.Kind == dialect.Null || c.unquote(v))
	}
	switch f.jsonType {
	case "":
		return true
	case "boolean":
		ok := v.Kind == dialect.Bool || toInteger(v) && v.Kind == dialect.Int && v.Int&^1 == 0
		v.Kind = dialect.Bool
		return ok
	case "integer":
		return toInteger(v) && (f.format != "int64" || v.Kind == dialect.Int)
	case "number":
		if v.Kind == dialect.Decimal { // Only a column that is MaybeFloat has one here.
			v.Kind = dialect.JSON
			return true
		}
		return integers.has(v.Kind) ||
			floats.has(v.Kind) && (f.natural || !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0))
	case "string":
		return c.toString(f, v)
	}
	return v.Kind == dialect.Array && f.jsonType == "array"
}

// convertJSON judges JSON by how it starts. Its syntax is checked when it is written.
func convertJSON(f form, v *dialect.Value) bool {
	text := bytes.TrimSpace(v.Bytes)
	if len(text) == 0 {
		return false
	}
	v.Kind = dialect.JSON
	var jsonType string
	switch text[0] {
	case '{':
		jsonType = "object"
	case '[':
		jsonType = "array"
	case '"':
		jsonType = "string"
	case 't', 'f':
		jsonType = "boolean"
	case 'n':
		v.Kind = dialect.Null
		return string(text) == "null"
	default:
		if jsonType = "number"; f.jsonType == "integer" && value.IsDecimal(text) {
			*v = dialect.Value{Kind: dialect.Decimal, Bytes: text}
			return toInteger(v) && (f.format != "int64" || v.Kind == dialect.Int)
		}
	}
	return f.jsonType == "" || f.jsonType == jsonType
}

// unquote makes a JSON string the text that it stands for.
func (c *converter) unquote(v *dialect.Value) bool {
	grown, err := jsontext.AppendUnquote(c.scratch, bytes.TrimSpace(v.Bytes))
	c.keep(v, dialect.Text, grown)
	return err == nil
}

func toInteger(v *dialect.Value) (ok bool) {
	if v.Kind == dialect.Decimal {
		*v, ok = value.Whole(v.Bytes)
		return ok
	}
	return integers.has(v.Kind)
}

func (c *converter) toString(f form, v *dialect.Value) bool {
	if integers.has(v.Kind) {
		c.keep(v, dialect.Decimal, value.AppendInteger(c.scratch, v))
	}
	if v.Kind == dialect.Bytes || !spelled.has(v.Kind) {
		return false
	}
	switch f.format {
	case "decimal":
		v.Kind = dialect.Decimal
		return value.IsDecimal(v.Bytes)
	case "int64":
		if v.Kind = dialect.Decimal; !value.IsDecimal(v.Bytes) || !toInteger(v) || v.Kind != dialect.Int {
			return false
		}
		c.keep(v, dialect.Decimal, value.AppendInteger(c.scratch, v))
		return true
	case "uuid":
		return isUUID(v.Bytes)
	case "time":
		t, ok := value.ParseClock(v.Bytes)
		return ok && c.keepTime(v, dialect.Time, t)
	case "date", "local-date-time", "date-time":
		return c.toTime(f.format, v)
	}
	return f.format != "byte"
}

func (c *converter) toTime(format string, v *dialect.Value) bool {
	t, kind := value.ParseTime(v.Bytes)
	switch {
	case kind == dialect.Null:
		return false
	case kind == dialect.Instant:
		return format == "date-time" && c.keepTime(v, kind, t)
	case format == "date":
		return t.Equal(t.Truncate(24*time.Hour)) && c.keepTime(v, dialect.Date, t)
	case format == "local-date-time":
		return c.keepTime(v, dialect.Timestamp, t)
	}
	return c.zone != nil && c.keepTime(v, dialect.Instant, value.InZone(t, c.zone))
}

func (c *converter) keepTime(v *dialect.Value, kind dialect.Kind, t time.Time) bool {
	grown, ok := value.AppendTime(c.scratch, kind, t)
	c.keep(v, kind, grown)
	return ok
}

// keep makes v what was just appended to the scratch space.
func (c *converter) keep(v *dialect.Value, kind dialect.Kind, grown []byte) {
	v.Kind, v.Bytes = kind, grown[len(c.scratch):]
	c.scratch = grown
}

func isUUID(text []byte) bool {
	for i, c := range text {
		isHex := c-'0' <= 9 || (c|0x20)-'a' <= 5
		if hyphen := i == 8 || i == 13 || i == 18 || i == 23; hyphen && c != '-' || !hyphen && !isHex {
			return false
		}
	}
	return len(text) == 36
}
