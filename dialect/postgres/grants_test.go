package postgres_test

import (
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestLeastPrivilege(t *testing.T) {
	d := newNotes(t, shared(t))
	user := d.NewUser(t, "hunter2")
	d.Exec(t, "create table staff (id integer, salary integer)", "insert into staff values (1, 100)",
		"create view payroll as select sum(salary) as total from staff",
		"create schema vault", "create table vault.keys (id integer)",
		"create function locked(integer) returns integer language plpgsql as 'begin return 1; end'",
		"revoke execute on function locked from public",
		"grant select (id) on staff to "+user, "grant select on payroll to "+user, "grant insert on notes to "+user)
	db := testdb.Of(d).With(dialecttest.Keys{"user": user, "password": "hunter2"})

	for sql, want := range map[string]string{
		"select id from notes":                       "table notes",
		"select salary from staff":                   "table staff",
		"select id from vault.keys":                  "schema vault",
		"select locked(id) from staff":               "function locked",
		"update staff set id = 2":                    "table staff",
		"delete from notes":                          "table notes",
		"insert into notes select salary from staff": "table staff",
	} {
		reg, err := onprest.Load(db.Config(testdb.Declare("a", sql, "", "readonly: false")))
		if err == nil {
			t.Errorf("%s loaded (Close: %v)", sql, reg.Close())
		} else if !strings.Contains(err.Error(), "permission denied for "+want) {
			t.Errorf("%s: %v\nwant permission denied for %s", sql, err, want)
		}
	}

	reg := db.Load(t, testdb.Declare("ids", "select id from staff", "", "")+testdb.Declare("total", "select total from payroll", "", "")+
		testdb.Declare("add", "insert into notes values (1)", "", "readonly: false"))
	dialecttest.Expect(t, reg, "ids", nil, `{"rows":[{"id":1}],"count":1}`)
	dialecttest.Expect(t, reg, "total", nil, `{"rows":[{"total":100}],"count":1}`)
	dialecttest.Expect(t, reg, "add", nil, oneChanged)
	d.Exec(t, "revoke all on notes, payroll from "+user)
	dialecttest.Expect(t, reg, "total", nil, "PERMISSION_DENIED no_change")
	dialecttest.Expect(t, reg, "add", nil, "PERMISSION_DENIED rolled_back")
}
