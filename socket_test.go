package onprest_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

func TestUnixSocket(t *testing.T) {
	onEachServer(t, func(t *testing.T, d *testserver.Database) {
		if d.Server.Socket == "" {
			t.Skip("the socket of an existing server is not known")
		}
		onSocket := "select count(*) as n from information_schema.processlist where id = connection_id() and host = 'localhost'"
		if d.Server.Engine == testserver.Postgres {
			onSocket = "select 1 as n where inet_client_addr() is null"
		}
		db := testdb.Of(d)
		address := fmt.Sprintf("%s://%s:%s@/%s?host=%s&port=%d", db.Source["driver"], d.User, d.Password, d.Name, url.PathEscape(d.Server.Socket), d.Server.Port)
		for name, db := range map[string]*dialecttest.Database{
			"host": db.With(dialecttest.Keys{"host": d.Server.Socket}),
			"url":  withOnly(db, dialecttest.Keys{"url": address}),
		} {
			t.Run(name, func(t *testing.T) {
				dialecttest.Expect(t, db.Load(t, testdb.Declare("a", onSocket, "", "")), "a", nil, oneRow)
			})
		}
	})
}
