package mysql_test

import (
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/faultproxy"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// createAudited makes a table whose trigger writes to a table of the given engine.
func createAudited(t *testing.T, d *testserver.Database, engine string) {
	t.Helper()
	d.Exec(t, "create table orders (id integer primary key)", "create table audit (id integer) engine = "+engine,
		"create trigger audit before insert on orders for each row insert into audit values (new.id)")
}

func addOrder(policy string) string {
	return testdb.Declare("add", "insert into orders values (:id)", "id: {type: integer}", "readonly: false, "+policy)
}

// expectKept adds order 1, which must fail and leave its row in the audit table.
func expectKept(t *testing.T, db *dialecttest.Database, reg *onprest.Registry) {
	t.Helper()
	got := dialecttest.Summary(reg.Call(t.Context(), "add", onprest.Params{"id": 1}))
	if kept := db.Value(t, "select count(*) from audit where id = 1"); kept != "1" || !strings.HasSuffix(got, " unknown") {
		t.Errorf("got %s with %s rows kept in the audit table, want unknown with 1", got, kept)
	}
}

// expectKeptWhenCut loses the reply to the statement.
func expectKeptWhenCut(t *testing.T, db *dialecttest.Database, reg *onprest.Registry, proxy *faultproxy.Proxy) {
	t.Helper()
	var exchanges int
	for id := range 2 {
		before := proxy.Exchanges()
		dialecttest.Expect(t, reg, "add", onprest.Params{"id": 10 + id}, oneChanged)
		exchanges = proxy.Exchanges() - before
	}
	proxy.Arm(faultproxy.Fault{Exchange: exchanges - 2, When: faultproxy.BeforeReply})
	expectKept(t, db, reg)
}

func TestMyISAMBehindATriggerIsNeverRolledBack(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		t.Run("timed out", func(t *testing.T) {
			d := newDatabase(t, engine)
			d.Exec(t, "create table orders (id integer)", "create table audit (id integer) engine = MyISAM",
				"create trigger audit before insert on orders for each row begin insert into audit values (new.id); do sleep(30); end")
			db := testdb.Of(d)
			expectKept(t, db, db.Load(t, addOrder("timeout: 1s")))
		})
		t.Run("in conflict", func(t *testing.T) { testKeptAfterConflict(t, newDatabase(t, engine)) })
		t.Run("cut off", func(t *testing.T) {
			d := newDatabase(t, engine)
			createAudited(t, d, "MyISAM")
			db, proxy := testdb.BehindProxy(t, testdb.Of(d))
			expectKeptWhenCut(t, db, db.Load(t, addOrder("")), proxy)
		})
		t.Run("cut off, and hidden from the user", func(t *testing.T) {
			d := newDatabase(t, engine)
			createAudited(t, d, "MyISAM")
			user := d.NewUser(t, "hunter2")
			d.Administer(t, "grant insert on orders to "+user)
			db, proxy := testdb.BehindProxy(t, testdb.Of(d))
			db = db.With(dialecttest.Keys{"user": user, "password": "hunter2"})
			// A privilege on the whole database would show all of its tables.
			d.Administer(t, "revoke create temporary tables on "+d.Name+".* from "+user)
			expectKeptWhenCut(t, db, db.Load(t, addOrder("")), proxy)
		})
		t.Run("cut off, and converted after the load", func(t *testing.T) {
			d := newDatabase(t, engine)
			createAudited(t, d, "InnoDB")
			db, proxy := testdb.BehindProxy(t, testdb.Of(d))
			reg := db.Load(t, addOrder(""))
			d.Exec(t, "alter table audit engine = MyISAM")
			expectKeptWhenCut(t, db, reg, proxy)
		})
	})
}

func testKeptAfterConflict(t *testing.T, d *testserver.Database) {
	createAudited(t, d, "MyISAM")
	d.Exec(t, "insert into orders values (1)", "delete from audit")
	db := testdb.Of(d)
	expectKept(t, db, db.Load(t, addOrder("")))
}

// A warning is the server's only sign that a rollback left something behind.
func testWarningsOff(t *testing.T, d *testserver.Database) {
	setGlobals(t, d, "max_error_count = 0", "sql_notes = 0")
	testKeptAfterConflict(t, d)
}
