package capfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// objectName is a table's or a function's name as the catalog has it.
type objectName struct{ schema, name string }

// qualifiedName is an objectName as it stands in the file.
type qualifiedName struct {
	objectName
	text string
	pos  Pos
}

const namePart = `("(?:[^"]|"")+"|[^."][^.]*)`

var qualifiedForm = regexp.MustCompile(`^` + namePart + `\.` + namePart + `$`)

// qualifiedNames returns the words that are of the form schema.name, each object once.
func (r *reader) qualifiedNames(words []scalar) (names []qualifiedName) {
	unquote := func(part string) string {
		if part[0] != '"' {
			return part
		}
		return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
	}
	seen := map[objectName]bool{}
	for _, v := range words {
		parts := qualifiedForm.FindStringSubmatch(v.text)
		if parts == nil {
			r.report(v.pos, "%q is not a schema and a name; write it like public.name, with double quotes around a part that holds a dot", shorten(v.text))
			continue
		}
		object := objectName{unquote(parts[1]), unquote(parts[2])}
		if seen[object] {
			r.report(v.pos, "%s has %s twice; keep one", v.key, shorten(v.text))
			continue
		}
		seen[object] = true
		names = append(names, qualifiedName{object, v.text, v.pos})
	}
	return names
}

func (r *reader) readPackTables(m *mapping) (tables []PackTable) {
	if m.lacks("allowed_tables") {
		for _, key := range []string{"allowed_columns", "json_columns"} {
			m.forbid(key, "%s has no effect without allowed_tables; list its tables there", key)
		}
		return nil
	}
	words, ok := m.words("allowed_tables", "public.orders")
	if ok && len(words) == 0 {
		r.report(m.node("allowed_tables").Pos, "allowed_tables is empty; list the tables that may be written, or make the pack read-only")
	}
	allowed := r.qualifiedNames(words)
	var known []qualifiedName
	if ok && len(allowed) == len(words) {
		known = allowed
	}
	columns, complete := r.readColumnLists(m, "allowed_columns", known)
	jsonColumns, _ := r.readColumnLists(m, "json_columns", known)

	for _, q := range allowed {
		table := PackTable{Schema: q.schema, Name: q.name, Pos: q.pos}
		for _, v := range columns[q.objectName] {
			table.Columns = append(table.Columns, v.text)
		}
		if table.Columns == nil && complete {
			r.report(q.pos, "%s has no allowed_columns; list there the columns that may be written", shorten(q.text))
		}
		for _, v := range jsonColumns[q.objectName] {
			if table.Columns != nil && !slices.Contains(table.Columns, v.text) {
				r.report(v.pos, "%q is not among the allowed_columns of %s; add it there, or remove it here", shorten(v.text), shorten(q.text))
			}
			table.JSONColumns = append(table.JSONColumns, v.text)
		}
		tables = append(tables, table)
	}
	return tables
}

// readColumnLists reads columns by table. allowed is empty if the tables are
// not known. complete is false if a problem may hide a table's columns.
func (r *reader) readColumnLists(m *mapping, key string, allowed []qualifiedName) (lists map[objectName][]scalar, complete bool) {
	fields, complete := m.entries(key, "table's columns")
	before := len(r.problems)
	tables, byText := make([]scalar, len(fields)), make(map[string]yamltree.Field, len(fields))
	for i, f := range fields {
		tables[i], byText[f.Key] = scalar{key: key, pos: f.Pos, text: f.Key}, f
	}
	texts, isAllowed := make([]string, len(allowed)), make(map[objectName]bool, len(allowed))
	for i, q := range allowed {
		texts[i], isAllowed[q.objectName] = q.text, true
	}
	lists = map[objectName][]scalar{}
	for _, q := range r.qualifiedNames(tables) {
		if len(allowed) > 0 && !isAllowed[q.objectName] {
			r.report(q.pos, "%s is not in allowed_tables%s", shorten(q.text), yamltree.SuggestOrList(q.text, texts))
		}
		lists[q.objectName], _ = r.words(byText[q.text], "id, name")
	}
	return lists, complete && len(r.problems) == before
}
