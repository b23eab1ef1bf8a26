package capfile

import (
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
	"github.com/onprest-go/onprest/sqlcheck"
)

// readOutput reads the output of c, whose SQL is nil if it has a problem. ok is
// false if nil columns would publish more than the file means to.
func (r *reader) readOutput(m *mapping, engines []dialect.Traits, c *Capability) (ok bool) {
	c.Output.Pos = m.pos
	data := m.node("data")
	if data != nil && data.Kind != yamltree.Null && (data.Kind != yamltree.Map || len(data.Fields) > 0) {
		r.report(data.Pos, "output.data must be {}; declare columns under output.items.properties")
	}
	r.readInsertID(m, engines, c)
	c.Output.File = r.readFiles(m, c)
	c.Output.Data = c.Output.File == nil || m.has("data")
	switch {
	case c.SQL == nil:
	case !c.GivesRows:
		m.forbid("items", "output.items cannot apply to %s, which gives only a count; remove it", c.SQL.Verb)
		return true
	case m.lacks("data") && m.lacks("items") && m.lacks("files") && len(m.refused) == 0:
		subject := "a SELECT"
		if c.SQL.Verb != sqlcheck.Select {
			subject = "a write that returns rows"
		}
		r.report(m.pos, "%s must say what it publishes; list its columns under output.items.properties, "+
			"or add output: {data: {}} for all of them", subject)
	}
	if !m.has("items") {
		return m.lacks("items") && len(m.refused) == 0
	}
	c.Output.Columns = r.readItems(m.child("items", itemsKeys))
	return c.Output.Columns != nil
}

func (r *reader) readInsertID(m *mapping, engines []dialect.Traits, c *Capability) {
	switch {
	case c.SQL == nil:
	case c.SQL.Verb != sqlcheck.Insert:
		m.forbid("insert_id", "insert_id cannot apply to %s, only to INSERT; remove it", c.SQL.Verb)
	case c.GivesRows:
		m.forbid("insert_id", "insert_id cannot apply to an INSERT that returns rows; remove it, and return the key as a column")
	case len(offering(engines, "insert_id")) == 0 && len(offering(engines, "returning")) == 0:
		m.forbid("insert_id", "%s gives no insert_id; remove it, and pass in a key that was read from a sequence", engines[0].Driver)
	case len(offering(engines, "insert_id")) == 0:
		m.forbid("insert_id", "%s gives no insert_id; remove it, and return the key as a column with executor.allow: [returning]", engines[0].Driver)
	}
	c.Output.InsertID = m.boolean("insert_id", false)
}

func (r *reader) readItems(m *mapping) []Column {
	m.prose("description")
	if v := m.scalar("type"); v.known && v.text != "object" {
		r.report(v.pos, "output.items describes one row, so its type is object; write that, or remove type")
	}
	if node := m.node("additionalProperties"); node != nil && (node.Kind != yamltree.Bool || node.Bool()) {
		r.report(node.Pos, "only declared columns are published, so additionalProperties is false; write that, or remove it")
	}

	fields, ok := m.entries("properties", "column")
	if len(fields) == 0 {
		if ok {
			r.report(m.pos, "output.items declares no column; list them under properties, or write data: {} in its place for all of them")
		}
		return nil
	}
	var columns []Column
	for _, f := range fields {
		declared, problems := schema.CompileColumn(f.Value)
		r.adopt("", problems)
		if len(problems) == 0 {
			columns = append(columns, Column{Name: f.Key, Pos: f.Pos, Schema: declared})
		}
	}
	r.checkRequired(m.node("required"), fields)
	return columns
}

func (r *reader) checkRequired(required *yamltree.Node, columns []yamltree.Field) {
	if required == nil {
		return
	}
	if required.Kind != yamltree.List {
		r.report(required.Pos, "required must be a list of columns; write it like [id, name]")
		return
	}
	names, declared := make([]string, len(columns)), make(map[string]bool, len(columns))
	for i, f := range columns {
		names[i], declared[f.Key] = f.Key, true
	}
	for _, item := range required.Items {
		if !declared[item.Text] {
			r.report(item.Pos, "required names %q, which is not a declared column%s", shorten(item.Text), yamltree.SuggestOrList(item.Text, names))
		}
	}
}
