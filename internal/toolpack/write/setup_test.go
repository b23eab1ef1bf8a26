package write_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testseed"
	"github.com/onprest-go/onprest/internal/testserver"
)

func TestMain(m *testing.M) {
	testseed.Fix(8)
	testdb.Main(m)
}

// writable is the YAML of a pack without allowlists.
const writable = "policy: {readonly: false}"

// listing is the YAML of a pack that allows these columns of public.t.
func listing(columns, jsonColumns string) string {
	pack := fmt.Sprintf("%s, allowed_tables: [public.t], allowed_columns: {public.t: [%s]}", writable, columns)
	if jsonColumns != "" {
		pack += ", json_columns: {public.t: [" + jsonColumns + "]}"
	}
	return pack
}

// fixture is a database with a pack named pg on it. Calls go to the table t unless they name another.
type fixture struct {
	*dialecttest.Database
	server *testserver.Database
	reg    *onprest.Registry
	files  fstest.MapFS
}

func newFixture(t *testing.T, pack string, statements ...string) *fixture {
	t.Helper()
	d := testserver.Shared(t, testserver.Postgres).NewDatabase(t)
	d.Exec(t, statements...)
	f := &fixture{Database: testdb.Of(d), server: d, files: fstest.MapFS{}}
	return f.reload(t, pack, nil, nil)
}

// reload returns the same database and files under another pack, source or configuration.
func (f *fixture) reload(t *testing.T, pack string, source dialecttest.Keys, change func(*onprest.Config)) *fixture {
	t.Helper()
	keys, err := json.Marshal(f.With(source).Source)
	if err != nil {
		t.Fatal(err)
	}
	file := fmt.Sprintf("sources: {databases: {primary: %s}}\ntoolpacks: {pg: {source: primary, %s}}\n", keys, pack)
	cfg := onprest.Config{
		FS:        fstest.MapFS{"capability.yaml": {Data: []byte(file)}},
		Dialects:  []dialect.Dialect{f.Dialect},
		Workspace: func(context.Context) (fs.FS, error) { return f.files, nil },
	}
	if change != nil {
		change(&cfg)
	}
	other := *f
	other.reg = dialecttest.Load(t, cfg)
	return &other
}

type params = map[string]any

func merged(all ...params) params {
	p := params{}
	for _, more := range all {
		maps.Copy(p, more)
	}
	return p
}

// answer is what a call gave.
type answer struct {
	Count         int64
	RejectedCount int64 `json:"rejected_count"`
	Rejected      []struct {
		Index, Line           int64
		Column, Code, Message string
	}
	json string
	err  *onprest.Error
}

// String gives "CODE outcome", or the count and then index[@line][.column]:code for each reject.
func (a answer) String() string {
	if a.err != nil {
		return string(a.err.Code) + " " + string(a.err.Outcome)
	}
	text := fmt.Sprint(a.Count)
	for _, r := range a.Rejected {
		if text += fmt.Sprint(" ", r.Index); r.Line > 0 {
			text += fmt.Sprint("@", r.Line)
		}
		if r.Column != "" {
			text += "." + r.Column
		}
		text += ":" + r.Code
	}
	return text
}

// is fails the test unless the answer reads as want, and its JSON has each of the phrases.
func (a answer) is(t *testing.T, want string, phrases ...string) {
	t.Helper()
	if got := a.String(); got != want {
		var cause error
		if a.err != nil {
			cause = a.err.Unwrap()
		}
		t.Errorf("got %.300s, want %.300s\n%.600s\ncause: %v", got, want, a.json, cause)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.ReplaceAll(a.json, `\"`, `"`), phrase) {
			t.Errorf("%.600s lacks %q", a.json, phrase)
		}
	}
}

func (f *fixture) call(ctx context.Context, tool string, given ...params) (a answer) {
	res, err := f.reg.Call(ctx, "pg_"+tool, merged(params{"schema": "public", "relation": "t"}, merged(given...)))
	if errors.As(err, &a.err) {
		text, _ := a.err.MarshalJSON()
		a.json = string(text)
		return a
	}
	a.json = string(res.JSON())
	if err := json.Unmarshal(res.JSON(), &a); err != nil {
		panic(err)
	}
	return a
}

// inline takes names with commas between them, and rows as JSON.
func inline(columns, rows string) params {
	return params{"source": params{"kind": "json", "columns": strings.Split(columns, ","), "rows": json.RawMessage(rows)}}
}

func (f *fixture) insert(t *testing.T, columns, rows string, more ...params) answer {
	t.Helper()
	return f.call(t.Context(), "insert", inline(columns, rows), merged(more...))
}

func csvSource(path string, options ...params) params {
	return params{"source": merged(params{"kind": "csv", "path": path}, merged(options...))}
}

func (f *fixture) put(name, text string) { f.files[name] = &fstest.MapFile{Data: []byte(text)} }

func (f *fixture) csv(t *testing.T, text string, options ...params) answer {
	t.Helper()
	f.put("in.csv", text)
	return f.call(t.Context(), "insert", csvSource("/in.csv", options...))
}

func (f *fixture) fromFile(t *testing.T, tool, text string, more ...params) answer {
	t.Helper()
	f.put("in.json", text)
	return f.call(t.Context(), tool+"_from_file", params{"path": "/in.json"}, merged(more...))
}

// take returns the rows of t as sorted records, and deletes them.
func (f *fixture) take(t *testing.T) string {
	t.Helper()
	return f.Value(t, `with gone as (delete from t returning t::text as r) select coalesce(string_agg(r, ' ' order by r collate "C"), '') from gone`)
}

// held fails the test unless [fixture.take] gives want.
func (f *fixture) held(t *testing.T, want string) {
	t.Helper()
	if got := f.take(t); got != want {
		t.Errorf("the table holds %.400s, want %.400s", got, want)
	}
}

// lines joins n lines.
func lines(n int, line func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(i))
		b.WriteByte('\n')
	}
	return b.String()
}
