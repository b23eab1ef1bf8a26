package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/testseed"
	"github.com/onprest-go/onprest/internal/testserver"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/yamltree"
)

func TestMain(m *testing.M) {
	testseed.Fix(1500)
	os.Exit(testserver.Main(m))
}

// The catalog has one schema, whose relations all have the same columns.
const hostileSchema = `s"; drop schema s; --`

var (
	relationNames = []string{"t", `t" t2, pg_authid "`}
	columnNames   = []string{"a", `b"/*`, "$1 '", `d\`}
)

type fixedCatalog struct{}

func (fixedCatalog) Relation(schema, name string) (*catalog.Relation, error) {
	if schema != hostileSchema || !slices.Contains(relationNames, name) {
		return nil, catalog.NoRelation(schema, name, relationNames)
	}
	r := &catalog.Relation{Schema: schema, Name: name}
	for _, column := range columnNames {
		r.Columns = append(r.Columns, catalog.Column{Name: column, Select: true})
	}
	return r, nil
}

func (fixedCatalog) Returns(string, string) (*catalog.Extension, error) { return nil, nil }

var (
	options = Options{RowLimit: 101, Functions: []capfile.PackFunction{{Schema: hostileSchema, Name: "f"}}}
	input   = schema.MustInput(Schema(options.Functions))
)

// read takes a plan as the tool does, but with no limit on its JSON.
func read(plan []byte) (*Compiled, error) {
	params, err := input.FromJSON([]byte(`{"plan":`+string(plan)+`}`), schema.Limits{Depth: 10_000})
	if err != nil {
		return nil, err
	}
	return Compile(params.Object("plan"), fixedCatalog{}, options)
}

func TestAPlanPastABoundIsRefused(t *testing.T) {
	nest := func(n int, before, core, after string) string {
		return `{"select":[` + strings.Repeat(before, n) + core + strings.Repeat(after, n) + `]}`
	}
	const one = `{"value":1}`
	list := func(n int, item string) string { return strings.Repeat(item+",", n-1) + item }
	doubling := `{"name":"q0","query":{"select":[{"value":"x","as":"x"}]}}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,{"name":"q%d","query":{"from":{"relation":"q%d"},"select":[{"op":"||","args":[{"column":"x"},{"column":"x"}],"as":"x"}]}}`, i+1, i)
	}
	for plan, want := range map[string]string{
		nest(maxDepth-2, `{"op":"-","args":[`, one, `]}`):                                                                 "",
		nest(maxDepth-1, `{"op":"-","args":[`, one, `]}`):                                                                 "nested more than",
		nest(1, `{"fn":"coalesce","args":[`, list(maxExpressions-1, one), `]}`):                                           "",
		nest(1, `{"fn":"coalesce","args":[`, list(maxExpressions, one), `]}`):                                             "expressions that a plan may have",
		nest(1, `{"op":"in","args":[`+one+`,{"value":[`, list(90_000, "7"), `]}]}`):                                       "",
		nest(40, `{"op":"between","args":[`, one, `,`+one+`,`+one+`]}`):                                                   "too large",
		nest(4, `{"fn":"replace","args":[`, `{"value":"a"}`, `,{"value":"a"},{"value":"`+strings.Repeat("a", 100)+`"}]}`): "huge value",
		nest(9, `{"fn":"replace","args":[`, `{"value":"a"}`, `,{"value":"a"},{"value":"bb"}]}`):                           "",
		`{"with":[` + doubling + `],"from":{"relation":"q40"}}`:                                                           "too often",
		`{"select":[` + one + `],"combine":[` + list(maxSources+1, `{"op":"union","query":{"select":[`+one+`]}}`) + `]}`:  "that a plan may read",
	} {
		_, err := read([]byte(plan))
		e, _ := errors.AsType[*operation.Error](err)
		if want == "" && err != nil || want != "" && (e == nil || e.Code != "LIMIT_EXCEEDED" || !strings.Contains(e.Fields[0].Problem, want)) {
			t.Errorf("%.100s gave %#v, want %q", plan, err, want)
		}
	}
}

func TestAPlanThatTheServerWouldExpandIsRefused(t *testing.T) {
	const x = `{"column":"x"}`
	sum := `{"op":"+","args":[` + strings.Repeat(x+",", 7) + x + `]`
	for _, step := range []string{
		`{"from":{"query":%s},"select":[{"as":"x","query":{"select":[{"value":1}],"where":` + sum + `}}}]}`,
		`{"from":{"query":%s},"select":[{"as":"x","op":"exists","args":[{"query":{"select":[` + sum + `}]}}]}]}`,
		`{"with":[{"name":"w","query":%s}],"from":{"relation":"w"},"select":[` + sum + `,"as":"x"}]}`,
		`{"select":[{"value":1,"as":"x"}],"combine":[{"op":"union all","query":{"from":{"query":%s},"select":[` + sum + `}]}}]}`,
	} {
		plan := `{"select":[{"value":1,"as":"x"}]}`
		for depth := 1; depth <= 6; depth++ {
			plan = fmt.Sprintf(step, plan)
			_, err := read([]byte(plan))
			e, _ := errors.AsType[*operation.Error](err)
			if depth <= 3 && err != nil || depth == 6 && (e == nil || !strings.Contains(e.Fields[0].Problem, "too often")) {
				t.Errorf("%d deep, %s gave %v", depth, step, err)
			}
		}
	}
}

func TestExistsNestsOnlySoDeep(t *testing.T) {
	const x = `"select":[{"value":true,"as":"x"}]`
	for step, nests := range map[string]bool{
		`{` + x + `,"where":{"op":"exists","args":[{"query":%s}]}}`:                                                                   true,
		`{"with":[{"name":"w","query":%s}],` + x + `,"where":{"op":"exists","args":[{"query":{"from":{"relation":"w"}}}]}}`:           true,
		`{"from":{"query":{"from":{"query":%s}}},"select":[{"as":"x","op":"exists","args":[{"query":{"select":[{"column":"x"}]}}]}]}`: true,
		`{"from":{"query":%s},"where":{"op":"exists","args":[{"query":{"select":[{"column":"x"}]}}]}}`:                                false,
	} {
		plan := "{" + x + "}"
		for depth := 1; depth <= maxExists+1; depth++ {
			plan = fmt.Sprintf(step, plan)
			if _, err := read([]byte(plan)); (err != nil) != (nests && depth > maxExists) {
				t.Errorf("%d deep, %s gave %v", depth, step, err)
			}
		}
	}
}

func TestTheSchemaHasTheKeysOfEveryForm(t *testing.T) {
	root, _ := yamltree.Parse(input.JSON())
	var published []string
	for _, f := range root.Get("$defs").Get("expression").Get("properties").Fields {
		published = append(published, f.Key)
	}
	known := append(slices.Concat(forms...), "as", "desc", "nulls")
	slices.Sort(published)
	if slices.Sort(known); !slices.Equal(published, slices.Compact(known)) {
		t.Errorf("the schema has %q, and the compiler %q", published, known)
	}
}

func TestTheFunctionsAreHarmlessBuiltIns(t *testing.T) {
	d := testserver.Shared(t, testserver.Postgres).NewDatabase(t)
	kinds := map[role]string{scalar: "f", aggregate: "a", orderedSet: "a", window: "w"}
	for _, f := range functions {
		if f.traits&syntax != 0 {
			continue
		}
		var harmless, fits bool
		if err := d.Owner.QueryRow(`select coalesce(bool_and(provolatile <> 'v' and not proretset), false), coalesce(bool_or(prokind::text = $2), false)
			from pg_proc where pronamespace = 'pg_catalog'::regnamespace and proname = $1`, f.name, kinds[f.role]).Scan(&harmless, &fits); err != nil || !harmless || !fits {
			t.Errorf("%s: harmless %v, of its kind %v, error %v", f.name, harmless, fits, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for seed := range 40 {
		plan, _ := json.Marshal(plans.Example(seed))
		f.Add(plan)
	}
	f.Fuzz(func(t *testing.T, plan []byte) {
		if compiled, err := read(plan); err == nil {
			if problem := unsafePart(compiled); problem != "" {
				t.Errorf("%s\n%s", problem, compiled.SQL)
			}
		}
	})
}
