// Package testdb gives tests and benchmarks a database on each real engine, in
// the form that dialecttest takes.
package testdb

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	driver "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // The dialect works below database/sql, and registers no driver.
	"go.uber.org/goleak"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/mysql"
	"github.com/onprest-go/onprest/dialect/postgres"
	"github.com/onprest-go/onprest/dialect/sqlite"
	"github.com/onprest-go/onprest/internal/faultproxy"
	"github.com/onprest-go/onprest/internal/testserver"
)

// Engines are those that run in tests.
var Engines = []string{"postgres", "mysql", "mariadb", "sqlite"}

// Main runs a package's tests, stops the servers, calls any cleanups, and fails if a goroutine is left.
func Main(m *testing.M, cleanups ...func()) {
	code := testserver.Main(m)
	for _, cleanup := range cleanups {
		cleanup()
	}
	if err := goleak.Find(); err != nil && code == 0 {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// New returns an empty database, or skips the test if the engine is not installed.
func New(tb testing.TB, engine string) *dialecttest.Database {
	tb.Helper()
	if engine != "sqlite" {
		return Of(testserver.Shared(tb, testserver.Engine(engine)).NewDatabase(tb))
	}
	path := filepath.Join(tb.TempDir(), "test.db")
	open := func(dialecttest.Keys) (*sql.DB, error) {
		return sql.Open("sqlite", path+"?_busy_timeout=10000&_synchronous=off&_journal_mode=wal&_foreign_keys=1")
	}
	db, err := open(nil)
	if err == nil {
		err = db.Ping()
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	source := dialecttest.Keys{"driver": "sqlite", "path": path}
	return &dialecttest.Database{Dialect: sqlite.New(), Source: source, Owner: db, Admin: db, OpenPool: open}
}

// Of describes a database on a test server.
func Of(d *testserver.Database) *dialecttest.Database {
	d.Owner.SetMaxIdleConns(0)
	db := &dialecttest.Database{Dialect: mysql.New(), Owner: d.Owner, Admin: d.Admin, OpenPool: openMySQL}
	if d.Server.Engine == testserver.Postgres {
		db.Dialect, db.OpenPool = postgres.New(), openPostgres
	}
	db.Source = dialecttest.Keys{
		"driver": db.Dialect.Traits().Driver, "host": d.Server.Host, "port": d.Server.Port,
		"name": d.Name, "user": d.User, "password": d.Password,
	}
	if d.Server.Socket != "" { // The server is the test's own.
		db.Restart = d.Server.Restart
	}
	return db
}

// BehindProxy returns the same database behind a proxy that can delay and break its connections.
func BehindProxy(tb testing.TB, db *dialecttest.Database) (*dialecttest.Database, *faultproxy.Proxy) {
	tb.Helper()
	proxy := faultproxy.New(tb, net.JoinHostPort(fmt.Sprint(db.Source["host"]), fmt.Sprint(db.Source["port"])))
	return db.With(dialecttest.Keys{"host": "127.0.0.1", "port": proxy.Port()}), proxy
}

func openPostgres(s dialecttest.Keys) (*sql.DB, error) {
	return sql.Open("pgx", fmt.Sprintf("host=%s port=%d dbname=%s user=%s password=%s sslmode=disable", s["host"], s["port"], s["name"], s["user"], s["password"]))
}

func openMySQL(s dialecttest.Keys) (*sql.DB, error) {
	config := driver.NewConfig()
	config.Net, config.Addr, config.Logger = "tcp", fmt.Sprintf("%s:%d", s["host"], s["port"]), &driver.NopLogger{}
	config.DBName, config.User, config.Passwd = s["name"].(string), s["user"].(string), s["password"].(string)
	config.ClientFoundRows = s["found_rows"] == true
	config.Params = map[string]string{"group_concat_max_len": "1073741824"}
	if zone, ok := s["time_zone"].(string); ok {
		config.Params["time_zone"] = "'" + zone + "'"
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Conform runs the conformance suite.
func Conform(t *testing.T, engine string) {
	t.Helper()
	dialecttest.Run(t, dialecttest.Target{
		Fixture:     dialecttest.BuiltIn(engine),
		NewDatabase: func(t *testing.T) *dialecttest.Database { return New(t, engine) },
	})
}
