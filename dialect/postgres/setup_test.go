package postgres_test

import (
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

const oneChanged = `{"count":1}`

// notes are the capabilities over the table of newNotes.
var notes = testdb.Declare("add", "insert into notes values (:id)", "id: {type: integer}", "readonly: false, timeout: 60s") +
	testdb.Declare("get", "select id from notes where id = :id", "id: {type: integer}", "timeout: 60s")

func newNotes(t *testing.T, server *testserver.Server) *testserver.Database {
	t.Helper()
	d := server.NewDatabase(t)
	d.Exec(t, "create table notes (id integer)")
	return d
}

func shared(t *testing.T) *testserver.Server {
	t.Helper()
	return testserver.Shared(t, testserver.Postgres)
}

func id(n int) onprest.Params { return onprest.Params{"id": n} }

// atPort returns d as it is reached through a port on this machine.
func atPort(d *testserver.Database, port int) *dialecttest.Database {
	return testdb.Of(d).With(dialecttest.Keys{"host": "127.0.0.1", "port": port})
}
