package sqlcheck

func (c *checker) hasLockClause() bool {
	for i, t := range c.Tokens {
		if !t.IsAny("for", "lock") {
			continue
		}
		if c.phrase(i, "for update") || c.phrase(i, "for no key update") ||
			c.phrase(i, "for key share") || c.phrase(i, "lock in share mode") {
			return true
		}
		// PIVOT (... FOR share IN (...)) names a column.
		if c.phrase(i, "for share") && !c.At(i+2).Is("in") {
			return true
		}
	}
	return false
}

// hasLockHint looks in the parentheses that follow WITH and, since a hint may
// omit that word, in any within a FROM clause. Elsewhere the same words are
// columns.
func (c *checker) hasLockHint() bool {
	type level struct{ hints, from bool }
	levels := []level{{}}
	for i, t := range c.Tokens {
		here := &levels[t.Depth]
		switch {
		case t.Is("("):
			inner := level{hints: here.from || c.keyword(i-1, "with"), from: here.from}
			levels = append(levels[:t.Depth+1], inner)
		case c.keyword(i, "from", "join"):
			here.from = true
		case c.keyword(i, "select", "where", "group", "order", "having"):
			*here = level{}
		case here.hints && c.keyword(i, c.rules.LockHints...):
			return true
		}
	}
	return false
}
