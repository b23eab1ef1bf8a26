package capfile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/onprest-go/onprest/internal/yamltree"
	"github.com/onprest-go/onprest/sqlcheck"
)

// readFiles reads output.files. It returns nil if no file is offered.
func (r *reader) readFiles(output *mapping, c *Capability) *CSVFile {
	if !output.has("files") {
		return nil
	}
	if c.SQL != nil && (c.SQL.Verb != sqlcheck.Select || !c.Policy.ReadOnly) {
		r.report(output.field("files").Pos, "output.files applies only to a read-only SELECT; remove it")
		return nil
	}
	m := output.child("files", filesKeys)
	if v := m.scalar("format"); v.known && v.text != "csv" {
		r.report(v.pos, "the only format is csv; write that, or remove format")
	}
	file := &CSVFile{
		Filename:      c.Name + ".csv",
		FormulaEscape: m.boolean("formula_escape", true),
		NullText:      m.prose("null_text"),
	}
	switch v := m.scalar("filename"); {
	case !v.known:
	case strings.ContainsFunc(v.text, unfitForFilename), strings.Trim(v.text, ". ") == "":
		r.report(v.pos, "filename must be a plain name, with no slash, backslash or control character; write it like %s", shorten(file.Filename))
	default:
		file.Filename = v.text
	}
	if m.has("columns") {
		file.ColumnsPos = m.field("columns").Pos
		file.Columns = r.readFileColumns(m, output.node("items").Get("properties"))
	}
	return file
}

// unfitForFilename includes the marks that reverse text, which can disguise an extension.
func unfitForFilename(c rune) bool {
	return c == '/' || c == '\\' || unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)
}

// readFileColumns holds the columns to the declared ones, unless declared is nil.
func (r *reader) readFileColumns(m *mapping, declared *yamltree.Node) (columns []string) {
	words, ok := m.words("columns", "id, name")
	if ok && len(words) == 0 {
		r.report(m.node("columns").Pos, "columns is empty; list some, or remove it for all of them")
	}
	var names []string
	if declared != nil {
		for _, f := range declared.Fields {
			names = append(names, f.Key)
		}
	}
	for _, v := range words {
		if names != nil && !slices.Contains(names, v.text) {
			r.report(v.pos, "columns names %q, which is not a declared column%s", shorten(v.text), yamltree.SuggestOrList(v.text, names))
			continue
		}
		columns = append(columns, v.text)
	}
	return columns
}
