package schema

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/onprest-go/onprest/dialect"
)

const (
	notJSON unreadable = "is a Go value that has no JSON form"
	badText unreadable = "must be valid UTF-8"
	badKey  unreadable = "has a key that is not valid UTF-8"
)

// goReader copies Go values into JSON values, and counts the bytes of their
// compact JSON. The rule only guides spelling. Once a limit is exceeded, what it
// returns is of no use.
type goReader struct {
	budget
	// objects counts those that are open, the input itself among them.
	objects int
}

// isBound reports whether a value under r reaches the database by itself, as a
// parameter or an item of one, and not as part of a JSON object.
func (g *goReader) isBound(r *rule) bool {
	return g.objects <= 1 && r.single()&^(typeArray|typeObject) != 0
}

func (g *goReader) value(value any, r *rule) any {
	switch v := value.(type) {
	case nil:
		return g.null()
	case string:
		if !g.text(v) {
			return g.refuse(badText)
		}
		return value
	case bool:
		g.spend(len(strconv.FormatBool(v)))
		return value
	case int:
		return g.digits(strconv.Itoa(v))
	case int64:
		return g.digits(strconv.FormatInt(v, 10))
	case float64:
		return g.float(v, 64, r)
	case json.Number:
		return g.jsonNumber(v)
	case json.RawMessage:
		return g.raw(v)
	case []byte:
		return g.binary(v, r)
	case time.Time:
		return g.time(v, r)
	case map[string]any:
		return g.object(v, r)
	default:
		return g.reflected(reflect.ValueOf(value), r)
	}
}

func (g *goReader) null() any {
	g.spend(len("null"))
	return nil
}

func (g *goReader) digits(s string) any {
	g.spend(len(s))
	return json.Number(s)
}

// text counts a string, and reports whether it is valid.
func (g *goReader) text(s string) bool {
	if !g.spend(len(s) + len(`""`)) {
		return false
	}
	escapes, all := 0, byte(0)
	for i := range len(s) {
		c := s[i]
		all |= c
		switch {
		case c >= ' ' && c != '"' && c != '\\':
		case c >= ' ', c == '\b', c == '\f', c == '\n', c == '\r', c == '\t':
			escapes++
		default:
			escapes += len(`\u0000`) - 1
		}
	}
	g.spend(escapes)
	return all < utf8.RuneSelf || utf8.ValidString(s)
}

func (g *goReader) float(f float64, bits int, r *rule) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return g.refuse("must be a finite number")
	}
	exactBelow := float64(1 << 53) // That number itself is also what the next integer rounds to.
	if bits == 32 {
		exactBelow = 1 << 24
	}
	if math.Abs(f) >= exactBelow && r.single() == typeInteger {
		return g.refuse("is a float too large to be an exact integer; pass an int64, a uint64 or a json.Number")
	}
	var buf [32]byte
	return g.digits(string(jsontext.AppendFloat(buf[:0], f, bits)))
}

func (g *goReader) jsonNumber(n json.Number) any {
	if !g.spend(len(n)) {
		return nil
	}
	if n == "" || n[0] != '-' && !allDigits(string(n[:1])) || !allDigits(string(n[len(n)-1:])) || !json.Valid([]byte(n)) {
		return g.refuse("is a json.Number that holds no number")
	}
	return g.number(string(n))
}

func (g *goReader) raw(data []byte) any {
	if data == nil {
		return g.null()
	}
	if !g.spend(len(data)) {
		return nil
	}
	depth := g.used.Depth
	value, err := readJSON(data, &g.budget)
	if g.used.Depth = depth; err != nil {
		return g.refuse("is not valid JSON")
	}
	return value
}

// binary takes a nil slice for null, as database/sql does, where null is declared.
// Bytes for a text parameter are that text: nothing would decode their Base64.
func (g *goReader) binary(data []byte, r *rule) any {
	if data == nil && r.allowed&typeNull != 0 {
		return g.null()
	}
	if g.isBound(r) && r.kind() != dialect.Bytes {
		return g.value(string(data), r)
	}
	if !g.spend(base64.StdEncoding.EncodedLen(len(data)) + len(`""`)) {
		return nil
	}
	return base64.StdEncoding.EncodeToString(data)
}

// timeLayout returns how a time is spelled if r's format wants a wall clock, else "".
func timeLayout(r *rule) string {
	if r.format == nil {
		return ""
	}
	switch r.format.name {
	case "date":
		return time.DateOnly
	case "local-date-time":
		return timestampLayout
	case "time":
		return clockLayout
	default:
		return ""
	}
}

func (g *goReader) time(t time.Time, r *rule) any {
	layout := timeLayout(r)
	if layout == "" {
		t, layout = t.UTC(), time.RFC3339Nano // RFC 3339 cannot spell an offset with seconds.
	}
	s := t.Format(layout)
	g.spend(len(s) + len(`""`))
	return s
}

// open counts the brackets and commas of a container. If it reports true, ascend must follow.
func (g *goReader) open(items int) bool {
	return g.descend() && g.count(items) && g.spend(2) && g.spend(max(items-1, 0))
}

// openObject is open for an object. If it reports true, closeObject must follow.
func (g *goReader) openObject(members int) bool {
	g.objects++
	return g.open(members)
}

func (g *goReader) closeObject() {
	g.objects--
	g.ascend()
}

func (g *goReader) object(members map[string]any, r *rule) any {
	if !g.openObject(len(members)) {
		return nil
	}
	defer g.closeObject()
	object := make([]Member, 0, len(members))
	for name, value := range members {
		if !g.key(name) {
			return g.refuse(badKey)
		}
		object = append(object, Member{name, g.value(value, r.property(name))})
	}
	return sorted(object)
}

func (g *goReader) key(name string) bool { return g.spend(len(":")) && g.text(name) }
