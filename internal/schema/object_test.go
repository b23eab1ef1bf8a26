package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/onprest-go/onprest/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix(300)
	m.Run()
}

// The standard library is the judge of what a reader makes of JSON, whatever it has read before.
func TestAnObjectHoldsWhatWasSent(t *testing.T) {
	in := mustCompile(t, "additionalProperties: true")
	names := rapid.OneOf(rapid.StringMatching(`[a-c]{0,2}`), rapid.StringN(0, 40, -1))
	var values *rapid.Generator[any]
	objects := rapid.MapOfN(names, rapid.Deferred(func() *rapid.Generator[any] { return values }), 0, 20)
	values = rapid.OneOf(names.AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Map(rapid.Int(), func(n int) any { return json.Number(fmt.Sprint(n)) }),
		rapid.Map(names, func(name string) any { return []any{name, map[string]any{name: name, "z": []any{}}} }))
	rapid.Check(t, func(t *rapid.T) {
		sent := objects.Draw(t, "sent")
		fromJSON, jsonErr := in.FromJSON(encode(sent), roomy)
		fromGo, goErr := in.FromGo(sent, roomy)
		if jsonErr != nil || goErr != nil || !reflect.DeepEqual(fromJSON, fromGo) || !reflect.DeepEqual(asMaps(fromJSON), sent) {
			t.Fatalf("from JSON %v (%v), from Go %v (%v)", fromJSON, jsonErr, fromGo, goErr)
		}
		if again, err := in.FromJSON(AppendJSON(nil, fromJSON), roomy); err != nil || !reflect.DeepEqual(again, fromJSON) {
			t.Fatalf("written and read again, it is %v (%v)", again, err)
		}
		for _, name := range append(fromJSON.Names(), names.Draw(t, "other")) {
			want, isThere := sent[name]
			if got, found := fromJSON.Lookup(name); found != isThere || !reflect.DeepEqual(asMaps(got), want) {
				t.Fatalf("%q is %v, %t", name, got, found)
			}
		}
	})
}

func asMaps(value any) any { return new(plainCopies).of(value) }

func TestAKeywordAtEveryDepthCostsTheInputOnce(t *testing.T) {
	in := mustCompile(t, "properties: {p: {$ref: '#'}, d: {}}\nmaxProperties: 2")
	allocations := func(depth int) float64 {
		data := []byte(strings.Repeat(`{"p":`, depth) + `{"d":[` + strings.Repeat(`{"a":1},`, 5000) + `0]}` + strings.Repeat("}", depth))
		return testing.AllocsPerRun(1, func() {
			if _, err := in.FromJSON(data, Limits{}); err != nil {
				t.Error(err)
			}
		})
	}
	if shallow, deep := allocations(1), allocations(29); deep > 1.5*shallow {
		t.Errorf("%v allocations under one level, and %v under 29", shallow, deep)
	}
}

func TestAWalkerKeepsNoInput(t *testing.T) {
	in := mustCompile(t, "properties: {p: {}}\nmaxProperties: 2")
	for range 20 { // The pool may drop one.
		if _, err := in.FromJSON([]byte(`{"p":"secret"}`), Limits{}); err != nil {
			t.Fatal(err)
		}
		if kept := walkers.Get().(*walker).copies; len(kept) > 0 {
			t.Fatalf("it kept %v", kept)
		}
	}
}

func TestARefusedInputLeavesNothingToTheNext(t *testing.T) {
	in := mustCompile(t, "additionalProperties: true")
	for _, cut := range []string{`{"a":1,"b":[2,{"c":3,`, `{"a":[1,2,` + strings.Repeat("[", 2000), `{"a":1,"a":2}`} {
		if _, err := in.FromJSON([]byte(cut), roomy); err == nil {
			t.Errorf("%.30s was taken", cut)
		}
		if got := verdict(in.FromJSON([]byte(`{"z":[0]}`), roomy)); got != `{"z":[0]}` {
			t.Errorf("after %.30s came %s", cut, got)
		}
	}
}
