package mysql_test

import (
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func expectRefused(t *testing.T, db *dialecttest.Database, sql, want string) {
	t.Helper()
	reg, err := onprest.Load(db.Config(testdb.Declare("a", sql, "", "readonly: false")))
	if err == nil {
		t.Errorf("%s loaded (Close: %v)", sql, reg.Close())
	} else if !strings.Contains(err.Error(), want) {
		t.Errorf("%s: %v\nwant %q", sql, err, want)
	}
}

func TestLeastPrivilege(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		d := newDatabase(t, engine)
		user := d.NewUser(t, "hunter2")
		d.Exec(t, "create table notes (id integer)", "create table staff (id integer, salary integer)", "insert into staff values (1, 100)",
			"create view payroll as select max(salary) as top from staff",
			"create function guarded(n integer) returns integer deterministic return n")
		d.Administer(t, "grant select (id) on staff to "+user, "grant select on payroll to "+user, "grant insert on notes to "+user)
		db := testdb.Of(d).With(dialecttest.Keys{"user": user, "password": "hunter2"})

		for sql, want := range map[string]string{
			"select id from notes":                       "SELECT command denied",
			"select salary from staff":                   "SELECT command denied",
			"select guarded(id) as n from staff":         "execute command denied",
			"update staff set id = 2":                    "UPDATE command denied",
			"delete from notes":                          "DELETE command denied",
			"insert into staff (id) values (2)":          "INSERT command denied",
			"insert into notes select salary from staff": "SELECT command denied",
		} {
			expectRefused(t, db, sql, want)
		}

		reg := db.Load(t, testdb.Declare("ids", "select id from staff", "", "")+testdb.Declare("top", "select top from payroll", "", "")+
			testdb.Declare("add", "insert into notes values (1)", "", "readonly: false"))
		dialecttest.Expect(t, reg, "ids", nil, `{"rows":[{"id":1}],"count":1}`)
		dialecttest.Expect(t, reg, "top", nil, `{"rows":[{"top":100}],"count":1}`)
		dialecttest.Expect(t, reg, "add", nil, oneChanged)
		d.Administer(t, "revoke select on payroll from "+user, "revoke insert on notes from "+user)
		dialecttest.Expect(t, reg, "top", nil, "PERMISSION_DENIED no_change")
		dialecttest.Expect(t, reg, "add", nil, "PERMISSION_DENIED rolled_back")
	})
}
