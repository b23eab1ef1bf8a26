package oracle_test

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"path"
	"strings"
	"testing"

	goora "github.com/sijms/go-ora/v2"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/oracle"
	"github.com/onprest-go/onprest/internal/testdb"
)

// beyondStandIn are the parts of the suite that only Oracle can answer.
var beyondStandIn = map[string]string{
	"Cases":           "the stand-in's SQL is SQLite's",
	"OutputCap":       "the stand-in makes a whole result before its first row",
	"WriteBehindLock": "the stand-in has no row locks",
}

func TestConformanceOnStandIn(t *testing.T) {
	dialecttest.Run(t, dialecttest.Target{
		Fixture: dialecttest.BuiltIn("oracle"),
		NewDatabase: func(t *testing.T) *dialecttest.Database {
			part := strings.TrimSuffix(path.Base(t.Name()), "OnHostPool")
			if why, ok := beyondStandIn[part]; ok {
				t.Skip(why)
			}
			if part == "Faults" { // It mostly waits, and measures neither time nor memory.
				t.Parallel()
			}
			return newStandIn(t).Database
		},
	})
}

func TestConformanceOnOracle(t *testing.T) {
	testdb.ConformOnExisting(t, "oracle", "oracle://system:password@127.0.0.1:1521/FREEPDB1", newSchema)
}

// newSchema makes a user on a real server, until t ends.
func newSchema(t *testing.T, admin *url.URL, keys dialecttest.Keys) *dialecttest.Database {
	t.Helper()
	user, password := keys["user"].(string), keys["password"].(string)
	keys["name"] = strings.Trim(admin.Path, "/")
	system := &dialecttest.Database{Owner: openPool(t, admin.String(), nil)}
	system.Exec(t, fmt.Sprintf(`create user %s identified by "%s"`, user, password),
		"grant create session, create table, create procedure, create trigger, create sequence, unlimited tablespace to "+user)
	t.Cleanup(func() {
		system.Admin, system.Source = system.Owner, keys
		system.Await(t, "select count(*) from v$session where username = upper('{{user}}')", "0")
		system.Exec(t, "drop user "+user+" cascade")
	})
	asUser := func(keys dialecttest.Keys) *sql.DB {
		address := net.JoinHostPort(keys["host"].(string), fmt.Sprint(keys["port"]))
		settings := map[string]string{}
		if zone, ok := keys["time_zone"].(string); ok {
			settings["time_zone"] = "'" + zone + "'"
		}
		return openPool(t, (&url.URL{Scheme: "oracle", User: url.UserPassword(user, password), Host: address, Path: admin.Path}).String(), settings)
	}
	db := &dialecttest.Database{
		Dialect: oracle.New(), Source: keys,
		OpenPool: func(keys dialecttest.Keys) (*sql.DB, error) { return asUser(keys), nil },
		Owner:    asUser(keys), Admin: openPool(t, admin.String(), map[string]string{"current_schema": user}),
	}
	db.Owner.SetMaxIdleConns(0)
	return db
}

func openPool(t *testing.T, url string, settings map[string]string) *sql.DB {
	t.Helper()
	db := sql.OpenDB(goora.NewConnector(url)) // A connector has its own driver, and so its own settings.
	t.Cleanup(func() { _ = db.Close() })
	for name, value := range settings {
		if err := goora.AddSessionParam(db, name, value); err != nil {
			t.Fatal(err)
		}
	}
	return db
}
