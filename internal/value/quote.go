package value

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// Text is most of most results, so these look at eight bytes at a time. The
// JSON library goes character by character.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// escapable sets the high bit of each ASCII byte of w that is below a space, a quote or a
// backslash. It may also set that of a byte that is not ASCII, or that is above one of those.
func escapable(w uint64) uint64 {
	return (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)
}

// padded returns fewer than eight bytes as a word, filled with a letter.
func padded(text []byte) uint64 {
	w := uint64(ones * 'a')
	for i := len(text) - 1; i >= 0; i-- {
		w = w<<8 | uint64(text[i])
	}
	return w
}

// isPlain reports whether text is ASCII that needs no escape.
func isPlain(text []byte) bool {
	if len(text) < 8 {
		w := padded(text)
		return (w|escapable(w))&highs == 0
	}
	for i := 0; i < len(text)-8; i += 8 {
		if w := binary.LittleEndian.Uint64(text[i:]); (w|escapable(w))&highs != 0 {
			return false
		}
	}
	w := binary.LittleEndian.Uint64(text[len(text)-8:])
	return (w|escapable(w))&highs == 0
}

func appendQuoted(dst, plain []byte) []byte {
	return append(append(append(dst, '"'), plain...), '"')
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// appendEscaped appends any text as a JSON string, with no more escapes than it needs.
func appendEscaped(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, ErrNotUTF8
	}
	dst = append(dst, '"')
	for len(text) > 0 {
		var w uint64
		if len(text) >= 8 {
			w = binary.LittleEndian.Uint64(text)
		} else {
			w = padded(text)
		}
		// The whole word is written, and then cut to what comes before the first escape.
		plain := min(bits.TrailingZeros64(escapable(w)&^w&highs)/8, len(text))
		dst = binary.LittleEndian.AppendUint64(dst, w)[:len(dst)+plain]
		if text = text[plain:]; plain == 8 || len(text) == 0 {
			continue
		}
		const hex = "0123456789abcdef"
		if c := text[0]; shortEscapes[c] != 0 {
			dst = append(dst, '\\', shortEscapes[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[1:]
	}
	return append(dst, '"'), nil
}
