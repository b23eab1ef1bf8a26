package postgres

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"strconv"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/value"
)

// arguments is the space in which a connection encodes a call's arguments.
type arguments struct {
	values  [][]byte
	scratch []byte
}

var notNull = []byte{}

// encode sends every value but binary as text, so that the server refuses one
// that does not fit its type where a driver would round it.
func (a *arguments) encode(slots []slot, args []dialect.Value) [][]byte {
	a.values, a.scratch = a.values[:0], a.scratch[:0]
	for _, slot := range slots {
		v, start := &args[slot.param], len(a.scratch)
		var encoded []byte
		switch {
		case slot.list:
			a.scratch = slot.appendList(a.scratch, v)
			encoded = a.scratch[start:]
		case v.Kind == dialect.Null:
		case slot.nullTest:
			encoded = notNull
		case v.Kind == dialect.Bool, v.Kind == dialect.Int, v.Kind == dialect.Uint:
			a.scratch = slot.appendItem(a.scratch, v)
			encoded = a.scratch[start:]
		case len(v.Bytes) == 0:
			encoded = notNull
		default:
			encoded = slot.spell(v)
		}
		a.values = append(a.values, encoded)
	}
	return a.values
}

// release lets go of the caller's values.
func (a *arguments) release() {
	if clear(a.values); cap(a.scratch) > 64<<10 {
		a.scratch = nil
	}
}

// appendList appends an array's literal.
func (s slot) appendList(dst []byte, list *dialect.Value) []byte {
	dst = append(dst, '{')
	for i := 0; list.Kind == dialect.List && i < len(list.Items); i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = s.appendItem(dst, &list.Items[i])
	}
	return append(dst, '}')
}

func (s slot) appendItem(dst []byte, v *dialect.Value) []byte {
	switch v.Kind {
	case dialect.Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case dialect.Int, dialect.Uint:
		return value.AppendInteger(dst, v)
	case dialect.Bytes:
		return hex.AppendEncode(append(dst, `\\x`...), v.Bytes)
	}
	dst = append(dst, '"')
	for _, c := range s.spell(v) {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// spell returns a value's text, with a whole number as bare digits where the server needs them.
func (s slot) spell(v *dialect.Value) []byte {
	if s.integer && (v.Kind == dialect.Float || v.Kind == dialect.Decimal) && bytes.ContainsAny(v.Bytes, ".eE") {
		if n, ok := new(big.Rat).SetString(string(v.Bytes)); ok && n.IsInt() {
			return n.Num().Append(nil, 10)
		}
	}
	return v.Bytes
}
