package capfile

import (
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// maxVariants bounds the statements that are checked at load, and prepared on each connection.
const maxVariants = 64

// order is one entry of executor.order_by.
type order struct {
	name string
	pos  Pos
	// choices holds each choice's name and clause.
	choices []yamltree.Field
}

func (o order) choiceNames() []string {
	names := make([]string, len(o.choices))
	for i, choice := range o.choices {
		names[i] = choice.Key
	}
	return names
}

func (e *executor) isOrder(name string) bool {
	return slices.ContainsFunc(e.orders, func(o order) bool { return o.name == name })
}

// readOrders returns the entries that have choices. known is false if there may be others.
func (r *reader) readOrders(m *mapping) (orders []order, known bool) {
	fields, known := m.entries("order_by", "parameter's choices")
	variants := 1
	for _, f := range fields {
		if len(f.Value.Fields) == 0 {
			r.report(f.Pos, `%s needs its choices, each with a clause; write it like {newest: "placed desc, id", name: "name, id"}`, shorten(f.Key))
			known = false
			continue
		}
		if variants *= len(f.Value.Fields); variants > maxVariants || len(orders) == maxVariants {
			r.report(f.Pos, "order_by makes more than %d statements; offer fewer choices, or split the capability", maxVariants)
			return nil, false
		}
		orders = append(orders, order{name: f.Key, pos: f.Pos, choices: f.Value.Fields})
	}
	return orders, known
}

// declareOrders returns input with each order's property, or its enum, added where it is missing.
func declareOrders(input *yamltree.Node, orders []order) *yamltree.Node {
	properties := input.Get("properties")
	if len(orders) == 0 || input.Kind != yamltree.Map || properties != nil && properties.Kind != yamltree.Map {
		return input
	}
	if properties == nil {
		properties = &yamltree.Node{Kind: yamltree.Map, Pos: input.Pos}
	}
	// Its problems are reported for the completed input.
	written, _ := schema.CompileInput(input)
	for _, o := range orders {
		enum := &yamltree.Node{Kind: yamltree.List, Pos: o.pos}
		for _, choice := range o.choices {
			enum.Items = append(enum.Items, &yamltree.Node{Kind: yamltree.String, Pos: choice.Pos, Text: choice.Key})
		}
		property := properties.Get(o.name)
		switch p, declared := findProperty(written, o.name); {
		case !declared:
			property = with(&yamltree.Node{Kind: yamltree.Map, Pos: o.pos}, "type", &yamltree.Node{Kind: yamltree.String, Pos: o.pos, Text: "string"})
			property = with(with(property, "enum", enum), "default", enum.Items[0])
		case property != nil && property.Kind == yamltree.Map && written.Enum(o.name) == nil && (p.Kind == dialect.Text || p.Kind == dialect.Null):
			property = with(property, "enum", enum)
		default:
			continue
		}
		properties = with(properties, o.name, property)
	}
	return with(input, "properties", properties)
}

// with returns a copy of a map with one key set, since aliases may share the original.
func with(m *yamltree.Node, key string, value *yamltree.Node) *yamltree.Node {
	changed := *m
	changed.Fields = slices.Clone(m.Fields)
	if i := slices.IndexFunc(m.Fields, func(f yamltree.Field) bool { return f.Key == key }); i >= 0 {
		changed.Fields[i].Value = value
	} else {
		changed.Fields = append(changed.Fields, yamltree.Field{Key: key, Pos: value.Pos, Value: value})
	}
	return &changed
}

func findProperty(input *schema.Input, name string) (p schema.Property, declared bool) {
	for _, p := range input.Properties() {
		if p.Name == name {
			return p, true
		}
	}
	return schema.Property{}, false
}

// bindOrders matches each order with its property. ok is false if a caller could send what is no choice.
func (r *reader) bindOrders(e *executor, c *Capability) (ok bool) {
	for _, o := range e.orders {
		p, _ := findProperty(c.Input, o.name)
		name, choices := shorten(o.name), o.choiceNames()
		switch enum := slices.Sorted(slices.Values(c.Input.Enum(o.name))); {
		case p.Kind != dialect.Text:
			r.report(p.Pos, "%s chooses an order, so it must be a plain string; give it type string and no format, or remove it from input", name)
		case p.Nullable:
			r.report(p.Pos, "%s chooses an order, so it cannot be null; make one of its choices the default", name)
		case !slices.Equal(enum, slices.Sorted(slices.Values(choices))):
			r.report(p.Pos, "the enum of %s must list its choices under order_by, which are %s; make them agree", name, shorten(yamltree.OneOf(choices)))
		case !p.Required && !p.HasDefault:
			r.report(p.Pos, "%s chooses an order, so every call needs it; give it a default, or list it under required", name)
		default:
			c.OrderBy = append(c.OrderBy, Order{Property: p, Choices: choices})
		}
	}
	return len(c.OrderBy) == len(e.orders)
}
