package capfile

import (
	"time"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// ToolPack is one set of tools for exploring a database without SQL.
type ToolPack struct {
	// Name and an underscore begin the name of each tool.
	Name   string
	Pos    Pos
	Source *Source
	// Policy takes nothing from the file's defaults.
	Policy                                    Policy
	MaxCellBytes, MaxInsertRows, MaxFileBytes int64
	WriteTimeout                              time.Duration
	// Tables is nil without allowed_tables.
	Tables    []PackTable
	Functions []PackFunction
}

// PackTable is a table that the writing tools may reach.
type PackTable struct {
	Schema, Name string
	Pos          Pos
	// Columns is never empty, and holds all of JSONColumns.
	Columns, JSONColumns []string
}

// PackFunction is a function that plans may call besides the built-in ones.
type PackFunction struct {
	Schema, Name string
	Pos          Pos
}

// toolNames returns the names of the tools that the pack has.
func (p *ToolPack) toolNames() []string {
	tools := []string{"get_schema_details", "list_schemas", "preview_data", "query"}
	if !p.Policy.ReadOnly {
		tools = append(tools, "insert")
	}
	if p.Tables != nil {
		tools = append(tools, "insert_from_file", "update_from_file")
	}
	for i, tool := range tools {
		tools[i] = p.Name + "_" + tool
	}
	return tools
}

func (r *reader) readToolPacks(top *mapping) {
	fields, _ := top.entries("toolpacks", "tool pack")
	for _, f := range fields {
		r.subject = "tool pack " + shorten(f.Key)
		if p := r.readToolPack(f, top.node("capabilities")); p != nil {
			r.file.ToolPacks = append(r.file.ToolPacks, p)
		}
	}
	r.subject = ""
}

// readToolPack returns nil after any problem, which might have left an allowlist too wide.
func (r *reader) readToolPack(f yamltree.Field, capabilities *yamltree.Node) *ToolPack {
	before := len(r.problems)
	m := r.open(nil, packKeys, f.Pos, f.Value)
	declared := r.findSource(m)
	if len(declared.engines) > 0 && len(offering(declared.engines, "toolpacks")) == 0 {
		r.report(f.Pos, "%s offers no tool pack; name a postgres source, or remove the pack", declared.engines[0].Driver)
	}
	p := &ToolPack{Name: f.Key, Pos: f.Pos, Source: declared.source}
	r.readPackPolicy(m, p)
	p.Tables = r.readPackTables(m)
	functions, _ := m.words("functions", "public.mask_email")
	for _, q := range r.qualifiedNames(functions) {
		p.Functions = append(p.Functions, PackFunction{Schema: q.schema, Name: q.name, Pos: q.pos})
	}
	for _, tool := range p.toolNames() {
		if p.Name == "" || !isCapabilityName(tool) {
			r.report(f.Pos, "this cannot begin a tool's name; use at most %d of A-Z, a-z, 0-9, _, - and ., and start with a letter or _",
				64-len(tool)+len(p.Name))
			break
		}
		if capabilities.Get(tool) != nil {
			r.report(f.Pos, "the tool %s has the name of a capability; rename the pack or the capability", tool)
		}
	}
	if len(r.problems) > before || p.Source == nil {
		return nil
	}
	return p
}

func (r *reader) readPackPolicy(pack *mapping, p *ToolPack) {
	m := pack.child("policy", packPolicyKeys)
	before := len(r.problems)
	readOnly := m.boolean("readonly", true)
	if readOnly && len(r.problems) == before && !m.inDoubt("readonly") {
		const unused = "%s applies only to the writing tools, and this pack is read-only; set readonly: false in its policy, or remove %[1]s"
		for _, key := range []string{"allowed_tables", "allowed_columns", "json_columns"} {
			pack.forbid(key, unused, key)
		}
		for _, key := range []string{"max_affected_rows", "max_insert_rows", "max_file_bytes", "write_timeout"} {
			m.forbid(key, unused, key)
		}
	}
	limits := builtinPolicy
	// A plan nests several levels for each expression.
	limits.ReadOnly, limits.Input.Depth = readOnly, 128
	p.Policy = readLimits(m, limits)
	p.MaxCellBytes = m.size("max_cell_bytes", 64<<10)
	p.MaxInsertRows = m.count("max_insert_rows", 1_000_000, maxLimit)
	p.MaxFileBytes = m.size("max_file_bytes", 256<<20)
	p.WriteTimeout = m.duration("write_timeout", 300*time.Second)
}
