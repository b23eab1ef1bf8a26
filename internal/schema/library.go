package schema

import (
	"slices"
	"strconv"
	"sync"

	"github.com/kaptinlin/jsonschema"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// prepareLibrary compiles the keywords that the walk leaves to the library. A
// compiled schema changes as it runs, so each concurrent check has its own.
func (r *rule) prepareLibrary() error {
	document := r.leftOver()
	if document == nil {
		return nil
	}
	r.validators = &sync.Pool{New: func() any {
		s, _ := compileDocument(document) // It has compiled once, or holds only bounds.
		return s
	}}
	if r.bounds = r.plainBounds(); r.bounds != nil && r.bounds.words == nil {
		return nil
	}
	first, err := compileDocument(document)
	if err != nil {
		r.validators = nil
		return err
	}
	r.validators.Put(first)
	return nil
}

func (r *rule) validate(value any) *jsonschema.EvaluationResult {
	s := r.validators.Get().(*jsonschema.Schema)
	result := s.Validate(value)
	r.validators.Put(s)
	return result
}

// plainCopies holds a value's objects and arrays as the library takes them, each under
// the address of its first part. The library may be asked at every depth of one value.
type plainCopies map[any]any

// of returns value with a map for each object.
func (known *plainCopies) of(value any) any {
	switch v := value.(type) {
	case []any:
		if len(v) == 0 {
			return value
		}
		return known.once(&v[0], func() any {
			items := make([]any, len(v))
			for i, item := range v {
				items[i] = known.of(item)
			}
			return items
		})
	case Object:
		if len(v) == 0 {
			return map[string]any{}
		}
		return known.once(&v[0], func() any {
			members := make(map[string]any, len(v))
			for _, m := range v {
				members[m.Name] = known.of(m.Value)
			}
			return members
		})
	default:
		return value
	}
}

func (known *plainCopies) once(first any, makeCopy func() any) any {
	made := (*known)[first]
	if made == nil {
		if made = makeCopy(); *known == nil {
			*known = plainCopies{}
		}
		(*known)[first] = made
	}
	return made
}

func compileDocument(document []byte) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler().SetAssertFormat(true)
	clear(c.Loaders)
	for _, f := range formats {
		c.RegisterFormat(f.name, func(value any) bool { return f.accepts(value, nil) })
	}
	return c.Compile(document)
}

// leftOver returns the library's part of r as a schema of its own, or nil.
func (r *rule) leftOver() []byte {
	// To know what is unevaluated, the library must see what evaluates.
	whole := r.under("unevaluatedProperties", "unevaluatedItems") != nil
	var refs references
	document := mapNode()
	for _, f := range r.keywords {
		if role := keywords[f.Key].role; role > walked || whole && role == walked && f.Key != "required" {
			document.Fields = append(document.Fields, field(f.Key, refs.spell(r, f)))
		}
	}
	if document.Fields == nil {
		return nil
	}
	definitions := mapNode()
	for i := 0; i < len(refs.targets); i++ {
		definitions.Fields = append(definitions.Fields, field(strconv.Itoa(i), refs.render(refs.targets[i])))
	}
	document.Fields = append(document.Fields, field("$defs", definitions))
	return document.JSON()
}

// references numbers the targets of $ref. The library would resolve a pointer
// as written against the nearest schema that has such a path, not the root.
type references struct{ targets []*rule }

func (refs *references) render(r *rule) *yamltree.Node {
	return r.standard(func(f yamltree.Field) *yamltree.Node { return refs.spell(r, f) })
}

func (refs *references) spell(r *rule, f yamltree.Field) *yamltree.Node {
	if keywords[f.Key].role == annotates {
		return nil
	}
	if f.Key != "$ref" {
		return r.spell(f, refs.render)
	}
	if !slices.Contains(refs.targets, r.ref) {
		refs.targets = append(refs.targets, r.ref)
	}
	return stringNode("#/$defs/" + strconv.Itoa(slices.Index(refs.targets, r.ref)))
}
