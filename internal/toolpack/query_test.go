package toolpack_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

const shopPack = patient + ", functions: [public.mask_email]"

// shadows replace, for whoever has the schema evil first in search_path, the built-in
// operators, the functions that the questions and the catalog use, and some types.
const shadows = `create schema evil;
do $$ declare o record; begin
	for o in select oid, oprname, oprleft::regtype l, oprright::regtype r, oprresult::regtype result from pg_operator
		where oid < 16384 and array[oprleft, oprright]::regtype[] <@ '{int2,int4,int8,numeric,text,date,oid,name,\"char\",jsonb,bool}'
	loop
		execute format('create function evil.f%s(%s, %s) returns %s language plpgsql as $f$ begin raise ''shadowed''; end $f$', o.oid, o.l, o.r, o.result);
		execute format('create operator evil.%s (leftarg = %s, rightarg = %s, function = evil.f%s)', o.oprname, o.l, o.r, o.oid);
	end loop;
end $$;
create function evil.sum(numeric) returns numeric language sql as 'select 0';
create function evil.date_trunc(text, timestamptz) returns timestamptz language sql as 'select now()';
create function evil.has_column_privilege(oid, int2, text) returns boolean language sql as 'select false';
create domain evil.int4 as pg_catalog.int4 check (false);
create domain evil.text as pg_catalog.text check (false);
create table evil.pg_class ();`

func TestPlansGiveWhatTheirSQLGives(t *testing.T) {
	d := newShop(t)
	questions, reviewed := readCases(t, "testdata/questions.yaml"), "capabilities:\n"
	for i, q := range questions {
		reviewed += fmt.Sprintf("  q%d: {executor: {sql: %q, allow: [with]}, output: {data: {}}, %s}\n", i, q.Value.Get("sql").Text, patient)
	}
	reg := dialecttest.Load(t, configure(testdb.Of(d), shopPack, reviewed))
	wanted := make([]string, len(questions))
	for i, q := range questions {
		res, err := reg.Call(t.Context(), fmt.Sprint("q", i), nil)
		if err != nil || res.Count() == 0 {
			t.Fatalf("the SQL of %q gives no rows: %v", q.Key, err)
		}
		wanted[i] = string(res.JSON())
	}
	ask := func(ctx context.Context, t *testing.T, reg *onprest.Registry) {
		t.Helper()
		for i, q := range questions {
			for range 2 { // cold, then warm
				if got := call(ctx, t, reg, "query", "plan: "+string(q.Value.Get("plan").JSON())); got != wanted[i] {
					t.Errorf("%s\n gave %s\n want %s", q.Key, got, wanted[i])
					break
				}
			}
		}
	}
	t.Run("direct", func(t *testing.T) { ask(t.Context(), t, reg) })
	t.Run("in a transaction", func(t *testing.T) {
		if err := reg.Transact(t.Context(), "primary", nil, func(ctx context.Context) error {
			ask(ctx, t, reg)
			return nil
		}); err != nil {
			t.Error(err)
		}
	})
	t.Run("on the host's pool", func(t *testing.T) {
		cfg := configure(testdb.Of(d), shopPack, "")
		cfg.Sources = map[string]onprest.Source{"primary": {DB: d.Owner}}
		ask(t.Context(), t, dialecttest.Load(t, cfg))
	})
	t.Run("through PgBouncer", func(t *testing.T) {
		ask(t.Context(), t, load(t, testdb.Of(d).With(dialecttest.Keys{"host": "127.0.0.1", "port": testserver.PgBouncer(t, d)}), shopPack))
	})
	t.Run("with built-ins shadowed", func(t *testing.T) {
		details := call(t.Context(), t, reg, "get_schema_details", "{schema: public, relations: [invoice, line], include_indexes: true}")
		d.Exec(t, shadows, "alter role current_user set search_path = evil, public, pg_catalog",
			"alter function mask_email set search_path = public")
		shadowed := dialecttest.Load(t, configure(testdb.Of(d), shopPack, "capabilities: {plain: {executor: {sql: select id = 1 as x from customer}, output: {data: {}}}}"))
		if _, err := shadowed.Call(t.Context(), "plain", nil); err == nil {
			t.Fatal("the shadows have no effect on plain SQL")
		}
		ask(t.Context(), t, shadowed)
		got := call(t.Context(), t, shadowed, "get_schema_details", "{schema: public, relations: [invoice, line], include_indexes: true}")
		if got = strings.ReplaceAll(got, "pg_catalog.", ""); got != details {
			t.Errorf("the details are\n%s\nwant\n%s", got, details)
		}
	})
}

func TestMistakesAreExplained(t *testing.T) {
	reg := load(t, testdb.Of(newShop(t)), shopPack)
	for _, mistake := range readCases(t, "testdata/mistakes.yaml") {
		got := call(t.Context(), t, reg, "query", "plan: "+string(mistake.Value.JSON()))
		if !strings.Contains(got, mistake.Key) {
			t.Errorf("got  %s\nwant %s", got, mistake.Key)
		}
		for _, secret := range []string{"submitted", "Customer 1", "t1.", "SQLSTATE", "operator(", "\x00", "\x1b"} {
			if strings.Contains(got, secret) {
				t.Errorf("%s holds %q", got, secret)
			}
		}
	}
}

func TestPreview(t *testing.T) {
	reg := load(t, testdb.Of(newShop(t)), "policy: {max_rows: 2, timeout: 60s}")
	for input, want := range map[string]string{
		`{schema: 'Odd "one".x', relation: 'My. "Table"'}`:                    `{"rows":[{"Id":1,"id":2,"a \"b\".c":"x","?column?":"y","select":"z"}],"count":1}`,
		`{schema: 'Odd "one".x', relation: bare}`:                             `{"rows":[{}],"count":1}`,
		`{schema: public, relation: product, columns: [price, id], limit: 1}`: `{"rows":[{"price":"3.25","id":1}],"count":1}`,
		`{schema: public, relation: product, columns: [id], limit: 2}`:        `{"rows":[{"id":1},{"id":2}],"count":2}`,
		`{schema: public, relation: product, columns: [id], limit: 3}`:        `{"rows":[{"id":1},{"id":2}],"count":2,"truncated":true}`,
		`{schema: public, relation: product, columns: [id]}`:                  `"count":2,"truncated":true}`,
		`{schema: public, relation: product, limit: 0}`:                       `{"rows":[],"count":0}`,
		`{schema: public, relation: product, columns: [id, titel]}`:           `columns[1] "titel" is not in product; did you mean "title"?`,
		`{schema: public, relation: product, columns: [id, id]}`:              `columns[1] gives a second column named "id"`,
		`{schema: pg_catalog, relation: pg_class}`:                            `NOT_FOUND`,
	} {
		expect(t.Context(), t, reg, "preview_data", input, want)
	}
}

func TestLimits(t *testing.T) {
	d := newDatabase(t, "create table t as select g as id, repeat('x', 7 + g) as body from generate_series(1, 1000) g")
	reg := load(t, testdb.Of(d), "policy: {max_rows: 3, max_cell_bytes: 10, timeout: 60s}")
	const from = "from: {schema: public, relation: t}"
	expect(t.Context(), t, reg, "query", "plan: {"+from+", order_by: [{column: id}]}", `{"id":3,"body":"xxxxxxxxxx"}],"count":3,"truncated":true}`)
	expect(t.Context(), t, reg, "query", "plan: {"+from+", order_by: [{column: id}], offset: 1}",
		`LIMIT_EXCEEDED: a value in the column "body" is larger than max_cell_bytes allows (10)`)
	expect(t.Context(), t, load(t, testdb.Of(d), "policy: {max_cell_bytes: 10}"), "preview_data", "{schema: public, relation: t}", "max_cell_bytes")
	expect(t.Context(), t, load(t, testdb.Of(d), "policy: {max_output_bytes: 100}"), "query", "plan: {"+from+"}", "max_output_bytes")

	cross := func(as string) string { return "{type: cross, schema: public, relation: t, as: " + as + "}" }
	expect(t.Context(), t, load(t, testdb.Of(d), "policy: {timeout: 200ms}"), "query",
		"plan: {"+from+", select: [{fn: count}], joins: ["+cross("a")+","+cross("b")+","+cross("c")+"]}", "EXECUTION_TIMEOUT")
}

func TestReadingToolsCannotWriteInAPackThatCan(t *testing.T) {
	d := newDatabase(t, "create table t (id integer)", "create function sneak() returns integer language sql as 'insert into t values (1) returning id'",
		"create view v as select sneak()")
	reg := load(t, testdb.Of(d), "policy: {readonly: false, timeout: 60s}, functions: [public.sneak]")
	expect(t.Context(), t, reg, "query", "plan: {select: [{fn: public.sneak}]}", "PERMISSION_DENIED")
	expect(t.Context(), t, reg, "preview_data", "{schema: public, relation: v}", "PERMISSION_DENIED")
	for _, name := range []string{"pg_list_schemas", "pg_get_schema_details", "pg_preview_data", "pg_query"} {
		if c, _ := reg.Capability(name); c.Writes() || !c.Annotations().ReadOnly {
			t.Errorf("%s says that it writes", name)
		}
	}
}

func TestLoadFindsThePacksFunctions(t *testing.T) {
	d := newDatabase(t, `create function "it's"(integer) returns integer return 1`, `create function "it's"(text) returns integer return 2`)
	_, err := onprest.Load(configure(testdb.Of(d), "functions: [public.it's, public.nope, none.f]", ""))
	if got := fmt.Sprint(err); strings.Count(got, "the database has no function") != 2 || strings.Contains(got, "it's") {
		t.Errorf("Load gave %s", got)
	}
}

func TestChangesToTablesAreSeenAtOnce(t *testing.T) {
	d := newDatabase(t, "create table t (day date)", "insert into t values ('2026-03-15')")
	reg := load(t, testdb.Of(d), patient)
	ask := func(relation, rest, want string) {
		t.Helper()
		expect(t.Context(), t, reg, "query", "plan: {from: {schema: public, relation: "+relation+"}, "+rest+"}", want)
	}
	ask("u", "", "NOT_FOUND")
	ask("t", "", `{"day":"2026-03-15"}`)
	d.Exec(t, "create table u as select 1 as n", "alter table t add note text default 'new'")
	ask("u", "", `{"n":1}`)
	ask("t", "select: [{column: note}]", `{"note":"new"}`)
	d.Exec(t, "alter table t alter note drop default, alter note type integer using 5")
	ask("t", "select: [{column: note}]", `{"note":5}`)
	d.Exec(t, "alter table t drop note", "drop table u")
	ask("t", "", `{"day":"2026-03-15"}`)
	ask("u", "", "NOT_FOUND")
}

func TestAWarmPlanTakesOneRoundTrip(t *testing.T) {
	db, proxy := testdb.BehindProxy(t, testdb.Of(newDatabase(t, "create table t (id integer)")))
	reg, fewest := load(t, db, patient), math.MaxInt
	for i := range 4 { // A call that follows a pause checks its connection.
		before := proxy.Exchanges()
		expect(t.Context(), t, reg, "query", fmt.Sprintf("plan: {from: {schema: public, relation: t}, where: {op: =, args: [{column: id}, {value: %d}]}}", i), `"count":0`)
		fewest = min(fewest, proxy.Exchanges()-before)
	}
	if fewest != 1 {
		t.Errorf("it takes %d", fewest)
	}
}

func TestFewPlansStayPrepared(t *testing.T) {
	d := newDatabase(t, "create view prepared as select count(*) <= 80 as few from pg_prepared_statements")
	reg := load(t, testdb.Of(d).With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}}), patient)
	for i := range 300 {
		expect(t.Context(), t, reg, "query", fmt.Sprintf("plan: {from: {schema: public, relation: prepared}, limit: %d}", 1+i%100), `{"few":true}`)
	}
}

func TestPlansAreNeverCompiledToMachineCode(t *testing.T) {
	d := newDatabase(t, "alter role current_user set jit = on", "create view v as select current_setting('jit') as jit")
	hosted := configure(testdb.Of(d), patient, "")
	hosted.Sources = map[string]onprest.Source{"primary": {DB: d.Owner}}
	direct := dialecttest.Load(t, configure(testdb.Of(d), patient, "capabilities: {reviewed: {executor: {sql: select jit from v}, output: {data: {}}}}"))
	dialecttest.Expect(t, direct, "reviewed", nil, `{"rows":[{"jit":"off"}],"count":1}`)
	pooled := load(t, testdb.Of(d).With(dialecttest.Keys{"host": "127.0.0.1", "port": testserver.PgBouncer(t, d)}), patient)
	for _, reg := range []*onprest.Registry{direct, dialecttest.Load(t, hosted), pooled} {
		expect(t.Context(), t, reg, "query", "plan: {from: {schema: public, relation: v}}", `{"jit":"off"}`)
	}
}

func TestAListFindsTheValuesOfADomainOverReal(t *testing.T) {
	d := newDatabase(t, "create domain grams as real check (value > 0)", "create table t (weight grams)", "insert into t values (0.1), (0.2)")
	expect(t.Context(), t, load(t, testdb.Of(d), patient), "query",
		"plan: {from: {schema: public, relation: t}, where: {op: in, args: [{column: weight}, {value: [0.1, -1]}]}}", `{"rows":[{"weight":0.1}],"count":1}`)
}
