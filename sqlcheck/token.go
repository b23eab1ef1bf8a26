package sqlcheck

import (
	"slices"
	"strings"
)

// TokenKind says what a [Token] is. The zero Token has none of these kinds.
type TokenKind uint8

// The kinds of token.
const (
	Word        TokenKind = iota + 1 // a keyword or an unquoted identifier
	Quoted                           // a quoted identifier
	String                           // a string literal, with its prefix
	Number                           // a numeric literal, without a sign
	Param                            // :name
	Placeholder                      // the engine's own, such as $1 or ?
	Symbol                           // an operator or punctuation
	Space                            // a run of white space
	Comment                          // a comment or a hint
)

// A Token is one piece of a statement's text.
type Token struct {
	Kind TokenKind
	// Text is the token exactly as written.
	Text string
	// Offset is where Text begins in the input, in bytes.
	Offset int
	// Depth counts the enclosing parentheses. A parenthesis has the depth of
	// what is outside it.
	Depth int
}

// Is reports whether t is the given symbol or unquoted word. A word is given
// in lower case, and matches in any ASCII case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && hasPrefixFold(t.Text, text)
}

// Name returns a Word's text, a Quoted's text without its quoting, or a
// Param's name without the colon. For other kinds it returns "". The escapes
// in U&"..." are left as written.
func (t Token) Name() string {
	switch t.Kind {
	case Word:
		return t.Text
	case Param:
		return strings.TrimPrefix(t.Text, ":")
	case Quoted:
		return unquote(t.Text)
	default:
		return ""
	}
}

func unquote(text string) string {
	open := strings.IndexAny(text, "\"`[")
	if open < 0 {
		return text
	}
	quote := string(closer(rune(text[open])))
	return strings.ReplaceAll(strings.TrimSuffix(text[open+1:], quote), quote+quote, quote)
}

// IsAny reports whether t [Token.Is] one of texts.
func (t Token) IsAny(texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

func (t Token) isIdentifier() bool { return t.Kind == Word || t.Kind == Quoted }

// isName also admits a string, which SQLite takes for a name.
func (t Token) isName() bool { return t.isIdentifier() || t.Kind == String }

func (t Token) end() int { return t.Offset + len(t.Text) }

// hasPrefixFold ignores ASCII case only, as the engines do for keywords.
// Unicode folding would take "ſelect" for SELECT.
func hasPrefixFold(s, lowerPrefix string) bool {
	if len(s) < len(lowerPrefix) {
		return false
	}
	for i := range len(lowerPrefix) {
		if lower(s[i]) != lowerPrefix[i] {
			return false
		}
	}
	return true
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}
