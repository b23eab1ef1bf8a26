package sqlcheck

import "strings"

// markNames finds the tokens that follow a dot or AS. It goes left to right
// because AS can itself be a name: in "t.as into x", INTO is a keyword.
func (c *checker) markNames() {
	c.named = make([]bool, len(c.Tokens))
	for i := range c.Tokens {
		c.named[i] = c.At(i).Kind == Word && (c.At(i-1).Is(".") || c.keyword(i-1, "as"))
	}
}

// keyword reports whether token i is one of words, and not known to be a name.
func (c *checker) keyword(i int, words ...string) bool {
	return c.At(i).IsAny(words...) && !c.named[i]
}

// phrase reports whether the given keywords begin at token i.
func (c *checker) phrase(i int, phrase string) bool {
	for word := range strings.SplitSeq(phrase, " ") {
		if !c.keyword(i, word) {
			return false
		}
		i++
	}
	return true
}

// expectsOperand reports whether a value or a name must follow token i, so
// that neither a clause nor a statement can begin there.
func (c *checker) expectsOperand(i int) bool {
	if c.At(i).Is("*") {
		return !c.At(i-1).IsAny(".", ",", "select", "distinct", "all")
	}
	if t := c.At(i); t.Kind == Symbol {
		return !t.IsAny(")", "]", "}")
	}
	return c.keyword(i, "select", "distinct", "from", "join", "on", "into", "set", "where", "by", "having",
		"and", "or", "not", "in", "like", "escape", "between", "case", "when", "then", "else")
}

// readsAsName reports whether the neighbors of the unreserved word at i show
// it to be a column, a table or an alias.
func (c *checker) readsAsName(i int) bool {
	return c.named[i] || i == c.VerbAt+1 || c.expectsOperand(i-1) ||
		c.At(i+1).IsAny(",", ".", "=", "<", ">", "<=", ">=", "<>", "!=",
			"as", "from", "join", "inner", "cross", "where", "group", "order", "union", "is", "in", "and", "or")
}

// after returns the index that follows token i or, if that opens a
// parenthesis, the one that closes it.
func (c *checker) after(i int) int {
	if c.At(i).Is("(") {
		i = c.closing[i]
	}
	return i + 1
}

// afterOpenings skips the opening parentheses that begin at i.
func (c *checker) afterOpenings(i int) int {
	for c.At(i).Is("(") {
		i++
	}
	return i
}

// afterTop returns the index that follows TOP n [PERCENT] [WITH TIES] at i, or
// i if there is no such clause.
func (c *checker) afterTop(i int) int {
	if count := c.At(i + 1); !c.keyword(i, "top") || !count.Is("(") && count.Kind != Number && count.Kind != Param {
		return i
	}
	i = c.after(i + 1)
	if c.keyword(i, "percent") {
		i++
	}
	if c.phrase(i, "with ties") {
		i += 2
	}
	return i
}
