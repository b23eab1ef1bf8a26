package sqlcheck

import "strings"

// cutUnseparated refuses a second statement that no semicolon announces, and
// drops the tokens from there on.
func (c *checker) cutUnseparated() {
	w := walk{
		checker: c, target: c.skip(c.afterModifiers(), "from", "into"),
		needsSource: c.Verb == Insert, needsSet: c.Verb == Update, needsUsing: c.Verb == Merge,
	}
	for i, t := range c.Tokens {
		if i == c.VerbAt || w.takesMergeAction(i) {
			continue
		}
		if !w.reservedForOthers(i) && (i < c.VerbAt || t.Depth > 0 || !w.beginsStatement(i)) {
			continue
		}
		if i < c.VerbAt {
			c.refuse(i, withOnlyReads)
			continue
		}
		if t.Kind == Word && !t.IsAny("select", "insert", "update", "delete") {
			c.refuse(i, strings.ToUpper(t.Text)+" belongs to a second statement, but "+oneStatement+" (if it is a name, quote it)")
		} else {
			c.refuse(i, "a second statement begins here, but "+oneStatement)
		}
		c.Tokens = c.Tokens[:i]
		return
	}
}

// A walk follows the top level of one statement, to know which of the words
// that could begin another still have a part to play in this one.
type walk struct {
	*checker
	target      int  // the index of a write's table
	needsSource bool // an INSERT has not reached its VALUES or SELECT
	needsSet    bool // an UPDATE has not reached its SET
	needsUsing  bool // a MERGE has not reached its USING
	mergeSource int  // the index that follows it
	mergeWords  bool // within the keywords of a MERGE's WHEN or THEN, where no operand fits
	ordered     bool // ORDER BY has passed, so OFFSET may come
	offset      bool // OFFSET has passed, so FETCH may come
	openCases   int
	selectList  int // the index that follows the latest TOP clause
}

// takesMergeAction reports whether i is the verb after a MERGE's THEN, and
// notes what must follow it.
func (w *walk) takesMergeAction(i int) bool {
	t := w.At(i)
	if w.Verb != Merge || t.Depth > 0 || w.openCases > 0 || !w.keyword(i-1, "then") {
		return false
	}
	w.needsSet = t.Is("update")
	return t.Is("update") || t.Is("insert") && w.At(i+1).IsAny("(", "values", "default") ||
		t.Is("delete") && (i+1 == len(w.Tokens) || w.At(i+1).IsAny("when", "output", "option"))
}

// reservedForOthers holds at any depth, since a write can be a derived table.
func (w *walk) reservedForOthers(i int) bool {
	switch t := w.At(i); {
	case t.Is("update"):
		return !w.keyword(i-1, "for")
	case t.Is("merge"):
		isHint := w.At(i+1).IsAny("join", "union")
		return !isHint && (w.At(i+1).Is("into") || w.Verb == Merge && !w.named[i] || !w.readsAsName(i))
	default:
		return t.IsAny("insert", "delete") || t.IsAny(w.rules.StatementWords...)
	}
}

// beginsStatement must be given each token outside parentheses, in order.
func (w *walk) beginsStatement(i int) bool {
	if w.Verb == Merge && w.openCases == 0 && w.keyword(i, "when", "then", "and", "=", ".", "values", "output") {
		w.mergeWords = w.keyword(i, "when", "then")
	}
	switch t := w.At(i); {
	case t.Is("select"):
		return !take(&w.needsSource) && !w.afterSetOperator(i)
	case t.Is("("):
		return w.opensStatement(i)
	case t.Is("set"):
		return !take(&w.needsSet)
	case t.Is("fetch"):
		return !take(&w.offset) || !w.At(i-1).IsAny("row", "rows") || w.At(i+2).Is("from")
	case t.Is("end"):
		w.openCases--
		return w.openCases < 0
	case t.IsAny("use", ":"): // a colon ends a label
		return true
	case t.IsAny(w.rules.UnreservedStatementWords...):
		return w.hasArguments(i) || !w.readsAsName(i) && !w.beforeOperand(i-1)
	case t.Is("using") && take(&w.needsUsing):
		w.mergeSource = i + 1
	case t.Is("case"):
		w.openCases++
	case t.Is("values"):
		w.needsSource = false
	case t.Is("order"):
		w.ordered = true
	case t.Is("top") && w.At(i-1).IsAny("select", "distinct", "all"):
		w.selectList = w.afterTop(i)
	case w.keyword(i, "offset"):
		w.offset = w.ordered && !w.expectsOperand(i-1)
	}
	return false
}

// hasArguments reports whether what follows the word at i could follow no name,
// as in THROW 50000, RECEIVE * FROM and SEND ON CONVERSATION.
func (w *walk) hasArguments(i int) bool {
	next := w.At(i + 1)
	return next.Kind == Number || next.Kind == Param || next.IsAny("top", "conversation") ||
		w.phrase(i+1, "* from") || w.phrase(i+1, "on conversation")
}

// opensStatement reports whether the parenthesis at i holds a query where the
// statement so far has no use for one.
func (w *walk) opensStatement(i int) bool {
	first := w.afterOpenings(i)
	if !w.At(first).Is("select") || w.At(i-1).Is("top") {
		return false
	}
	if w.mergeWords {
		return true
	}
	if w.At(i - 1).Is("values") {
		return first == i+1 || w.Verb != Insert && w.Verb != Merge || w.At(i-2).Is("default")
	}
	if w.needsSource && w.At(i-1).IsAny("as", "materialized") {
		return false // a common table expression, which has its own rule
	}
	if take(&w.needsSource) || w.beforeOperand(i-1) {
		return false
	}
	// A subquery that is an argument has parentheses of its own.
	return first == i+1 || !w.isFunction(i-1)
}

// isFunction reports whether the name that ends at i stands where a function
// can, which an alias or a write's table does not.
func (w *walk) isFunction(i int) bool {
	if !w.At(i).isIdentifier() || w.At(i).IsAny("null", "default", "user", "current_user", "session_user", "system_user", "current_timestamp") {
		return false
	}
	for w.At(i-1).Is(".") && w.At(i-2).isIdentifier() {
		i -= 2
	}
	return w.beforeOperand(i-1) && (w.Verb == Select || i != w.target)
}

// beforeOperand extends expectsOperand with the words that are not enough to
// tell in every engine, or without knowing what came before.
func (w *walk) beforeOperand(i int) bool {
	if i == w.selectList && w.At(i).Is("*") {
		return false
	}
	return w.expectsOperand(i) || w.afterSetOperator(i+1) || i+1 == w.selectList || i+1 == w.mergeSource ||
		w.keyword(i, "exists", "any", "some", "all") || w.offset && w.keyword(i, "offset") ||
		w.phrase(i-1, "cross apply") || w.phrase(i-1, "outer apply") || w.phrase(i-2, "at time zone") ||
		w.phrase(i-1, "fetch next") || w.phrase(i-1, "fetch first")
}

func (w *walk) afterSetOperator(i int) bool {
	return w.keyword(i-1, "union", "except", "intersect") || w.phrase(i-2, "union all")
}

// take clears a flag, and reports whether it was set.
func take(flag *bool) bool {
	was := *flag
	*flag = false
	return was
}
