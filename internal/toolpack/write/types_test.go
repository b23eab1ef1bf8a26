package write_test

import (
	"fmt"
	"strings"
	"testing"
)

// rejected stands for a value that is refused as bad_value.
const rejected = "rejected"

// typeCases has, for each type, pairs of a JSON value and the text of what is stored.
var typeCases = map[string][]string{
	"varchar(3)":    {`"abc"`, "abc", `"äöü"`, "äöü", `"abcd"`, rejected, `"abc "`, rejected, `12`, "12", `""`, "", `"a\u0000"`, rejected, `{}`, rejected},
	"char(3)":       {`"ab"`, "ab", `"abcd"`, rejected, `"abc "`, rejected},
	`"char"`:        {`"a"`, "a", `"ab"`, rejected},
	"name":          {`"a"`, "a", `"` + strings.Repeat("a", 64) + `"`, rejected},
	"text":          {`"NULL"`, "NULL", `"a\"b\\{,} "`, `a"b\{,} `, `"'); drop table t; --"`, "'); drop table t; --", `"\\N\t\r\n\\.\n"`, "\\N\t\r\n\\.\n", `true`, "true"},
	"bit(3)":        {`"101"`, "101", `"1011"`, rejected, `"1"`, rejected},
	"varbit(3)":     {`"1"`, "1", `"1011"`, rejected},
	"smallint":      {`12.0`, "12", `1.2e3`, "1200", `"-32768"`, "-32768", `32768`, rejected, `1.5`, rejected, `"1,000"`, rejected, `""`, rejected, `true`, rejected, `0e9`, "0"},
	"integer":       {`2147483647`, "2147483647", `2147483648`, rejected, `"007"`, "7", `1200e-2`, "12"},
	"bigint":        {`9223372036854775807`, "9223372036854775807", `9223372036854775808`, rejected, `1e300`, rejected},
	"numeric(10,2)": {`12.34`, "12.34", `12.340`, "12.34", `12.345`, rejected, `1234.5e-2`, rejected, `99999999.99`, "99999999.99", `1e8`, rejected, `"NaN"`, "NaN", `"Infinity"`, rejected, `0.000`, "0.00"},
	"numeric(3,-1)": {`120`, "120", `125`, rejected},
	"numeric":       {`1.50`, "1.50", `123456789012345678901234567890.123456789`, "123456789012345678901234567890.123456789", `"0x10"`, rejected},
	"real":          {`0.1`, "0.1", `1e39`, rejected, `"-Infinity"`, "-Infinity"},
	"money":         {`"12.50"`, "$12.50", `-0.5`, "-$0.50", `1.005`, rejected},
	"boolean":       {`true`, "true", `"No"`, "false", `0`, "false", `2`, rejected, `"o"`, rejected},
	"date": {
		`"2024-02-29"`, "2024-02-29", `"2023-02-29"`, rejected, `"today"`, rejected, `"epoch"`, rejected, `"03/04/2025"`, rejected, `"1 Mar 2024"`, "2024-03-01",
		`"2024-01-02T00:00:00"`, "2024-01-02", `"2024-01-02 10:00"`, rejected, `"2024-01-02T00:00:00+09:00"`, rejected, `45000`, rejected, `"infinity"`, "infinity",
	},
	"timestamp": {
		`"2024-01-02 03:04:05.5"`, "2024-01-02 03:04:05.5", `"2024-01-02T03:04:05Z"`, "2024-01-02 12:04:05", `"2024-01-02"`, "2024-01-02 00:00:00",
		`"now"`, rejected, `"2024-01-02 03:04:05.1234567"`, rejected, `"2024-01-02 03:04 EST"`, rejected, `"2024-01-02 23:59:60"`, rejected,
	},
	"timestamptz(0)":  {`"2024-01-02 09:00"`, "2024-01-02 00:00:00+00", `"2024-01-02T03:00:00.000-05:30"`, "2024-01-02 08:30:00+00", `"2024-01-02T03:00:00.5Z"`, rejected},
	"time":            {`"1:02 PM"`, "13:02:00", `"24:00"`, "24:00:00", `"now"`, rejected, `"10:00+02"`, rejected, `"2024-01-02 10:00"`, rejected},
	"timetz":          {`"10:00+02"`, "10:00:00+02", `"allballs"`, rejected},
	"interval":        {`"P1M2DT3H"`, "1 mon 2 days 03:00:00", `"90 minutes"`, "01:30:00", `90`, rejected, `"0.0000005 seconds"`, rejected, `"soon"`, rejected},
	"interval(3)":     {`"1h30m"`, "01:30:00", `"1 day 1:30:10.5"`, "1 day 01:30:10.5", `0`, "00:00:00", `"1h30"`, rejected, `"1,5 hours"`, rejected, `"50%"`, rejected, `"1.5"`, rejected},
	"interval day":    {`"2 days"`, "2 days", `"2 days 3 hours"`, rejected},
	"interval(0)":     {`"00:00:01"`, "00:00:01", `"PT1.5S"`, rejected, `"00:00:01.5"`, rejected},
	"bytea":           {`"AAH/"`, `\x0001ff`, `"\\x00ff"`, `\x00ff`, `"a b!"`, rejected},
	"uuid":            {`"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"`, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", `"x"`, rejected},
	"tsvector":        {`"a b"`, "'a' 'b'", `"'a"`, rejected},
	"mood":            {`"glad"`, "glad", `"Glad"`, rejected},
	"jsonb":           {`{"a":[1.10,"<"]}`, `{"a": [1.10, "<"]}`, `"{}"`, `"{}"`, `12345678901234567890`, "12345678901234567890", `["\u0000"]`, rejected},
	"short":           {`"abc"`, "abc", `"abc "`, rejected},
	"cents":           {`1.25`, "1.25", `1.255`, rejected},
	"short[]":         {`["abc",null]`, "{abc,NULL}", `["abc "]`, rejected, `"{\"abc \"}"`, rejected, `"{ abc , null }"`, "{abc,NULL}"},
	"cents_list":      {`[1.25]`, "{1.25}", `[1.255]`, rejected},
	"varchar(2)[]":    {`[["a","b"],["\"","\\"]]`, `{{a,b},{"\"","\\"}}`, `["abc"]`, rejected, `[]`, "{}", `[["a"],"b"]`, rejected, `"a"`, rejected, `"{a"`, rejected},
	"text[]":          {`["NULL",""," a,"]`, `{"NULL",""," a,"}`, `"{\"NULL\",a\\ }"`, `{"NULL","a "}`},
	"integer[]":       {`[1,2.0]`, "{1,2}", `[1.5]`, rejected, `"{{1},{2}}"`, "{{1},{2}}", `[{}]`, rejected},
	"date[]":          {`["2024-01-02"]`, "{2024-01-02}", `"{today}"`, rejected, `["01/02/2024"]`, rejected},
	"timestamp[]":     {`["2024-01-02T03:00"]`, `{"2024-01-02 03:00:00"}`, `["2024-01-02T03:00Z"]`, rejected},
	"jsonb[]":         {`[{"a":1},[2],"s"]`, `{"{\"a\": 1}",[2],"\"s\""}`},
	"mood[]":          {`["glad"]`, "{glad}", `["x"]`, rejected},
	"box[]":           {`["(1,1),(0,0)","(2,2),(0,0)"]`, "{(1,1),(0,0);(2,2),(0,0)}"},
	"daterange":       {`"[2024-01-02,)"`, "[2024-01-02,)", `"empty"`, "empty", `"[today,)"`, rejected, `"[01/02/2024,)"`, rejected},
	"datemultirange":  {`"{[2024-01-02,2024-01-05), [2025-01-01,)}"`, "{[2024-01-02,2024-01-05),[2025-01-01,)}", `"{[today,)}"`, rejected},
	"visit":           {`"(\"a\"\"\",2024-01-02)"`, `("a""",2024-01-02)`, `"(,)"`, "(,)", `"(abc ,)"`, rejected, `"(a,today)"`, rejected},
	"hidden.secret":   {`"a"`, "a", `"b"`, rejected},
	"hidden.secret[]": {`["a"]`, "{a}"},
}

func TestValuesAreStoredWholeOrRejected(t *testing.T) {
	f := newFixture(t, writable,
		"create type mood as enum ('glad', 'sad')", "create domain short as varchar(3)",
		"create domain amount as numeric(10,2)", "create domain cents as amount", "create domain cents_list as numeric(10,2)[]",
		"create function pass() returns trigger language plpgsql as 'begin return new; end'",
		"create type visit as (who varchar(3), day date)", "alter role current_user set datestyle = 'SQL, DMY'",
	).reload(t, writable, params{"time_zone": "Asia/Tokyo"}, nil)
	f.server.Administer(t, "create schema hidden", "create type hidden.secret as enum ('a')")
	for typ, cases := range typeCases {
		t.Run(typ, func(t *testing.T) {
			f.server.Administer(t, "drop table if exists t", "create table t (id integer, v "+typ+")", "grant insert on t to public")
			// A value has to fare alike in a COPY, under a policy in an array, and under a trigger on its own.
			for _, way := range []string{"select", "alter table t enable row level security; create policy p on t with check (true)", "create trigger g before insert on t for each row execute function pass()"} {
				f.server.Administer(t, way)
				var good, bad, want []string
				for i := 0; i < len(cases); i += 2 {
					if row := fmt.Sprintf("[%d,%s]", len(good), cases[i]); cases[i+1] == rejected {
						bad = append(bad, row)
					} else {
						good, want = append(good, row, row), append(want, cases[i+1], cases[i+1])
					}
				}
				f.insert(t, "id,v", "["+strings.Join(good, ",")+"]").is(t, fmt.Sprint(len(good)))
				for _, row := range bad {
					a := f.insert(t, "id,v", "["+row+","+row+"]")
					if a.Count != 0 || a.RejectedCount != 2 || a.Rejected[0].Code != "bad_value" {
						t.Errorf("%s gave %s", row, a.json)
					}
				}
				got := f.Value(t, "with gone as (delete from t returning id, v::text collate \"C\") select string_agg(v, ' | ' order by id) from gone")
				if got != strings.Join(want, " | ") {
					t.Errorf("after %q:\ngot  %s\nwant %s", way, got, strings.Join(want, " | "))
				}
			}
			f.insert(t, "id,v", "[[1,null],[2,null]]").is(t, "2")
			f.held(t, "(1,) (2,)")
		})
	}
}
