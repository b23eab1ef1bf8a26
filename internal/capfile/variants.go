package capfile

import (
	"errors"
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/yamltree"
	"github.com/onprest-go/onprest/sqlcheck"
)

// variants returns the statement with each combination of clauses, or nil after a problem.
func (r *reader) variants(e *executor, engine dialect.Traits) []*sqlcheck.Statement {
	if e.namesKnown && !r.checkBoundSortKeys(e) {
		return nil
	}
	if len(e.orders) == 0 {
		return []*sqlcheck.Statement{e.written}
	}
	before, count := len(r.problems), 1
	for _, o := range e.orders {
		count *= len(o.choices)
		placed := r.checkPlaces(e, o)
		for _, choice := range o.choices {
			if r.checkClause(choice, engine.Rules) && placed {
				r.variant(e, engine, map[string]string{o.name: choice.Value.Text}, choice.Value.Pos)
			}
		}
	}
	var variants []*sqlcheck.Statement
	for index := 0; index < count && len(r.problems) == before; index++ {
		clauses, rest := map[string]string{}, index
		for _, o := range slices.Backward(e.orders) {
			clauses[o.name] = o.choices[rest%len(o.choices)].Value.Text
			rest /= len(o.choices)
		}
		variants = append(variants, r.variant(e, engine, clauses, e.orders[0].pos))
	}
	if len(r.problems) > before {
		return nil
	}
	return variants
}

// variant puts clauses in place of their :names, and reports any problem at pos.
func (r *reader) variant(e *executor, engine dialect.Traits, clauses map[string]string, pos Pos) *sqlcheck.Statement {
	written, kept := e.written, 0
	st, problems := e.parse(written.Rewrite(func(use int) string {
		t := written.Tokens[written.Uses[use].Token]
		if clause, ok := clauses[t.Name()]; ok {
			return clause
		}
		kept++
		return t.Text
	}), engine)
	for _, p := range problems {
		r.report(pos, "with this clause, %s", p.Message)
	}
	if st != nil && (st.Verb != written.Verb || st.Locks != written.Locks ||
		len(st.Uses) != kept || (st.Returning > 0) != (written.Returning > 0)) {
		r.report(pos, "this clause changes what the statement does; leave only the sort keys in it")
	}
	return st
}

// checkClause sees to it that a clause cannot reach past its place in the statement.
func (r *reader) checkClause(choice yamltree.Field, rules sqlcheck.Rules) (ok bool) {
	clause := choice.Value
	tokens, err := sqlcheck.Lex(clause.Text, rules)
	if problems, failed := errors.AsType[sqlcheck.Problems](err); failed {
		r.report(clause.PosAt(problems[0].Offset), "%s", problems[0].Message)
		return false
	}
	open, empty := 0, true
	for _, t := range tokens {
		empty = empty && t.Kind == sqlcheck.Space
		var fault string
		switch {
		case t.Kind == sqlcheck.Param, t.Kind == sqlcheck.Placeholder:
			fault = "a clause cannot hold a parameter; move it into the statement"
		case t.Kind == sqlcheck.Comment:
			fault = "a comment in a clause could hide the rest of the statement; make it a YAML comment"
		case t.Is(";"):
			fault = "a clause cannot end the statement; remove the semicolon"
		case t.Is("("):
			open++
		case t.Is(")"):
			if open--; open < 0 {
				fault = `this ")" closes nothing in its clause; remove it, or add its "("`
			}
		}
		if fault != "" {
			r.report(clause.PosAt(t.Offset), "%s", fault)
			return false
		}
	}
	switch {
	case empty || clause.Kind == yamltree.Null:
		r.report(choice.Pos, `%s needs a clause; write it in quotes, like "placed desc, id"`, shorten(choice.Key))
	case open > 0:
		r.report(clause.Pos, `this clause leaves a "(" open; add its ")"`)
	default:
		return true
	}
	return false
}

func (r *reader) checkPlaces(e *executor, o order) (ok bool) {
	st := e.written
	name := slices.Index(st.Names, o.name)
	if name < 0 {
		r.report(o.pos, "the SQL never uses %q; write order by :%[1]s, or remove it from order_by", shorten(o.name))
		return false
	}
	for _, use := range st.Uses {
		if use.Name == name && !isOrderItem(st, use.Token) {
			r.report(e.sql.PosAt(st.Tokens[use.Token].Offset),
				":%s stands for a clause, so it must be a whole item of an ORDER BY; write order by :%[1]s, and put any ASC or DESC in the clauses", shorten(o.name))
			return false
		}
	}
	return true
}

// checkBoundSortKeys refuses a value in place of a sort key, which the engines take for a constant.
func (r *reader) checkBoundSortKeys(e *executor) (ok bool) {
	st := e.written
	for _, use := range st.Uses {
		name, next := st.Names[use.Name], st.At(use.Token+1)
		directed := (next.Is("asc") || next.Is("desc") || next.Is("nulls")) && beginsOrderItem(st, use.Token)
		if !e.isOrder(name) && (directed || isOrderItem(st, use.Token)) {
			r.report(e.sql.PosAt(st.Tokens[use.Token].Offset),
				":%s is bound as a value, so it would sort nothing; list its choices under executor.order_by", shorten(name))
			return false
		}
	}
	return true
}

// afterOrderBy holds the words that end an ORDER BY, in a statement, a window or an aggregate.
var afterOrderBy = []string{
	"limit", "offset", "fetch", "for", "lock", "option", "on", "returning", "union", "rows", "range", "groups", "separator",
}

func isOrderItem(st *sqlcheck.Statement, token int) bool {
	next := st.At(token + 1)
	ends := token+1 == len(st.Tokens) || next.Is(",") || next.Is(")") || next.IsAny(afterOrderBy...)
	return ends && beginsOrderItem(st, token)
}

func beginsOrderItem(st *sqlcheck.Statement, token int) bool {
	if previous := st.At(token - 1); !previous.Is("by") && !previous.Is(",") {
		return false
	}
	depth := st.At(token).Depth
	for i := token - 1; i > 0 && st.At(i).Depth >= depth; i-- {
		switch t := st.At(i); {
		case t.Depth > depth, st.At(i - 1).Is("."):
		case t.Is("by"):
			return st.At(i-1).Is("order") || st.At(i-1).Is("siblings")
		case t.Is("limit"), t.Is("for"), t.Is("on"), t.Is("returning"), t.Is("select"):
			return false
		}
	}
	return false
}
