package write_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
)

func TestRejectsSayWhatAndWhereWithoutValues(t *testing.T) {
	f := newFixture(t, writable, "create table p (id integer primary key)", "create domain positive as integer check (value > 0)", "create type e as enum ('a')",
		`create table t (id integer primary key, ref integer references p, name text not null check (name <> 'hunter2'), n positive, e e,
			during int4range, exclude using gist (during with &&))`,
		`create function f() returns trigger language plpgsql as $$ begin
			if new.name = 'hunter3' then raise '%', new.name using constraint = new.name, column = new.name; end if; return new; end $$`,
		"create trigger g before insert on t for each row execute function f()")
	a := f.insert(t, "id,ref,name,n,e,during", `[[1,null,"a",1,"a","[1,5)"], [1,null,"a",1,null,null], [2,7,"a",1,null,null], [3,null,null,1,null,null],
		[4,null,"hunter2",1,null,null], [5,null,"a",-1,null,null], [6,null,"a",1,"hunter2",null], ["hunter2",null,"a",1,null,null],
		[8,null,"a",1,null,"[2,3)"], [9,null,"hunter3",1,null,null], [10], [11,null,"a",1,null,null]]`)
	a.is(t, "2 1.id:duplicate 2.ref:foreign_key 3.name:not_null 4.name:check 5.n:check 6.e:bad_value 7.id:bad_value 8.during:duplicate 9:trigger 10:bad_row",
		`{"count":2,"rejected_count":10,"rejected":[{"index":1,"column":"id","code":"duplicate","message":"another row has the same key (constraint "t_pkey")"},`)
	if strings.Contains(a.json, "hunter") {
		t.Errorf("%s quotes a value", a.json)
	}
	f.insert(t, "id", "[]").is(t, "0", `{"count":0,"rejected_count":0,"rejected":[]}`)
}

func TestDefaultsIdentityAndGeneratedColumns(t *testing.T) {
	f := newFixture(t, writable, `create table t (id integer generated always as identity, "Odd ""name"".%s" integer,
		twice integer generated always as ("Odd ""name"".%s" * 2) stored, d text default 'd')`,
		`create view v as select "Odd ""name"".%s" as n from t where twice < 10 with check option`, "create view total as select count(*) as n from t",
		"create materialized view m as select 1 as n")
	f.insert(t, `Odd "name".%s`, "[[1],[2]]").is(t, "2")
	f.call(t.Context(), "insert", params{"source": params{"kind": "json", "columns": []string{}, "rows": [][]any{{}}}}).is(t, "1")
	f.insert(t, "n", "[[3],[5]]", params{"relation": "v"}).is(t, "1 1:check")
	for _, relation := range []string{"total", "m"} {
		f.insert(t, "n", "[[1]]", params{"relation": relation}).is(t, "VALIDATION_FAILED not_started", "cannot be written")
	}
	for _, name := range []string{"id", "twice"} {
		f.insert(t, name, "[[1]]").is(t, "VALIDATION_FAILED not_started", "makes itself")
	}
	f.insert(t, "d,d", "[[1,1]]").is(t, "VALIDATION_FAILED not_started", "repeats")
	f.insert(t, "twcie", "[[1]]").is(t, "VALIDATION_FAILED not_started", "source.columns[0]", `did you mean "twice"`)
	f.insert(t, "n", "[[1]]", params{"relation": "totl"}).is(t, "NOT_FOUND not_started", `"total"`)
	f.insert(t, "relname", "[[1]]", params{"schema": "pg_catalog", "relation": "pg_class"}).is(t, "NOT_FOUND not_started")
	f.held(t, "(1,1,2,d) (2,2,4,d) (3,,,d) (4,3,6,d)")
}

func TestTheTableIsReadAnewForEachWrite(t *testing.T) {
	f := newFixture(t, writable, "create table t (id integer primary key, ref integer, n numeric(5,2))")
	for range 7 { // After five, the server keeps its plan for the query that reads the table.
		f.insert(t, "id,ref,n", "[[1,2,1.25],[2,null,1]]").is(t, "2")
		f.take(t)
	}
	f.Exec(t, "alter table t alter n type numeric(5,1), add foreign key (ref) references t")
	f.insert(t, "id,ref,n", "[[1,2,1],[2,null,1],[3,null,1.25]]").is(t, "1 0.ref:foreign_key 2.n:bad_value")
}

func TestRowLevelSecurityAndColumnGrants(t *testing.T) {
	pack := listing("id, tenant, note, locked", "")
	f := newFixture(t, pack, "create table t (id integer primary key, tenant text default current_setting('app.tenant', true), note text, locked text)",
		"insert into t values (9, 'b')", "alter table t enable row level security", "create policy own on t using (tenant = current_setting('app.tenant'))",
		"create table u (id serial, note text)")
	user := f.server.NewUser(t, "secret")
	f.Exec(t, "grant insert (id, tenant, note), update (note), select (id, locked) on t to "+user, "grant insert on u to "+user)
	login := params{"user": user, "password": "secret", "settings": params{"app.tenant": "tenant"}}
	f = f.reload(t, pack, login, nil)
	ctx := onprest.WithValue(t.Context(), "tenant", "a")

	f.call(ctx, "insert", inline("id,tenant", `[[1,"a"],[2,"b"],[3,"a"],[9,"a"]]`)).is(t, "2 1:policy 3.id:duplicate")
	f.call(ctx, "insert", inline("id", `[[4],[5]]`)).is(t, "2")
	f.call(ctx, "insert", inline("id,locked", `[[6,"x"]]`)).is(t, "PERMISSION_DENIED not_started", `"locked"`)
	f.insert(t, "id", "[[7]]").is(t, "PERMISSION_DENIED not_started", "tenant")
	f.put("in.json", `{"note": "n"}`)
	f.call(ctx, "update_from_file", params{"path": "/in.json", "where": params{"id": 1}}).is(t, "1")
	f.call(ctx, "update_from_file", params{"path": "/in.json", "where": params{"id": 9}}).is(t, "0")
	f.held(t, "(1,a,n,) (3,a,,) (4,a,,) (5,a,,) (9,b,,)")

	// A grant that is missing on the sequence is no fault of a row.
	f.reload(t, writable, login, nil).call(ctx, "insert", inline("note", `[["a"],["b"]]`), params{"relation": "u"}).is(t, "PERMISSION_DENIED rolled_back")
}

const numbers = "create table t (id integer primary key)"

func TestAtomicAndDryRun(t *testing.T) {
	f := newFixture(t, writable, numbers)
	atomic, dry := params{"atomic": true}, params{"dry_run": true}
	f.insert(t, "id", `[[1],[1],["x"]]`, dry).is(t, "1 1.id:duplicate 2.id:bad_value")
	f.insert(t, "id", `[[1],[1],["x"]]`, atomic).is(t, "CONFLICT rolled_back", `"constraint":"t_pkey"`,
		`[{"name":"rows[1].id","problem":"is rejected as duplicate: `, `{"name":"rows[2].id","problem":"is rejected as bad_value: `)
	f.insert(t, "id", `[[1],["x"]]`, atomic, dry).is(t, "VALIDATION_FAILED rolled_back")

	f.put("in.csv", "id\n1\n1\n"+lines(5000, func(int) string { return "x" }))
	a := f.call(t.Context(), "insert", csvSource("/in.csv"), atomic)
	if a.is(t, "CONFLICT rolled_back", "duplicate on line 3"); a.err != nil && len(a.err.Fields) != 20 {
		t.Errorf("%d fields, want 20", len(a.err.Fields))
	}
	f.held(t, "")
	f.insert(t, "id", `[[1],[2]]`, atomic).is(t, "2")
	f.held(t, "(1) (2)")
}

func TestTheListIsBoundedAndTheCountExact(t *testing.T) {
	f := newFixture(t, writable, numbers)
	text := "id\n" + lines(3000, func(i int) string { return []string{fmt.Sprint(i), "0", "x"}[i%3] })
	a := f.csv(t, text)
	if a.Count != 1000 || a.RejectedCount != 2000 || len(a.Rejected) != 100 || a.Rejected[99].Index != 149 {
		t.Errorf("got %d and %d: %v", a.Count, a.RejectedCount, a)
	}
	f.take(t)
	a = f.reload(t, "policy: {readonly: false, max_output_bytes: 1KB}", nil, nil).csv(t, text)
	if a.Count != 1000 || a.RejectedCount != 2000 || len(a.Rejected) == 0 || len(a.json) > 1024 {
		t.Errorf("got %s", a.json)
	}
}

func TestLimits(t *testing.T) {
	f := newFixture(t, writable, "create table t (a text)")
	under := func(limit string) *fixture {
		return f.reload(t, "policy: {readonly: false, "+limit+"}, allowed_tables: [public.t], allowed_columns: {public.t: [a]}", nil, nil)
	}
	g := under("max_affected_rows: 2")
	g.csv(t, "a\n1\n2\n3\n").is(t, "LIMIT_EXCEEDED rolled_back", "max_affected_rows")
	g.csv(t, "a\n1\n2\n3,4\n").is(t, "2 2@4:bad_row")
	g = under("max_insert_rows: 2")
	g.csv(t, "a\n1\n2\n").is(t, "2")
	for _, a := range []answer{g.csv(t, "a\n1\n2\n3\n"), g.insert(t, "a", "[[1],[2],[3]]"), g.fromFile(t, "insert", "[{},{},{}]")} {
		a.is(t, "LIMIT_EXCEEDED not_started", "max_insert_rows")
	}
	g = under("max_file_bytes: 1KB, max_cell_bytes: 600")
	g.csv(t, "a\n"+strings.Repeat("x", 600)+strings.Repeat("\n", 422)).is(t, "1")
	g.csv(t, "a\n"+strings.Repeat("x", 601)).is(t, "0 0@2.a:bad_value", "max_cell_bytes")
	g.csv(t, "a\n"+strings.Repeat("\n", 1023)).is(t, "LIMIT_EXCEEDED not_started", "max_file_bytes")
	g.csv(t, "a\n1\n\""+strings.Repeat("x", 5<<20)).is(t, "LIMIT_EXCEEDED not_started", "max_file_bytes")
	f.csv(t, "a\n1\n\""+strings.Repeat("x", 5<<20)).is(t, "LIMIT_EXCEEDED not_started", "line 3")
	if got := f.Value(t, "select count(*) from t"); got != "5" {
		t.Errorf("the table has %s rows, want 5", got)
	}
}

func TestProgress(t *testing.T) {
	f := newFixture(t, writable, numbers)
	var seen []int64
	f.put("in.csv", "id\n"+lines(5000, func(i int) string { return fmt.Sprint(i % 4990) })+"x\n")
	f.call(onprest.WithProgress(t.Context(), func(rows int64) { seen = append(seen, rows) }), "insert", csvSource("/in.csv"))
	if len(seen) < 2 || !slices.IsSorted(seen) || seen[len(seen)-1] != 5001 {
		t.Errorf("got %v", seen)
	}
}

func TestAColumnThatIsLeftOutIsHeldToItsDomain(t *testing.T) {
	f := newFixture(t, writable, "create domain required as text not null", "create table t (id integer, r required)")
	f.insert(t, "id", "[[1],[2]]").is(t, "0 0.r:not_null 1.r:not_null")
	f.csv(t, "id,r\n1,\n2,\n").is(t, "2")
	f.held(t, `(1,"") (2,"")`)
}
