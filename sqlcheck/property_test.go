package sqlcheck_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/onprest-go/onprest/internal/testseed"
	"github.com/onprest-go/onprest/sqlcheck"
)

func TestMain(m *testing.M) {
	testseed.Fix(100)
	m.Run()
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// checkInvariants holds for any input at all.
func checkInvariants(t failer, sql string, r sqlcheck.Rules) {
	t.Helper()
	tokens, lexErr := sqlcheck.Lex(sql, r)
	var whole strings.Builder
	for _, tok := range tokens {
		if tok.Text == "" || tok.Offset != whole.Len() || tok.Depth < 0 || len(tok.Name()) > len(tok.Text) {
			t.Fatalf("%q has the token %+v", sql, tok)
		}
		whole.WriteString(tok.Text)
	}
	if whole.String() != sql {
		t.Fatalf("the tokens of %q make %q", sql, whole.String())
	}

	_, strictErr := sqlcheck.Parse(sql, r)
	s, err := sqlcheck.ParseAllowing(sql, r, everything)
	if err != nil {
		if strictErr == nil {
			t.Fatalf("%q is refused only when more is allowed: %v", sql, err)
		}
		var ps sqlcheck.Problems
		if !errors.As(err, &ps) || len(ps) == 0 || ps[0].Offset < 0 || ps[len(ps)-1].Offset > len(sql) {
			t.Fatalf("Parse(%q): %#v", sql, err)
		}
		return
	}
	if lexErr != nil || !strings.HasPrefix(sql, s.Text) {
		t.Fatalf("Parse(%q) gave %q, and Lex %v", sql, s.Text, lexErr)
	}
	if from, to := s.Target(); from > to || to > len(s.Tokens) || !strings.EqualFold(s.At(s.VerbAt).Text, s.Verb.String()) {
		t.Fatalf("%q has the verb %v at %d, and the target [%d, %d)", sql, s.Verb, s.VerbAt, from, to)
	}
	checkRewrite(t, s, r)
}

// checkRewrite lexes the rewritten text, wrapped as a dialect would wrap it,
// and expects the statement's own tokens with placeholders for parameters.
func checkRewrite(t failer, s *sqlcheck.Statement, r sqlcheck.Rules) {
	t.Helper()
	want := []string{"("}
	for _, tok := range s.Tokens {
		want = append(want, tok.Text)
	}
	for i, use := range s.Uses {
		want[use.Token+1] = r.Placeholder(i + 1)
	}
	want = append(want, ")")

	text := "(" + rewrite(s, r) + ")"
	tokens, err := sqlcheck.Lex(text, r)
	var got []string
	for _, tok := range tokens {
		if tok.Kind != sqlcheck.Space && tok.Kind != sqlcheck.Comment {
			got = append(got, tok.Text)
		}
	}
	if err != nil || !slices.Equal(want, got) {
		t.Fatalf("%q became %q: %v\n%s", s.Text, text, err, cmp.Diff(want, got))
	}
}

var engineNames = slices.Sorted(maps.Keys(engines))

var fragments = []string{
	" ", " ", "\n", "\r", "a", "e", "q", "n", "u&", "1", "0x", ".", ",", ":", ":a", ":b", "::", "=", "-", "--", "/*", "*/", "#",
	"'", "''", `"`, "`", `\`, "$", "$$", "?", "@", "(", ")", "()", "[", "]", ";", "é", "with", "as", "into", "top", "select",
}

func TestInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"select ", "insert ", "update ", "with ", "with a as (select 1)", "merge ", ""}).Draw(t, "start")
		sql := start + strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 12).Draw(t, "fragments"), "")
		for _, name := range engineNames {
			checkInvariants(t, sql, engines[name])
		}
	})
}

// Whatever is properly quoted or commented out neither adds a parameter nor
// hides the one after it.
func TestQuotingHidesAnything(t *testing.T) {
	quote := func(open, closing string, escapes ...string) func(string) string {
		return func(s string) string { return open + strings.NewReplacer(escapes...).Replace(s) + closing }
	}
	standard := []func(string) string{
		quote("'", "'", "'", "''"), quote(`"`, `"`, `"`, `""`),
		quote("/* ", " */", "*", "x"), quote("-- ", "\n", "\n", "", "\r", ""),
	}
	quotings := map[string][]func(string) string{
		"postgres":   append(slices.Clip(standard), quote("$tag$", "$tag$"), quote("E'", "'", `\`, `\\`, "'", `\'`)),
		"mysql":      {quote("'", "'", `\`, `\\`, "'", `\'`), quote(`"`, `"`, `\`, `\\`, `"`, `""`), quote("`", "`", "`", "``")},
		"mysql-ansi": standard,
		"sqlite":     append(slices.Clip(standard), quote("[", "]", "]", "")),
		"sqlserver":  append(slices.Clip(standard), quote("[", "]", "]", "]]")),
		"oracle":     append(slices.Clip(standard), quote("q'{", "}'")),
		"standard":   standard,
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(fragments)).Draw(t, "text"), "")
		for _, name := range engineNames {
			for _, quoting := range quotings[name] {
				before := "select " + quoting(text) + ", "
				s, err := sqlcheck.Parse(before+":last", engines[name])
				if err != nil {
					t.Fatalf("%s: %q: %v", name, before, err)
				}
				if got := rewrite(s, engines[name]); got != before+engines[name].Placeholder(1) {
					t.Fatalf("%s: %q became %q", name, s.Text, got)
				}
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		`select :a::jsonb, $q$:b$q$, E'\':c', tags[1:2], data ? :key limit:n; -- x`,
		"insert or ignore into `t` values (\"a\\\"\", 1--:b, @@c) # d",
		"update top (1) [t]]] with (updlock) set a = f((select N'b')) /* /* */ */",
		"with a (b) as (select q'[']', 1.5f from t@l) delete from t returning a into :a",
		"with a as (select 1) cycle b set c merge into only s.t using a on b in (:b) when matched then delete output c",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, name := range engineNames {
			checkInvariants(t, sql, engines[name])
		}
	})
}
