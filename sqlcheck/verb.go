package sqlcheck

import "strings"

const useVerb = "write one SELECT, INSERT, UPDATE or DELETE"

// findVerb sets the statement's verb. It reports false for a statement of
// another kind, to which the remaining rules would only add noise.
func (c *checker) findVerb() bool {
	c.VerbAt = c.afterOpenings(0)
	opening := 0
	if with := c.VerbAt; c.At(with).Is("with") {
		if c.declaresRoutine(with) {
			c.refuse(with, declaresRoutine)
			return false
		}
		_, end := c.withList(with)
		if end == 0 {
			c.refuse(with, withForm)
			return false
		}
		c.VerbAt = c.afterOpenings(end)
		if with == 0 {
			opening = end
		}
	}
	c.Verb = verbOf(c.At(c.VerbAt))
	switch {
	case c.VerbAt >= len(c.Tokens):
		c.refuse(0, "the statement has no verb; "+useVerb)
		return false
	case c.Verb == 0, c.Verb == Merge && !c.Allow.Merge:
		c.refuse(c.VerbAt, wrongVerb(c.At(c.VerbAt)))
		return false
	case c.Verb != Select && c.At(opening).Is("("):
		c.refuse(opening, "only a SELECT may be in parentheses; remove those around the "+c.Verb.String())
	}
	return true
}

func verbOf(t Token) Verb {
	switch {
	case t.Is("select"):
		return Select
	case t.Is("insert"):
		return Insert
	case t.Is("update"):
		return Update
	case t.Is("delete"):
		return Delete
	case t.Is("merge"):
		return Merge
	default:
		return 0
	}
}

func wrongVerb(t Token) string {
	word := strings.ToUpper(t.Text)
	switch {
	case t.Is("merge"):
		return "MERGE is not accepted; add merge to executor.allow, or write an INSERT or an UPDATE"
	case t.Is("replace"):
		return "REPLACE deletes conflicting rows without counting them; use INSERT with ON CONFLICT or ON DUPLICATE KEY UPDATE"
	case t.IsAny("create", "alter", "drop", "truncate", "rename", "comment", "grant", "revoke"):
		return word + " is DDL, which belongs in a migration; " + useVerb
	case t.IsAny("call", "exec", "execute", "do", "declare"):
		return word + " runs a procedure or a block of code; " + useVerb
	case t.IsAny("begin", "start", "commit", "rollback", "savepoint", "release", "end", "abort"):
		return word + " is transaction control, and each call already runs in a transaction; " + useVerb
	case t.Kind == Word:
		return "a statement cannot begin with " + word + "; " + useVerb
	default:
		return "the statement does not begin with a verb; " + useVerb
	}
}

// afterModifiers returns the index of a write's table, or of the INTO or FROM
// before it.
func (c *checker) afterModifiers() int {
	i := c.VerbAt + 1
	for c.keyword(i, c.rules.Modifiers...) {
		i++
	}
	return c.afterTop(i)
}

func (c *checker) findTarget() {
	if c.Verb == Select {
		return
	}
	from := c.skip(c.afterModifiers(), "into", "from")
	// ONLY is not reserved everywhere, and an INSERT takes none.
	if next := c.At(from + 1); c.Verb != Insert && c.At(from).Is("only") {
		if next.Is("(") {
			from += 2
		} else if next.isIdentifier() && !next.IsAny("set", "where", "as", "using") && from+1 != c.Returning {
			from++
		}
	}
	to := from
	for i := from; c.At(i).isName(); {
		i++
		to = i
		// Transact-SQL leaves out a schema as in crm..customers.
		if i = c.skip(c.skip(i, "."), "."); i == to {
			break
		}
	}
	if to > from {
		c.targetFrom, c.targetTo = from, to
	}
}
