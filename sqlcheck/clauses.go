package sqlcheck

import "strings"

// checkRowClause finds RETURNING or one of its kin, and refuses it unless it is allowed.
func (c *checker) checkRowClause() {
	// Inside parentheses RETURNING gives a JSON function its type, and a word
	// that ends the statement has nothing to return.
	for i := c.VerbAt + 1; c.Verb != Select && i < len(c.Tokens)-1; i = c.after(i) {
		if t := c.At(i); t.IsAny(c.rules.RowClauses...) && !c.readsAsName(i) {
			c.Returning = i
			if !c.Allow.Returning {
				c.refuse(i, strings.ToUpper(t.Text)+" is not accepted, since a write gives only a count; add returning to executor.allow, or remove it")
			}
			return
		}
	}
}

func (c *checker) checkInto() {
	target := c.afterModifiers()
	for i := range c.Tokens {
		switch {
		case !c.keyword(i, "into"), (c.Verb == Insert || c.Verb == Merge) && i == target:
		case c.Returning > 0 && i > c.Returning:
			// A clause that is refused as a whole needs no second problem.
			if c.Allow.Returning {
				c.refuse(i, strings.ToUpper(c.At(c.Returning).Text)+" ... INTO sends the rows to a table or to variables, not to the caller; remove INTO and its targets")
			}
		case c.Verb == Select:
			c.refuse(i, "SELECT ... INTO stores its rows in a table, a file or a variable; remove INTO, or use INSERT ... SELECT")
		default:
			c.refuse(i, "INTO belongs only straight after INSERT or MERGE, since a statement writes to one table; remove this one")
		}
	}
}

func (c *checker) checkRefusals() {
	modifiersEnd := min(c.afterModifiers(), len(c.Tokens))
	for _, r := range c.rules.Refusals {
		start, end := 0, len(c.Tokens)
		if r.Modifier {
			start, end = c.VerbAt, modifiersEnd
		}
		for i := start; i < end; i++ {
			if c.phrase(i, r.Phrase) {
				c.refuse(i, r.Message)
			}
		}
	}
}
