package schema

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onprest-go/onprest/dialect"
)

// verdict is the accepted input as JSON, or the error's text.
func verdict(o Object, err error) string {
	if err != nil {
		return err.Error()
	}
	return string(AppendJSON(nil, o))
}

const (
	eitherKey = "properties: {id: {default: null}, email: {default: null}}\noneOf: [{required: [id]}, {required: [email]}]"
	extended  = "$defs: {base: {properties: {a: {type: integer}}}}\nallOf: [{$ref: '#/$defs/base'}, {properties: {b: {default: 2}}}]"
	tree      = "properties: {n: {type: integer, minimum: 0}, kids: {items: {$ref: '#'}}}"
	condition = "properties: {kind: {}, vat: {}}\nif: {properties: {kind: {const: firm}}}\nthen: {required: [vat]}"
)

var verdicts = []struct{ schema, input, want string }{
	{"{}", "\ufeff \n", `{}`},
	{"properties: {id: {type: integer, minimum: 1}}\nrequired: [id]", `{}`, "id is required"},
	{"properties: {customer_id: {}}", `{"customerId":1}`, `customerId is not a parameter of this capability; did you mean "customer_id"?`},
	{withP("{type: integer, minimum: 1}"), `{"p":0}`, "p must be at least 1"},
	{withP("{type: integer, minimum: 1, enum: [1]}"), `{"p":"1"}`, "p must be an integer"},
	{withP("{type: integer}"), `{"p":9007199254740993.5}`, "p must be an integer"},
	{withP("{type: integer, maximum: 9007199254740992}"), `{"p":9007199254740993}`, "p must be at most 9007199254740992"},
	{withP("{type: integer}"), `{"p":18446744073709551616}`, "p must be an integer that fits 64 bits"},
	{withP("{type: integer}"), `{"p":-9223372036854775809}`, "p must be an integer that fits 64 bits"},
	{withP("{type: number, multipleOf: 0.01}"), `{"p":19.99}`, `{"p":19.99}`},
	{withP("{type: number}"), `{"p":2e308}`, "p must be a number that fits a 64-bit float"},
	{withP("{uniqueItems: true}"), `{"p":[{"a":1e999999}]}`, "p[0].a must be a number with an exponent between -400 and 400"},
	{withP("{}"), `{"p":0.` + strings.Repeat("1", 399) + `}`, "p must be a number of at most 400 characters"},
	{withP("{type: integer, default: 5}"), `{}`, `{"p":5}`},
	{withP("{type: integer, default: 5}"), `{"p":null}`, "p must be an integer, not null"},
	{withP("{enum: [NO, SE], default: null}"), `{"p":null}`, `{"p":null}`},
	{withP("{enum: [NO, SE]}"), `{"p":"x"}`, `p must be one of: "NO", "SE"`},
	{withP("{oneOf: [{const: a}, {const: b}]}"), `{"p":"x"}`, `p must be one of: "a", "b"`},
	{withP("{default: {}, properties: {size: {default: 10}}}"), `{}`, `{"p":{"size":10}}`},
	{withP("{items: {properties: {n: {default: 1}}}}"), `{"p":[{},{"n":2}]}`, `{"p":[{"n":1},{"n":2}]}`},
	{withP("{properties: {tags: {items: {maxLength: 1}}}}"), `{"p":{"tags":["é","","xx"],"z":1}}`, "p.tags[2] must have at most 1 character; p.z is not a known property; known are: tags"},
	{withP("{prefixItems: [{type: string}], items: false}"), `{"p":["a",1]}`, "p[1] is not allowed"},
	{withP("{contains: {const: 1}}"), `{"p":[2]}`, "p has too few items of the kind that it must contain"},
	{withP("{anyOf: [{type: string, format: uuid}, {type: integer, minimum: 1}]}"), `{"p":0}`, "p must be at least 1"},
	{withP("{anyOf: [{format: date}, {format: decimal}]}"), `{"p":"0000-01-01"}`, "p must have one of the allowed forms"},
	{withP("{not: {const: root}}"), `{"p":"root"}`, "p has a form that is not allowed"},
	{withP("{propertyNames: {maxLength: 1}}"), `{"p":{"ab":1}}`, "p.ab is not an allowed property name"},
	{"properties: {a: {}, b: {}}\ndependentRequired: {a: [b]}", `{"a":1}`, "b is required when a is given"},
	{"properties: {a: {}, b: {}}\ndependentSchemas: {a: {required: [b]}}", `{"a":1}`, "b is required"},
	{eitherKey, `{"id":1}`, `{"email":null,"id":1}`},
	{eitherKey, `{}`, "(input) must have exactly one of: id, email"},
	{extended, `{"a":1}`, `{"a":1,"b":2}`},
	{extended, `{"a":"x","b":1}`, "a must be an integer"},
	{extended, `{"a":1,"c":1}`, "c is not a parameter of this capability"},
	{tree, `{"kids":[{"kids":[{"n":-1}]}]}`, "kids[0].kids[0].n must be at least 0"},
	{condition, `{"kind":"firm","vat":1}`, `{"kind":"firm","vat":1}`},
	{condition, `{"kind":"firm"}`, "vat is required"},
	{"{}", `{"a\n\u001b` + strings.Repeat("é", 99) + `":1}`, `a\n\x1b` + strings.Repeat("é", 28) + "... is not a parameter of this capability"},
	{"{}", ` [1]`, "the input is not a JSON object, at byte 1"},
	{"{}", `{"a":1, "\u0061":2}`, "the input repeats a key, at byte 8"},
	{"{}", `{} {}`, "the input has more data after its end, at byte 3"},
	{"{}", `{"a":`, "the input is not valid JSON: it ends too soon, at byte 5"},
	{"{}", `{"a":secret}`, "the input is not valid JSON, at byte 5"},
	{"{}", `{"a":"\ud800 lone!"}`, "the input is not valid JSON, at byte 6"},
	{"{}", "{\"a\":\"\xff\"}", "the input is not valid JSON, at byte 6"},
}

func TestVerdicts(t *testing.T) {
	for _, tc := range verdicts {
		if got := verdict(mustCompile(t, tc.schema).FromJSON([]byte(tc.input), roomy)); got != tc.want {
			t.Errorf("%s with %s:\n got %s\nwant %s", tc.schema, tc.input, got, tc.want)
		}
	}
}

func TestValues(t *testing.T) {
	text := func(k dialect.Kind, s string) dialect.Value { return dialect.Value{Kind: k, Bytes: []byte(s)} }
	for _, tc := range []struct {
		schema, input string
		want          dialect.Value
	}{
		{"type: boolean", "true", dialect.Value{Kind: dialect.Bool, Int: 1}},
		{"type: string, nullable: true", "null", dialect.Value{}},
		{"type: integer", "1.50e3", dialect.Value{Kind: dialect.Int, Int: 1500}},
		{"type: integer", "-0.0", dialect.Value{Kind: dialect.Int}},
		{"type: integer", "-9223372036854775808", dialect.Value{Kind: dialect.Int, Int: math.MinInt64}},
		{"type: integer", "18446744073709551615", dialect.Value{Kind: dialect.Uint, Int: -1}},
		{"type: number", "0.10", dialect.Value{Kind: dialect.Float, Float: 0.1, Bytes: []byte("0.10")}},
		{"type: number", "9007199254740992", dialect.Value{Kind: dialect.Float, Float: 1 << 53, Bytes: []byte("9007199254740992")}},
		{"type: number", "-9007199254740993", dialect.Value{Kind: dialect.Int, Int: -9007199254740993}},
		{"type: string, format: int64", `"9007199254740993"`, dialect.Value{Kind: dialect.Int, Int: 9007199254740993}},
		{"type: string", `""`, text(dialect.Text, "")},
		{"type: string, format: byte", `""`, text(dialect.Bytes, "")},
		{"type: string, format: byte", `"AP8="`, text(dialect.Bytes, "\x00\xff")},
		{"type: string, format: decimal", `"+0012.50"`, text(dialect.Decimal, "12.50")},
		{"type: string, format: decimal", `"-00.00"`, text(dialect.Decimal, "0.00")},
		{"type: string, format: uuid", `"00112233-4455-6677-8899-AABBCCDDEEFF"`, text(dialect.UUID, "00112233-4455-6677-8899-aabbccddeeff")},
		{"type: string, format: date", `"2024-02-29"`, text(dialect.Date, "2024-02-29")},
		{"type: string, format: time", `"10:11:12.5"`, text(dialect.Text, "10:11:12.5")},
		{"type: string, format: local-date-time", `"2026-03-15 10:11:12.500"`, text(dialect.Timestamp, "2026-03-15T10:11:12.5")},
		{"type: string, format: date-time", `"2026-03-15T01:00:00.000+05:30"`, text(dialect.Instant, "2026-03-14T19:30:00Z")},
		{"type: array", `[9007199254740993, "<"]`, text(dialect.Array, `[9007199254740993,"<"]`)},
	} {
		in := mustCompile(t, withP("{"+tc.schema+"}"))
		o, err := in.FromJSON([]byte(`{"p":`+tc.input+`}`), roomy)
		if got, ok := in.Properties()[0].Value(o); err != nil || !ok || !cmp.Equal(got, tc.want) {
			t.Errorf("%s with %s gave %+v, %v", tc.schema, tc.input, got, err)
		}
		if _, ok := in.Properties()[0].Value(Object{}); ok {
			t.Errorf("%s has a value when none was given", tc.schema)
		}
	}
}

func TestFormatsRefuse(t *testing.T) {
	for name, values := range map[string][]string{
		"date":            {"2023-02-29", "0000-01-01", "2024-1-01", "2024-00-10", "2024-01-00", "+024-01-01"},
		"local-date-time": {"2026-03-15T10:11:12Z", "2026-03-15T24:00:00", "2026-03-15T10:11:12.", "2026-03-15T10:11:12.1234567891"},
		"date-time":       {"2026-03-15T10:11:12", "2016-12-31T23:59:60Z", "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00", "2026-03-15T10:11:12+24:00"},
		"decimal":         {"", "-", "1e3", "1.", ".5", "1,5", "NaN", "-+1"},
		"byte":            {"AP8", "AP9=", "AP8=\n", "_-8="},
		"uuid":            {"00112233445566778899aabbccddeeff", "00112233-4455-6677-8899-aabbccddeefg"},
		"int64":           {"", "1.0", "9223372036854775808", "-9223372036854775809"},
		"email":           {"nobody"},
		"uri":             {"/relative"},
	} {
		in := mustCompile(t, withP("{type: string, format: "+name+"}"))
		for _, value := range values {
			if got := verdict(in.FromGo(map[string]any{"p": value}, roomy)); got != "p "+formatNamed(name).problem {
				t.Errorf("%s %q gave %s", name, value, got)
			}
		}
	}
}

func TestProblemsAreTheFirstTwenty(t *testing.T) {
	params := map[string]any{}
	for i := range 500 {
		params[fmt.Sprintf("k%03d", i)] = i
	}
	_, err := mustCompile(t, "{}").FromGo(params, roomy)
	invalid, ok := errors.AsType[*InvalidError](err)
	if !ok || len(invalid.Fields) != 20 || invalid.Fields[0].Name != "k000" || invalid.Fields[19].Name != "k019" {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentPatterns(t *testing.T) {
	in := mustCompile(t, "properties: {p: {pattern: '^a+$'}}\npatternProperties: {'^x': {}}\nallOf: [{patternProperties: {'^x': {pattern: b}}}]")
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for i := range 100 {
				if _, err := in.FromGo(map[string]any{"p": "aa", "x1": "bc"[i%2:]}, roomy); (err == nil) != (i%2 == 0) {
					t.Errorf("call %d gave %v", i, err)
				}
			}
		})
	}
	wg.Wait()
}

// The walk shares the work with the library. Given the published schema, the
// library alone must accept whatever the two accept together.
func FuzzFromJSON(f *testing.F) {
	var inputs []*Input
	for i, tc := range verdicts {
		inputs = append(inputs, mustCompile(f, tc.schema))
		f.Add(uint8(i), tc.input)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		in, data := inputs[int(which)%len(inputs)], []byte(text)
		o, err := in.FromJSON(data, roomy)
		if string(data) != text {
			t.Fatal("the caller's bytes changed")
		}
		if err != nil {
			return
		}
		for _, p := range in.Properties() {
			if _, ok := p.Value(o); !ok && (p.Required || p.HasDefault) {
				t.Errorf("%s has no value", p.Name)
			}
		}
		published, err := compileDocument(in.JSON())
		if err != nil {
			t.Fatal(err)
		}
		b := newBudget(roomy)
		if sent, _ := readObject(data, &b); !published.Validate(asMaps(sent)).IsValid() {
			t.Errorf("%s refuses %s", in.JSON(), text)
		}
	})
}
