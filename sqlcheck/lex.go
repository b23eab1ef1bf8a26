package sqlcheck

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lex splits sql into tokens, spaces and comments included. Put together they
// are sql, even when there is an error. The error is a [Problems].
func Lex(sql string, r Rules) ([]Token, error) {
	l := lex(sql, &r)
	return l.tokens, l.problems.err()
}

type lexer struct {
	src      string
	rules    *Rules
	pos      int    // where the token being read begins
	nesting  []byte // the open parentheses and subscript brackets
	depth    int    // how many of those are parentheses
	tokens   []Token
	problems Problems
	unclosed bool // the last token lacks its end
}

func lex(sql string, r *Rules) *lexer {
	l := &lexer{src: sql, rules: r, tokens: make([]Token, 0, min(len(sql)/2, 256))}
	l.checkEncoding()
	for l.pos < len(sql) {
		l.emit(l.next())
	}
	return l
}

// checkEncoding covers literals and comments too: some engines stop reading
// at a NUL, and a broken sequence may swallow the quote after it.
func (l *lexer) checkEncoding() {
	if i := strings.IndexByte(l.src, 0); i >= 0 {
		l.problems.add(i, "the statement holds a NUL byte; remove it")
	}
	for i, c := range l.src {
		if c == utf8.RuneError && !strings.HasPrefix(l.src[i:], string(utf8.RuneError)) {
			l.problems.add(i, "the statement is not valid UTF-8; save it in that encoding")
			return
		}
	}
}

func (l *lexer) emit(kind TokenKind, end int) {
	t := Token{Kind: kind, Text: l.src[l.pos:end], Offset: l.pos, Depth: l.depth}
	switch {
	case t.Is("("):
		l.nesting = append(l.nesting, '(')
		l.depth++
	case t.Is("["):
		l.nesting = append(l.nesting, '[')
	case t.Is("]") && l.inSubscript():
		l.nesting = l.nesting[:len(l.nesting)-1]
	case t.Is(")") && l.depth > 0:
		for l.inSubscript() {
			l.nesting = l.nesting[:len(l.nesting)-1]
		}
		l.nesting = l.nesting[:len(l.nesting)-1]
		l.depth--
		t.Depth--
	}
	l.tokens = append(l.tokens, t)
	l.pos = end
}

// next returns the kind and the end of the token at l.pos. It and the
// scanners that it tries agree that an end of 0 means "not here".
func (l *lexer) next() (TokenKind, int) {
	if end := l.skip(l.pos, isSpace); end > l.pos {
		return Space, end
	}
	if end := l.comment(); end > 0 {
		return Comment, end
	}
	if kind, end := l.quoted(); end > 0 {
		return kind, end
	}
	if end := l.param(); end > 0 {
		return Param, end
	}
	if end := l.placeholder(); end > 0 {
		return Placeholder, end
	}
	if end := l.number(); end > 0 {
		return Number, end
	}
	if end := l.word(); end > 0 {
		return Word, end
	}
	if end := l.symbol(); end > 0 {
		return Symbol, end
	}
	return l.stray()
}

func (l *lexer) param() int {
	if l.peek(l.pos) != ':' || !isLetter(l.peek(l.pos+1)) || l.colonSeparates() {
		return 0
	}
	return l.skip(l.pos+1, isNamePart)
}

// colonSeparates reports whether the colon at l.pos belongs to what it touches
// on its left, as in json_object('key':value) and tags[lo:hi].
func (l *lexer) colonSeparates() bool {
	switch left := l.last(); left.Kind {
	case String, Quoted:
		return true
	case Word, Number, Param, Placeholder:
		return l.inSubscript()
	default:
		return l.inSubscript() && left.IsAny(")", "]")
	}
}

func (l *lexer) placeholder() int {
	r, mark, next := l.rules, l.peek(l.pos), l.peek(l.pos+1)
	switch {
	case l.atSystemVariable(), mark == ':' && l.colonSeparates():
		return 0
	case mark == '?' && r.questionBinds(), isDigit(next) && strings.ContainsRune(r.NumberedMarks, mark):
		return l.skip(l.pos+1, isDigit)
	case r.isWordPart(next) && strings.ContainsRune(r.NamedMarks, mark):
		return l.skip(l.pos+1, r.isWordPart)
	default:
		return 0
	}
}

func (l *lexer) number() int {
	r, first := l.rules, l.peek(l.pos)
	if first == '.' {
		// Where a name may begin with a digit, t.1st is a column.
		if !isDigit(l.peek(l.pos+1)) || r.DigitsStartWords && l.last().Kind == Word {
			return 0
		}
	} else if !isDigit(first) {
		return 0
	}
	end, whole := l.numeral()
	if whole && r.DigitsStartWords && r.isWordPart(l.peek(end)) {
		return 0
	}
	if end < len(l.src) && strings.IndexByte(r.NumberSuffixes, lower(l.src[end])) >= 0 {
		end++
	}
	return end
}

// numeral returns the end of the number at l.pos, and whether it has neither
// a fraction nor an exponent.
func (l *lexer) numeral() (end int, whole bool) {
	if l.at("0x") {
		return l.digits(l.pos+2, isHexDigit), true
	}
	if (l.at("0b") || l.at("0o")) && isDigit(l.peek(l.pos+2)) {
		return l.digits(l.pos+2, isDigit), true
	}
	end, whole = l.digits(l.pos, isDigit), true
	if l.peek(end) == '.' {
		end, whole = l.digits(end+1, isDigit), false
	}
	if e := l.peek(end); e == 'e' || e == 'E' {
		exponent := end + 1
		if sign := l.peek(exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if isDigit(l.peek(exponent)) {
			return l.digits(exponent, isDigit), false
		}
	}
	return end, whole
}

// digits skips digits, and the underscores that group them.
func (l *lexer) digits(i int, digit func(rune) bool) int {
	for digit(l.peek(i)) || l.peek(i) == '_' && digit(l.peek(i+1)) {
		i++
	}
	return i
}

func (l *lexer) word() int {
	r, first := l.rules, l.peek(l.pos)
	switch {
	case l.atSystemVariable():
		return l.skip(l.pos+2, r.isWordPart)
	case isLetter(first), isDigit(first):
		return l.skip(l.pos, r.isWordPart)
	case strings.ContainsRune(r.WordStart, first):
		return l.skip(l.pos+1, r.isWordPart)
	default:
		return 0
	}
}

func (l *lexer) atSystemVariable() bool { return l.rules.SystemVariables && l.at("@@") }

// operators are the symbols of more than one character, longest first. None
// holds a character that begins a comment, a variable or a placeholder after
// its first, so taking one whole hides nothing.
var operators = []string{"<=>", "->>", "::", ":=", "<=", ">=", "<>", "!=", "=>", "->", "||", "<<", ">>", "&&"}

func (l *lexer) symbol() int {
	for _, op := range operators {
		if l.at(op) {
			return l.pos + len(op)
		}
	}
	if c := l.src[l.pos]; '!' <= c && c <= '~' && c != '\\' {
		return l.pos + 1
	}
	return 0
}

// stray reports a character that has no place outside quotes, and reads it as
// what was probably meant, so that one mistake makes one problem.
func (l *lexer) stray() (TokenKind, int) {
	c, size := utf8.DecodeRuneInString(l.src[l.pos:])
	end := l.pos + size
	switch {
	case c == 0, c == utf8.RuneError && size == 1: // checkEncoding has reported it
		return Space, end
	case isCurlyQuote(c):
		l.problems.add(l.pos, `curly quotes do not quote anything in SQL; retype them as ' or "`)
		end = l.skip(end, func(c rune) bool { return !isCurlyQuote(c) && c != '\'' && c != '"' && c != '\n' })
		_, size = utf8.DecodeRuneInString(l.src[end:])
		return String, end + size
	case c == '\u00a0', c == '\u202f':
		l.problems.add(l.pos, fmt.Sprintf("%U is a non-breaking space; retype it as a plain space", c))
		return Space, end
	case unicode.IsSpace(c), !unicode.IsGraphic(c):
		l.problems.add(l.pos, fmt.Sprintf("%U is an invisible character; remove it, or retype it as a plain space", c))
		return Space, end
	default:
		l.problems.add(l.pos, fmt.Sprintf("%#U has no meaning outside quotes; remove it, or quote the text or name that it is part of", c))
		return Symbol, end
	}
}

// peek returns the character at i, or -1 at the end of the input.
func (l *lexer) peek(i int) rune {
	if i >= len(l.src) {
		return -1
	}
	c, _ := utf8.DecodeRuneInString(l.src[i:])
	return c
}

// skip returns the end of the run of matching characters that begins at i.
func (l *lexer) skip(i int, match func(rune) bool) int {
	for n, c := range l.src[i:] {
		if !match(c) {
			return i + n
		}
	}
	return len(l.src)
}

func (l *lexer) at(lowerPrefix string) bool { return hasPrefixFold(l.src[l.pos:], lowerPrefix) }

func (l *lexer) last() Token {
	if len(l.tokens) == 0 {
		return Token{}
	}
	return l.tokens[len(l.tokens)-1]
}

func (l *lexer) inSubscript() bool {
	return len(l.nesting) > 0 && l.nesting[len(l.nesting)-1] == '['
}

func (r *Rules) isWordPart(c rune) bool { return isNamePart(c) || strings.ContainsRune(r.WordPart, c) }

func isNamePart(c rune) bool { return isLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c) }

func isLetter(c rune) bool { return c == '_' || unicode.IsLetter(c) }

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

func isHexDigit(c rune) bool { return isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

func isSpace(c rune) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func isCurlyQuote(c rune) bool { return '\u2018' <= c && c <= '\u201f' }
