// Package plan compiles a query plan, which is JSON, to one SELECT for PostgreSQL.
//
// The statement holds nothing of the caller's but the quoted names of its result's
// columns, and numbers that were parsed. Relations and columns are spelled as the
// catalog has them, aliases are made up, values are bound, and each operator,
// function and type comes from a list and is named with its schema. SQL that
// would look an operator up in search_path (IN, BETWEEN, LIKE, NULLIF, IS
// DISTINCT FROM) is never written.
package plan

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// The bounds of a plan.
const (
	maxDepth       = 64
	maxExpressions = 5000
	maxSources     = 100
	maxSQL         = 256 << 10
	// maxSpent bounds the text of all expressions together, each counted with what it holds.
	maxSpent = 16 * maxSQL
	// maxWeight bounds [term.weight].
	maxWeight = 4 << 20
	// maxExpanded bounds [compiler.expanded].
	maxExpanded = 4 * maxSQL
	// maxExists bounds how deep they nest: the server may plan each twice, with all that it holds.
	maxExists = 6
)

// Catalog is what the caller's role sees.
type Catalog interface {
	// Relation fails as [catalog.Cache.Fresh] does.
	Relation(schema, name string) (*catalog.Relation, error)
	// Returns gives the extension's type that a function returns, or nil.
	Returns(schema, name string) (*catalog.Extension, error)
}

// Options are a pack's.
type Options struct {
	// RowLimit is the most rows that the statement may give.
	RowLimit int64
	// Functions may be called besides the built-in ones.
	Functions []capfile.PackFunction
}

// Compiled is a plan as a statement.
type Compiled struct {
	SQL string
	// Params and Args have one for each placeholder.
	Params []dialect.Param
	Args   []dialect.Value

	*trail
	argFrom []place
}

// trail leads back from the statement to the plan. Only an error needs it, so its memory is used again.
type trail struct {
	steps []step
	marks []mark
}

var trails = sync.Pool{New: func() any { return new(trail) }}

// Release may end the use of p.
func (p *Compiled) Release() {
	const mostKept = 1024
	if len(p.steps) <= mostKept {
		clear(p.steps)
		clear(p.marks)
		p.steps, p.marks = p.steps[:0], p.marks[:0]
		trails.Put(p.trail)
	}
	p.trail = nil
}

// object is a JSON object of a plan that has passed [Schema].
type object = schema.Object

// place is a part of the input, as an index of [Compiled.steps].
type place int32

// whole is the input itself.
const whole place = -1

// step leads into a member or, if key is empty, an element.
type step struct {
	key    string
	parent place
	index  int32
}

type compiler struct {
	Compiled
	Options
	catalog Catalog
	// err is the first failure. After it, results mean nothing and little work is done.
	err error

	// placeholders holds the first one of the values that a key stands for.
	placeholders map[string]int
	// expansions holds [compiler.expanded] for each column of a nested query, by its name in the statement.
	expansions map[string]int
	// existsDepth is the deepest exists so far, within the innermost [compiler.existsIn].
	existsDepth int
	// types is a digest of the types of the columns in use.
	types uint32

	depth, expressions, sources, spent int
}

func newCompiler(seen Catalog, options Options) *compiler {
	return &compiler{Options: options, catalog: seen, Compiled: Compiled{trail: trails.Get().(*trail)}}
}

// Compile compiles a plan that has passed [Schema]. What is wrong with it comes as an [*operation.Error].
func Compile(plan schema.Object, seen Catalog, options Options) (*Compiled, error) {
	c := newCompiler(seen, options)
	at := c.member(whole, "plan")
	return c.finish(at, c.query(at, plan, nil, result).sql)
}

// Preview compiles the reading of a relation's first rows. input may have columns and limit.
func Preview(relation *catalog.Relation, input schema.Object, options Options) (*Compiled, error) {
	c := newCompiler(nil, options)
	s := &scope{sources: []source{{name: relation.Name, alias: "t1", relation: relation}}}
	at := c.member(whole, "columns")
	for i, column := range input.List("columns") {
		item, name := c.element(at, i), text(column)
		t := c.column(item, name, s.sources, s)
		t.at = item
		s.outputs = append(s.outputs, output{name: name, term: t})
	}
	if s.outputs == nil {
		s.outputs = c.everyColumn(at, s)
	}
	return c.finish(at, c.selectList(s.outputs, false, result)+" from "+relation.SQL()+" t1"+c.limit(whole, input, result))
}

func (c *compiler) finish(at place, sql string) (*Compiled, error) {
	if len(sql) > maxSQL {
		c.tooLarge(at, "is too large; split it, and give a long list as one value that is an array")
	}
	if c.expanded(at, sql); c.err != nil {
		return nil, c.err
	}
	// A prepared statement keeps the types that its parameters first got. The digest
	// makes another statement of it once a column has another type.
	c.SQL = sql + " /* " + strconv.FormatUint(uint64(c.types), 10) + " */"
	return &c.Compiled, nil
}

func (c *compiler) member(parent place, key string) place {
	c.steps = append(c.steps, step{key: key, parent: parent})
	return place(len(c.steps) - 1)
}

func (c *compiler) element(parent place, index int) place {
	c.steps = append(c.steps, step{parent: parent, index: int32(index)})
	return place(len(c.steps) - 1)
}

// path spells a place, as in plan.select[1].column.
func (p *Compiled) path(at place) string {
	switch s := p.steps[at]; {
	case s.parent == whole:
		return s.key
	case s.key == "":
		return p.path(s.parent) + "[" + strconv.Itoa(int(s.index)) + "]"
	default:
		return p.path(s.parent) + "." + s.key
	}
}

func (c *compiler) fail(at place, problem string) {
	if c.err == nil {
		c.err = tool.Invalid(c.path(at), problem)
	}
}

func (c *compiler) tooLarge(at place, problem string) {
	if c.err == nil {
		c.err = &operation.Error{Code: "LIMIT_EXCEEDED", Message: "the plan is past a limit", Fields: c.fields(at, problem)}
	}
}

// lookUpFailed keeps the catalog's error, with the place of a name that it did not find.
func (c *compiler) lookUpFailed(at place, err error) {
	if e, ok := errors.AsType[*operation.Error](err); ok {
		e.Fields = c.fields(at, "names nothing that this role can see")
	}
	c.err = err
}

func (p *Compiled) fields(at place, problem string) []schema.FieldProblem {
	return []schema.FieldProblem{{Name: p.path(at), Problem: problem}}
}

// enter reports whether to go on into a nested part. If so, it ends with leave.
func (c *compiler) enter(at place) bool {
	if c.depth == maxDepth {
		c.tooLarge(at, "is nested more than "+strconv.Itoa(maxDepth)+" deep; and, or, + and || take any number of args")
	}
	if c.err != nil {
		return false
	}
	c.depth++
	return true
}

func (c *compiler) leave() { c.depth-- }

// spend counts text that is about to be copied, and reports whether to go on.
func (c *compiler) spend(at place, size int) bool {
	if c.spent += size; c.spent > maxSpent {
		c.tooLarge(at, "makes the plan too large; compute a part that is used again and again in a with query")
	}
	return c.err == nil
}

func text(v any) string {
	s, _ := v.(string)
	return s
}

func asObject(v any) object {
	o, _ := v.(object)
	return o
}

// shown spells a name in running text, with quotes only if it needs them.
func shown(name string) string {
	if len(name) > catalog.MaxName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return tool.Cite(name)
	}
	return name
}
