package schema

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/internal/yamltree"
)

const maxSchemaDepth = 64

// compiler turns one schema into rules. A keyword with a problem is left out,
// so that the later checks can still run on the rest.
type compiler struct {
	input    bool // as against a column
	rules    []*rule
	targets  map[string]*rule // what a $ref may name
	problems []yamltree.Problem
}

// place is where a subschema stands.
type place struct {
	pointer  string
	depth    int
	inBranch bool
}

func (c *compiler) report(pos yamltree.Pos, format string, args ...any) {
	c.problems = append(c.problems, yamltree.Problem{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

func (c *compiler) sortedProblems() []yamltree.Problem {
	slices.SortFunc(c.problems, func(a, b yamltree.Problem) int {
		return cmp.Or(a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(c.problems)
}

func (c *compiler) compile(n *yamltree.Node) *rule {
	c.targets = map[string]*rule{}
	root := c.rule(n, place{pointer: "#"})
	c.linkReferences()
	for _, r := range c.rules {
		r.resolve()
		r.bounded = c.input && !r.inBranch && r.single() == typeInteger
		c.checkApplicable(r)
	}
	if c.input {
		c.closeObjects()
	}
	for _, r := range c.rules {
		c.checkRequired(r)
		if err := r.prepareLibrary(); err != nil {
			c.report(r.source.Pos, "the validator cannot compile this schema; simplify it")
		}
	}
	for _, r := range c.rules {
		c.checkLiterals(r)
	}
	for _, r := range c.rules {
		c.completeDefault(r)
	}
	return root
}

func (c *compiler) rule(n *yamltree.Node, at place) *rule {
	r := &rule{source: n, inBranch: at.inBranch, nested: map[string][]member{}}
	c.rules = append(c.rules, r)
	if !at.inBranch {
		c.targets[at.pointer] = r
	}
	switch {
	case at.depth > maxSchemaDepth:
		c.report(n.Pos, "schemas are nested more than %d deep; flatten them", maxSchemaDepth)
		return r
	case n.Kind == yamltree.Null:
		c.report(n.Pos, "this schema is empty; write its type, as in {type: string}, or {} for any value")
	case n.Kind == yamltree.String && typeNamed(n.Text) != 0:
		c.report(n.Pos, "a schema must be a map; write {type: %s}", n.Text)
		r.types = typeNamed(n.Text)
		return r
	case n.Kind != yamltree.Map && n.Kind != yamltree.Bool:
		c.report(n.Pos, "a schema must be a map, not %s; write it as in {type: string}", n.Kind)
	}
	for _, f := range n.Fields {
		if c.keyword(r, f, at) {
			r.keywords = append(r.keywords, f)
		}
	}
	r.index()
	c.settleType(r, at.depth == 0)
	c.checkCompanions(r)
	return r
}

func (r *rule) index() {
	r.properties, r.prefix = r.nested["properties"], r.nested["prefixItems"]
	r.patterns = r.nested["patternProperties"]
	r.byName = make(map[string]*rule, len(r.properties))
	for _, m := range r.properties {
		r.byName[m.name] = m.rule
	}
	for _, m := range r.nested["additionalProperties"] {
		r.additional = m.rule
	}
	for _, m := range r.nested["items"] {
		r.items = m.rule
	}
}

// keyword reads one keyword into r, and reports whether to keep it as written.
func (c *compiler) keyword(r *rule, f yamltree.Field, at place) bool {
	k, known := keywords[f.Key]
	switch {
	case f.Key == "type":
		r.types = c.types(f.Value)
		return false
	case f.Key == "nullable":
		if f.Value.Kind != yamltree.Bool {
			c.report(f.Value.Pos, "nullable must be true or false")
		}
		return false
	case f.Key == "$schema":
		return false
	case strings.HasPrefix(f.Key, "x-"):
		return true
	case !known:
		c.report(f.Pos, "%s", unknownKeyword(f))
		return false
	case f.Key == "required" && f.Value.Kind == yamltree.Bool:
		c.report(f.Pos, "required is not set on a property; list the required names beside properties, as in required: [id]")
		return false
	}
	if want := k.shape.misshapen(f.Value); want != "" {
		c.report(f.Value.Pos, "%s must be %s", f.Key, want)
		return false
	}
	if k.shape >= aSchema {
		r.nested[f.Key] = c.subschemas(f, k, at)
		return true
	}
	return c.keywordValue(r, f.Key, f.Value)
}

func (c *compiler) keywordValue(r *rule, key string, v *yamltree.Node) bool {
	value, ok := literal(v)
	if !ok {
		c.report(v.Pos, "%s holds a number that is too long or too large, or is nested too deeply; shorten it", key)
		return false
	}
	switch key {
	case "format":
		if r.ownFormat = formatNamed(v.Text); r.ownFormat == nil {
			var names []string
			for _, f := range formats {
				names = append(names, f.name)
			}
			c.report(v.Pos, "unknown format %q%s", v.Text, yamltree.SuggestOrList(v.Text, names))
			return false
		}
	case "pattern":
		r.pattern = c.pattern(v.Text, v.Pos)
		return r.pattern != nil
	case "multipleOf":
		if exact(v).Sign() <= 0 {
			c.report(v.Pos, "multipleOf must be greater than 0")
			return false
		}
	case "required":
		for _, name := range v.Items {
			if slices.Contains(r.required, name.Text) {
				c.report(name.Pos, "required names %q twice; keep one", name.Text)
			}
			r.required = append(r.required, name.Text)
		}
	case "default":
		r.fallback = &fallback{value: value}
	}
	return true
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (c *compiler) subschemas(f yamltree.Field, k keyword, parent place) []member {
	at := func(suffix string) place {
		return place{parent.pointer + "/" + f.Key + suffix, parent.depth + 1, parent.inBranch || k.role == branches}
	}
	var members []member
	switch k.shape {
	case aSchemaList:
		for i, item := range f.Value.Items {
			members = append(members, member{rule: c.rule(item, at("/"+strconv.Itoa(i)))})
		}
	case aSchemaMap:
		for _, entry := range f.Value.Fields {
			m := member{name: entry.Key, pos: entry.Pos, rule: c.rule(entry.Value, at("/"+pointerEscapes.Replace(entry.Key)))}
			m.rule.isDefinition = k.role == annotates
			if f.Key == "patternProperties" {
				if m.pattern = c.pattern(entry.Key, entry.Pos); m.pattern == nil {
					continue
				}
			}
			members = append(members, m)
		}
	default:
		members = append(members, member{rule: c.rule(f.Value, at(""))})
	}
	return members
}

func (c *compiler) pattern(text string, pos yamltree.Pos) *regexp.Regexp {
	re, err := regexp.Compile(text)
	if err != nil {
		c.report(pos, "the pattern is not valid (%s); write it in RE2 syntax, which has no lookaround or backreferences",
			strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return re
}

// borrowedTypes are what other languages call a JSON type.
var borrowedTypes = map[string]string{
	"int": "integer", "bigint": "integer", "long": "integer", "int32": "integer", "int64": "integer",
	"float": "number", "double": "number", "numeric": "number", "bool": "boolean",
	"str": "string", "text": "string", "varchar": "string", "list": "array", "map": "object", "dict": "object",
}

func (c *compiler) types(v *yamltree.Node) typeSet {
	names := v.Items
	if len(names) == 0 {
		names = []*yamltree.Node{v}
	}
	var set typeSet
	known := func() []string { return append(typeAny.names(), "integer") }
	for _, n := range names {
		switch {
		case typeNamed(n.Text) != 0:
			set |= typeNamed(n.Text)
			continue
		case n.Kind != yamltree.String:
			c.report(n.Pos, "type must be the name of a type, or a list of them; use %s", yamltree.OneOf(known()))
		case borrowedTypes[n.Text] != "":
			c.report(n.Pos, "unknown type %q; did you mean %q?", n.Text, borrowedTypes[n.Text])
		case formatNamed(n.Text) != nil:
			c.report(n.Pos, "%q is a format, not a type; write type: string, format: %[1]s", n.Text)
		default:
			c.report(n.Pos, "unknown type %q%s", n.Text, yamltree.SuggestOrList(n.Text, known()))
		}
		return 0
	}
	return set
}

// settleType works out the implied type, and whether null is let through.
func (c *compiler) settleType(r *rule, isRoot bool) {
	n := r.source
	if n.Get("type") == nil {
		if r.keyword("properties") != nil {
			r.types |= typeObject
		}
		if r.keyword("items") != nil || r.keyword("prefixItems") != nil {
			r.types |= typeArray
		}
	}
	said := n.Get("nullable")
	refused := said != nil && said.Kind == yamltree.Bool && !said.Bool()
	nullDefault := r.fallback != nil && r.fallback.value == nil
	r.nullable = !refused && (said.Bool() || nullDefault || isRoot && !c.input)
	if refused && (nullDefault || r.types&typeNull != 0) {
		c.report(said.Pos, "nullable: false contradicts the null in type or default; remove one of them")
		r.fallback = nil
	}
	if isRoot && c.input {
		if r.types&^typeObject != 0 || r.nullable {
			c.report(cmp.Or(n.Get("type"), n).Pos, "input must be an object, and never null; declare each parameter under properties")
		}
		r.types, r.nullable = typeObject, false
	}
}

// checkCompanions finds keywords that contradict, or mean nothing without, another.
func (c *compiler) checkCompanions(r *rule) {
	for _, pair := range [][2]string{
		{"minimum", "maximum"}, {"exclusiveMinimum", "maximum"}, {"minimum", "exclusiveMaximum"}, {"exclusiveMinimum", "exclusiveMaximum"},
		{"minLength", "maxLength"}, {"minItems", "maxItems"}, {"minProperties", "maxProperties"}, {"minContains", "maxContains"},
	} {
		low, high := r.keyword(pair[0]), r.keyword(pair[1])
		if low == nil || high == nil {
			continue
		}
		if order := exact(low).Cmp(exact(high)); order > 0 || order == 0 && strings.Contains(pair[0]+pair[1], "exclusive") {
			c.report(low.Pos, "%s %s and %s %s leave no valid value; lower the first or raise the second", pair[0], low.Text, pair[1], high.Text)
		}
	}
	for _, pair := range [][2]string{{"then", "if"}, {"else", "if"}, {"minContains", "contains"}, {"maxContains", "contains"}} {
		if v := r.keyword(pair[0]); v != nil && r.source.Get(pair[1]) == nil {
			c.report(v.Pos, "%s has no effect without %s; add that, or remove this", pair[0], pair[1])
		}
	}
}

func exact(number *yamltree.Node) *big.Rat {
	value, _ := new(big.Rat).SetString(number.Text) // It has passed boundedNumber.
	return value
}

// literal returns a node as a JSON value, unless it is past the bounds of one.
func literal(n *yamltree.Node) (any, bool) {
	b := newBudget(Limits{})
	value, err := readJSON(n.JSON(), &b)
	return value, err == nil && !b.faulty
}
