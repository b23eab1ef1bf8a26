package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// function finds a built-in one or one of the pack's, and what is known of its result.
func (c *compiler) function(at place, name string) (function, valueType) {
	if f, ok := functions[strings.ToLower(name)]; ok {
		return f, valueType{dated: f.traits&dates != 0}
	}
	known := slices.Sorted(maps.Keys(functions))
	for _, own := range c.Functions {
		if known = append(known, own.Schema+"."+own.Name); name != known[len(known)-1] {
			continue
		}
		returns, err := c.catalog.Returns(own.Schema, own.Name)
		if err != nil {
			c.lookUpFailed(at, err)
		}
		return function{catalog.Quote(own.Schema) + "." + catalog.Quote(own.Name), packs, arity{0, many}, 0}, valueType{extension: returns}
	}
	mend := yamltree.Suggest(name, known)
	if standIn := standIns[strings.ToLower(name)]; standIn != "" {
		mend = "; use " + standIn
	} else if _, isOperator := operators[strings.ToLower(name)]; isOperator {
		mend = `; it is an operator, so write "op" in place of "fn"`
	} else if mend == "" {
		mend = "; the input schema lists them"
	}
	c.fail(c.member(at, "fn"), tool.Cite(name)+" is not a function that a plan can call"+mend)
	return function{}, valueType{}
}

func (c *compiler) checkClauses(at place, e object, f function) {
	refuse := func(keys ...string) {
		for _, key := range keys {
			if e.Has(key) && e.Get(key) != false {
				c.fail(c.member(at, key), "does not go with "+f.name)
			}
		}
	}
	switch f.role {
	case scalar:
		refuse("distinct", "filter", "within_group", "over")
	case window:
		if refuse("distinct", "filter", "within_group"); !e.Has("over") {
			c.fail(c.member(at, "over"), "is required for "+f.name+"; {} makes all rows one window")
		}
	case orderedSet:
		if refuse("distinct", "over"); len(e.List("within_group")) != 1 {
			c.fail(c.member(at, "within_group"), "must hold the one expression whose values "+f.name+" looks at")
		}
	case aggregate:
		if len(e.List("args")) == 0 && (e.Bool("distinct") || e.Has("within_group")) {
			c.fail(c.member(at, "args"), "is required with distinct or within_group")
		}
	}
}

func (c *compiler) call(at place, e object, s *scope) (term, []term) {
	f, result := c.function(at, e.Text("fn"))
	items, argsAt := e.List("args"), c.member(at, "args")
	if c.err != nil || !f.check(c, argsAt, f.name, len(items)) {
		return term{}, nil
	}
	c.checkClauses(at, e, f)
	args, cast := c.each(argsAt, items, s), ""
	if f.traits&anyType != 0 {
		cast = asText
	}
	c.settle(f.name, args, cast)
	order, sorted := c.sortKeys(at, e, "within_group", s)
	values := args
	if f.role == orderedSet {
		values = sorted
	}
	switch {
	case c.err != nil:
		return term{}, nil
	case f.traits&keepsFirst != 0:
		result = values[0].resolved()
	case f.traits&keepsAll != 0:
		result = common(values...).resolved()
	}
	t := term{valueType: result, weight: f.weight(args) + weightOf(sorted)}

	inner := joined(args, ", ")
	if e.Bool("distinct") {
		inner = "distinct " + inner
	}
	switch {
	case f.name == "nullif":
		t = c.nullIf(args[0], args[1])
	case f.traits&syntax != 0 && len(args) == 0:
		t.sql = f.name
	case f.name == "count" && len(args) == 0:
		t.sql = "pg_catalog.count(*)"
	case f.role == orderedSet:
		t.sql = c.qualified(f, values) + "(" + inner + ") within group (" + order + ")"
	default:
		t.sql = c.qualified(f, values) + "(" + inner + order + ")"
	}
	if e.Has("filter") {
		t.sql += c.condition(at, e, "filter", " filter (where ", s) + ")"
	}
	if e.Has("over") {
		t.sql += " over (" + c.window(c.member(at, "over"), e.Object("over"), s) + ")"
	}
	return t, values
}

// nullIf spells NULLIF out. As there, a fraction widens a whole number: 7 / nullif(2, 0.0) is 3.5.
func (c *compiler) nullIf(value, other term) term {
	t, null := term{valueType: value.resolved(), weight: 2*value.weight + other.weight}, "null"
	if name, _, _ := strings.Cut(other.typeName, "("); slices.Contains(fractions, name) {
		null, t.typeName = "(case when false then "+other.sql+" end)", ""
	}
	t.sql = "(case when " + c.binary("=", value, other).sql + " then " + null + " else " + value.sql + " end)"
	return t
}

var fractions = []string{"numeric", "decimal", "real", "double precision", "float"}

func (f function) weight(args []term) int {
	weight := int64(max(weightOf(args), 1))
	switch {
	case f.traits&escapes != 0:
		weight *= 2
	case f.traits&replaces != 0:
		matched := 1
		if f.name == "replace" {
			matched = max(len(args[1].literal), 1)
		}
		weight = max(weight, int64(args[0].weight)*int64(args[2].weight)/int64(matched))
	case f.name == "concat_ws":
		weight += int64(args[0].weight) * int64(len(args))
	}
	return int(min(weight, maxWeight+1))
}

// qualified names a function with its schema. Where an extension's type has its own
// function of that name, pg_catalog's would give another answer than SQL does.
func (c *compiler) qualified(f function, values []term) string {
	if f.role == packs || f.traits&syntax != 0 {
		return f.name
	}
	if len(values) > 0 && values[0].extension != nil && slices.Contains(values[0].extension.Functions, f.name) {
		if f.role == aggregate {
			return catalog.Quote(values[0].extension.Schema) + "." + f.name
		}
		c.fail(values[0].at, "is of a type that has its own "+f.name+", which only the pack's functions can offer; cast it to text for the built-in one")
	}
	return "pg_catalog." + f.name
}

// sortKeys compiles the ORDER BY of an aggregate or a window.
func (c *compiler) sortKeys(at place, o object, key string, s *scope) (sql string, keys []term) {
	items := o.List(key)
	if len(items) == 0 {
		return "", nil
	}
	at = c.member(at, key)
	parts := make([]string, len(items))
	for i, item := range items {
		keys = append(keys, c.key(c.element(at, i), asObject(item), s, "desc", "nulls"))
		parts[i] = keys[i].sql + direction(asObject(item))
	}
	return " order by " + strings.Join(parts, ", "), keys
}

var (
	frameTypes = []string{"rows", "range", "groups"}
	frameEdges = []string{"unbounded preceding", "current row", "unbounded following"}
)

func (c *compiler) window(at place, over object, s *scope) (sql string) {
	if items := over.List("partition_by"); len(items) > 0 {
		keys := c.each(c.member(at, "partition_by"), items, s)
		c.settle("partition", keys, asText)
		sql = "partition by " + joined(keys, ", ")
	}
	order, _ := c.sortKeys(at, over, "order_by", s)
	if !over.Has("frame") {
		return sql + order
	}
	frame, frameAt := over.Object("frame"), c.member(at, "frame")
	kind := c.word(c.member(frameAt, "type"), frame.Get("type"), frameTypes)
	start, end := c.edge(c.member(frameAt, "start"), frame.Get("start")), "current row"
	if frame.Has("end") {
		end = c.edge(c.member(frameAt, "end"), frame.Get("end"))
	}
	return sql + order + c.mark(frameAt, "frame", " "+kind+" between "+start+" and "+end, nil)
}

// edge compiles one end of a frame.
func (c *compiler) edge(at place, v any) string {
	distance, ok := v.(object)
	if !ok {
		return c.word(at, v, frameEdges)
	}
	for _, side := range []string{"preceding", "following"} {
		if distance.Has(side) && len(distance) == 1 {
			return c.alone(c.value(c.member(at, side), distance.Get(side))).sql + " " + side
		}
	}
	c.fail(at, "must have either preceding or following")
	return ""
}
