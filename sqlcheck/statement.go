package sqlcheck

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Verb is the kind of a [Statement].
type Verb uint8

// The verbs that [Parse] accepts.
const (
	Select Verb = iota + 1
	Insert
	Update
	Delete
	Merge // only with [Allow.Merge]
)

// String returns the verb's keyword in upper case.
func (v Verb) String() string {
	switch v {
	case Select:
		return "SELECT"
	case Insert:
		return "INSERT"
	case Update:
		return "UPDATE"
	case Delete:
		return "DELETE"
	case Merge:
		return "MERGE"
	default:
		return "Verb(" + strconv.Itoa(int(v)) + ")"
	}
}

// A Statement is SQL that [Parse] accepted.
type Statement struct {
	// Text is the input up to the end of its last significant token. Offsets
	// in it are the input's, and more SQL can be appended to it. Hints and
	// comments before that end are kept.
	Text string
	// Tokens holds the significant tokens: no spaces, comments or semicolon.
	Tokens []Token
	Verb   Verb
	// VerbAt is the index in Tokens of the main verb, after any WITH.
	VerbAt int
	// Returning is the index in Tokens of a write's RETURNING, RETURN or
	// OUTPUT, or 0 if it has none.
	Returning int
	// Allow is what the statement was parsed with, whether it needs it or not.
	Allow Allow
	// Locks says that the statement asks for row locks, at any depth: FOR
	// UPDATE, FOR SHARE and their kin, or one of [Rules.LockHints].
	Locks bool
	// Names holds the distinct parameter names, in order of first use.
	Names []string
	// Uses holds every occurrence of a parameter, in order.
	Uses []Use

	rules                Rules
	targetFrom, targetTo int
}

// Target returns the tokens [from, to) of the name of the table that a write
// names first, with its qualifiers. The range is empty for a SELECT, and for a
// write to something in parentheses.
func (s *Statement) Target() (from, to int) { return s.targetFrom, s.targetTo }

// At returns Tokens[i]. If i is out of range it returns the zero Token, for
// which [Token.Is] is always false.
func (s *Statement) At(i int) Token {
	if i < 0 || i >= len(s.Tokens) {
		return Token{}
	}
	return s.Tokens[i]
}

// skip returns the index that follows i if that token is one of texts, and else i.
func (s *Statement) skip(i int, texts ...string) int {
	if s.At(i).IsAny(texts...) {
		return i + 1
	}
	return i
}

// skipPair is skip for a word and the one token that it takes.
func (s *Statement) skipPair(i int, word string) int {
	if s.At(i).Is(word) {
		return i + 2
	}
	return i
}

// Rewrite returns Text with each parameter replaced by placeholder(use), where
// use indexes Uses. It calls placeholder once for each use, in order. Nothing
// else changes, except that a space keeps a replacement from fusing with its
// neighbor: limit:n becomes limit $1.
func (s *Statement) Rewrite(placeholder func(use int) string) string {
	var out strings.Builder
	write := func(text string) {
		if s.fuse(out.String(), text) {
			out.WriteByte(' ')
		}
		out.WriteString(text)
	}
	done := 0
	for i, use := range s.Uses {
		t := s.Tokens[use.Token]
		write(s.Text[done:t.Offset])
		write(placeholder(i))
		done = t.end()
	}
	write(s.Text[done:])
	return out.String()
}

// fuse reports whether the engine would read the end of left and the start of
// right as one token.
func (s *Statement) fuse(left, right string) bool {
	a, _ := utf8.DecodeLastRuneInString(left)
	b, _ := utf8.DecodeRuneInString(right)
	if s.rules.isWordPart(b) {
		return s.rules.isWordPart(a) || a == '?' && s.rules.questionBinds()
	}
	return b == '\'' && (a == '\'' || isLetter(a))
}
