package sqlserver_test

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/sqlserver"
	"github.com/onprest-go/onprest/internal/tdsserver"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testseed"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("Tokyo", 9*60*60) // The host's zone must change no result.
	testseed.Fix(400)
	goleak.VerifyTestMain(m)
}

var standInAdmin = url.UserPassword("sa", tdsserver.Password)

// standIn is a database on the stand-in server.
type standIn struct {
	*dialecttest.Database
	server *tdsserver.Server
}

// newStandIn also has teesql parse all that the dialect sent, once the test is over.
func newStandIn(t *testing.T, statements ...string) standIn {
	t.Helper()
	server := tdsserver.Start(t, tdsserver.Options{})
	db := describeDatabase(t, sourceOf(server), standInAdmin)
	db.Restart = func() error { server.Restart(); return nil }
	db.Exec(t, statements...)
	s := standIn{db, server}
	t.Cleanup(func() { s.sent(t) })
	return s
}

// sent returns what the dialect has sent since it was last called, all of which teesql must accept.
func (s standIn) sent(t *testing.T) []string {
	t.Helper()
	batches := s.server.Batches()
	for _, batch := range batches {
		if _, err := parse(batch); err != nil {
			t.Errorf("teesql refuses %q: %v", batch, err)
		}
	}
	return batches
}

func sourceOf(server *tdsserver.Server) dialecttest.Keys {
	return dialecttest.Keys{
		"driver": "sqlserver", "host": "127.0.0.1", "port": server.Port(),
		"name": tdsserver.Database, "user": "onprest_app", "password": tdsserver.Password,
	}
}

func describeDatabase(t *testing.T, source dialecttest.Keys, admin *url.Userinfo) *dialecttest.Database {
	t.Helper()
	owner := openPool(t, "sqlserver", poolURL(source, admin))
	owner.SetMaxIdleConns(0) // A restart would leave them dead.
	return &dialecttest.Database{
		Dialect: sqlserver.New(), Source: source, Owner: owner, Admin: owner,
		OpenPool: func(keys dialecttest.Keys) (*sql.DB, error) {
			return sql.Open("sqlserver", poolURL(keys, loginOf(keys)))
		},
	}
}

func loginOf(keys dialecttest.Keys) *url.Userinfo {
	return url.UserPassword(fmt.Sprint(keys["user"]), fmt.Sprint(keys["password"]))
}

func poolURL(keys dialecttest.Keys, login *url.Userinfo) string {
	u := url.URL{
		Scheme: "sqlserver", User: login, Host: net.JoinHostPort(fmt.Sprint(keys["host"]), fmt.Sprint(keys["port"])),
		RawQuery: url.Values{"database": {fmt.Sprint(keys["name"])}, "encrypt": {"disable"}}.Encode(),
	}
	return u.String()
}

func openPool(t *testing.T, driver, url string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// hostURL is where a host's pool logs in as the source's user.
func (s standIn) hostURL() string { return poolURL(s.Source, loginOf(s.Source)) }

// newStock has one row, whose qty the capability "add" raises.
func newStock(t *testing.T, statements ...string) standIn {
	t.Helper()
	s := newStandIn(t, "create table stock (id int, qty int)", "insert into stock values (1, 10)")
	s.Exec(t, statements...)
	return s
}

const stockCapabilities = `
add:
  executor: {sql: update stock set qty = qty + 1}
  policy: {readonly: false, timeout: 30s}
  output: {data: {}}
qty:
  executor: {sql: select qty from stock}
  policy: {timeout: 30s}
  output: {data: {}}
`

const ten = `{"rows":[{"qty":10}],"count":1}`

// expectQty waits until no transaction is open, and looks at what is committed.
func (s standIn) expectQty(t *testing.T, want string) {
	t.Helper()
	s.Await(t, "select count(*) from sys.dm_exec_sessions where open_transaction_count > 0", "0")
	if got := s.Value(t, "select qty from stock"); got != want {
		t.Errorf("the stand-in has committed qty %s, want %s", got, want)
	}
}

// one is a capability named "one" that publishes every column. keys are further lines of it.
func one(sql string, keys ...string) string {
	return fmt.Sprintf("one:\n  executor: {sql: %q}\n  output: {data: {}}\n  %s\n", sql, strings.Join(keys, "\n  "))
}

func expectRefused(t *testing.T, cfg onprest.Config, want string) {
	t.Helper()
	testdb.ExpectRefused(t, cfg, want, tdsserver.Password)
}
