package plan

import (
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib"
	"pgregory.net/rapid"

	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/testserver"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
)

var hostile = []string{
	`x"; delete from t; --`, `'); drop table t; --`, `*/ pg_sleep(9) /*`, `$$`, `$1`, `\`, `""`, "x\ny", "é\u202e", `U&"\0061"`, "a\x00", "", strings.Repeat("é", 32),
}

// drafter makes plans that are mostly right, with hostile text wherever text may stand.
type drafter struct {
	*rapid.T
	// slips says whether names and words may be wrong too.
	slips bool
}

// draft is an object of a plan before it is JSON.
type draft = map[string]any

var plans = rapid.Custom(func(t *rapid.T) draft {
	d := drafter{t, rapid.Bool().Draw(t, "slips")}
	return d.plan(1+d.below(2), 1+d.below(2))
})

func (d drafter) below(n int) int { return rapid.IntRange(0, n-1).Draw(d.T, "") }

func (d drafter) oneIn(n int) bool { return d.below(n) == n-1 }

func (d drafter) word(words []string) string {
	if d.slips && d.oneIn(12) {
		return words[d.below(len(words))] + hostile[d.below(len(hostile))]
	}
	return words[d.below(len(words))]
}

// text is hostile, but would pass for a name.
func (d drafter) text() string { return d.word(hostile[:10]) }

func several[T any](n int, item func(i int) T) []any {
	items := make([]any, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// plan gives as many columns as width says, or if that is zero, those of a relation.
func (d drafter) plan(depth, width int) draft {
	p, alias := draft{}, d.text()
	source := func(alias string) draft {
		switch {
		case depth > 0 && d.oneIn(4):
			return draft{"query": d.plan(depth-1, 0), "as": alias}
		case p["with"] != nil && d.oneIn(2):
			return draft{"relation": hostile[0], "as": alias}
		}
		return draft{"schema": d.word([]string{hostileSchema}), "relation": d.word(relationNames), "as": alias}
	}
	e := func(int) draft { return d.expression(depth, alias) }
	if depth > 0 && d.oneIn(4) {
		p["with"] = []any{draft{"name": hostile[0], "query": d.plan(depth-1, 0)}}
	}
	if p["from"] = source(alias); d.oneIn(3) {
		join := source(alias + "2")
		if join["type"] = d.word(joinTypes); join["type"] != "cross" {
			join["on"] = e(0)
		}
		p["joins"] = []any{join}
	}
	count := width
	if width == 0 {
		count = len(columnNames)
	}
	p["select"] = several(count, func(i int) draft {
		item := e(i)
		if item["as"] = columnNames[i]; width > 0 {
			item["as"] = d.text() + strconv.Itoa(i)
		}
		return item
	})
	for _, key := range []string{"where", "having"} {
		if d.oneIn(3) {
			p[key] = e(0)
		}
	}
	if p["distinct"] = d.oneIn(4); d.oneIn(4) {
		p["group_by"], p["limit"], p["offset"] = []any{d.column(alias)}, d.below(200), d.below(3)
	}
	if depth > 0 && d.oneIn(5) {
		p["combine"] = several(1+d.below(2), func(int) draft { return draft{"op": d.word(combinations), "query": d.plan(depth-1, count)} })
	} else if d.oneIn(3) {
		p["order_by"] = d.order(alias)
	}
	return p
}

func (d drafter) column(alias string) draft {
	return draft{"column": d.word(columnNames), "of": d.word([]string{alias})}
}

func (d drafter) order(alias string) []any {
	key := d.column(alias)
	key["desc"], key["nulls"] = d.oneIn(2), d.word([]string{"first", "last"})
	return []any{key}
}

var operatorNames, functionNames, typeNames = slices.Sorted(maps.Keys(operators)), slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(types))

func (d drafter) expression(depth int, alias string) draft {
	e := func(int) draft { return d.expression(depth-1, alias) }
	args := func(a arity) []any { return several(a.least+d.below(min(a.most-a.least, 2)+1), e) }
	form := d.below(2)
	if depth > 0 {
		form = d.below(9)
	}
	switch form {
	case 0:
		return d.column(alias)
	case 1:
		values := []any{d.text(), -1, 1.5, 1 << 40, true, nil, []string{d.text()}, draft{d.text(): 1}}
		return draft{"value": values[d.below(len(values))]}
	case 2:
		return draft{"cast": e(0), "to": d.word(append(typeNames, "numeric(9,2)"))}
	case 3:
		return draft{"case": []any{draft{"when": e(0), "then": e(0)}}, "else": e(0)}
	case 4:
		return draft{"query": d.plan(depth-1, 1)}
	case 5, 6:
		name := d.word(operatorNames)
		if operators[name].symbol == "exists" {
			return draft{"op": name, "args": []any{draft{"query": d.plan(depth-1, 1)}}}
		}
		return draft{"op": name, "args": args(operators[name].arity)}
	}
	name := d.word(append(functionNames, hostileSchema+".f"))
	f := functions[name]
	call := draft{"fn": name, "args": args(f.arity)}
	if f.role == orderedSet || f.role == aggregate && f.least > 0 && d.oneIn(2) {
		call["within_group"], call["filter"] = d.order(alias), e(0)
	} else if f.role != scalar {
		call["over"] = draft{"partition_by": []any{e(0)}, "order_by": d.order(alias), "frame": draft{
			"type": d.word(frameTypes), "start": draft{"preceding": d.text()}, "end": d.word(frameEdges[1:]),
		}}
	}
	return call
}

var (
	quoted = regexp.MustCompile(`"(?:[^"]|"")+"`)
	// own matches all that a statement may hold outside quoted identifiers, but for keywords.
	own = regexp.MustCompile(`/\* \d+ \*/$|operator\(pg_catalog\.(?:[<=>+*/%-]|<>|<=|>=|\|\||->>?|@>|!?~~\*?)\)|` +
		`::pg_catalog\.(?:text|bool|int[248]|numeric|float[48]|date|time(?:stamp(?:tz)?)?|interval|uuid|jsonb?)\b(?:\[\])?|` +
		`pg_catalog\.count\(\*\)|\b[tc]\d+\b|\$?\b\d+\b|[(),.\[\]]`)
	builtIn     = regexp.MustCompile(`pg_catalog\.(\w+)\(`)
	placeholder = regexp.MustCompile(`\$(\d+)`)
	keywords    = strings.Fields(`select distinct as from inner left right full cross join on where group by having order desc nulls first last
		with union all intersect except limit offset and or not is null any exists case when then else end coalesce greatest least current_date
		current_timestamp within filter over partition rows range groups between unbounded preceding following current row array false`)
)

// unsafePart says what a statement holds that is neither a quoted identifier nor the
// compiler's own, or "". No string, second statement, write or lock can be made of those.
func unsafePart(compiled *Compiled) string {
	rest := quoted.ReplaceAllString(compiled.SQL, " ")
	used := map[string]bool{}
	for _, number := range placeholder.FindAllString(rest, -1) {
		used[number] = true
	}
	if len(used) > len(compiled.Args) || strings.ContainsRune(compiled.SQL, 0) {
		return "a NUL, or more placeholders than values"
	}
	for i := range compiled.Args {
		if !used["$"+strconv.Itoa(i+1)] {
			return "a value with no placeholder"
		}
	}
	rest = builtIn.ReplaceAllStringFunc(rest, func(call string) string {
		if name := builtIn.FindStringSubmatch(call)[1]; name == "num_nulls" || functions[name].name != "" && name != "count" {
			return "("
		}
		return call
	})
	rest = strings.ReplaceAll(strings.ReplaceAll(rest, "pg_catalog.count(*)", " "), "pg_catalog.count(", " ")
	for word := range strings.FieldsSeq(own.ReplaceAllString(rest, " ")) {
		if !slices.Contains(keywords, word) {
			return "the word " + word
		}
	}
	return ""
}

func TestAPlanIsRefusedOrIsOneHarmlessSelect(t *testing.T) {
	d := testserver.Shared(t, testserver.Postgres).NewDatabase(t)
	d.Exec(t, "create schema "+catalog.Quote(hostileSchema))
	for _, name := range relationNames {
		d.Exec(t, "create table "+catalog.Quote(hostileSchema)+"."+catalog.Quote(name)+" ("+catalog.Quote(columnNames[0])+" integer, "+
			catalog.Quote(columnNames[1])+" text, "+catalog.Quote(columnNames[2])+" boolean, "+catalog.Quote(columnNames[3])+" date)")
	}
	var refused, compiledOnly, parsed int
	rapid.Check(t, func(t *rapid.T) {
		plan, _ := json.Marshal(plans.Draw(t, "plan"))
		compiled, err := read(plan)
		if err != nil {
			_, ownWords := errors.AsType[*operation.Error](err)
			if _, invalid := errors.AsType[*schema.InvalidError](err); !ownWords && !invalid {
				t.Fatalf("%s gave %v", plan, err)
			}
			refused++
			return
		}
		if problem := unsafePart(compiled); problem != "" {
			t.Fatalf("it holds %s:\n%s", problem, compiled.SQL)
		}
		// The server may mind the types or the grouping, if that can be explained, but never the syntax or a name.
		st, err := d.Owner.Prepare(compiled.SQL)
		if err == nil {
			parsed++
			_ = st.Close()
		} else if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || compiled.mistake(refusal.Code, mark{}) == nil {
			t.Fatalf("%v:\n%s", err, compiled.SQL)
		} else {
			compiledOnly++
		}
	})
	t.Logf("%d refused, %d refused by the server, %d parsed", refused, compiledOnly, parsed)
	if checks, _ := strconv.Atoi(flag.Lookup("rapid.checks").Value.String()); !t.Failed() && min(refused, compiledOnly, parsed) < checks/100 {
		t.Error("the plans are too much alike")
	}
}
