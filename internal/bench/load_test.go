package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/adapter/onpresthttp"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// manyCapabilities returns the YAML and the SQL of each.
func manyCapabilities(count int) (capabilities, statements []string) {
	for i := range count {
		sql := fmt.Sprintf("select id, customer, total from orders where id > :after and quantity <> %d order by id", i)
		statements = append(statements, sql)
		capabilities = append(capabilities, fmt.Sprintf("orders_%d:\n  executor:\n    sql: %s\n  input:\n    properties:\n      after: {type: integer, minimum: 0}\n"+
			"    required: [after]\n  output:\n    items:\n      properties:\n        id: {type: integer}\n        customer: {type: string}\n", i, sql))
	}
	return capabilities, statements
}

// BenchmarkLoad loads 1,000 capabilities, beside two loops that only have the server
// check their statements on one connection, and beside ten loads of 100.
func BenchmarkLoad(b *testing.B) {
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			db := newOrders(b, engine)
			capabilities, statements := manyCapabilities(1000)
			load := func(count int) func() error {
				cfg := db.Config(strings.Join(capabilities[:count], ""))
				return func() (err error) {
					for i := 0; i < len(capabilities)/count && err == nil; i++ {
						var reg *onprest.Registry
						if reg, err = onprest.Load(cfg); err == nil {
							err = reg.Close()
						}
					}
					return err
				}
			}
			x := openSQLX(b, db)
			x.SetMaxOpenConns(1)
			each := func(check func(sql string) error) func() error {
				return func() (err error) {
					for i := 0; i < len(statements) && err == nil; i++ {
						err = check(statements[i])
					}
					return err
				}
			}
			race(b, runner{"onprest", load(1000)},
				runner{"checks", each(func(sql string) error { return sameChecks(x, engine, sql) })},
				runner{"one-check", each(func(sql string) error { return oneCheck(x, engine, sql) })},
				runner{"10-loads-of-100", load(100)})
		})
	}
}

// oneCheck is the least that checks a statement's objects and permissions: one
// round trip, which tells nothing of its parameters.
func oneCheck(x *sqlx.DB, engine, sql string) error {
	literal := strings.Replace(sql, ":after", "1", 1)
	switch engine {
	case "postgres":
		sql = "begin read only; set local plan_cache_mode = force_generic_plan; prepare p as " + strings.Replace(sql, ":after", "$1", 1) +
			"; explain (costs off) execute p(null); deallocate p; rollback"
	case "sqlite":
		sql = "explain " + literal
	default:
		sql = literal + " limit 0"
	}
	_, err := x.Exec(sql)
	return err
}

// sameChecks sends about what Load does, which also learns the types of parameters and columns.
func sameChecks(x *sqlx.DB, engine, sql string) error {
	bound := x.Rebind(strings.Replace(sql, ":after", "?", 1))
	switch engine {
	case "postgres":
		statement, err := x.Prepare(bound)
		if err != nil {
			return err
		}
		return errors.Join(statement.Close(), oneCheck(x, engine, sql))
	case "sqlite":
		_, err := x.Exec("select * from ("+bound+") limit 0", nil)
		return errors.Join(err, oneCheck(x, engine, sql))
	default:
		_, err := x.Exec(bound+" limit 0", 1)
		return err
	}
}

// BenchmarkListing times what each interface does with a whole file: x-1000 is how
// many times as long 1,000 capabilities take as 100.
func BenchmarkListing(b *testing.B) {
	db := newOrders(b, "postgres")
	for _, c := range []struct {
		name string
		list func(b *testing.B, j *job) way
	}{
		{"http", func(b *testing.B, j *job) way {
			return requesting(b, "", http.MethodGet, listen(b, onpresthttp.Handler(dialecttest.Load(b, j.file), nil))+"/openapi.json", "", http.Header{})
		}},
		{"mcp", func(b *testing.B, j *job) way {
			return requestingMCP(b, "", listen(b, mcpHandler(b, dialecttest.Load(b, j.file))), "tools/list", "{}")
		}},
		{"command", func(b *testing.B, j *job) way {
			program, folder := j.installed(b)
			return process(b, "", program, "list", "-f", filepath.Join(folder, "capability.yaml"))
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var runners []runner
			for _, count := range []int{100, 1000} {
				capabilities, _ := manyCapabilities(count)
				w := c.list(b, &job{file: db.Config(strings.Join(capabilities, ""))})
				var first bytes.Buffer
				if err := w.ask(&first); err != nil || !bytes.Contains(first.Bytes(), fmt.Append(nil, "orders_", count-1)) {
					b.Fatalf("got %.300s (%v)", &first, err)
				}
				runners = append(runners, runner{fmt.Sprint(count), func() error { return w.ask(io.Discard) }})
			}
			race(b, runners...)
		})
	}
}
