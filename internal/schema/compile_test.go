package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/yamltree"
)

var roomy = Limits{Bytes: 1 << 20, Depth: 32, Items: 100_000}

func parse(t testing.TB, text string) *yamltree.Node {
	t.Helper()
	n, problems := yamltree.Parse([]byte(text))
	if problems != nil {
		t.Fatalf("%s: %v", text, problems)
	}
	return n
}

func mustCompile(t testing.TB, text string) *Input {
	t.Helper()
	in, problems := CompileInput(parse(t, text))
	if problems != nil {
		t.Fatalf("%s: %v", text, problems)
	}
	return in
}

// withP declares one parameter, p.
func withP(schema string) string { return "properties: {p: " + schema + "}" }

func TestPublished(t *testing.T) {
	for _, tc := range []struct{ schema, want string }{
		{"{minimum: 1.50, type: number, x-unit: kg}", `{"minimum":1.50,"type":"number","x-unit":"kg"}`},
		{"{enum: [NO, SE], type: string, default: null}", `{"enum":["NO","SE",null],"type":["string","null"],"default":null}`},
		{"{nullable: true, type: integer}", `{"type":["integer","null"]}`},
		{"{items: {properties: {y: {}}}}", `{"type":"array","items":{"type":"object","properties":{"y":{}},"additionalProperties":false}}`},
		{"{type: object, additionalProperties: true}", `{"type":"object","additionalProperties":true}`},
		{"{const: a, default: null}", `{"default":null,"anyOf":[{"const":"a"},{"type":"null"}]}`},
		{"{anyOf: [{type: string}, {type: 'null'}], default: null}", `{"default":null,"anyOf":[{"type":"string"},{"type":"null"}]}`},
		{"{allOf: [{properties: {a: {}}}]}", `{"allOf":[{"type":"object","properties":{"a":{}}}],"unevaluatedProperties":false}`},
	} {
		want := `{"type":"object","properties":{"p":` + tc.want + `},"additionalProperties":false}`
		if got := string(mustCompile(t, withP(tc.schema)).JSON()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", tc.schema, got, want)
		}
	}
	in, problems := CompileInput(nil)
	if got := string(in.JSON()); got != `{"type":"object","properties":{},"additionalProperties":false}` || problems != nil {
		t.Errorf("no input gave %s, %v", got, problems)
	}
}

func TestProperties(t *testing.T) {
	in := mustCompile(t, `
$defs: {id: {type: string, format: uuid}, size: {type: integer, default: 10}}
required: [no]
properties:
  no: {$ref: "#/$defs/id"}
  on: {$ref: "#/$defs/size"}
  y: {enum: [NO, SE], default: null}
  ratio: {enum: [1, 2.5]}
  whole: {type: number, enum: [1]}
  big: {type: string, format: int64}
  day: {anyOf: [{type: string, format: date}, {type: "null"}]}
  list: {items: {}}
  doc: {properties: {}}
  mixed: {type: [string, integer]}
`)
	want := []Property{
		{Name: "no", Kind: dialect.UUID, Required: true},
		{Name: "on", Kind: dialect.Int, HasDefault: true},
		{Name: "y", Kind: dialect.Text, HasDefault: true, Nullable: true},
		{Name: "ratio", Kind: dialect.Float},
		{Name: "whole", Kind: dialect.Float},
		{Name: "big", Kind: dialect.Int},
		{Name: "day", Kind: dialect.Date, Nullable: true},
		{Name: "list", Kind: dialect.Array},
		{Name: "doc", Kind: dialect.JSON},
		{Name: "mixed", Kind: dialect.Null},
	}
	if diff := cmp.Diff(want, in.Properties(), cmpopts.IgnoreTypes(yamltree.Pos{})); diff != "" {
		t.Error(diff)
	}
}

// In each schema, ^ marks where its one problem stands.
var badSchemas = []struct{ schema, want string }{
	{"^[a]", "input must be a map"},
	{"type: ^string", "input must be an object"},
	{"^id: {type: integer}", "move it under properties"},
	{"^propertes: {id: {type: integer}}", `did you mean "properties"?`},
	{"properties:\n  id:^", "this schema is empty"},
	{"properties: ^[id]\nrequired: [id]", "a map from names to schemas"},
	{"properties: {id: {}}\nrequired: [^ID]", `not a property; did you mean "id"?`},
	{"properties: {id: {}}\nanyOf: [{required: [^other]}]", "declare it under properties"},
	{"patternProperties: {^'(': {}}", "RE2"},
	{"$defs: {a: {$ref: '#/$defs/b'}, b: {allOf: [{$ref: ^'#/$defs/a'}]}}", "without end"},
	{"$defs: {a: {properties: {next: {$ref: '#/$defs/a', default: ^{}}}}}", "without end"},
	{withP("^integer"), "write {type: integer}"},
	{withP("{type: ^strng}"), `did you mean "string"?`},
	{withP("{type: ^int}"), `did you mean "integer"?`},
	{withP("{type: ^5}"), " or integer"},
	{withP("{type: ^whole}"), " or integer"},
	{withP("{type: string, format: ^phone}"), "ipv6 or duration"},
	{withP("{type: ^date}"), "type: string, format: date"},
	{withP("{type: string, format: ^datetime}"), `did you mean "date-time"?`},
	{withP("{type: string, ^min_length: 1}"), `did you mean "minLength"?`},
	{withP("{type: integer, ^minLength: 1}"), "applies to a string, and this is an integer"},
	{withP("{type: number, ^format: decimal}"), "applies to a string"},
	{withP("{type: number, ^format: int64}"), "applies to a string or an integer"},
	{withP("{type: string, ^required: true}"), "required: [id]"},
	{withP("{minimum: ^'1'}"), "without quotes"},
	{withP("{minimum: ^1e999999}"), "too large"},
	{withP("{maxLength: ^-1}"), "whole number"},
	{withP("{multipleOf: ^0}"), "greater than 0"},
	{withP("{minimum: ^2, maximum: 1}"), "no valid value"},
	{withP("{pattern: ^'(?=a)'}"), "RE2"},
	{withP("{enum: ^[]}"), "one value or more"},
	{withP("{then: ^{}}"), "without if"},
	{withP("{$ref: ^'https://schemas.invalid/a.json'}"), "nothing is fetched"},
	{withP("{$ref: ^'#/$defs/a'}"), "names no schema"},
	{withP("{type: integer, minimum: 1, default: ^0}"), "it must be at least 1"},
	{withP("{type: string, maxLength: 1, enum: [a, ^bb]}"), "at most 1 character;"},
	{withP("{type: string, enum: [a, ^1]}"), "put it in quotes"},
	{withP("{type: string, default: ^true}"), "put it in quotes"},
	{withP("{type: string, default: null, nullable: ^false}"), "contradicts"},
}

func TestLoadProblems(t *testing.T) {
	for _, tc := range badSchemas {
		before, after, _ := strings.Cut(tc.schema, "^")
		pos := yamltree.Pos{Line: 1 + strings.Count(before, "\n"), Column: len(before) - strings.LastIndex(before, "\n")}
		_, problems := CompileInput(parse(t, before+after))
		if len(problems) != 1 || problems[0].Pos != pos || !strings.Contains(problems[0].Message, tc.want) {
			t.Errorf("%s gave %v, want %q at %v", tc.schema, problems, tc.want, pos)
		}
	}
}

func TestNamesSurviveProblems(t *testing.T) {
	in, problems := CompileInput(parse(t, "properties: {a: {type: strng}, b: {type: integer, minimun: 1}}"))
	if p := in.Properties(); len(problems) != 2 || len(p) != 2 || p[1].Kind != dialect.Int {
		t.Errorf("got %v and %v", p, problems)
	}
}

func TestColumns(t *testing.T) {
	for _, tc := range []struct {
		schema    string
		want      Column
		keywords  string
		good, bad string // empty unless the column is constrained
	}{
		{"{}", Column{Nullable: true}, `{}`, "", ""},
		{"{type: [string, null], format: date, description: d}", Column{Type: "string", Format: "date", Nullable: true}, `{"description":"d"}`, "", ""},
		{"{type: integer, nullable: false, maximum: 9007199254740992}", Column{Type: "integer"}, `{"maximum":9007199254740992}`, "9007199254740992", "9007199254740993"},
		{"{type: string, format: email}", Column{Type: "string", Format: "email", Nullable: true}, `{}`, `"a@example.com"`, `"a"`},
		{"{type: string, enum: [a]}", Column{Type: "string", Nullable: true}, `{"enum":["a",null]}`, `"a"`, `"b"`},
		{"{properties: {a: {type: integer}}}", Column{Type: "object", Nullable: true}, `{"properties":{"a":{"type":"integer"}}}`, `{"a":1e30,"b":2}`, `{"a":"x"}`},
	} {
		col, problems := CompileColumn(parse(t, tc.schema))
		if problems != nil || !cmp.Equal(*col, tc.want, cmpopts.IgnoreUnexported(Column{})) || string(col.Keywords()) != tc.keywords {
			t.Errorf("%s gave %q %q %v %s, %v", tc.schema, col.Type, col.Format, col.Nullable, col.Keywords(), problems)
		}
		if col.Constrained() != (tc.good != "") || col.Constrained() && (!col.Check(asJSON(tc.good)) || col.Check(asJSON(tc.bad))) {
			t.Errorf("%s: wrong verdict on %s or %s", tc.schema, tc.good, tc.bad)
		}
	}
	for _, schema := range []string{"{type: [string, integer]}", "string", "true", "~", "{nullable: no}", "{items: {$ref: '#'}}"} {
		if _, problems := CompileColumn(parse(t, schema)); len(problems) != 1 {
			t.Errorf("%s gave %v, want one problem", schema, problems)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, tc := range badSchemas {
		f.Add(strings.Replace(tc.schema, "^", "", 1))
	}
	for _, tc := range verdicts {
		f.Add(tc.schema)
	}
	f.Add("a: &a {type: string}\nproperties:\n  b: {<<: *a}\ndescription: |\n  text\n")
	f.Fuzz(func(t *testing.T, text string) {
		n, problems := yamltree.Parse([]byte(text))
		if n == nil && problems == nil {
			t.Fatal("no tree and no problem")
		}
		if d := n.Get("description"); d != nil && d.PosAt(len(d.Text)/2).Line < d.Pos.Line {
			t.Error("a scalar's middle lies before its start")
		}
		if in, problems := CompileInput(n); problems == nil && !json.Valid(in.JSON()) {
			t.Errorf("published %s", in.JSON())
		}
		if col, problems := CompileColumn(n); problems == nil && !json.Valid(col.Keywords()) {
			t.Errorf("published %s", col.Keywords())
		}
	})
}
