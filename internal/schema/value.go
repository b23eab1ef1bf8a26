package schema

import (
	"encoding/json"
	"math"
	"math/bits"
	"strconv"

	"github.com/onprest-go/onprest/dialect"
)

// Value returns the property's value in o, which must come from the same
// [Input], as a dialect binds it. ok is false if there is neither a value nor a default.
func (p *Property) Value(o Object) (v dialect.Value, ok bool) {
	value, ok := o.Lookup(p.Name)
	return bound(value, p.Kind), ok
}

// List is Value for an array whose elements are bound one by one. p.Kind must
// be theirs. The result is a List, or Null.
func (p *Property) List(o Object) (v dialect.Value, ok bool) {
	value, ok := o.Lookup(p.Name)
	if items, isArray := value.([]any); isArray {
		v = dialect.Value{Kind: dialect.List, Items: make([]dialect.Value, len(items))}
		for i, item := range items {
			v.Items[i] = bound(item, p.Kind)
		}
	}
	return v, ok
}

func bound(value any, kind dialect.Kind) (v dialect.Value) {
	switch value := value.(type) {
	case nil:
	case bool:
		if v.Kind = dialect.Bool; value {
			v.Int = 1
		}
	case json.Number:
		v = numberValue(string(value), kind)
	case string:
		v = stringValue(value, kind)
	case []any:
		v = dialect.Value{Kind: dialect.Array, Bytes: AppendJSON(nil, value)}
	default:
		v = dialect.Value{Kind: dialect.JSON, Bytes: AppendJSON(nil, value)}
	}
	return v
}

func numberValue(s string, kind dialect.Kind) dialect.Value {
	if v, ok := integerValue(s); ok && (kind != dialect.Float || !fitsFloat(v)) {
		return v
	}
	f, _ := strconv.ParseFloat(s, 64) // Reading has checked the range.
	return dialect.Value{Kind: dialect.Float, Float: f, Bytes: []byte(s)}
}

func fitsFloat(integer dialect.Value) bool {
	magnitude := uint64(integer.Int)
	if integer.Kind == dialect.Int && integer.Int < 0 {
		magnitude = -magnitude
	}
	return magnitude>>bits.TrailingZeros64(magnitude) <= math.MaxUint64>>11
}

func stringValue(s string, kind dialect.Kind) dialect.Value {
	switch kind {
	case dialect.Int:
		v, _ := integerValue(s)
		return v
	case dialect.Text, dialect.Null:
	default:
		for _, f := range formats {
			if f.kind == kind {
				converted, _ := f.convert(make([]byte, 0, len(s)), s)
				return dialect.Value{Kind: kind, Bytes: converted}
			}
		}
	}
	return dialect.Value{Kind: dialect.Text, Bytes: []byte(s)}
}
