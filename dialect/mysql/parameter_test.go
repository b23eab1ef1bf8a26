package mysql_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func newDays(t *testing.T, engine string) *dialecttest.Database {
	t.Helper()
	db := testdb.New(t, engine)
	db.Exec(t, `create table days (id bigint, day date, noon datetime, price decimal(10,2), share float, tags json,
		name varchar(9) collate utf8mb4_unicode_ci, old varchar(9) character set latin1)`,
		"insert into days values (9007199254740993, '2024-02-29', '2024-02-29 12:00:00', 100, 1.2345678, '[]', 'Leap', 'Año')")
	return db
}

func oneValue(json string) string { return `{"rows":[{"v":` + json + `}],"count":1}` }

func TestAParameterInASelectListKeepsItsValue(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		db := newDays(t, engine)
		for _, c := range []struct{ expression, format, text, withText, withNull string }{
			{"coalesce(:text, day)", "", "never", `"never"`, `"2024-02-29"`},
			{"ifnull(:text, id)", "", "none", `"none"`, `"9007199254740993"`},
			{"coalesce(((:text)), id)", "", "none", `"none"`, `"9007199254740993"`},
			{"case when id > 0 then :text else id end", "", "none", `"none"`, "null"},
			{"case when id < 0 then id else (:text) end", "", "none", `"none"`, "null"},
			{"if(id in (1, 2), id, :text)", "", "none", `"none"`, "null"},
			{"upper(nullif(:text, id))", "", "none", `"NONE"`, "null"},
			{"upper(greatest(:text, name))", "", "none", `"NONE"`, "null"},
			{"concat(nullif(:text, ''))", "date", "2024-01-02", `"2024-01-02"`, "null"},
			{"lag(id, 1, :text) over (order by id)", "", "none", `"none"`, "null"},
			{"lead(id, 1, :text) over (order by id)", "", "none", `"none"`, "null"},
			{"coalesce(:text, name)", "", "é", `"é"`, `"Leap"`},
			{"coalesce(:text, old)", "", "é", `"é"`, `"Año"`},
			{"concat('#', coalesce(:text, id))", "", "007", `"#007"`, `"#9007199254740993"`},
			{"trim(both 'x' from coalesce(:text, id))", "", "none", `"none"`, `"9007199254740993"`},
			{"upper(:text)", "", "é", `"É"`, "null"},
			{"json_unquote(json_extract(:text, '$.a'))", "", `{"a":"b"}`, `"b"`, "null"},
			{"coalesce(:text, 0)", "date", "2024-01-02", `"2024-01-02"`, `"0"`},
			{"coalesce(:text, day)", "date", "2024-01-02", `"2024-01-02"`, `"2024-02-29"`},
			{"coalesce(:text, 0)", "local-date-time", "2024-01-02T03:04:05", `"2024-01-02 03:04:05"`, `"0"`},
			{"coalesce(:text, noon)", "local-date-time", "2024-01-02T03:04:05.25", `"2024-01-02T03:04:05.25"`, `"2024-02-29T12:00:00"`},
			// These only compare it.
			{"name = :text", "", "LEAP", "1", "null"},
			{"id = :text", "", "9007199254740992", "0", "null"},
			{"nullif(id, :text)", "", "9007199254740992", "9007199254740993", "9007199254740993"},
			{"id = coalesce(:text, id)", "", "9007199254740992", "0", "1"},
			{"case when id > 0 then :text else id end = id", "", "9007199254740992", "0", "null"},
			{"least(price, :text) = 25", "", "25.00", "1", "null"},
			{"(coalesce(:text, id)) = id", "", "9007199254740992", "0", "1"},
		} {
			if engine == "mariadb" && (c.format != "" || strings.Contains(c.expression, " over ")) {
				continue // It has no default for lag and lead, and takes a date for text as it does a literal.
			}
			t.Run(c.expression, func(t *testing.T) {
				declared := "text: {type: string, default: null}"
				if c.format != "" {
					declared = "text: {type: string, default: null, format: " + c.format + "}"
				}
				reg := db.Load(t, testdb.Declare("get", "select "+c.expression+" as v from days", declared, ""))
				dialecttest.Expect(t, reg, "get", onprest.Params{"text": c.text}, oneValue(c.withText))
				dialecttest.Expect(t, reg, "get", nil, oneValue(c.withNull))
			})
		}
	})
}

// put runs a write, and returns what a query then finds.
func put(t *testing.T, db *dialecttest.Database, sql, declared string, value any, query string) (found string) {
	t.Helper()
	reg := db.Load(t, fmt.Sprintf("put: {executor: {sql: %q, allow: [json]}, input: {properties: {v: %s}}, policy: {readonly: false, max_affected_rows: 9}}", sql, declared))
	if _, err := reg.Call(t.Context(), "put", onprest.Params{"v": value}); err != nil {
		t.Fatal(dialecttest.Summary(nil, err))
	}
	if err := db.Owner.QueryRow(query).Scan(&found); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestAWriteStoresTextThatStandsBesideANumber(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		db := newDays(t, engine)
		db.Exec(t, "create table labels (id integer primary key, n integer, label varchar(9))")
		const text = "{type: [string, 'null']}"
		for _, sql := range []string{
			"update labels set label = coalesce(:v, id)",
			"update labels set n = 2, labels.label = case when id = 1 then :v else id end where id = 1",
			"insert into labels (id, label) select 2, coalesce(:v, id) from days",
			"insert into labels (id, label) values (2, coalesce(:v, 0))",
			"insert into labels (id) values (1) on duplicate key update n = values(n), label = ifnull(:v, id)",
		} {
			db.Exec(t, "delete from labels", "insert into labels (id) values (1)")
			if got := put(t, db, sql, text, "007", "select max(label) from labels"); got != "007" {
				t.Errorf("%s stored %q", sql, got)
			}
		}
	})
}

func TestAParameterDoesNotChangeTheValuesBesideIt(t *testing.T) {
	const text, share = "{type: [string, 'null']}", "cast(share as decimal(9,7))"
	long := strings.Repeat("x", 20000)
	onBoth(t, func(t *testing.T, engine string) {
		for _, c := range []struct {
			assignment, declared string
			value                any
			read, want           string
			// MariaDB types every parameter as it does a literal.
			onlyMySQL bool
		}{
			{"share = coalesce(:v, share)", text, nil, share, "1.2345678", false},
			{"id = if(id = 2, :v, id)", "{type: number}", 0.5, "id", "9007199254740993", false},
			{"noon = coalesce(nullif(:v, ''), noon)", "{type: string, format: date}", "2024-01-02", "date(noon) = '2024-01-02'", "1", false},
			{"days.share = coalesce(`share`, :v)", text, "1.5", share, "1.2345678", true},
			{"price = greatest(price, coalesce(:v, 0))", text, "25.00", "price", "100.00", true},
			{"id = id + (coalesce(:v, 0))", text, "2", "id", "9007199254740995", true},
			{"tags = json_array(coalesce(:v, tags))", "{type: array}", []any{long}, "json_type(tags->'$[0]')", "ARRAY", true},
		} {
			if c.onlyMySQL && engine != "mysql" {
				continue
			}
			if got := put(t, newDays(t, engine), "update days set "+c.assignment, c.declared, c.value, "select "+c.read+" from days"); got != c.want {
				t.Errorf("after %s, %s is %s, want %s", c.assignment, c.read, got, c.want)
			}
		}
	})
}

func TestALongParameterIsNotCutInATemporaryTable(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		db := newDays(t, engine)
		db.Exec(t, "create table bodies (body longblob)")
		for _, count := range []int{16383, 16384, 70000} {
			text, bytes := strings.Repeat("🙂", count), strings.Repeat("\xff\x00", count)
			for _, c := range []struct {
				declared string
				value    any
				length   int
			}{
				{"{type: string}", text, len(text)},
				{"{type: string}", strings.Repeat("x", count), count},
				{"{type: string, format: byte}", base64.StdEncoding.EncodeToString([]byte(bytes)), len(bytes)},
				{"{type: array}", []any{text}, len(text) + len(`[""]`)},
			} {
				for _, query := range []string{
					"select :v", "select :v as v union select 'a'", "select * from (select :v) derived",
					"select distinct concat(:v, left(name, 0)) from days", "select max(:v) over () from days", "values (:v)",
				} {
					db.Exec(t, "delete from bodies")
					sql := "insert into bodies " + query
					if got := put(t, db, sql, c.declared, c.value, "select max(length(body)) from bodies"); got != fmt.Sprint(c.length) {
						t.Errorf("%s, with %s of %d bytes, stored %s", sql, c.declared, c.length, got)
					}
				}
			}
		}
		long := strings.Repeat("x", 70000)
		reg := db.Load(t, testdb.Declare("get", "select :v as v union select name from days where false", "v: {type: string}", ""))
		dialecttest.Expect(t, reg, "get", onprest.Params{"v": long}, oneValue(`"`+long+`"`))
		reg = db.Load(t, testdb.Declare("get", "select distinct coalesce(:v, name) as v from days", "v: {type: string}", ""))
		dialecttest.Expect(t, reg, "get", onprest.Params{"v": long}, oneValue(`"`+long+`"`))
		if engine == "mysql" {
			reg := db.Load(t, `get: {executor: {sql: "select distinct coalesce(:v, tags) as v from days", allow: [json]},
  input: {properties: {v: {type: array}}}, output: {data: {}}}`)
			dialecttest.Expect(t, reg, "get", onprest.Params{"v": []any{long[:60000]}}, oneValue(`["`+long[:60000]+`"]`))
			dialecttest.Expect(t, reg, "get", onprest.Params{"v": []any{long}}, "VALIDATION_FAILED not_started")
		}
	})
}
