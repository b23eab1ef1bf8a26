package yamltree

import (
	"fmt"
	"strings"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Suggest returns `; did you mean "x"?` for the known word that is nearest to
// word, or "" if none is near. Case and separators make no difference.
func Suggest(word string, known []string) string {
	folded := fold(word)
	best, least := "", 1+min(2, len(folded)/3) // One slip is allowed from three letters on, two from six.
	for _, k := range known {
		candidate := fold(k)
		if k == word || max(len(candidate)-len(folded), len(folded)-len(candidate)) >= least {
			continue
		}
		if d := distance(folded, candidate); d < least {
			best, least = k, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// SuggestOrList is [Suggest], but lists the known words if none is near.
func SuggestOrList(word string, known []string) string {
	const most = 20
	switch mend := Suggest(word, known); {
	case mend != "":
		return mend
	case len(known) > most:
		return "; use one such as " + OneOf(known[:most])
	}
	return "; use " + OneOf(known)
}

// OneOf lists choices as "a, b or c".
func OneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func fold(s string) string { return strings.ToLower(separators.Replace(s)) }

// distance counts insertions, deletions, replacements and swaps of neighbors.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
