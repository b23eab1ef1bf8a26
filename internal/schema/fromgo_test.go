package schema

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"
)

type (
	label     string
	day       time.Time
	failing   struct{}
	recursive struct{}
	promoted  struct{ *time.Time }
	audit     struct{ By, Name string }
	customer  struct {
		audit
		Name   string
		ID     int64  `json:"id,string"`
		Note   string `json:"note,omitempty"`
		Hidden string `json:"-"`
	}
)

func (failing) Value() (driver.Value, error)     { return nil, errors.New("secret") }
func (r recursive) Value() (driver.Value, error) { return r, nil }

func TestGoValues(t *testing.T) {
	moment := time.Date(2026, 3, 15, 1, 2, 3, 500e6, time.FixedZone("", 9*3600))
	var loop any
	loop = &loop
	cycle := map[string]any{}
	cycle["again"] = cycle
	for i, tc := range []struct {
		schema string
		value  any
		want   string
	}{
		{"", []any{int8(-1), uint64(math.MaxUint64), float32(0.1), 1e21, label("a"), new(7), (*int)(nil)}, `[-1,18446744073709551615,0.1,1e+21,"a",7,null]`},
		{"", []any{json.Number("1.10"), json.RawMessage(` {"a": 1}`), new(json.RawMessage("2")), big.NewInt(3)}, `[1.10,{"a":1},2,3]`},
		{"", []any{sql.NullString{}, sql.NullInt64{Int64: 4, Valid: true}, netip.IPv6Loopback(), []byte{0, 255}}, `[null,4,"::1","AP8="]`},
		{"", []any{[]int(nil), map[int]bool{1: true}, [1]string{"a"}}, `[[],{"1":true},["a"]]`},
		{"", customer{audit: audit{"me", "inner"}, Name: "outer", ID: 1, Hidden: "x"}, `{"By":"me","Name":"outer","id":"1"}`},
		{"type: string, format: byte", []byte(nil), `""`},
		{"type: string, format: byte, default: null", []byte(nil), `null`},
		{"type: string, format: date-time", moment, `"2026-03-14T16:02:03.5Z"`},
		{"type: string, format: local-date-time", &moment, `"2026-03-15T01:02:03.5"`},
		{"items: {type: string, format: date}", []any{moment, day(moment), sql.NullTime{Time: moment, Valid: true}}, `["2026-03-15","2026-03-15","2026-03-15"]`},
		{"type: integer", float64(1<<53 - 1), `9007199254740991`},
		{"type: integer", float64(1<<53 + 1), "p is a float too large to be an exact integer; pass an int64, a uint64 or a json.Number"},
		{"", math.NaN(), "p must be a finite number"},
		{"", json.Number("0x1"), "p is a json.Number that holds no number"},
		{"", json.RawMessage("{"), "p is not valid JSON"},
		{"", []string{"a", "\xff"}, "p[1] must be valid UTF-8"},
		{"", map[string]int{"\xff": 1}, "p " + string(badKey)},
		{"", make(chan int), "p " + string(notJSON)},
		{"", func() {}, "p " + string(notJSON)},
		{"", loop, "p " + string(notJSON)},
		{"", recursive{}, "p " + string(notJSON)},
		{"", failing{}, "p " + string(notConverted)},
		{"", promoted{}, "p " + string(notConverted)},
		{"", cycle, "the input exceeds max_json_depth (32)"},
		{"", make([]struct{}, math.MaxInt32), "the input exceeds max_json_items (100000)"},
	} {
		got := verdict(mustCompile(t, withP("{"+tc.schema+"}")).FromGo(map[string]any{"p": tc.value}, roomy))
		if got != tc.want && got != `{"p":`+tc.want+`}` {
			t.Errorf("case %d (%T):\n got %s\nwant %s", i, tc.value, got, tc.want)
		}
	}
}

func TestNothingIsShared(t *testing.T) {
	in := mustCompile(t, "properties: {given: {}, preset: {default: [1]}}")
	params := map[string]any{"given": []any{true}}
	for range 2 {
		o, err := in.FromGo(params, roomy)
		if got := verdict(o, err); got != `{"given":[true],"preset":[1]}` || len(params) != 1 {
			t.Fatalf("got %s from %v", got, params)
		}
		o.List("given")[0], o.List("preset")[0] = nil, nil
	}
}

func TestBothSidesOfEachLimit(t *testing.T) {
	in := mustCompile(t, withP("{}"))
	params := map[string]any{"p": []any{"\n\x01é", map[string]any{"a": nil, "b": false}, audit{}}}
	data := encode(params)
	size := int64(len(data))
	for key, l := range map[string]Limits{
		"":                {size, 3, 8},
		"max_input_bytes": {size - 1, 3, 8},
		"max_json_depth":  {size, 2, 8},
		"max_json_items":  {size, 3, 7},
	} {
		_, goErr := in.FromGo(params, l)
		_, jsonErr := in.FromJSON(data, l)
		for _, err := range []error{goErr, jsonErr} {
			if limit, ok := errors.AsType[*LimitError](err); key == "" && err != nil || key != "" && (!ok || limit.Key != key) {
				t.Errorf("%+v gave %v, want %q", l, err, key)
			}
		}
	}
}

func randomValue(r *rand.Rand, depth int) any {
	scalars := []any{nil, true, r.IntN(3) - 1, r.Int64(), r.Uint64(), r.NormFloat64(), "a", "firm", "\t\"é", "2026-03-15"}
	switch n := r.IntN(len(scalars) + 2*depth); {
	case n < len(scalars):
		return scalars[n]
	case n%2 == 0:
		return randomObject(r, depth-1)
	default:
		items := make([]any, r.IntN(3))
		for i := range items {
			items[i] = randomValue(r, depth-1)
		}
		return items
	}
}

func randomObject(r *rand.Rand, depth int) map[string]any {
	names := []string{"p", "p", "p", "a", "b", "id", "n", "kids", "kind"}
	object := map[string]any{}
	for range r.IntN(3) {
		object[names[r.IntN(len(names))]] = randomValue(r, depth)
	}
	return object
}

func TestGoAndJSONAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, tc := range verdicts {
		in := mustCompile(t, tc.schema)
		for range 100 {
			params := randomObject(r, 3)
			data := encode(params)
			l := Limits{Bytes: int64(len(data) - r.IntN(10)/9)}
			if fromGo, fromJSON := verdict(in.FromGo(params, l)), verdict(in.FromJSON(data, l)); fromGo != fromJSON {
				t.Fatalf("%s with %s:\nFromGo   %s\nFromJSON %s", tc.schema, data, fromGo, fromJSON)
			}
		}
	}
}

func BenchmarkInput(b *testing.B) {
	const mixed = `properties:
  id: {type: integer%s}
  name: {type: string%s}
  key: {type: string, format: uuid}
  since: {type: string, format: date-time}
  active: {type: boolean, default: true}`
	one := map[string]any{"p": 12345}
	five := map[string]any{"id": 12345, "name": "Ada Lovelace", "key": "00112233-4455-6677-8899-aabbccddeeff", "since": "2026-03-15T08:45:47Z", "active": true}
	for _, bc := range []struct {
		name, schema string
		params       map[string]any
	}{
		{"one", withP("{type: integer}"), one},
		{"one_bounded", withP("{type: integer, minimum: 1}"), one},
		{"five", fmt.Sprintf(mixed, "", ""), five},
		{"five_bounded", fmt.Sprintf(mixed, ", minimum: 1", ", minLength: 1, maxLength: 200"), five},
	} {
		in, data := mustCompile(b, bc.schema), encode(bc.params)
		run := func(name string, read func() (Object, error)) {
			b.Run(name+"/"+bc.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := read(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("FromGo", func() (Object, error) { return in.FromGo(bc.params, roomy) })
		run("FromJSON", func() (Object, error) { return in.FromJSON(data, roomy) })
	}
}

// encode is the standard library's compact JSON, with <, > and & left as they are.
func encode(value any) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}
