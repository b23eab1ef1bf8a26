package plan

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// use is what a query's rows are for.
type use uint8

const (
	result  use = iota // the caller's: they have the plan's names, and the row limit
	table              // a source: each column needs a name of its own
	operand            // an expression's, or a later part of combine: names do not matter
)

// rows is a compiled query.
type rows struct {
	sql     string
	outputs []output
}

// output is a column that a query gives.
type output struct {
	name string
	term
	// expansion is [compiler.expanded] of its SQL, in all parts of a combination together.
	expansion   int
	existsDepth int
}

func (c *compiler) query(at place, plan object, outer *scope, u use) rows {
	if !c.enter(at) {
		return rows{}
	}
	defer c.leave()
	with, outer := c.with(at, plan, outer)
	s := &scope{outer: outer, selected: plan.List("select")}
	from := c.from(at, plan, s)
	outputs, sql := c.outputs(at, plan, s, u)
	for i := 0; i < len(outputs) && c.err == nil; i++ {
		outputs[i].expansion = c.expanded(outputs[i].at, outputs[i].sql)
	}
	where := c.condition(at, plan, "where", " where ", s)
	s.outputs = outputs // From here on, their names stand for them.
	clauses := from + where + c.groupBy(at, plan, s) + c.condition(at, plan, "having", " having ", s)
	if parts := plan.List("combine"); len(parts) > 0 {
		sql, clauses = c.combine(c.member(at, "combine"), parts, sql+clauses, s), ""
	}
	sql = with + sql + clauses + c.orderBy(at, plan, s) + c.limit(at, plan, u)
	if !c.spend(at, len(sql)) {
		return rows{}
	}
	return rows{c.mark(at, "", sql, nil), outputs}
}

// with returns the clause, and the scope in which its names are known.
func (c *compiler) with(at place, plan object, outer *scope) (string, *scope) {
	items := plan.List("with")
	if len(items) == 0 {
		return "", outer
	}
	s, parts := &scope{outer: outer}, []string(nil)
	at = c.member(at, "with")
	for i := 0; i < len(items) && c.err == nil; i++ {
		item, itemAt := asObject(items[i]), c.element(at, i)
		name := item.Text("name")
		if named(s.with, name) != nil {
			c.fail(c.member(itemAt, "name"), tool.Cite(name)+" is the name of an earlier query; give each its own")
		}
		var q rows
		depth := c.existsIn(func() { q = c.query(c.member(itemAt, "query"), item.Object("query"), s, table) })
		alias := c.alias(itemAt)
		s.with = append(s.with, source{name: name, alias: alias, outputs: q.outputs, existsDepth: depth})
		parts = append(parts, alias+" as ("+q.sql+")")
	}
	return "with " + strings.Join(parts, ", ") + " ", s
}

// outputs returns a query's columns, and its select list.
func (c *compiler) outputs(at place, plan object, s *scope, u use) ([]output, string) {
	items, distinct := plan.List("select"), plan.Bool("distinct")
	if len(items) == 0 {
		if len(s.sources) == 0 {
			c.fail(at, "has neither from nor select; give at least one")
		}
		outputs := c.everyColumn(at, s)
		return outputs, c.selectList(outputs, distinct, u)
	}
	outputs := make([]output, len(items))
	at = c.member(at, "select")
	for i, item := range items {
		e, itemAt := asObject(item), c.element(at, i)
		outputs[i].name = outputName(e, i)
		outputs[i].existsDepth = c.existsIn(func() { outputs[i].term = c.alone(c.expression(itemAt, e, s, "as")) })
		if e.Has("as") && !catalog.IsName(outputs[i].name) {
			c.fail(c.member(itemAt, "as"), "must have 1 to 63 bytes, and no NUL")
		}
	}
	return outputs, c.mark(at, "", c.selectList(outputs, distinct, u), nil)
}

func outputName(e object, index int) string {
	switch {
	case e.Has("as"):
		return e.Text("as")
	case e.Has("column"):
		return e.Text("column")
	case e.Has("fn"):
		name := e.Text("fn")
		return strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	case e.Has("cast"):
		return outputName(e.Object("cast"), index)
	}
	return "column" + strconv.Itoa(index+1)
}

func (c *compiler) selectList(outputs []output, distinct bool, u use) string {
	if c.err != nil {
		return ""
	}
	var b strings.Builder
	b.Grow(16 + 32*len(outputs))
	if b.WriteString("select "); distinct {
		b.WriteString("distinct ")
	}
	taken := make(map[string]bool, 8)
	for i, o := range outputs {
		if taken[o.name] && u != operand {
			c.fail(o.at, "gives a second column named "+tool.Cite(o.name)+`; list the columns in select, and give one of the two another name with "as"`)
		}
		if taken[o.name] = true; i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(o.sql)
		if b.WriteString(" as "); u == result {
			b.WriteString(catalog.Quote(o.name))
		} else {
			b.WriteString(innerName(i))
		}
	}
	return b.String()
}

// innerName is the name that a column of a nested query has in the statement.
func innerName(index int) string { return "c" + strconv.Itoa(index+1) }

func (c *compiler) condition(at place, o object, key, keyword string, s *scope) string {
	if !o.Has(key) {
		return ""
	}
	at = c.member(at, key)
	return c.mark(at, "", keyword+c.alone(c.expression(at, o.Object(key), s)).sql, nil)
}

// position returns the number of the output that a bare column names, or "".
func (c *compiler) position(at place, e object, s *scope, extras ...string) string {
	if !e.Has("column") || e.Has("of") {
		return ""
	}
	c.formOf(at, e, extras)
	if i := c.outputNamed(at, e.Text("column"), s); i >= 0 {
		return strconv.Itoa(i + 1)
	}
	return ""
}

// key compiles an expression by which rows are grouped or sorted.
func (c *compiler) key(at place, e object, s *scope, extras ...string) term {
	if e.Has("value") {
		c.fail(at, `is a constant, which neither groups nor sorts; name a column, or a result's column by its "as"`)
	}
	return c.expression(at, e, s, extras...)
}

func (c *compiler) groupBy(at place, plan object, s *scope) string {
	items := plan.List("group_by")
	if len(items) == 0 {
		return ""
	}
	at = c.member(at, "group_by")
	keys := make([]string, len(items))
	for i := 0; i < len(items) && c.err == nil; i++ {
		e, itemAt := asObject(items[i]), c.element(at, i)
		// As in SQL, a source's column comes before an output of the same name.
		if !slices.ContainsFunc(s.sources, func(from source) bool { return from.has(e.Text("column")) }) {
			keys[i] = c.position(itemAt, e, s)
		}
		if keys[i] == "" {
			keys[i] = c.key(itemAt, e, s).sql
		}
	}
	return c.mark(at, "", " group by "+strings.Join(keys, ", "), nil)
}

func (c *compiler) orderBy(at place, plan object, s *scope) string {
	items := plan.List("order_by")
	if len(items) == 0 {
		return ""
	}
	at = c.member(at, "order_by")
	keys := make([]string, len(items))
	for i := 0; i < len(items) && c.err == nil; i++ {
		e, itemAt := asObject(items[i]), c.element(at, i)
		key := c.position(itemAt, e, s, "desc", "nulls")
		switch {
		case key != "":
		case len(plan.List("combine")) > 0:
			c.fail(itemAt, `must be {"column": NAME} with a name of the result, in a plan with combine`+tool.Mend(e.Text("column"), outputNames(s.outputs)))
		default:
			key = c.key(itemAt, e, s, "desc", "nulls").sql
		}
		keys[i] = key + direction(e)
	}
	return c.mark(at, "", " order by "+strings.Join(keys, ", "), nil)
}

func direction(e object) (sql string) {
	if e.Bool("desc") {
		sql = " desc"
	}
	switch e.Get("nulls") {
	case "first":
		sql += " nulls first"
	case "last":
		sql += " nulls last"
	}
	return sql
}

var combinations = []string{"union", "union all", "intersect", "except"}

// combine applies each part to the result of all before it.
func (c *compiler) combine(at place, items []any, first string, s *scope) string {
	var b strings.Builder
	b.WriteString(strings.Repeat("(", len(items)) + first)
	for i := 0; i < len(items) && c.err == nil; i++ {
		item, itemAt := asObject(items[i]), c.element(at, i)
		c.alias(itemAt) // It counts as a source.
		op, queryAt := c.word(c.member(itemAt, "op"), item.Get("op"), combinations), c.member(itemAt, "query")
		q := c.query(queryAt, item.Object("query"), s.outer, operand)
		if len(q.outputs) != len(s.outputs) {
			c.fail(queryAt, fmt.Sprintf("gives %d columns, but the query before it gives %d; select as many in each", len(q.outputs), len(s.outputs)))
			break
		}
		for j := range s.outputs {
			o := &s.outputs[j]
			o.valueType, o.weight = common(o.term, q.outputs[j].term), max(o.weight, q.outputs[j].weight)
			o.expansion, o.existsDepth = o.expansion+q.outputs[j].expansion, max(o.existsDepth, q.outputs[j].existsDepth)
		}
		b.WriteString(") " + op + " (" + q.sql + ")")
	}
	return b.String()
}

// word returns the list's own copy of one of its words.
func (c *compiler) word(at place, v any, words []string) string {
	i := slices.Index(words, text(v))
	if i < 0 {
		c.fail(at, "is not known"+tool.Mend(text(v), words))
		return ""
	}
	return words[i]
}

// limit writes the limit as a number, so that the server plans for it once.
// The offset is bound, so that all pages are one statement.
func (c *compiler) limit(at place, plan object, u use) (sql string) {
	limit := int64(math.MaxInt64)
	if plan.Has("limit") {
		limit = c.count(c.member(at, "limit"), plan.Get("limit"))
	}
	if u == result {
		limit = min(limit, c.RowLimit)
	}
	if limit < math.MaxInt64 {
		sql = " limit " + strconv.FormatInt(limit, 10)
	}
	if plan.Has("offset") {
		at = c.member(at, "offset")
		sql += " offset " + c.bind(at, strconv.FormatInt(c.count(at, plan.Get("offset")), 10))
	}
	return sql
}

// count reads a number of rows, which JSON may spell as 1e3 or 10.0.
func (c *compiler) count(at place, v any) int64 {
	number, _ := v.(json.Number)
	n, err := strconv.ParseFloat(string(number), 64)
	if err != nil || n < 0 {
		c.fail(at, "must be a whole number, 0 or more")
	}
	return int64(min(n, 1<<53))
}
