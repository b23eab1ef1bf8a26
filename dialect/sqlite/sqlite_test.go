package sqlite_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("Tokyo", 9*60*60) // The host's zone must change no result.
	testdb.Main(m)
}

func TestConformance(t *testing.T) { testdb.Conform(t, "sqlite") }

func TestColumnsNamedTrueAndFalseKeepTheirNames(t *testing.T) {
	db := testdb.New(t, "sqlite")
	db.Exec(t, `create table votes (id integer, "true" text, "False" text)`, `insert into votes values (1, 'a', 'b')`)
	const vote = `{"rows":[{"id":1,"true":"a","False":"b"}],"count":1}`
	for sql, want := range map[string]string{
		"select * from votes":                          vote,
		"select * from votes limit 5 offset 0":         vote,
		"select * from votes limit 0, 5":               vote,
		"select id as column1, rowid, ID from votes":   `{"rows":[{"column1":1,"rowid":1,"ID":1}],"count":1}`,
		"update votes set id = 1 returning *":          vote,
		`select id as "true", 2 as column1 from votes`: `{"rows":[{"true":1,"column1":2}],"count":1}`,
		"select * from (values (1)) union values (1)":  `{"rows":[{"column1":1}],"count":1}`,
	} {
		reg := db.Load(t, fmt.Sprintf("get: {executor: {sql: %q, allow: [returning]}, policy: {readonly: %t}, output: {data: {}}}",
			sql, strings.HasPrefix(sql, "select")))
		dialecttest.Expect(t, reg, "get", nil, want)
	}
}

func TestLookingForANameRunsNothing(t *testing.T) {
	db := testdb.New(t, "sqlite")
	db.Exec(t, "create table texts (body text)", "insert into texts values ('not JSON')")
	for _, end := range []string{"", " limit 0, :n", " limit :n or 1"} {
		// Running it would fail, which would leave the column without its name.
		reg := db.Load(t, testdb.Declare("get", `select json(body) as "true" from texts where coalesce(:n, 1) > 0`+end, "n: {type: integer, default: 1}", ""))
		c, err := reg.Capability("get")
		if err != nil || !strings.Contains(string(c.OutputSchema()), `"true"`) {
			t.Errorf("with %q the columns are %s (%v)", end, c.OutputSchema(), err)
		}
	}
}
