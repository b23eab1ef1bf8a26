package plan

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// term is a compiled expression. Its SQL needs no parentheses around it.
type term struct {
	// sql is empty for a string that waits for [compiler.settle], and literal holds that.
	sql, literal string
	valueType
	// weight guesses at the bytes of its value.
	weight int
	at     place
}

// valueType is what is known of an expression's type. The rest is the server's to find.
type valueType struct {
	// typeName is for messages, and may be empty.
	typeName  string
	extension *catalog.Extension
	// untyped marks a string or a null, which takes its type from where it stands.
	untyped bool
	// dated marks what a function or a sum makes of dates and times, whose type has no name here.
	dated bool
	// withReal marks one of several values of which another may be real, which would make integers and decimals real too.
	withReal bool
}

func (t valueType) isDated() bool { return t.dated || isDated(t.typeName) }

// common is the type of a value that is any one of these.
func common(terms ...term) valueType {
	shared := valueType{untyped: true}
	for _, t := range terms {
		switch {
		case t.untyped:
		case shared.untyped:
			shared = t.valueType
		case !sameExtension(shared.extension, t.extension):
			return valueType{}
		case t.mayBeReal():
			shared.withReal = true
		}
	}
	return shared
}

// resolved is the type once nothing around the value can decide it.
func (t valueType) resolved() valueType {
	if t.untyped {
		return valueType{typeName: "text"}
	}
	return t
}

func sameExtension(a, b *catalog.Extension) bool {
	return a == b || a != nil && b != nil && a.OID == b.OID
}

func weightOf(terms []term) (weight int) {
	for _, t := range terms {
		weight = min(weight+t.weight, maxWeight+1)
	}
	return weight
}

// forms holds the keys of each form of expression. The first one tells the form.
var forms = [][]string{
	{"column", "of"}, {"value"}, {"op", "args"}, {"fn", "args", "distinct", "filter", "within_group", "over"},
	{"case", "else"}, {"cast", "to"}, {"query"},
}

// formOf returns the key that tells e's form. extras are the keys that its place adds.
func (c *compiler) formOf(at place, e object, extras []string) string {
	i := slices.IndexFunc(forms, func(keys []string) bool { return e.Has(keys[0]) })
	if i < 0 {
		c.fail(at, "must have one of column, value, op, fn, case, cast and query")
		return ""
	}
	for _, m := range e {
		if !slices.Contains(forms[i], m.Name) && !slices.Contains(extras, m.Name) {
			c.fail(c.member(at, m.Name), "does not belong here; this expression may have "+strings.Join(slices.Concat(forms[i], extras), ", "))
			return ""
		}
	}
	return forms[i][0]
}

func (c *compiler) expression(at place, e object, s *scope, extras ...string) (t term) {
	if c.expressions++; c.expressions > maxExpressions {
		c.tooLarge(at, "is past the "+strconv.Itoa(maxExpressions)+" expressions that a plan may have; give a long list as one value that is an array")
	}
	if !c.enter(at) {
		return term{sql: "null", at: at}
	}
	var args []term
	form := c.formOf(at, e, extras)
	switch form {
	case "column":
		t = c.reference(at, e, s)
	case "value":
		t = c.value(at, e.Get("value"))
	case "op":
		t, args = c.operation(at, e, s)
	case "fn":
		t, args = c.call(at, e, s)
	case "case":
		t = c.choice(at, e, s)
	case "cast":
		t, args = c.cast(at, e, s)
	case "query":
		t = c.subquery(at, e, s)
	}
	c.leave()
	if t.weight > maxWeight {
		c.tooLarge(at, "could grow to a huge value; nest fewer replacements and repetitions")
	}
	if !c.spend(at, len(t.sql)) {
		return term{sql: "null", at: at}
	}
	t.at = at
	c.mark(at, form, t.sql, args)
	return t
}

// each compiles a list of expressions.
func (c *compiler) each(at place, items []any, s *scope) []term {
	terms := make([]term, len(items))
	for i, item := range items {
		terms[i] = c.expression(c.element(at, i), asObject(item), s)
	}
	return terms
}

func joined(terms []term, separator string) string {
	var b strings.Builder
	for i, t := range terms {
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(t.sql)
	}
	return b.String()
}

// subquery compiles {"query"} where it stands for one column.
func (c *compiler) subquery(at place, e object, s *scope) term {
	at = c.member(at, "query")
	q := c.query(at, e.Object("query"), s, operand)
	if len(q.outputs) != 1 {
		c.fail(at, "gives "+strconv.Itoa(len(q.outputs))+" columns where one is needed; select just one")
		return term{}
	}
	return term{sql: "(" + q.sql + ")", valueType: q.outputs[0].resolved(), weight: q.outputs[0].weight}
}

func (c *compiler) choice(at place, e object, s *scope) term {
	var parts []term
	branches, branchesAt := e.List("case"), c.member(at, "case")
	if len(branches) == 0 {
		c.fail(branchesAt, `needs at least one {"when", "then"}`)
	}
	for i, branch := range branches {
		for _, key := range []string{"when", "then"} {
			parts = append(parts, c.expression(c.member(c.element(branchesAt, i), key), asObject(branch).Object(key), s))
		}
	}
	if e.Has("else") {
		parts = append(parts, c.expression(c.member(at, "else"), e.Object("else"), s))
	}
	c.settle("case", parts, "")
	var b strings.Builder
	var results []term
	for i, part := range parts {
		switch {
		case i%2 == 1:
			b.WriteString(" then ")
		case i == len(parts)-1:
			b.WriteString(" else ")
		default:
			b.WriteString(" when " + part.sql)
			continue
		}
		b.WriteString(part.sql)
		results = append(results, part)
	}
	return term{sql: "(case" + b.String() + " end)", valueType: common(results...).resolved(), weight: weightOf(parts)}
}

// types are those of a cast, each with its name in pg_catalog.
var types = map[string]string{
	"text": "text", "varchar": "text", "boolean": "bool", "smallint": "int2", "integer": "int4", "int": "int4", "bigint": "int8",
	"numeric": "numeric", "decimal": "numeric", "real": "float4", "double precision": "float8", "float": "float8",
	"date": "date", "time": "time", "timestamp": "timestamp", "timestamptz": "timestamptz", "interval": "interval",
	"timestamp with time zone": "timestamptz", "timestamp without time zone": "timestamp",
	"uuid": "uuid", "json": "json", "jsonb": "jsonb",
}

var scaled = regexp.MustCompile(`^(?:numeric|decimal) ?\((\d{1,3})(?:, ?(\d{1,3}))?\)$`)

func (c *compiler) cast(at place, e object, s *scope) (term, []term) {
	name := strings.ToLower(e.Text("to"))
	target := types[name]
	if digits := scaled.FindStringSubmatch(name); digits != nil {
		precision, _ := strconv.Atoi(digits[1])
		scale, _ := strconv.Atoi(digits[2]) // zero if there is none
		target = "numeric(" + strconv.Itoa(precision) + "," + strconv.Itoa(scale) + ")"
	}
	if !e.Has("to") {
		c.fail(c.member(at, "to"), "is required: the type to cast to")
	} else if target == "" {
		c.fail(c.member(at, "to"), tool.Cite(name)+" is not a type that a plan can cast to"+tool.Mend(name, slices.Sorted(maps.Keys(types))))
	}
	args := []term{c.expression(c.member(at, "cast"), e.Object("cast"), s)}
	c.settle(target, args, "")
	return term{sql: "(" + args[0].sql + "::pg_catalog." + target + ")", valueType: valueType{typeName: name}, weight: args[0].weight}, args
}
