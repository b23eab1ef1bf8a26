package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object that has been read: a call's input, or a part of it. Its
// members are sorted by name, and hold only nil, bool, string, json.Number, []any and
// Object. It shares nothing with the caller.
//
// Most objects have one or two members, for which a map would take five times the memory.
type Object []Member

// Member is a name and its value.
type Member struct {
	Name  string
	Value any
}

// sorted makes an Object of members whose names differ, in place.
func sorted(members []Member) Object {
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members
}

// Lookup returns a member's value, and whether there is such a member.
func (o Object) Lookup(name string) (value any, ok bool) {
	const mostScanned = 8
	if len(o) > mostScanned {
		i := o.place(name)
		o = o[i:min(i+1, len(o))]
	}
	for i := range o {
		if o[i].Name == name {
			return o[i].Value, true
		}
	}
	return nil, false
}

// place returns where a member of this name is, or would be.
func (o Object) place(name string) int {
	i, _ := slices.BinarySearchFunc(o, name, func(m Member, name string) int { return strings.Compare(m.Name, name) })
	return i
}

// Has reports whether there is a member of this name, be it null.
func (o Object) Has(name string) bool {
	_, ok := o.Lookup(name)
	return ok
}

// Get returns a member's value, or nil.
func (o Object) Get(name string) any {
	value, _ := o.Lookup(name)
	return value
}

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string { return as[string](o.Get(name)) }

// Bool reports whether a member is true.
func (o Object) Bool(name string) bool { return as[bool](o.Get(name)) }

// List returns a member that is an array, or nil.
func (o Object) List(name string) []any { return as[[]any](o.Get(name)) }

// Object returns a member that is an object, or nil.
func (o Object) Object(name string) Object { return as[Object](o.Get(name)) }

func as[T any](value any) T {
	v, _ := value.(T)
	return v
}

// Names returns the members' names, in order.
func (o Object) Names() []string {
	names := make([]string, len(o))
	for i, m := range o {
		names[i] = m.Name
	}
	return names
}

// AppendJSON appends a value of an [Object] as compact JSON.
func AppendJSON(dst []byte, value any) []byte {
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case json.Number:
		return append(dst, v...)
	case string:
		dst, _ = jsontext.AppendQuote(dst, v) // Reading has checked that it is UTF-8.
		return dst
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = AppendJSON(separated(dst, i), item)
		}
		return append(dst, ']')
	case Object:
		dst = append(dst, '{')
		for i, m := range v {
			dst, _ = jsontext.AppendQuote(separated(dst, i), m.Name)
			dst = AppendJSON(append(dst, ':'), m.Value)
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

func separated(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}
