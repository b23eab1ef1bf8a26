package schema

import (
	"regexp"
	"slices"
	"sync"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// rule is one schema or subschema. It does not change once it is compiled.
type rule struct {
	source *yamltree.Node
	// keywords are those that passed their checks, and the implied ones, in order.
	keywords []yamltree.Field
	// nested holds the subschemas by keyword.
	nested map[string][]member
	// inBranch marks a rule under allOf and its like, and isDefinition one directly under $defs.
	inBranch, isDefinition bool

	types     typeSet // declared or implied; 0 if neither
	nullable  bool    // null passes whatever else the rule says
	ownFormat *format
	pattern   *regexp.Regexp
	ref       *rule
	required  []string
	fallback  *fallback

	// These repeat parts of nested, for the walk.
	properties, patterns, prefix []member
	byName                       map[string]*rule
	additional, items            *rule

	// These take references and branches into account.
	resolved bool
	allowed  typeSet // by the type keywords
	narrowed typeSet // by enum and const as well
	format   *format
	bounded  bool // an integer must fit 64 bits

	// validators holds *jsonschema.Schema for what the walk leaves over; nil if nothing.
	validators *sync.Pool
	bounds     *bounds
}

// member is a subschema, with its key if it stands in a map.
type member struct {
	name    string
	pos     yamltree.Pos
	rule    *rule
	pattern *regexp.Regexp
}

// anything is the rule of a value that no schema describes.
var anything = &rule{allowed: typeAny, narrowed: typeAny}

func (r *rule) keyword(key string) *yamltree.Node {
	return (&yamltree.Node{Fields: r.keywords}).Get(key)
}

func (r *rule) under(keys ...string) []*rule {
	var rules []*rule
	for _, key := range keys {
		for _, m := range r.nested[key] {
			rules = append(rules, m.rule)
		}
	}
	return rules
}

func (r *rule) withRef(rules []*rule) []*rule {
	if r.ref == nil {
		return rules
	}
	return slices.Insert(rules, 0, r.ref)
}

// declaring returns the rules that may declare more of the same value.
func (r *rule) declaring() []*rule {
	return r.withRef(r.under("allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas"))
}

// inPlace returns the rules that test the same value.
func (r *rule) inPlace() []*rule { return append(r.declaring(), r.under("not")...) }

// certain returns the rules that the value must also meet, unless it is null.
func (r *rule) certain() []*rule {
	rules := r.withRef(r.under("allOf"))
	for _, key := range []string{"anyOf", "oneOf"} {
		if choices := r.choices(key, typeAny&^typeNull); len(choices) == 1 {
			rules = append(rules, choices[0])
		}
	}
	return rules
}

// choices returns the branches of a keyword that admit one of the types.
func (r *rule) choices(key string, types typeSet) []*rule {
	return slices.DeleteFunc(r.under(key), func(b *rule) bool { return b.narrowed&types == 0 })
}

// reach returns r and every rule that next leads to, each once.
func (r *rule) reach(next func(*rule) []*rule) []*rule {
	rules, seen := []*rule{r}, map[*rule]bool{r: true}
	for i := 0; i < len(rules); i++ {
		for _, n := range next(rules[i]) {
			if !seen[n] {
				seen[n] = true
				rules = append(rules, n)
			}
		}
	}
	return rules
}

// single returns the one type that values other than null have, or 0.
func (r *rule) single() typeSet {
	for _, s := range [...]typeSet{r.allowed &^ typeNull, r.narrowed &^ typeNull} {
		if s != 0 && s&^typeNumber == 0 && s != typeInteger {
			return typeNumber
		}
		if s&(s-1) == 0 {
			return s
		}
	}
	return 0
}

func (r *rule) kind() dialect.Kind {
	if r.single() == typeString && r.format != nil && r.format.applies&typeString != 0 {
		return r.format.kind
	}
	return map[typeSet]dialect.Kind{
		typeString: dialect.Text, typeInteger: dialect.Int, typeNumber: dialect.Float,
		typeBoolean: dialect.Bool, typeArray: dialect.Array, typeObject: dialect.JSON,
	}[r.single()]
}

// property returns the rule that declares a member of the value, or anything.
func (r *rule) property(name string) *rule {
	if p := r.byName[name]; p != nil {
		return p
	}
	for _, m := range r.patterns {
		if m.pattern.MatchString(name) {
			return m.rule
		}
	}
	for _, part := range r.certain() {
		if p := part.property(name); p != anything {
			return p
		}
	}
	if r.additional != nil {
		return r.additional
	}
	return anything
}

// item returns the rule that declares an element of the value, or anything.
func (r *rule) item(i int) *rule {
	if i < len(r.prefix) {
		return r.prefix[i].rule
	}
	if r.items != nil {
		return r.items
	}
	for _, part := range r.certain() {
		if p := part.item(i); p != anything {
			return p
		}
	}
	return anything
}

// propertyNames returns the names that r and the rules beside it declare.
func (r *rule) propertyNames() []string {
	var names []string
	for _, part := range r.reach((*rule).declaring) {
		for _, m := range part.properties {
			names = append(names, m.name)
		}
	}
	return names
}

// refusesAll reports whether r is the schema false.
func (r *rule) refusesAll() bool {
	return r != nil && r.source != nil && r.source.Kind == yamltree.Bool && !r.source.Bool()
}
