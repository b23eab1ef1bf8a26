package value_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/value"
)

const samples = 20_000

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// spell also checks that what came before the value is kept.
func spell(t *testing.T, v dialect.Value) (string, error) {
	t.Helper()
	out, err := value.AppendJSON([]byte("["), &v)
	if err == nil && out[0] != '[' {
		t.Fatalf("%q has lost its start", out)
	}
	return strings.TrimPrefix(string(out), "["), err
}

func standardJSON(t *testing.T, v any) string {
	t.Helper()
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func TestTextMatchesEncodingJSON(t *testing.T) {
	check := func(text string) {
		got, err := spell(t, value.Text(text))
		if (err == nil) != utf8.ValidString(text) || err == nil && got != standardJSON(t, text) {
			t.Fatalf("%q gave %s, %v", text, got, err)
		}
	}
	for length := range 18 { // Every byte at every place in up to three words.
		for at := range length {
			for c := range 256 {
				text := bytes.Repeat([]byte("a"), length)
				text[at] = byte(c)
				check(string(text))
			}
		}
	}
	pieces := []string{"a", " ", "!", "#", "[", "]", "~", "\x7f", "plain text", `"`, `\`, "\n", "\x00", "\x1f", "é", "😀", "\uFFFD", "<", "\xed\xa0\x80"}
	random := seeded()
	for range samples {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(1+random.IntN(len(pieces)))])
		}
		check(text.String())
	}
}

func TestFloatsMatchEncodingJSON(t *testing.T) {
	floats := []float64{0, math.Copysign(0, -1), 1e-7, 1e-6, 1e-4, 1e11, 99999999999.9999, 1e20, 1e21, 1 << 53, 1 << 63, math.MaxFloat64, math.SmallestNonzeroFloat64}
	random := seeded()
	for range samples {
		short := float64(random.Int64()>>random.IntN(63)) / math.Pow10(random.IntN(8))
		floats = append(floats, short, -short, math.Nextafter(short, 0), math.Float64frombits(random.Uint64()))
	}
	for _, f := range floats {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			continue
		}
		got, err := spell(t, dialect.Value{Kind: dialect.Float, Float: f})
		if back, _ := strconv.ParseFloat(got, 64); err != nil || got != standardJSON(t, f) || back != f {
			t.Fatalf("%v gave %s, %v", f, got, err)
		}
		if narrow := float32(f); !math.IsInf(float64(narrow), 0) {
			if got, err := spell(t, dialect.Value{Kind: dialect.Float32, Float: float64(narrow)}); err != nil || got != standardJSON(t, narrow) {
				t.Fatalf("float32 %v gave %s, %v", narrow, got, err)
			}
		}
	}
}

func TestOtherKinds(t *testing.T) {
	for want, v := range map[string]dialect.Value{
		`null`:                             {Kind: dialect.Null, Int: 1},
		`true`:                             {Kind: dialect.Bool, Int: 1},
		`-9223372036854775808`:             {Kind: dialect.Int, Int: math.MinInt64},
		`18446744073709551615`:             value.Unsigned(math.MaxUint64),
		`"NaN"`:                            {Kind: dialect.Float, Float: math.NaN()},
		`"Infinity"`:                       {Kind: dialect.Float, Float: math.Inf(1)},
		`"-Infinity"`:                      {Kind: dialect.Float32, Float: math.Inf(-1)},
		`"12.50"`:                          {Kind: dialect.Decimal, Bytes: []byte("12.50")},
		`"AP/+gA=="`:                       {Kind: dialect.Bytes, Bytes: []byte{0, 0xff, 0xfe, 0x80}},
		`{"n":9007199254740993,"n":1.0e2}`: {Kind: dialect.JSON, Bytes: []byte(`{"n": 9007199254740993, "n": 1.0e2}`)},
	} {
		if got, err := spell(t, v); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	for _, text := range []string{"", "{", "1 2", `1,"x":2`, "NaN", "\"\xff\""} {
		if got, err := spell(t, dialect.Value{Kind: dialect.JSON, Bytes: []byte(text)}); err == nil {
			t.Errorf("%q passed as the JSON %s", text, got)
		}
	}
}
