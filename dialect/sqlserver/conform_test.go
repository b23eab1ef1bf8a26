package sqlserver_test

import (
	"fmt"
	"net/url"
	"path"
	"testing"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

const fixtures = "../dialecttest/fixtures/"

func TestConformanceOnStandIn(t *testing.T) {
	fixture, err := dialecttest.NewFixture("tdsserver", []byte(testdb.ReadText(t, fixtures+"sqlserver.yaml")))
	if err != nil {
		t.Fatal(err)
	}
	dialecttest.Run(t, dialecttest.Target{
		Fixture: fixture,
		NewDatabase: func(t *testing.T) *dialecttest.Database {
			switch path.Base(t.Name()) {
			case "OutputCap":
				t.Skip("the stand-in makes a whole result before its first row")
			case "Faults", "FaultsOnHostPool": // They mostly wait. Work beside them would make their writes run out of time.
				t.Parallel()
			}
			return newStandIn(t).Database
		},
	})
}

func TestConformanceOnSQLServer(t *testing.T) {
	testdb.ConformOnExisting(t, "sqlserver", "sqlserver://sa:password@127.0.0.1:1433", newRealDatabase)
}

// newRealDatabase makes a database, and a login that may read and write its tables, until t ends.
func newRealDatabase(t *testing.T, admin *url.URL, source dialecttest.Keys) *dialecttest.Database {
	t.Helper()
	name, password := source["user"].(string), source["password"].(string)
	source["name"] = name
	master := describeDatabase(t, (&dialecttest.Database{Source: source}).With(dialecttest.Keys{"name": "master"}).Source, admin.User)
	create, grant, drop := lifeOf(name, password)
	master.Exec(t, create...)
	t.Cleanup(func() {
		master.Await(t, "select count(*) from sys.dm_exec_sessions where login_name = '{{user}}'", "0")
		master.Exec(t, drop...)
	})
	db := describeDatabase(t, source, admin.User)
	db.Exec(t, grant...)
	return db
}

// lifeOf returns the statements that make a database and a login of one name, connect them, and drop both.
func lifeOf(name, password string) (create, grant, drop []string) {
	create = []string{
		"create database " + name + " collate SQL_Latin1_General_CP1_CI_AS",
		fmt.Sprintf("create login %s with password = '%s', check_policy = off", name, password),
	}
	grant = []string{"create user " + name + " for login " + name, "grant select, insert, update, delete to " + name}
	drop = []string{"alter database " + name + " set single_user with rollback immediate", "drop database " + name, "drop login " + name}
	return create, grant, drop
}
