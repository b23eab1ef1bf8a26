package oracle_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sijms/go-ora/v2/network"
	"go.uber.org/goleak"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/oracle"
	"github.com/onprest-go/onprest/dialect/oracle/internal/orastub"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("Tokyo", 9*60*60) // The host's zone must change no result.
	goleak.VerifyTestMain(m)
}

// standIn is a database on the scripted driver.
type standIn struct {
	*dialecttest.Database
	server *orastub.Server
}

func newStandIn(t *testing.T, statements ...string) standIn {
	t.Helper()
	server := orastub.NewServer(t)
	admin := orastub.Pool(t, server.Port, "admin", nil)
	db := &dialecttest.Database{
		Dialect: oracle.OnStandIn(),
		Source: dialecttest.Keys{
			"driver": "oracle", "host": "127.0.0.1", "port": server.Port, "name": "crm", "user": "app", "password": orastub.Password,
		},
		Owner: admin,
		Admin: admin,
		OpenPool: func(keys dialecttest.Keys) (*sql.DB, error) {
			return orastub.Pool(t, keys["port"].(int), "app", nil), nil
		},
	}
	db.Exec(t, statements...)
	return standIn{db, server}
}

// newStock has one row, whose qty the capability "add" raises.
func newStock(t *testing.T) standIn {
	t.Helper()
	return newStandIn(t, "create table stock (id integer, qty integer)", "insert into stock values (1, 10)")
}

const stockCapabilities = `
add:
  executor: {sql: update stock set qty = qty + 1}
  policy: {readonly: false, timeout: 1s}
  output: {data: {}}
qty:
  executor: {sql: select qty from stock}
  policy: {timeout: 1s}
  output: {data: {}}`

const ten = `{"rows":[{"QTY":10}],"count":1}`

func (s standIn) expectQty(t *testing.T, want string) {
	t.Helper()
	s.Await(t, "select count(*) from v$session where username = upper('app') and status = 'ACTIVE'", "0")
	if got := s.Value(t, "select qty from stock"); got != want {
		t.Errorf("the stand-in has committed qty %s, want %s", got, want)
	}
}

// loadOn loads capabilities on a pool of the host's.
func (s standIn) loadOn(t *testing.T, pool *sql.DB, capabilities string) *onprest.Registry {
	t.Helper()
	return dialecttest.Load(t, testdb.OnPool(s.Database, pool, capabilities))
}

// step names a request by its operation and, if it has one, its statement.
func step(r orastub.Request) string { return strings.TrimSpace(r.Op + " " + r.SQL) }

// failOnce fails the first request whose step begins so.
func (s standIn) failOnce(prefix string, failure *network.OracleError) {
	var done atomic.Bool
	s.server.Before(func(_ context.Context, r orastub.Request) *network.OracleError {
		if strings.HasPrefix(step(r), prefix) && done.CompareAndSwap(false, true) {
			return failure
		}
		return nil
	})
}

// steps returns the requests since it was last called.
func (s standIn) steps() (steps []string) {
	for _, r := range s.server.Requests() {
		steps = append(steps, step(r))
	}
	return steps
}

// one is a capability named "one". keys are further lines of it.
func one(sql string, keys ...string) string {
	rest, allow := strings.Join(keys, "\n  "), ""
	if !strings.Contains(rest, "output:") {
		rest += "\n  output: {data: {}}"
	}
	if strings.Contains(rest, "type: array") {
		allow = ", allow: [lists]"
	}
	return fmt.Sprintf("one:\n  executor: {sql: %q%s}\n  %s\n", sql, allow, rest)
}

// allowing adds a word of executor.allow to a capability that has none.
func allowing(word, capability string) string {
	return strings.Replace(capability, "executor: {", "executor: {allow: ["+word+"], ", 1)
}

func columns(properties string) string {
	return "output: {data: {}, items: {properties: {" + properties + "}}}"
}

func input(properties string) string { return "input: {properties: {" + properties + "}}" }

func expectRefused(t *testing.T, cfg onprest.Config, want string) {
	t.Helper()
	testdb.ExpectRefused(t, cfg, want, orastub.Password)
}
