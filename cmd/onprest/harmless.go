package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// isHarmful reports whether r could command a terminal, reorder a line or hide
// in it. The two joiners are left alone: Persian, Indic scripts and emoji need them.
func isHarmful(r rune) bool {
	const lineSeparator, paragraphSeparator = '\u2028', '\u2029'
	return unicode.IsControl(r) || r == lineSeparator || r == paragraphSeparator ||
		r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r)
}

// harmless returns text on one line, with harmful characters as Go escapes.
func harmless(text string) string {
	return escapeHarmful(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// harmlessLines is [harmless] for a message of several lines, which may be indented.
func harmlessLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = harmless(line)
	}
	return strings.Join(lines, "\n")
}

// harmlessJSON returns compact JSON with the same value. It is used for pipes
// too, since most of those end at a terminal.
func harmlessJSON[T string | []byte](document T) T {
	return escapeHarmful(document, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// escapeHarmful also replaces bytes that are not UTF-8, which may be 8-bit controls.
func escapeHarmful[T string | []byte](text T, escape func(rune) string) T {
	var escaped []byte
	copied := 0
	for i := 0; i < len(text); {
		if ' ' <= text[i] && text[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
		if isHarmful(r) {
			escaped, copied = append(append(escaped, text[copied:i]...), escape(r)...), i+size
		} else if size == 1 {
			escaped, copied = utf8.AppendRune(append(escaped, text[copied:i]...), r), i+size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return T(append(escaped, text[copied:]...))
}
