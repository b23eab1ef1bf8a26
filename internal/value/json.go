// Package value spells, parses and converts the values that cross between a
// dialect and a result.
package value

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/onprest-go/onprest/dialect"
)

// What a value that JSON cannot carry is, as a message goes on after "holds".
var (
	ErrNotUTF8 = errors.New("text that is not UTF-8")
	errNotJSON = errors.New("text that is not valid JSON")
)

// An engine may keep an object with a repeated key, and the value is passed on as it is.
var repeatedKeys = []jsontext.Options{jsontext.AllowDuplicateNames(true)}

// AppendJSON appends v as JSON.
func AppendJSON(dst []byte, v *dialect.Value) ([]byte, error) {
	switch v.Kind {
	case dialect.Null:
		return append(dst, "null"...), nil
	case dialect.Bool:
		return strconv.AppendBool(dst, v.Int != 0), nil
	case dialect.Int, dialect.Uint:
		return AppendInteger(dst, v), nil
	case dialect.Float:
		return appendFloat(dst, v.Float, 64), nil
	case dialect.Float32:
		return appendFloat(dst, v.Float, 32), nil
	case dialect.Text:
		if isPlain(v.Bytes) {
			return appendQuoted(dst, v.Bytes), nil
		}
		return appendEscaped(dst, v.Bytes)
	case dialect.Bytes:
		dst = base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes)
		return append(dst, '"'), nil
	case dialect.JSON:
		if v.Compact {
			return append(dst, v.Bytes...), nil
		}
		dst, err := jsontext.AppendFormat(dst, v.Bytes, repeatedKeys...)
		if err != nil {
			return dst, errNotJSON
		}
		return dst, nil
	case dialect.Array:
		return append(dst, v.Bytes...), nil
	default: // The other kinds are spelled with characters that need no escape.
		return appendQuoted(dst, v.Bytes), nil
	}
}

// AppendInteger appends the digits of an Int or a Uint.
func AppendInteger(dst []byte, v *dialect.Value) []byte {
	if v.Kind == dialect.Uint {
		return strconv.AppendUint(dst, uint64(v.Int), 10)
	}
	return strconv.AppendInt(dst, v.Int, 10)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	// Most stored floats are short decimals. One of under 16 digits that gives
	// the float back is the shortest that does.
	if n := int64(math.RoundToEven(f * 1e4)); bits == 64 && n != 0 && math.Abs(f) < 1e11 && float64(n)/1e4 == f {
		scale := 4
		for ; scale > 0 && n%10 == 0; scale-- {
			n /= 10
		}
		return AppendScaled(dst, n, scale)
	}
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	}
	return jsontext.AppendFloat(dst, f, bits)
}

// AppendText appends v as JSON would show it, but a string without its quotes and
// escapes. A JSON value stays JSON. v is not Null.
func AppendText(dst []byte, v *dialect.Value) ([]byte, error) {
	switch v.Kind {
	case dialect.Bool, dialect.Int, dialect.Uint, dialect.JSON:
		return AppendJSON(dst, v)
	case dialect.Float, dialect.Float32:
		start := len(dst)
		if dst, _ = AppendJSON(dst, v); dst[start] == '"' {
			dst = append(dst[:start], dst[start+1:len(dst)-1]...)
		}
		return dst, nil
	case dialect.Bytes:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes), nil
	case dialect.Text:
		if !utf8.Valid(v.Bytes) {
			return dst, ErrNotUTF8
		}
	default:
	}
	return append(dst, v.Bytes...), nil
}

// Text returns s as a value without copying it. That is sound because nothing
// writes to the bytes of a value.
func Text(s string) dialect.Value {
	return dialect.Value{Kind: dialect.Text, Bytes: unsafe.Slice(unsafe.StringData(s), len(s))}
}
