package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// scope is the names that a query, and those inside it, can use.
type scope struct {
	outer         *scope
	with, sources []source
	// outputs are set for the clauses that may name them.
	outputs []output
	// selected is the plan's select, for messages.
	selected []any
}

// source is a relation or a nested query, under the name that the plan knows it by.
type source struct {
	name, alias string
	relation    *catalog.Relation // nil for a query
	outputs     []output
	existsDepth int // of a query of with
}

func named(sources []source, name string) *source {
	for i := range sources {
		if sources[i].name == name {
			return &sources[i]
		}
	}
	return nil
}

func (c *compiler) alias(at place) string {
	if c.sources++; c.sources > maxSources {
		c.tooLarge(at, "is past the "+strconv.Itoa(maxSources)+" relations and queries that a plan may read")
	}
	return "t" + strconv.Itoa(c.sources)
}

var joinTypes = []string{"inner", "left", "right", "full", "cross"}

func (c *compiler) from(at place, plan object, s *scope) string {
	joins := plan.List("joins")
	if !plan.Has("from") {
		if len(joins) > 0 {
			c.fail(c.member(at, "from"), "is required in a plan with joins")
		}
		return ""
	}
	sql := " from " + c.source(c.member(at, "from"), plan.Object("from"), s)
	at = c.member(at, "joins")
	for i := 0; i < len(joins) && c.err == nil; i++ {
		join, joinAt, kind := asObject(joins[i]), c.element(at, i), "inner"
		if join.Has("type") {
			kind = c.word(c.member(joinAt, "type"), join.Get("type"), joinTypes)
		}
		if kind == "cross" && join.Has("on") {
			c.fail(c.member(joinAt, "on"), "does not go with a cross join; remove it, or make the join inner")
		} else if kind != "cross" && !join.Has("on") {
			c.fail(c.member(joinAt, "on"), `is required; to pair every row with every other, set "type": "cross"`)
		}
		joined := c.source(joinAt, join, s)
		sql += " " + kind + " join " + joined + c.condition(joinAt, join, "on", " on ", s)
	}
	return sql
}

// source adds one to s, and returns it as FROM spells it.
func (c *compiler) source(at place, o object, s *scope) string {
	from, sql := source{name: o.Text("relation"), alias: c.alias(at)}, ""
	switch {
	case c.err != nil:
	case o.Has("query") == o.Has("relation"), o.Has("query") && o.Has("schema"):
		c.fail(at, "must have either schema and relation, or query")
	case o.Has("query"):
		q := c.query(c.member(at, "query"), o.Object("query"), s.outer, table)
		from.outputs, sql = q.outputs, "("+q.sql+")"
	case o.Has("schema"):
		var err error
		if from.relation, err = c.catalog.Relation(o.Text("schema"), from.name); err != nil {
			c.lookUpFailed(at, err)
			return ""
		}
		sql = from.relation.SQL()
	default:
		earlier := c.withNamed(c.member(at, "relation"), from.name, s)
		from.outputs, sql = earlier.outputs, earlier.alias
		c.existsDepth = max(c.existsDepth, earlier.existsDepth)
	}
	if o.Has("as") {
		from.name = o.Text("as")
	}
	if from.name != "" && named(s.sources, from.name) != nil {
		c.fail(at, "is a second source named "+tool.Cite(from.name)+`; give it another name with "as"`)
	}
	c.nest(&from)
	s.sources = append(s.sources, from)
	return sql + " " + from.alias
}

func (c *compiler) withNamed(at place, name string, s *scope) source {
	var names []string
	for ; s != nil; s = s.outer {
		if found := named(s.with, name); found != nil {
			return *found
		}
		names = append(names, sourceNames(s.with)...)
	}
	c.fail(at, tool.Cite(name)+` is not an earlier query of with, and a table needs its "schema"`+tool.Mend(name, names))
	return source{}
}

func sourceNames(sources []source) (names []string) {
	for _, from := range sources {
		if from.name != "" {
			names = append(names, from.name)
		}
	}
	return names
}

func outputNames(outputs []output) (names []string) {
	for _, o := range outputs {
		names = append(names, o.name)
	}
	return names
}

// columnNames are those of the columns that may be read.
func (from *source) columnNames() []string {
	if from.relation == nil {
		return outputNames(from.outputs)
	}
	var names []string
	for _, column := range from.relation.Columns {
		if column.Select {
			names = append(names, column.Name)
		}
	}
	return names
}

// index returns the place of a column that may be read, or -1.
func (from *source) index(name string) int {
	if from.relation == nil {
		return slices.IndexFunc(from.outputs, func(o output) bool { return o.name == name })
	}
	for i := range from.relation.Columns {
		if column := &from.relation.Columns[i]; column.Name == name && column.Select {
			return i
		}
	}
	return -1
}

func (from *source) has(name string) bool { return from.index(name) >= 0 }

// columnWeight is what a relation's column is taken to weigh.
const columnWeight = 64

func (c *compiler) read(from *source, index int) term {
	if from.relation == nil {
		o := from.outputs[index]
		c.existsDepth = max(c.existsDepth, o.existsDepth)
		t := term{sql: from.alias + "." + innerName(index), valueType: o.valueType, weight: o.weight}
		t.untyped = false // The inner query has settled it.
		return t
	}
	column := &from.relation.Columns[index]
	c.types = 31*c.types + column.TypeOID
	t := term{
		sql: from.alias + "." + catalog.Quote(column.Name), weight: columnWeight,
		valueType: valueType{typeName: column.Type, extension: column.Extension},
	}
	if column.NamesObjects { // A number beside it would take its type, and so name any object, hidden or not.
		if t.typeName = "text"; strings.HasSuffix(column.Type, "[]") {
			t.typeName = "text[]"
		}
		t.sql = "(" + t.sql + "::pg_catalog." + t.typeName + ")"
	}
	return t
}

func (c *compiler) everyColumn(at place, s *scope) (outputs []output) {
	for i := range s.sources {
		from := &s.sources[i]
		for _, name := range from.columnNames() {
			o := output{name: name}
			o.existsDepth = c.existsIn(func() { o.term = c.read(from, from.index(name)) })
			if o.at = at; !c.spend(at, 2*len(o.sql)) {
				return nil
			}
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// reference compiles {"column", "of"}.
func (c *compiler) reference(at place, e object, s *scope) term {
	name := e.Text("column")
	if !e.Has("of") {
		return c.column(c.member(at, "column"), name, s.sources, s)
	}
	var names []string
	for of := e.Text("of"); s != nil; s = s.outer {
		if from := named(s.sources, of); from != nil && of != "" {
			return c.column(c.member(at, "column"), name, []source{*from}, &scope{})
		}
		names = append(names, sourceNames(s.sources)...)
	}
	c.fail(c.member(at, "of"), tool.Cite(e.Text("of"))+" is not a source that can be used here"+tool.Mend(e.Text("of"), names))
	return term{}
}

// column looks for a name among sources, and then among the outputs of s and in the queries around s.
func (c *compiler) column(at place, name string, sources []source, s *scope) term {
	if t, ok := c.columnAmong(at, name, sources); ok {
		return t
	}
	own := c.outputNamed(at, name, s)
	for outer := s.outer; outer != nil; outer = outer.outer {
		if t, ok := c.columnAmong(at, name, outer.sources); ok {
			if own >= 0 && s.outputs[own].sql != t.sql {
				c.fail(at, tool.Cite(name)+` is both in select and in a query around this one; say "of" for that one, or give this one another name with "as"`)
			}
			return t
		}
	}
	if own >= 0 {
		return s.outputs[own].term
	}
	if c.err == nil {
		c.fail(at, noColumn(name, sources, s))
	}
	return term{}
}

func (c *compiler) columnAmong(at place, name string, sources []source) (t term, ok bool) {
	first := ""
	for i := range sources {
		switch index := sources[i].index(name); {
		case index < 0:
		case ok:
			c.fail(at, tool.Cite(name)+" is in both "+described(first)+" and "+described(sources[i].name)+`; say which with "of"`)
		default:
			t, ok, first = c.read(&sources[i], index), true, sources[i].name
		}
	}
	return t, ok
}

// outputNamed returns the index of an output, or -1.
func (c *compiler) outputNamed(at place, name string, s *scope) int {
	found := -1
	for i := range s.outputs {
		if s.outputs[i].name != name {
			continue
		}
		if found >= 0 {
			c.fail(at, tool.Cite(name)+` is the name of two columns in select; give one another name with "as"`)
		}
		found = i
	}
	return found
}

func described(sourceName string) string {
	if sourceName == "" {
		return "a nested query"
	}
	return shown(sourceName)
}

func noColumn(name string, sources []source, s *scope) string {
	var places, known []string
	for _, from := range sources {
		if r := from.relation; r != nil && r.Column(name) != nil {
			return tool.Cite(name) + " of " + shown(r.Name) + " may be written, but not read"
		} else if r != nil {
			from.name = r.Name
		}
		places, known = append(places, described(from.name)), append(known, from.columnNames()...)
	}
	known = append(known, outputNames(s.outputs)...)
	for outer := s.outer; outer != nil; outer = outer.outer {
		for i := range outer.sources {
			known = append(known, outer.sources[i].columnNames()...)
		}
	}
	of, column, isDotted := strings.Cut(name, ".")
	switch {
	case isDotted && slices.Contains(known, column):
		return tool.Cite(name) + ` is not a column; write {"column": ` + tool.Cite(column) + `, "of": ` + tool.Cite(of) + "}"
	case slices.ContainsFunc(s.selected, func(item any) bool { return asObject(item).Get("as") == name }):
		return tool.Cite(name) + " is a name given in select, which only group_by, having and order_by can use; repeat its expression here, or compute it in a nested query"
	case name == "*":
		return `"*" is not a column; leave select out for every column, and args out to count rows`
	case places == nil:
		return tool.Cite(name) + " is not known in a query with no from" + tool.Mend(name, known)
	}
	return tool.Cite(name) + " is not in " + strings.Join(places, " or ") + tool.Mend(name, known)
}
