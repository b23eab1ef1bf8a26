package write

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/csvin"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/toolpack/workspace"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// spellings finds a name as it is or, if only one differs from it so little, in another case or without its spaces.
type spellings struct{ exact, folded map[string]string }

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func newSpellings(names []string) spellings {
	s, folds := spellings{map[string]string{}, map[string]string{}}, map[string]int{}
	for _, name := range names {
		s.exact[name], s.folded[fold(name)] = name, name
		folds[fold(name)]++
	}
	maps.DeleteFunc(s.folded, func(key, _ string) bool { return folds[key] > 1 })
	return s
}

func (s spellings) find(name string) (string, bool) {
	found, ok := s.exact[name]
	if !ok {
		found, ok = s.folded[fold(name)]
	}
	return found, ok
}

// names are all that a header may have.
type names struct {
	table           *table
	renames         schema.Object
	mapped, columns spellings
}

func newNames(t *table, renames schema.Object) names {
	return names{t, renames, newSpellings(renames.Names()), newSpellings(slices.Collect(maps.Keys(t.byName)))}
}

func (n names) known(name string) bool {
	_, isMapped := n.mapped.find(name)
	_, isColumn := n.columns.find(name)
	return isMapped || isColumn
}

// layout is how a file's cells go to columns.
type layout struct {
	fields []field
	// places has the index of each field's cell, and unnamed those of the nameless cells before named.
	places, unnamed []int
	// named is the header's width without empty names at its end, and header with them.
	named, header int
	// widest is the width of the narrowest row that is as wide as the header. If all end in a delimiter, it is more.
	widest int
	// titles has the place of each field's name, as the header spells it.
	titles map[string]int
}

func (n names) match(path workspace.Path, r *csvin.Reader) (l layout, _ error) {
	allowed := n.table.allowedNames()
	isNear := func(name string) bool { return yamltree.Suggest(name, allowed) != "" }
	// Such a row may be data, so it is not quoted.
	if !slices.ContainsFunc(r.Header, n.known) && !slices.ContainsFunc(r.Header[:min(len(r.Header), 100)], isNear) {
		return l, path.Invalid("has no header that names a column; add one, or set delimiter, column_map or, for UTF-16 without a byte-order mark, encoding" + tool.Mend("", allowed))
	}
	used := map[string]bool{}
	l.header, l.titles = len(r.Header), map[string]int{}
	for place, name := range r.Header {
		key, isMapped := n.mapped.find(name)
		if isMapped {
			used[key] = true
		} else if name == "" {
			l.unnamed = append(l.unnamed, place)
			continue
		}
		if l.named = place + 1; isMapped && n.renames.Get(key) == nil {
			continue
		}
		c, err := n.column(path, r.HeaderLine, name)
		if err != nil {
			return l, err
		}
		if slices.ContainsFunc(l.fields, func(f field) bool { return f.column == c }) {
			return l, path.Invalid("gives the column " + tool.Cite(c.Name) + " twice; remove one, or skip it with column_map")
		}
		l.fields, l.places, l.titles[name] = append(l.fields, field{column: c}), append(l.places, place), place
	}
	l.unnamed = slices.DeleteFunc(l.unnamed, func(place int) bool { return place >= l.named })
	switch unused := slices.DeleteFunc(n.renames.Names(), func(key string) bool { return used[key] }); {
	case len(unused) > 0: // If it is misspelled, what it was to skip would be loaded.
		key := unused[0]
		return l, tool.Invalid("source.column_map", "has "+tool.Cite(key)+", which the header does not"+yamltree.Suggest(key, r.Header))
	case len(l.fields) == 0:
		return l, tool.Invalid("source.column_map", "skips every column")
	}
	return l, nil
}

func (n names) column(path workspace.Path, line int64, name string) (*column, error) {
	t := n.table
	if key, isMapped := n.mapped.find(name); isMapped {
		to := n.renames.Text(key)
		c, err := t.writable("source.column_map", to, mayInsert)
		if errors.Is(err, errUnknown) {
			err = tool.Invalid("source.column_map", "leads to "+t.unknown(to))
		}
		return c, err
	}
	found, ok := n.columns.find(name)
	if !ok {
		return nil, path.Invalid(fmt.Sprintf("needs column_map to rename or skip a name in its header: line %d has %s", line, t.unknown(name)))
	}
	return t.writable("source.path", found, mayInsert)
}

// measure takes in a row's width, and reports whether the row fits as far as is known.
func (l *layout) measure(cells []csvin.Cell) bool {
	if len(cells) >= l.header && (l.widest == 0 || len(cells) < l.widest) {
		l.widest = len(cells)
	}
	return l.fits(cells)
}

// fits is false for a row with a cell too many even if its last is empty, since
// an unquoted delimiter may have moved the others.
func (l *layout) fits(cells []csvin.Cell) bool {
	return len(cells) >= l.named && len(cells) <= max(l.widest, l.header) &&
		!slices.ContainsFunc(cells[l.named:], func(c csvin.Cell) bool { return c.Text != "" })
}

func (l *layout) misfit(cells []csvin.Cell) string {
	if len(cells) < l.named {
		return fmt.Sprintf("the row has only %d of the header's %d cells", len(cells), l.named)
	}
	if l.header == 1 {
		return "the row has several cells under one name; if each line is one value, set delimiter to a character that none has"
	}
	return fmt.Sprintf("the row has more cells than the header's %d; put a cell that holds the delimiter in quotes", l.named)
}

// unnamedValue returns the place of a value that has no name above it, or -1.
func (l *layout) unnamedValue(cells []csvin.Cell) int {
	if len(cells) < l.named {
		return -1
	}
	for _, place := range l.unnamed {
		if cells[place].Text != "" {
			return place
		}
	}
	return -1
}
