package mysql_test

import (
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestATextParameterInASelectListIsAsALiteral(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		db := testdb.New(t, engine)
		db.Exec(t, "create table days (id bigint, day date, name varchar(9) collate utf8mb4_unicode_ci, old varchar(9) character set latin1)",
			"insert into days values (9007199254740993, '2024-02-29', 'Leap', 'Año')")
		for _, c := range []struct{ expression, text, withText, withNull string }{
			{"coalesce(:text, day)", "never", `"never"`, `"2024-02-29"`},
			{"ifnull(:text, id)", "none", `"none"`, `"9007199254740993"`},
			{"case when id > 0 then :text else id end", "none", `"none"`, "null"},
			{"coalesce(:text, name)", "é", `"é"`, `"Leap"`},
			{"coalesce(:text, old)", "é", `"é"`, `"Año"`},
			{"upper(:text)", "é", `"É"`, "null"},
			{"json_unquote(json_extract(:text, '$.a'))", `{"a":"b"}`, `"b"`, "null"},
			{"name = :text", "LEAP", "1", "null"},
			{"id = :text", "9007199254740992", "0", "null"},
		} {
			t.Run(c.expression, func(t *testing.T) {
				reg := db.Load(t, testdb.Declare("get", "select "+c.expression+" as v from days", "text: {type: string, default: null}", ""))
				dialecttest.Expect(t, reg, "get", onprest.Params{"text": c.text}, `{"rows":[{"v":`+c.withText+`}],"count":1}`)
				dialecttest.Expect(t, reg, "get", nil, `{"rows":[{"v":`+c.withNull+`}],"count":1}`)
			})
		}
	})
}
