package onpresttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/value"
)

// checkCondition refuses parameters that no valid call could have. The ones
// that it leaves out are no fault.
func checkCondition(spec *capfile.Capability, params onprest.Params) error {
	_, err := spec.Input.FromGo(params, spec.Policy.Input)
	invalid, ok := errors.AsType[*schema.InvalidError](err)
	if !ok {
		return err
	}
	invalid.Fields = slices.DeleteFunc(invalid.Fields, func(f schema.FieldProblem) bool {
		name, _, _ := strings.Cut(strings.ReplaceAll(f.Name, "[", "."), ".")
		_, given := params[name]
		return !given
	})
	if len(invalid.Fields) == 0 {
		return nil
	}
	return fmt.Errorf("no call can have these parameters: %w", invalid)
}

// meets reports whether a call's parameters have the wanted values. Those are
// put in place of the call's own, so that they are read just as a caller's are.
func meets(spec *capfile.Capability, got schema.Object, wanted onprest.Params) bool {
	merged := plainObject(got)
	maps.Copy(merged, wanted)
	want, err := spec.Input.FromGo(merged, schema.Limits{})
	if err != nil {
		return false
	}
	for name := range wanted {
		if !got.Has(name) || !reflect.DeepEqual(got.Get(name), want.Get(name)) && !bindAlike(spec, name, got, want) {
			return false
		}
	}
	return true
}

// bindAlike sees through spelling: 1.0 for 1, or an instant in another zone.
func bindAlike(spec *capfile.Capability, name string, a, b schema.Object) bool {
	for _, p := range spec.Input.Properties() {
		if p.Name == name {
			x, _ := p.Value(a)
			y, _ := p.Value(b)
			first, _ := value.AppendJSON(nil, &x) // Validated values all have a JSON form.
			second, _ := value.AppendJSON(nil, &y)
			return slices.Equal(first, second)
		}
	}
	return false
}

// valueNames returns the context values that a capability's calls need.
func valueNames(spec *capfile.Capability) (names []string) {
	for _, p := range spec.Params {
		if p.Context {
			names = append(names, p.Name)
		}
	}
	for _, setting := range spec.Source.Settings {
		names = append(names, setting.From)
	}
	return names
}

// describe words the parameters and context values of a call or a script.
func describe(params map[string]any, values map[string]string) (text string) {
	if data, err := json.Marshal(params); err == nil && len(params) > 0 {
		text = " " + string(data)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text += fmt.Sprintf(" %s=%q", name, values[name])
	}
	return text
}
