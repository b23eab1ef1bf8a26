package capfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/schema"
)

func load(t testing.TB, o capfile.Options) *capfile.File {
	t.Helper()
	file, problems := read(t, o)
	if len(problems) > 0 {
		t.Fatalf("problems: %v", problems)
	}
	return file
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func each[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items {
		names = append(names, name(item))
	}
	return strings.Join(names, " ")
}

func TestAWholeFile(t *testing.T) {
	yaml, err := os.ReadFile("testdata/crm.yaml")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	writeFile(t, dir, "secrets/db-password", password+"\n")
	file := load(t, capfile.Options{Path: writeFile(t, dir, "capability.yaml", string(yaml))})

	source := file.Sources[0]
	same(t, "source", describe(source), `onprest_app "hunter2\n" db.internal.example 5432 crm verified`)
	same(t, "pool", source.Pool, capfile.Pool{MaxOpen: 16, MaxIdle: 16, MaxLifetime: 30 * time.Minute, MaxIdleTime: 5 * time.Minute})

	get, update := file.Capabilities[0], file.Capabilities[1]
	if get.Source != source || update.Source != source {
		t.Error("the capabilities do not share the source")
	}
	same(t, "places", []capfile.Pos{get.Pos, get.SQLPos}, []capfile.Pos{{Line: 12, Column: 3}, {Line: 16, Column: 12}})
	same(t, "columns", each(get.Output.Columns, func(c capfile.Column) string { return c.Name }), "id name email")
	same(t, "params", each(update.Params, func(p capfile.Param) string { return p.Name }), "name customer_id")
	same(t, "policy", get.Policy, capfile.Policy{
		ReadOnly: true, Timeout: 5 * time.Second, MaxRows: 100, MaxOutputBytes: 1 << 20,
		Input: schema.Limits{Bytes: 1 << 20, Depth: 32, Items: 100_000}, Expose: true,
	})
	same(t, "max_affected_rows", update.Policy.MaxAffectedRows, 1)
}

func TestDefaultsApplyWhereTheyFit(t *testing.T) {
	file := load(t, offline(`
sources: {databases: {s: {driver: postgres, host: h, user: u}}}
service: {title: CRM, version: 1.10}
defaults: {timeout: 300s, max_rows: 7, max_affected_rows: 3, rate_limit: {requests: 9, per: 1m}, max_output_bytes: 2 mib}
capabilities:
  read:
    executor: {sql: select 1}
    output: {data: {}}
    policy: {max_input_bytes: 1.5KB, max_json_depth: 2, max_json_items: 4, max_concurrent: 5, expose_in_openapi: false}
  write:
    executor: {sql: delete from t}
    policy: {readonly: false, timeout: 1ms, rate_limit: {requests: 1, per: 1s, burst: 2}, max_output_bytes: 99}
`))
	same(t, "service", file.Service, capfile.Service{Title: "CRM", Version: "1.10"})
	same(t, "read", file.Capabilities[0].Policy, capfile.Policy{
		ReadOnly: true, Timeout: 300 * time.Second, MaxRows: 7, MaxOutputBytes: 2 << 20, MaxConcurrent: 5,
		Input: schema.Limits{Bytes: 1536, Depth: 2, Items: 4}, Rate: &capfile.Rate{Requests: 9, Burst: 9, Per: time.Minute},
	})
	same(t, "write", file.Capabilities[1].Policy, capfile.Policy{
		Timeout: time.Millisecond, MaxAffectedRows: 3, MaxAffectedRowsPos: capfile.Pos{Line: 4, Column: 59}, MaxOutputBytes: 99,
		Input: schema.Limits{Bytes: 1 << 20, Depth: 32, Items: 100_000}, Rate: &capfile.Rate{Requests: 1, Burst: 2, Per: time.Second},
		Expose: true,
	})
}

func TestAnnotations(t *testing.T) {
	const write = "}\npolicy: {readonly: false}"
	for body, want := range map[string]capfile.Annotations{
		"select 1}":                        {ReadOnly: true, Idempotent: true},
		"select f()" + write:               {Destructive: true},
		"insert into t values (1)" + write: {},
		"insert into t values (1) on conflict (a) do update set b = 1" + write:                              {Destructive: true},
		"delete from t" + write + "\nannotations: {destructive: false, idempotent: true, open_world: true}": {Idempotent: true, OpenWorld: true},
	} {
		file := load(t, offline(withCapability("output: {data: {}}\nexecutor: {sql: "+body)))
		same(t, body, file.Capabilities[0].Annotations, want)
	}
}

func TestScalarsKeepTheirText(t *testing.T) {
	c := load(t, offline(withCapability(`
executor: {sql: "select :no, :on, :y"}
input: {properties: {no: {type: string, enum: [NO, SE]}, on: {type: integer}, y: {type: string}}}
output: {data: {}}
examples: [{params: {no: NO, on: 9007199254740993, y: y}}]`))).Capabilities[0]
	same(t, "example", string(c.Examples[0]), `{"no":"NO","on":9007199254740993,"y":"y"}`)
}

func TestWhatIsSoundIsKept(t *testing.T) {
	file, _ := read(t, offline(`
x-read: &read {executor: {source: good, sql: select 1}, output: {data: {}}}
sources:
  databases:
    good: {driver: postgres, host: h, user: u, pool: {max_open: 0}}
    bad: {driver: postgres, host: h, user: u, pasword: x}
capabilities:
  wrong_limit: {<<: *read, policy: {max_rows: 0}}
  no_output: {<<: *read, output: {}}
  one_wrong_column: {<<: *read, output: {items: {properties: {a: {type: x}, b: {type: string}}}}}
  only_wrong_columns: {<<: *read, output: {items: {properties: {a: {type: x}}}}}
  wrong_source: {<<: *read, executor: {source: bad, sql: select 1}}
  wrong_sql: {<<: *read, executor: {source: good, sql: drop table t}}
  unbound: {<<: *read, executor: {source: good, sql: "select :a"}}
  hidden_write: {<<: *read, executor: {source: good, sql: delete from t}}
`))
	same(t, "sources", each(file.Sources, func(s *capfile.Source) string { return s.Name }), "good")
	same(t, "capabilities", each(file.Capabilities, func(c *capfile.Capability) string { return c.Name }),
		"wrong_limit no_output one_wrong_column")
}

func TestAFileThatCannotBeRead(t *testing.T) {
	if _, _, err := capfile.Read(capfile.Options{Path: "testdata/none.yaml"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file: got %v", err)
	}
	if _, _, err := capfile.Read(offline(strings.Repeat(" ", 16<<20+1))); err == nil || !strings.Contains(err.Error(), "16 MB") {
		t.Errorf("a large file: got %v", err)
	}
	if file, problems := read(t, offline("a: [")); file == nil || len(problems) != 1 {
		t.Errorf("broken YAML: got %v, %v", file, problems)
	}
}

func manyCapabilities(n int) capfile.Options {
	var b strings.Builder
	b.WriteString("sources: {databases: {s: {driver: postgres, host: h, user: u}}}\ncapabilities:\n")
	for i := range n {
		fmt.Fprintf(&b, `  c%d:
    executor: {sql: "select id, name from t where id = :id"}
    input: {properties: {id: {type: integer, minimum: 1}}, required: [id]}
    output: {items: {properties: {id: {type: integer}, name: {type: string}}}}
`, i)
	}
	return offline(b.String())
}

func TestWorkGrowsWithTheFile(t *testing.T) {
	allocations := func(n int) float64 {
		o := manyCapabilities(n)
		return testing.AllocsPerRun(1, func() { same(t, "capabilities", len(load(t, o).Capabilities), n) })
	}
	if small, large := allocations(100), allocations(1000); large > 11*small {
		t.Errorf("%v allocations for 100 capabilities, and %v for 1,000", small, large)
	}
}

func TestALargeFileKeepsItsOrderAndEveryProblem(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7)) // So many readers share it.
	text := "sources: {databases: {s: {driver: postgres, host: h, user: u}}}\ncapabilities:\n"
	var sound, wrong []string
	for i := range 500 {
		name, sql := fmt.Sprint("c", i), "select 1"
		if i%9 == 0 {
			sql, wrong = "drop table t", append(wrong, name)
		} else {
			sound = append(sound, name)
		}
		text += fmt.Sprintf("  %s: {executor: {sql: %s}, output: {data: {}}}\n", name, sql)
	}
	file, problems := read(t, offline(text))
	same(t, "capabilities", each(file.Capabilities, func(c *capfile.Capability) string { return c.Name }), strings.Join(sound, " "))
	same(t, "problems", each(problems, func(p capfile.Problem) string { return p.Subject }), strings.Join(wrong, " "))
}

func BenchmarkRead(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		o := manyCapabilities(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				load(b, o)
			}
		})
	}
}
