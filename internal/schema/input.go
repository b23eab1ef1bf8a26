// Package schema compiles the JSON Schemas of a capability file, and holds a
// call's parameters and a result's cells to them.
//
// A schema becomes a tree of rules. A value is walked beside that tree, which
// names its parts and checks the types and formats that binding relies on.
// Every other assertion is left to the JSON Schema library.
package schema

import (
	"fmt"
	"slices"
	"sync"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// Input is a capability's compiled input. It is safe for concurrent use.
type Input struct {
	root        *rule
	published   func() []byte
	properties  []Property
	hasDefaults bool
}

// Property is one declared parameter.
type Property struct {
	Name string
	Pos  yamltree.Pos
	// Kind is JSON for an object, Array for an array, and Null if no single type can be told.
	Kind                           dialect.Kind
	Required, HasDefault, Nullable bool
}

// Limits bound the input as JSON. Depth counts the outer object as 1, and Items
// counts the members and elements at every depth. Zero means no limit.
type Limits struct{ Bytes, Depth, Items int64 }

// CompileInput compiles a capability's input; nil declares no parameters. The
// Input is never nil: with problems, it holds what could be understood.
func CompileInput(n *yamltree.Node) (*Input, []yamltree.Problem) {
	c := compiler{input: true}
	if n != nil && n.Kind != yamltree.Null && n.Kind != yamltree.Map {
		c.report(n.Pos, "input must be a map, not %s; write properties: {NAME: {type: string}}", n.Kind)
	}
	if n == nil || n.Kind != yamltree.Map {
		n = mapNode(field("properties", mapNode()))
	}
	root := c.compile(n)
	in := &Input{root: root, published: sync.OnceValue(func() []byte { return root.publish().JSON() }), properties: parameters(root)}
	in.hasDefaults = slices.ContainsFunc(c.rules, func(r *rule) bool { return r.fallback != nil })
	return in, c.sortedProblems()
}

// MustInput compiles the input of a built-in tool from YAML or JSON, and panics
// if it has a problem.
func MustInput(yamlText string) *Input {
	root, unread := yamltree.Parse([]byte(yamlText))
	in, problems := CompileInput(root)
	if problems = append(unread, problems...); len(problems) > 0 {
		panic(fmt.Sprintf("schema: a built-in input is wrong: %v", problems))
	}
	return in
}

func parameters(root *rule) []Property {
	var properties []Property
	parts := root.reach((*rule).certain)
	for _, part := range parts {
		for _, m := range part.properties {
			if slices.ContainsFunc(properties, func(p Property) bool { return p.Name == m.name }) {
				continue
			}
			properties = append(properties, Property{
				Name:       m.name,
				Pos:        m.pos,
				Kind:       m.rule.kind(),
				Required:   slices.ContainsFunc(parts, func(r *rule) bool { return slices.Contains(r.required, m.name) }),
				HasDefault: m.rule.defaulted() != nil,
				Nullable:   check(m.rule, nil, false) == nil,
			})
		}
	}
	return properties
}

// JSON returns the schema to publish, with all that was implied written out.
// The caller must not change it.
func (in *Input) JSON() []byte { return in.published() }

// Properties returns the parameters in file order. The caller must not change them.
func (in *Input) Properties() []Property { return in.properties }

// FromGo validates Go values. Its error is an [*InvalidError] or a [*LimitError].
func (in *Input) FromGo(params map[string]any, l Limits) (Object, error) {
	g := goReader{budget: newBudget(l)}
	value := g.object(params, in.root)
	if g.exceeded != nil {
		return nil, g.exceeded
	}
	return in.accept(value, g.faulty)
}

// FromJSON validates a JSON object; blank data stands for an empty one. Its
// error is an [*InvalidError], a [*LimitError] or a [*SyntaxError].
func (in *Input) FromJSON(data []byte, l Limits) (Object, error) {
	b := newBudget(l)
	if !b.spend(len(data)) {
		return nil, b.exceeded
	}
	value, err := readObject(data, &b)
	if err != nil {
		return nil, err
	}
	return in.accept(value, b.faulty)
}

// accept fills in defaults last, so that oneOf and its like judge what the caller sent.
func (in *Input) accept(value any, faulty bool) (Object, error) {
	if fields := check(in.root, value, faulty); fields != nil {
		return nil, &InvalidError{Fields: fields}
	}
	if in.hasDefaults {
		value = filled(in.root, value, func(*rule) {})
	}
	return as[Object](value), nil
}
