package capfile

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"sync"

	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
	"github.com/onprest-go/onprest/sqlcheck"
)

var nameForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// isCapabilityName reports whether name fits a URL's path and an MCP tool's name with no escaping.
func isCapabilityName(name string) bool { return len(name) <= 64 && nameForm.MatchString(name) }

func (r *reader) readCapabilities(top *mapping) {
	fields, ok := top.entries("capabilities", "capability")
	if ok && len(fields) == 0 && len(top.refused) == 0 && !hasEntries(top.node("toolpacks")) {
		r.report(top.pos, "the file has no capability; add one under capabilities")
	}
	// Capabilities owe nothing to each other, so each part of a large file has a reader of its own.
	const leastPerReader = 32
	var readers []*reader
	var running sync.WaitGroup
	for part := range slices.Chunk(fields, max(leastPerReader, len(fields)/runtime.GOMAXPROCS(0)+1)) {
		own := *r
		own.problems, readers = nil, append(readers, &own)
		running.Go(func() {
			for _, f := range part {
				own.subject = shorten(f.Key)
				if c := own.readCapability(f); c != nil {
					own.file.Capabilities = append(own.file.Capabilities, c)
				}
			}
		})
	}
	running.Wait()
	for _, own := range readers {
		r.problems, r.file.Capabilities = append(r.problems, own.problems...), append(r.file.Capabilities, own.file.Capabilities...)
	}
}

// hasEntries also holds for a node of the wrong kind, which is reported where it is read.
func hasEntries(n *yamltree.Node) bool {
	return n != nil && n.Kind != yamltree.Null && (n.Kind != yamltree.Map || len(n.Fields) > 0)
}

// readCapability returns nil unless the capability can be checked on its database.
func (r *reader) readCapability(f yamltree.Field) *Capability {
	named := isCapabilityName(f.Key)
	if !named {
		r.report(f.Pos, "this cannot be a capability's name; use at most 64 of A-Z, a-z, 0-9, _, - and ., and start with a letter or _")
	}
	m := r.open(nil, capabilityKeys, f.Pos, f.Value)
	c := &Capability{Name: f.Key, Pos: f.Pos, Description: m.prose("description")}

	e := r.readExecutor(m.child("executor", executorKeys), c)
	bound := r.readInput(m, e, c) && e.written != nil && e.namesKnown && r.bindParams(e, c)
	allowed := r.readPolicy(m.child("policy", policyKeys), c)
	declared := r.readOutput(m.child("output", outputKeys), e.engines, c)
	r.readExamples(m, c)
	r.readAnnotations(m.child("annotations", annotationKeys), c, allowed)

	if named && e.sound && bound && allowed && declared && c.Source != nil {
		return c
	}
	return nil
}

func (r *reader) readExamples(m *mapping, c *Capability) {
	list := m.node("examples")
	if list == nil || list.Kind == yamltree.Null {
		return
	}
	if list.Kind != yamltree.List {
		r.report(list.Pos, "examples must be a list, not %s; start each example with - params:", list.Kind)
		return
	}
	for _, item := range list.Items {
		example := r.open(m, exampleKeys, item.Pos, item)
		example.prose("name")
		example.prose("description")

		node, params := example.node("params"), []byte("{}")
		switch {
		case example.inDoubt("params"):
			continue
		case node == nil || node.Kind == yamltree.Null:
			node = item
		case node.Kind != yamltree.Map:
			r.report(node.Pos, "params must be a mapping, not %s; write each value under its parameter's name", node.Kind)
			continue
		default:
			params = node.JSON()
		}
		if c.Input != nil && r.checkExample(c, node, params) {
			c.Examples = append(c.Examples, params)
		}
	}
}

func (r *reader) checkExample(c *Capability, node *yamltree.Node, params []byte) bool {
	_, err := c.Input.FromJSON(params, c.Policy.Input)
	if invalid, ok := errors.AsType[*schema.InvalidError](err); ok {
		for _, field := range invalid.Fields {
			pos := node.Pos
			if value := node.Get(field.Name); value != nil {
				pos = value.Pos
			}
			r.report(pos, "in this example, %s %s; correct the example, or the input schema", field.Name, field.Problem)
		}
	} else if err != nil {
		r.report(node.Pos, "in this example, %v; shrink the example, or raise the limit", err)
	}
	return err == nil
}

// readAnnotations holds the hints to the policy only if policyKnown.
func (r *reader) readAnnotations(m *mapping, c *Capability, policyKnown bool) {
	reads := c.Policy.ReadOnly
	c.Annotations = Annotations{
		ReadOnly:    m.boolean("read_only", reads),
		Destructive: m.boolean("destructive", !reads && !onlyAdds(c.SQL)),
		Idempotent:  m.boolean("idempotent", reads),
		OpenWorld:   m.boolean("open_world", false),
	}
	if c.Annotations.ReadOnly && !reads && policyKnown {
		r.report(m.node("read_only").Pos, "read_only: true would tell callers that this write changes nothing; remove it")
	}
}

// onlyAdds reports whether st is an INSERT that cannot overwrite a row.
func onlyAdds(st *sqlcheck.Statement) bool {
	if st == nil || st.Verb != sqlcheck.Insert || st.At(st.VerbAt+1).Is("or") && st.At(st.VerbAt+2).Is("replace") {
		return false
	}
	return !slices.ContainsFunc(st.Tokens, func(t sqlcheck.Token) bool { return t.Is("update") })
}
