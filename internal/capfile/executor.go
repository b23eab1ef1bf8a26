package capfile

import (
	"errors"
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
	"github.com/onprest-go/onprest/sqlcheck"
)

// allowWords are what executor.allow may hold.
var allowWords = []string{"with", "returning", "lists", "json", "merge"}

// executor is what the other sections need to know of a capability's executor.
type executor struct {
	sql *yamltree.Node
	// written is the statement as the file has it, before any ORDER BY clause
	// is put in, so its offsets are those of sql. It is nil after a problem.
	written *sqlcheck.Statement
	// engines holds those that the statement may be meant for.
	engines []dialect.Traits
	// allow holds every word if the list has a problem, so that one mistake makes one problem.
	allow   []string
	context []scalar
	orders  []order
	// namesKnown is false if a problem may hide a name of context or order_by.
	namesKnown bool
	sound      bool
}

func (e *executor) allows(word string) bool { return slices.Contains(e.allow, word) }

func (e *executor) parse(sql string, engine dialect.Traits) (*sqlcheck.Statement, sqlcheck.Problems) {
	st, err := sqlcheck.ParseAllowing(sql, engine.Rules,
		sqlcheck.Allow{With: e.allows("with"), Returning: e.allows("returning"), Merge: e.allows("merge")})
	problems, _ := errors.AsType[sqlcheck.Problems](err)
	return st, problems
}

// readExecutor sets the source and the SQL of c, each only if it could be read.
func (r *reader) readExecutor(m *mapping, c *Capability) *executor {
	e := &executor{sql: m.node("sql")}
	if m.parent.lacks("executor") {
		if !slices.Contains(m.parent.refused, "sql") {
			r.report(m.pos, "executor is missing; add executor with the statement as its sql")
		}
		return e
	}
	if v := m.scalar("type"); v.known && v.text != "db" {
		r.report(v.pos, "unknown executor type %q; write db, or remove type", shorten(v.text))
		return e
	}
	declared := r.findSource(m)
	c.Source, e.engines = declared.source, declared.engines

	before := len(r.problems)
	allowKnown := r.readAllow(m, e)
	var contextKnown, ordersKnown bool
	e.context, contextKnown = m.words("context", "tenant_id")
	e.orders, ordersKnown = r.readOrders(m)
	e.namesKnown = contextKnown && ordersKnown

	if m.lacks("sql") {
		r.report(m.pos, "sql is missing; add one SELECT, INSERT, UPDATE or DELETE")
	}
	if !m.scalar("sql").known {
		return e
	}
	c.SQLPos = e.sql.PosAt(0)
	engine := r.parseSQL(e)
	if c.SQL = e.written; c.SQL == nil {
		return e
	}
	c.GivesRows = c.SQL.Verb == sqlcheck.Select || c.SQL.Returning > 0
	if c.Variants = r.variants(e, engine); c.Variants != nil {
		c.SQL = c.Variants[0]
	}
	e.sound = allowKnown && c.Variants != nil && len(r.problems) == before
	return e
}

// readAllow also drops the engines that lack what is allowed. known is false if
// the list could not be read.
func (r *reader) readAllow(m *mapping, e *executor) (known bool) {
	words, known := m.words("allow", "with, lists")
	for _, word := range words {
		e.allow = append(e.allow, word.text)
		switch word.text {
		case "returning", "merge":
			if able := offering(e.engines, word.text); len(able) > 0 {
				e.engines = able
			} else if len(e.engines) > 0 {
				r.report(word.pos, "%s has no %s; remove this word, and write the statement without it", e.engines[0].Driver, word.text)
			}
		default:
			if !slices.Contains(allowWords, word.text) {
				r.report(word.pos, "unknown word %q in allow%s", shorten(word.text), yamltree.SuggestOrList(word.text, allowWords))
				known = false
			}
		}
	}
	if !known {
		e.allow = allowWords
	}
	return known
}

// offering returns the engines that have a feature.
func offering(engines []dialect.Traits, feature string) []dialect.Traits {
	return slices.DeleteFunc(slices.Clone(engines), func(e dialect.Traits) bool { return !slices.Contains(e.Features, feature) })
}

func (r *reader) findSource(m *mapping) declaredSource {
	name := m.scalar("source")
	if name.known {
		declared, ok := r.sources[name.text]
		if !ok && !r.sourcesInDoubt {
			r.report(name.pos, "there is no source %q%s", shorten(name.text), yamltree.SuggestOrList(name.text, r.sourceNames))
			if len(r.sourceNames) == 1 {
				// The statement can be meant for no other engine.
				declared.engines = r.sources[r.sourceNames[0]].engines
			}
		}
		return declared
	}
	switch {
	case name.given, r.sourcesInDoubt:
	case len(r.sourceNames) == 1:
		return r.sources[r.sourceNames[0]]
	case m.lacks("source"):
		r.report(m.pos, "source is missing, and the file has several%s", yamltree.SuggestOrList("", r.sourceNames))
	}
	return declaredSource{}
}

// parseSQL sets e.written as the first engine that accepts it reads it, and returns that engine.
func (r *reader) parseSQL(e *executor) dialect.Traits {
	var refusal sqlcheck.Problems
	for _, engine := range e.engines {
		st, problems := e.parse(e.sql.Text, engine)
		if st != nil {
			e.written = st
			return engine
		}
		if refusal == nil {
			refusal = problems
		}
	}
	for _, p := range refusal {
		r.report(e.sql.PosAt(p.Offset), "%s", p.Message)
	}
	return dialect.Traits{}
}

// readInput sets the input of c and its orders, if they are sound.
func (r *reader) readInput(m *mapping, e *executor, c *Capability) (ok bool) {
	if m.inDoubt("input") || !m.has("input") && slices.Contains(m.refused, "properties") {
		return false
	}
	node := m.node("input")
	if node == nil || node.Kind == yamltree.Null {
		node = &yamltree.Node{Kind: yamltree.Map, Pos: m.pos}
	}
	input, problems := schema.CompileInput(declareOrders(node, e.orders))
	r.adopt("", problems)
	if len(problems) > 0 {
		return false
	}
	c.Input = input
	return r.bindOrders(e, c)
}
