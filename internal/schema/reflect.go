package schema

import (
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/onprest-go/onprest/dialect"
)

// maxIndirections ends a chain of pointers or Valuers that leads back to itself.
const maxIndirections = 32

const notConverted unreadable = "could not be converted by its own Value or Marshal method"

var (
	timeType   = reflect.TypeFor[time.Time]()
	numberType = reflect.TypeFor[json.Number]()
)

func (g *goReader) reflected(v reflect.Value, r *rule) any {
	for range maxIndirections {
		switch kind := v.Kind(); {
		case kind == reflect.Invalid, (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil():
			return g.null()
		case kind == reflect.Pointer, kind == reflect.Interface:
			v = v.Elem()
			continue
		case v.Type() == timeType, v.Type() == numberType:
			return g.value(v.Interface(), r)
		case Held(v.Type()) != nil: // Its own Value method knows only a driver's types.
			if !v.Field(1).Bool() {
				return g.null()
			}
			v = v.Field(0)
			continue
		}
		replacement, replaced := selfConverted(v, r, g.isBound(r))
		if !replaced {
			return g.byKind(v, r)
		}
		switch replacement := replacement.(type) {
		case unreadable:
			return g.refuse(replacement)
		case json.RawMessage:
			return g.raw(replacement)
		default:
			v = reflect.ValueOf(replacement)
		}
	}
	return g.refuse(notJSON)
}

// selfConverted asks v's own methods for its value. One that is bound by itself has
// its database form if that fits, since its JSON may be masked or meant for display.
// Otherwise the marshalers come first, except that only a Valuer can tell of a time or a null.
func selfConverted(v reflect.Value, r *rule, isBound bool) (value any, replaced bool) {
	if v.Kind() != reflect.Struct && v.Type().PkgPath() == "" {
		return nil, false // Such a type has no methods.
	}
	if !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	defer func() {
		// A method promoted from a nil embedded pointer panics, for one.
		if recover() != nil {
			value, replaced = notConverted, true
		}
	}()
	receiver := v.Addr().Interface()
	var err error
	valuer, isValuer := receiver.(driver.Valuer)
	if isValuer {
		if value, err = valuer.Value(); isBound {
			if err != nil {
				return notConverted, true
			}
			if stored, fits := storedAs(value, r); fits {
				return stored, true
			}
		}
		if _, isTime := value.(time.Time); err == nil && (isTime || value == nil && v.Kind() == reflect.Struct) {
			return value, true
		}
	}
	switch m := receiver.(type) {
	case json.Marshaler:
		var data []byte
		data, err = m.MarshalJSON()
		value = json.RawMessage(data)
	case encoding.TextMarshaler:
		var text []byte
		text, err = m.MarshalText()
		value = string(text)
	default:
		// The database form of a list or an object is text, which its schema would refuse.
		if !isValuer || r.single()&(typeArray|typeObject) != 0 {
			return nil, false
		}
	}
	if err != nil {
		return notConverted, true
	}
	return value, true
}

// storedAs returns what a Valuer gave in the form that r takes, if it is of r's type.
func storedAs(value driver.Value, r *rule) (_ any, fits bool) {
	switch v := value.(type) {
	case string:
		return value, r.single() == typeString
	case []byte:
		return value, r.kind() == dialect.Bytes
	case int64:
		if r.spellsNumber() {
			return strconv.FormatInt(v, 10), true
		}
		return value, r.single()&typeNumber != 0
	case float64:
		return value, r.single()&typeNumber != 0
	case bool:
		return value, r.single() == typeBoolean
	default:
		return nil, value == nil
	}
}

func (g *goReader) byKind(v reflect.Value, r *rule) any {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return g.value(v.Bool(), r)
	case kind == reflect.String:
		return g.value(v.String(), r)
	case v.CanInt():
		return g.digits(strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		return g.digits(strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		return g.float(v.Float(), v.Type().Bits(), r)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 && r.single() != typeArray:
		return g.binary(v.Bytes(), r)
	case kind == reflect.Slice, kind == reflect.Array:
		return g.list(v, r)
	case kind == reflect.Map:
		return g.mapped(v, r)
	case kind == reflect.Struct && v.Type().ConvertibleTo(timeType):
		return g.value(v.Convert(timeType).Interface(), r)
	case kind == reflect.Struct:
		return g.structure(v, r)
	default:
		return g.refuse(notJSON)
	}
}

// list takes a nil slice for an empty list. As null it could switch a filter off.
func (g *goReader) list(v reflect.Value, r *rule) any {
	if !g.open(v.Len()) {
		return nil
	}
	defer g.ascend()
	items := make([]any, v.Len())
	for i := 0; i < len(items) && g.exceeded == nil; i++ {
		items[i] = g.reflected(v.Index(i), r.item(i))
	}
	return items
}

func (g *goReader) mapped(v reflect.Value, r *rule) any {
	if !g.openObject(v.Len()) {
		return nil
	}
	defer g.closeObject()
	object := make([]Member, 0, v.Len())
	for entries := v.MapRange(); entries.Next(); {
		name, ok := keyName(entries.Key())
		if !ok {
			return g.refuse(notJSON)
		}
		if !g.key(name) {
			return g.refuse(badKey)
		}
		object = append(object, Member{name, g.reflected(entries.Value(), r.property(name))})
	}
	if len(slices.CompactFunc(sorted(object), func(a, b Member) bool { return a.Name == b.Name })) < len(object) {
		return g.refuse(notJSON) // Two keys are spelled alike.
	}
	return Object(object)
}

func keyName(key reflect.Value) (string, bool) {
	if key.Kind() == reflect.Interface {
		key = key.Elem()
	}
	switch {
	case !key.IsValid():
		return "", false
	case key.Kind() == reflect.String:
		return key.String(), true
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10), true
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10), true
	default:
		value, _ := selfConverted(key, anything, false)
		name, ok := value.(string)
		return name, ok
	}
}

func (g *goReader) structure(v reflect.Value, r *rule) any {
	if !g.openObject(0) {
		return nil
	}
	defer g.closeObject()
	object := []Member{}
	for _, f := range fieldsOf(v.Type()) {
		value, err := v.FieldByIndexErr(f.index)
		if err != nil || f.omits(value) { // The error is a nil embedded pointer.
			continue
		}
		if !g.count(1) || !g.spend(min(len(object), len(","))) || !g.key(f.name) {
			return g.refuse(badKey)
		}
		member := g.reflected(value, r.property(f.name))
		if number, ok := member.(json.Number); ok && f.quoted {
			g.spend(len(`""`))
			member = string(number)
		}
		object = append(object, Member{f.name, member})
	}
	return sorted(object)
}

// structField is a field as its json tag describes it.
type structField struct {
	name                        string
	index                       []int
	omitEmpty, omitZero, quoted bool
}

func (f structField) omits(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return f.omitEmpty && v.Len() == 0 || f.omitZero && v.IsNil()
	case reflect.Struct, reflect.Array:
		return f.omitZero && v.IsZero()
	default:
		return (f.omitEmpty || f.omitZero) && v.IsZero()
	}
}

var structFields sync.Map // reflect.Type to []structField

// fieldsOf goes level by level, so that of two fields with one name the shallower wins.
func fieldsOf(t reflect.Type) []structField {
	if cached, ok := structFields.Load(t); ok {
		return cached.([]structField)
	}
	var fields []structField
	types, paths := []reflect.Type{t}, [][]int{nil}
	for i := 0; i < len(types); i++ {
		for f := range types[i].Fields() {
			tag := f.Tag.Get("json")
			options := strings.Split(tag, ",")
			name, index, inner := options[0], slices.Concat(paths[i], f.Index), f.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			if f.Anonymous && name == "" && inner.Kind() == reflect.Struct {
				if !slices.Contains(types, inner) {
					types, paths = append(types, inner), append(paths, index)
				}
				continue
			}
			if name == "" {
				name = f.Name
			}
			if tag != "-" && f.IsExported() && !slices.ContainsFunc(fields, func(s structField) bool { return s.name == name }) {
				has := func(option string) bool { return slices.Contains(options[1:], option) }
				fields = append(fields, structField{name, index, has("omitempty"), has("omitzero"), has("string")})
			}
		}
	}
	structFields.Store(t, fields)
	return fields
}
