package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/value"
)

func asJSON(text string) *dialect.Value {
	return &dialect.Value{Kind: dialect.JSON, Bytes: []byte(text)}
}

func TestACellIsJudgedAsItsJSONIs(t *testing.T) {
	cells := []dialect.Value{{Kind: dialect.Decimal, Bytes: []byte("1.50")}, {Kind: dialect.Uint, Int: -1}, {Kind: dialect.Bool, Int: 1}}
	for _, f := range []float64{-1, 0, 0.5, 2, 3, 3.5, 1e30, math.NaN(), math.Inf(1)} {
		cells = append(cells, dialect.Value{Kind: dialect.Float, Float: f}, dialect.Value{Kind: dialect.Int, Int: int64(min(f, 9))})
	}
	for _, text := range []string{"", "a", "aa", "aaaa", "😀😀", "a@example.com"} {
		cells = append(cells, value.Text(text))
	}
	var spared int
	for _, schema := range []string{
		"minimum: 0, maximum: 3", "type: integer, minimum: 1", "type: number, maximum: 3", "type: string, minLength: 2, maxLength: 3",
		"enum: [a, 2]", "type: string, pattern: '^a+$'", "type: string, format: email, maxLength: 20",
		"multipleOf: 2, minimum: 0", "allOf: [{maximum: 2}], minimum: 0",
	} {
		col, problems := CompileColumn(parse(t, "{"+schema+"}"))
		if problems != nil {
			t.Fatal(schema, problems)
		}
		for _, cell := range cells {
			if col.surelyPasses(&cell) {
				spared++
			}
			data, _ := value.AppendJSON(nil, &cell)
			if got, want := col.Check(&cell), col.Check(asJSON(string(data))); got != want {
				t.Errorf("{%s} says %t of the cell %s, and %t of its JSON", schema, got, data, want)
			}
		}
	}
	if spared == 0 {
		t.Error("no cell was spared")
	}
}

func TestBoundsPassOnlyWhatTheLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var spared int
	for range 300 {
		low := random.IntN(4)
		parts := []string{fmt.Sprint("minimum: ", low), fmt.Sprint("maximum: ", low+random.IntN(4)),
			fmt.Sprint("minLength: ", low), fmt.Sprint("maxLength: ", low+random.IntN(6)), "multipleOf: 2", "pattern: '^a{2,3}$'"}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		schema := strings.Join(parts[:1+random.IntN(3)], ", ")
		if random.IntN(5) == 0 {
			schema = "enum: [a, 2, aa]"
		}
		r := mustCompile(t, withP("{"+schema+"}")).root.byName["p"]
		for n := range 8 {
			for _, value := range []any{json.Number(strconv.Itoa(n - 1)), json.Number(fmt.Sprint(n, ".5")), json.Number(fmt.Sprint(n, ".00000000000000000001")),
				json.Number(fmt.Sprint(n, ".99999999999999999999")), strconv.Itoa(n), strings.Repeat("a", n), strings.Repeat("😀", n)} {
				if !r.bounds.surelyPass(value) {
					continue
				}
				if spared++; !r.validate(value).IsValid() {
					t.Fatalf("{%s} passed %#v, which the library refuses", schema, value)
				}
			}
		}
	}
	if spared == 0 {
		t.Error("no value was spared the library")
	}
}
