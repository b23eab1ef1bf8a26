package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kaptinlin/jsonschema"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// maxListed is how many members of an enum a problem names.
const maxListed = 20

// explain words the library's refusal from the schema alone. The library's own
// messages quote the value.
func (w *walker) explain(r *rule, value any, result *jsonschema.EvaluationResult) {
	before := w.count
	object := as[Object](value)
	for _, f := range r.keywords {
		key := f.Key
		if key == "contains" {
			key = "minContains"
		}
		if result.Errors[key] == nil {
			continue
		}
		switch key {
		case "allOf", "then", "else":
			for _, branch := range r.under(key) {
				w.value(branch, value)
			}
		case "anyOf", "oneOf":
			w.explainChoice(r, key, value)
		case "dependentSchemas":
			for _, m := range r.nested[key] {
				if object.Has(m.name) {
					w.value(m.rule, value)
				}
			}
		case "dependentRequired":
			w.explainDependent(f.Value, object)
		case "propertyNames":
			for _, name := range refusedNames(result, "/propertyNames/") {
				w.addAt(name, "is not an allowed property name")
			}
		default:
			if template := keywords[key].problem; template != "" {
				w.add(wordProblem(template, f))
			}
		}
	}
	// A failed branch evaluates nothing, so its properties would be blamed too.
	if w.count == before {
		for _, name := range refusedNames(result, "/unevaluatedProperties") {
			if rest := r.under("unevaluatedProperties")[0]; !rest.refusesAll() {
				w.member(rest, name, object.Get(name))
			} else if slices.Contains(r.propertyNames(), name) {
				w.addAt(name, "does not go with the other properties")
			} else {
				w.undeclared(r, name)
			}
		}
	}
	if w.count == before {
		w.add("does not match its schema")
	}
}

func refusedNames(result *jsonschema.EvaluationResult, path string) []string {
	var names []string
	for _, d := range result.Details {
		if !d.IsValid() && strings.HasPrefix(d.EvaluationPath, path) {
			names = append(names, strings.TrimPrefix(d.InstanceLocation, "/"))
		}
	}
	return names
}

var singulars = strings.NewReplacer(" 1 characters", " 1 character", " 1 items", " 1 item", " 1 properties", " 1 property")

func wordProblem(template string, f yamltree.Field) string {
	text := f.Value.Text
	switch f.Key {
	case "const":
		text = string(f.Value.JSON())
	case "enum":
		var members []string
		for _, m := range f.Value.Items[:min(len(f.Value.Items), maxListed)] {
			members = append(members, string(m.JSON()))
		}
		if text = strings.Join(members, ", "); len(f.Value.Items) > maxListed {
			text += " and " + strconv.Itoa(len(f.Value.Items)-maxListed) + " more"
		}
	}
	problem := strings.Replace(template, "%s", text, 1)
	if keywords[f.Key].shape == aCount {
		return singulars.Replace(problem)
	}
	return problem
}

// explainChoice gives the problems of the one branch that the caller can have
// meant, or else says what there is to choose from.
func (w *walker) explainChoice(r *rule, key string, value any) {
	choices := r.choices(key, typeOf(value))
	if len(choices) == 1 {
		w.value(choices[0], value)
		return
	}
	var options []string
	for _, choice := range choices {
		if constant := choice.keyword("const"); constant != nil {
			options = append(options, string(constant.JSON()))
		} else if len(choice.keywords) == 1 && choice.required != nil {
			options = append(options, strings.Join(choice.required, " and "))
		}
	}
	switch _, isObject := value.(Object); {
	case options == nil || len(options) < len(choices):
		w.add(keywords[key].problem)
	case !isObject:
		w.add("must be one of: " + strings.Join(options, ", "))
	case key == "oneOf":
		w.add("must have exactly one of: " + strings.Join(options, ", "))
	default:
		w.add("must have at least one of: " + strings.Join(options, ", "))
	}
}

func (w *walker) explainDependent(dependencies *yamltree.Node, object Object) {
	for _, f := range dependencies.Fields {
		if !object.Has(f.Key) {
			continue
		}
		for _, name := range f.Value.Items {
			if !object.Has(name.Text) {
				w.addAt(name.Text, "is required when "+f.Key+" is given")
			}
		}
	}
}
