package schema

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// walker takes a value through its rules.
type walker struct {
	findings
	// faulty says that the value holds an unreadable, perhaps where no rule leads.
	faulty  bool
	copies  plainCopies
	scratch [64]byte
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

// check returns what is wrong with a value, or nil.
func check(r *rule, value any, faulty bool) []FieldProblem {
	w := walkers.Get().(*walker)
	w.faulty = faulty
	w.value(r, value)
	fields := w.take()
	w.copies = nil
	walkers.Put(w)
	return fields
}

// value stops at the first stage that finds a problem, so that one slip is not
// reported again by every keyword around it.
func (w *walker) value(r *rule, value any) {
	if value == nil && r.nullable {
		return
	}
	if problem := w.scalarProblem(r, value); problem != "" {
		w.add(problem)
		return
	}
	before := w.count
	switch v := value.(type) {
	case Object:
		w.object(r, v)
	case []any:
		w.array(r, v)
	}
	if r.ref != nil && w.count == before {
		w.value(r.ref, value)
	}
	if r.validators != nil && w.count == before && !r.bounds.surelyPass(value) {
		if result := r.validate(w.copies.of(value)); !result.IsValid() {
			w.explain(r, value, result)
		}
	}
}

func (w *walker) scalarProblem(r *rule, value any) string {
	if problem, ok := value.(unreadable); ok {
		return string(problem)
	}
	switch {
	case r.allowed == 0:
		return "is not allowed"
	case r.allowed&typeOf(value) == 0 && value == nil:
		return "must be " + r.allowed.String() + ", not null"
	case r.allowed&typeOf(value) == 0:
		return "must be " + r.allowed.String()
	case r.format != nil && !r.format.accepts(value, w.scratch[:0]):
		return r.format.problem
	}
	if number, ok := value.(json.Number); ok && r.bounded && typeOf(value) == typeInteger {
		if _, fits := integerValue(string(number)); !fits {
			return "must be an integer that fits 64 bits"
		}
	}
	return ""
}

func (w *walker) object(r *rule, object Object) {
	declared := 0
	for _, m := range r.properties {
		if declared == len(object) {
			break
		}
		if value, present := object.Lookup(m.name); present {
			declared++
			w.member(m.rule, m.name, value)
		}
	}
	for _, name := range r.required {
		if !object.Has(name) && r.property(name).defaulted() == nil {
			w.addAt(name, "is required")
		}
	}
	if r.patterns == nil && (declared == len(object) || r.additional == nil && !w.faulty) {
		return
	}
	for _, given := range object {
		name, value := given.Name, given.Value
		known := r.byName[name] != nil
		for _, m := range r.patterns {
			if m.pattern.MatchString(name) {
				known = true
				w.member(m.rule, name, value)
			}
		}
		switch {
		case known:
		case r.additional.refusesAll():
			w.undeclared(r, name)
		case r.additional != nil:
			w.member(r.additional, name, value)
		case w.faulty:
			w.member(anything, name, value)
		}
	}
}

func (w *walker) member(r *rule, name string, value any) {
	w.enter(step{name: name, index: -1})
	w.value(r, value)
	w.leave()
}

func (w *walker) undeclared(r *rule, name string) {
	problem := "is not a known property"
	if len(w.path) == 0 {
		problem = "is not a parameter of this capability"
	}
	w.enter(step{name: name, index: -1})
	if len(name) <= maxNameBytes && w.wanted() {
		names := r.propertyNames()
		mend := yamltree.Suggest(name, names)
		if mend == "" && len(w.path) > 1 && len(names) > 0 && len(names) <= maxListed {
			mend = "; known are: " + strings.Join(names, ", ")
		}
		problem += mend
	}
	w.add(problem)
	w.leave()
}

func (w *walker) array(r *rule, items []any) {
	for i, item := range items {
		itemRule := r.items
		switch {
		case i < len(r.prefix):
			itemRule = r.prefix[i].rule
		case itemRule == nil && w.faulty:
			itemRule = anything
		case itemRule == nil:
			return
		}
		w.enter(step{index: i})
		w.value(itemRule, item)
		w.leave()
	}
}
