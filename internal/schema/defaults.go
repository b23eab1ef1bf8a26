package schema

import "slices"

// fallback is a default.
type fallback struct {
	value             any
	started, complete bool // while compiling
}

// defaulted returns the nearest rule with a default, following $ref, or nil.
func (r *rule) defaulted() *rule {
	for r != nil && r.fallback == nil {
		r = r.ref
	}
	return r
}

// completeDefault fills a default with the defaults of its own properties.
func (c *compiler) completeDefault(r *rule) {
	f := r.fallback
	if f == nil || f.complete {
		return
	}
	if f.started {
		c.report(r.keyword("default").Pos, "this default holds itself without end; use default: null")
		return
	}
	f.started = true
	f.value, f.complete = filled(r, clone(f.value), c.completeDefault), true
}

// filled adds the defaults of missing properties to a valid value, at every depth.
// It uses the value up. prepare is given each rule before its default is taken.
func filled(r *rule, value any, prepare func(*rule)) any {
	if r == anything {
		return value
	}
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			v[i] = filled(r.item(i), item, prepare)
		}
	case Object:
		for i, m := range v {
			switch m.Value.(type) {
			case []any, Object:
				v[i].Value = filled(r.property(m.Name), m.Value, prepare)
			}
		}
		if whole := withMissing(r, v, prepare); len(whole) > len(v) {
			return whole
		}
	}
	return value
}

func withMissing(r *rule, object Object, prepare func(*rule)) Object {
	for _, m := range r.properties {
		if d := m.rule.defaulted(); d != nil && !object.Has(m.name) {
			prepare(d)
			object = slices.Insert(object, object.place(m.name), Member{m.name, clone(d.fallback.value)})
		}
	}
	for _, part := range r.certain() {
		object = withMissing(part, object, prepare)
	}
	return object
}

func clone(value any) any {
	switch v := value.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = clone(item)
		}
		return items
	case Object:
		members := make(Object, len(v))
		for i, m := range v {
			members[i] = Member{m.Name, clone(m.Value)}
		}
		return members
	default:
		return value
	}
}
