package sqlcheck

const (
	declaresRoutine = "WITH FUNCTION and WITH PROCEDURE declare code inside the statement; store it in the database instead"
	withForm        = "this WITH is not a list of common table expressions; write each as name AS (SELECT ...)"
	withOnlyReads   = "a common table expression may only read; make it a SELECT, and give a write its own capability"
)

func (c *checker) checkWith() {
	for i := range c.Tokens {
		switch {
		case !c.keyword(i, "with"):
		case c.declaresRoutine(i):
			c.refuse(i, declaresRoutine)
		case c.firstTable(i) == 0:
		case c.Allow.With:
			c.checkOnlyReads(i)
		default:
			c.refuse(i, "WITH (a common table expression) is not accepted; add with to executor.allow, or use a subquery or a view")
		}
	}
}

func (c *checker) declaresRoutine(with int) bool {
	return c.At(with+1).IsAny("function", "procedure") && c.At(with+2).isIdentifier() &&
		!c.At(with+2).Is("as") && !c.keyword(with-1, "start")
}

// checkOnlyReads checks the bodies of one WITH, and what it leads to unless that
// is the statement's own verb. A WITH inside either gets its own turn.
func (c *checker) checkOnlyReads(with int) {
	queries, end := c.withList(with)
	if end == 0 {
		c.refuse(with, withForm)
		return
	}
	if c.afterOpenings(end) != c.VerbAt {
		queries = append(queries, end)
	}
	for _, i := range queries {
		i = c.afterOpenings(i)
		if !c.At(i).IsAny("select", "values", "table") && (!c.At(i).Is("with") || c.firstTable(i) == 0) {
			c.refuse(min(i, len(c.Tokens)-1), withOnlyReads)
		}
	}
}

// withList returns the opening parenthesis of each body of the WITH at the given
// index, and the index that follows the list, which is 0 if the list is malformed.
func (c *checker) withList(with int) (bodies []int, end int) {
	for name := c.firstTable(with); name > 0; name = end + 1 {
		body := c.tableBody(name)
		if !c.At(body).Is("(") || body == 0 {
			break
		}
		bodies = append(bodies, body)
		if end = c.afterCycle(c.afterSearch(c.after(body))); !c.At(end).Is(",") {
			return bodies, end
		}
	}
	return nil, 0
}

// firstTable returns the index of the first name that a WITH defines, or 0 for
// WITH TIME ZONE, WITH ORDINALITY, WITH (NOLOCK) and every other use of the word.
func (c *checker) firstTable(with int) int {
	switch {
	case c.tableBody(with+1) > 0:
		return with + 1
	case c.At(with+1).Is("recursive") && c.tableBody(with+2) > 0:
		return with + 2
	default:
		return 0
	}
}

// tableBody returns the index that follows "name [(columns)] AS [[NOT]
// MATERIALIZED]" at i, or 0 if that is not there.
func (c *checker) tableBody(i int) int {
	if !c.At(i).isName() {
		return 0
	}
	i++
	if c.At(i).Is("uescape") {
		i += 2
	}
	if c.At(i).Is("(") {
		i++
		for c.At(i).isName() || c.At(i).Is(",") {
			i++
		}
		i++
	}
	if !c.At(i).Is("as") || !c.At(i+1).IsAny("(", "not", "materialized") {
		return 0
	}
	return c.skip(c.skip(i+1, "not"), "materialized")
}

// afterSearch skips "SEARCH DEPTH FIRST BY columns SET name".
func (c *checker) afterSearch(i int) int {
	if !c.At(i).Is("search") || !c.At(i+3).Is("by") {
		return i
	}
	return c.skipPair(c.afterColumns(i+4), "set")
}

// afterCycle skips "CYCLE columns SET name [TO value DEFAULT value] [USING name]",
// and MariaDB's "CYCLE columns RESTRICT".
func (c *checker) afterCycle(i int) int {
	if !c.At(i).Is("cycle") {
		return i
	}
	i = c.afterColumns(i + 1)
	for _, word := range []string{"set", "to", "default", "using"} {
		i = c.skipPair(i, word)
	}
	return c.skip(i, "restrict")
}

func (c *checker) afterColumns(i int) int {
	for {
		i = c.skipPair(c.skip(i+1, "asc", "desc"), "nulls")
		if !c.At(i).Is(",") {
			return i
		}
		i++
	}
}
