package toolpack_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/onprest-go/onprest/internal/testdb"
)

func TestInspection(t *testing.T) {
	d := newShop(t)
	d.Exec(t, `create schema kinds; create schema empty; set search_path = kinds, public;
		create domain rank as tier not null;
		create table parted (id integer primary key, ranks rank[], rank rank) partition by range (id);
		create table part partition of parted default;
		create table pointer (id integer references parted);
		create view plain as select 1 as n;
		create materialized view kept as select 1 as n with no data`)
	if _, err := d.Admin.Exec(`create foreign data wrapper w; create server s foreign data wrapper w;
		create foreign table kinds.far (n integer) server s; grant select on kinds.far to public`); err != nil {
		t.Fatal(err)
	}
	reg := load(t, testdb.Of(d), "policy: {max_rows: 1, timeout: 60s}")
	expect(t.Context(), t, reg, "list_schemas", "{}",
		`{"rows":[{"name":"Odd \"one\".x","relations":2},{"name":"empty","relations":0},{"name":"kinds","relations":6},{"name":"public","relations":4}],"count":4}`)
	const labels = `"enum":["basic","silver","gold"]`
	for _, c := range [][2]string{
		{"{schema: public, relations: [customer], include_indexes: true}", `{"rows":[{"name":"customer","kind":"table","comment":"People who buy","columns":[` +
			`{"name":"id","type":"integer","nullable":false,"identity":"always"},{"name":"name","type":"character varying(40)","nullable":false},` +
			`{"name":"email","type":"address","nullable":true},{"name":"country","type":"text","nullable":true,"default":"'NZ'::text","comment":"ISO code"},` +
			`{"name":"tier","type":"tier","nullable":false,` + labels + `},{"name":"referrer","type":"integer","nullable":true},` +
			`{"name":"tags","type":"text[]","nullable":true},{"name":"profile","type":"jsonb","nullable":true},` +
			`{"name":"initial","type":"text","nullable":true,"generated":"\"left\"(name::text, 1)"}],"primary_key":["id"],"unique_keys":[["email"]],` +
			`"foreign_keys":[{"columns":["referrer"],"references":{"schema":"public","relation":"customer","columns":["id"]}}],"indexes":[` +
			`{"name":"customer_pkey","unique":true,"method":"btree","columns":["id"]},{"name":"customer_email_key","unique":true,"method":"btree","columns":["email"]},` +
			`{"name":"customer_country","unique":false,"method":"btree","columns":["country","lower(name::text)"],"where":"referrer IS NOT NULL"}]}],"count":1}`},
		{"{schema: public}", `"default":"nextval('product_id_seq'::regclass)"`},
		{"{schema: public}", `"primary_key":["invoice_id","product_id"]`},
		{"{schema: public, after: invoice}", `"indexes":null}],"count":2}`},
		{"{schema: kinds}", `{"name":"far","kind":"foreign table"`},
		{"{schema: kinds}", `{"name":"kept","kind":"materialized view"`},
		{"{schema: kinds}", `{"name":"plain","kind":"view"`},
		{"{schema: kinds}", `{"name":"parted","kind":"partitioned table"`},
		{"{schema: kinds}", `"type":"kinds.rank[]","nullable":true,` + labels + `},{"name":"rank","type":"kinds.rank","nullable":false,` + labels},
		{"{schema: kinds}", `"foreign_keys":[{"columns":["id"],"references":{"schema":"kinds","relation":"parted","columns":["id"]}}]`},
		{`{schema: 'Odd "one".x'}`, `{"name":"bare","kind":"table","comment":null,"columns":[],"primary_key":null,"unique_keys":[],"foreign_keys":[],"indexes":null}`},
		{"{schema: empty}", `{"rows":[],"count":0}`},
		{"{schema: Public}", `NOT_FOUND: there is no schema "Public"; did you mean "public"?`},
		{`{schema: "a\0"}`, `NOT_FOUND: there is no schema`},
		{"{schema: pg_catalog}", `NOT_FOUND: there is no schema`},
		{"{schema: public, relations: [line, lines]}", `NOT_FOUND: there is no relation "lines" in the schema "public"; did you mean "line"?`},
	} {
		expect(t.Context(), t, reg, "get_schema_details", c[0], c[1])
	}
	expect(t.Context(), t, reg, "preview_data", "{schema: kinds, relation: kept}", "a materialized view that was never refreshed")
}

func TestALargeSchemaComesInPagesOfOneQuery(t *testing.T) {
	const tables = 2000
	d := newDatabase(t)
	var want []string
	for first := 0; first < tables; first += 500 { // One transaction has too few locks for all.
		d.Exec(t, fmt.Sprintf(`do $$ begin for i in %d..%d loop
			execute format('create table t%%s (id integer not null, n integer, day date)', lpad(i::text, 4, '0')); end loop; end $$`, first, first+499))
	}
	for i := range tables {
		want = append(want, fmt.Sprintf("t%04d", i))
	}
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	reg := load(t, db, "policy: {max_output_bytes: 100KB, timeout: 60s}")
	names, fewest := []string{""}, math.MaxInt
	for more := true; more; {
		var page struct {
			Rows      []struct{ Name string }
			Truncated bool
		}
		before := proxy.Exchanges()
		got := call(t.Context(), t, reg, "get_schema_details", fmt.Sprintf("{schema: public, include_indexes: true, after: %q}", names[len(names)-1]))
		if err := json.Unmarshal([]byte(got), &page); err != nil || len(page.Rows) == 0 {
			t.Fatalf("%.300s", got)
		}
		for _, row := range page.Rows {
			names = append(names, row.Name)
		}
		more, fewest = page.Truncated, min(fewest, proxy.Exchanges()-before)
	}
	if !slices.Equal(names[1:], want) || fewest != 1 {
		t.Errorf("the pages hold %d tables and take %d round trips each; want %d, in order, and 1", len(names)-1, fewest, tables)
	}
}
