package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

var (
	sizes        = []int{1, 100, 10_000}
	servers      = []string{"postgres", "mysql", "mariadb"}
	onlyPostgres = servers[:1]
)

// kinds are the jobs, each in its sizes.
var kinds = []struct {
	name    string
	engines []string
	sizes   []int
	make    func(b *testing.B, db *dialecttest.Database, size int) *job
}{
	{"read", testdb.Engines, sizes, func(b *testing.B, db *dialecttest.Database, rows int) *job {
		return withPrepared(b, withFloor(b, readingOrders(b, db, rows), selectOrders))
	}},
	{"declared", testdb.Engines, sizes[1:], declaring},
	{"csv", testdb.Engines, sizes, exporting},
	{"list", testdb.Engines, []int{10, 1000}, listing},
	{"write", testdb.Engines, []int{1, 1000}, writing},
	{"delayed-read", servers, []int{1}, func(b *testing.B, db *dialecttest.Database, rows int) *job {
		return readingOrders(b, delayed(b, db), rows)
	}},
	{"delayed-write", servers, []int{1}, func(b *testing.B, db *dialecttest.Database, rows int) *job {
		return writing(b, delayed(b, db), rows)
	}},
	{"callers", testdb.Engines, []int{64}, func(b *testing.B, db *dialecttest.Database, callers int) *job {
		j := readingOrders(b, db, 100)
		j.callers = callers
		return j
	}},
	{"capabilities", testdb.Engines, []int{1000}, func(b *testing.B, db *dialecttest.Database, count int) *job {
		j := readingOrders(b, db, 1)
		others, _ := manyCapabilities(count - 1)
		j.file = db.Config(strings.Join(others, "") + readCapability("read", selectOrders, "", "data: {}"))
		return j
	}},
	{"tenant-parameter", testdb.Engines, sizes[:2], tenantByParameter},
	{"tenant-login", servers, sizes[:2], tenantByLogin},
	{"tenant-setting", onlyPostgres, sizes[:2], tenantBySetting},
	{"host-pool", testdb.Engines, sizes[:2], onHostPool},
	{"plan", onlyPostgres, sizes, planning},
	{"import", onlyPostgres, []int{10, 5000}, importing},
}

// BenchmarkJobs times each job on each engine through each interface, beside the way to do it without onprest.
func BenchmarkJobs(b *testing.B) {
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			db := newOrders(b, engine)
			for _, kind := range kinds {
				for _, size := range kind.sizes {
					if slices.Contains(kind.engines, engine) {
						b.Run(fmt.Sprint(kind.name, "-", size), func(b *testing.B) { raceInterfaces(b, kind.make(b, db, size)) })
					}
				}
			}
			for _, s := range shapes {
				if slices.Contains(s.engines, engine) {
					b.Run(s.name, func(b *testing.B) { raceInterfaces(b, s.job(b, engine)) })
				}
			}
		})
	}
}

// withPrepared adds sqlx with a statement that it keeps prepared.
func withPrepared(b *testing.B, j *job) *job {
	x := openSQLX(b, j.db)
	stmt, err := x.Preparex(positional(x, selectOrders))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = stmt.Close() })
	j.others = append(j.others, runner{"prepared", func() error {
		var rows []order
		err := stmt.SelectContext(b.Context(), &rows, j.count)
		if err == nil {
			_, err = json.Marshal(rows)
		}
		return expectRows(len(rows), j.count, err)
	}})
	return j
}

// declaring has each cell checked against the output's schema. By hand, nothing is checked.
func declaring(b *testing.B, db *dialecttest.Database, rows int) *job {
	total := map[bool]string{false: "{type: string, format: decimal}", true: "{type: number}"}[db.Source["driver"] == "sqlite"]
	placed := map[bool]string{false: "local-date-time", true: "date-time"}[db.Source["driver"] == "postgres"]
	j := readingOrders(b, db, rows)
	j.file = db.Config(readCapability("read", selectOrders, "", "items: {properties: {id: {type: integer, minimum: 1}, "+
		"customer: {type: string, maxLength: 100}, email: {type: string}, quantity: {type: integer}, total: "+total+
		", weight: {type: number}, placed: {type: string, format: "+placed+"}, note: {type: [string, 'null']}}}"))
	return j
}

func exporting(b *testing.B, db *dialecttest.Database, rows int) *job {
	j, x := readingOrders(b, db, rows), openSQLX(b, db)
	query := positional(x, selectOrders)
	j.file, j.isFile = db.Config(readCapability("read", selectOrders, "", "files: {format: csv}")), true
	j.byHand = func(ctx context.Context, w io.Writer, in input) error { return selectCSV(ctx, w, x, query, in.Last) }
	return j
}

func listing(b *testing.B, db *dialecttest.Database, length int) *job {
	x, ids := openSQLX(b, db), make([]int, length)
	for i := range ids {
		ids[i] = 1 + 7*i
	}
	within := func(list string) string { return strings.Replace(selectOrders, "<= :last", "in ("+list+")", 1) }
	listed, _ := json.Marshal(ids)
	unexpanded := within("?")
	return &job{
		db: db, capability: "list", input: input{IDs: ids}, count: length,
		file: db.Config(fmt.Sprintf("list:\n  executor: {sql: %q, allow: [lists]}\n  policy: {max_rows: 1000}\n"+
			"  input: {properties: {ids: {items: {type: integer}, maxItems: 1000}}}\n  output: {data: {}}\n", within(":ids"))),
		byHand: func(ctx context.Context, w io.Writer, in input) error {
			query, args, err := sqlx.In(unexpanded, in.IDs)
			if err != nil {
				return err
			}
			return selectJSON(ctx, w, x, orderType, x.Rebind(query), args...)
		},
		script: within(strings.Trim(string(listed), "[]")),
	}
}

// writing has a table of its own, so that the reads meet no old versions of its rows.
func writing(b *testing.B, db *dialecttest.Database, rows int) *job {
	const update = "update stock set quantity = quantity + 1 where id <= :last"
	db.Exec(b, "create table stock (id integer primary key, quantity integer not null)", "insert into stock select id, quantity from orders")
	b.Cleanup(func() { db.Exec(b, "drop table stock") })
	x := openSQLX(b, db)
	statement := positional(x, update)
	return &job{
		db: db, capability: "write", input: input{Last: rows}, count: rows, writes: true,
		file: db.Config(fmt.Sprintf("write:\n  executor: {sql: %q}\n  input: {properties: {last: {type: integer, minimum: 1}}, required: [last]}\n"+
			"  policy: {readonly: false, max_affected_rows: %d}\n", update, rows)),
		byHand: func(ctx context.Context, w io.Writer, in input) error {
			var count int64
			err := inTransaction(ctx, x, func(tx *sqlx.Tx) error {
				result, err := tx.ExecContext(ctx, statement, in.Last)
				if err == nil {
					count, err = result.RowsAffected()
				}
				return err
			})
			return writeCount(w, count, err)
		},
		script: "begin; " + strings.Replace(update, ":last", fmt.Sprint(rows), 1) + "; commit",
	}
}

// delayed adds 1 ms to each round trip.
func delayed(b *testing.B, db *dialecttest.Database) *dialecttest.Database {
	db, proxy := testdb.BehindProxy(b, db)
	proxy.SetLatency(time.Millisecond)
	return db
}

func tenantByParameter(b *testing.B, db *dialecttest.Database, rows int) *job {
	with := func(value string) string {
		return strings.Replace(selectOrders, "where", "where customer <> "+value+" and", 1)
	}
	j, x := reading(b, db, with("'"+tenant+"'"), rows, orderType), openSQLX(b, db)
	query := positional(x, with("?"))
	j.file = db.Config(readCapability("read", with(":tenant"), ", context: [tenant]", "data: {}"))
	j.byHand = func(ctx context.Context, w io.Writer, in input) error {
		return selectJSON(ctx, w, x, orderType, query, tenant, in.Last)
	}
	return j
}

// By hand, a login takes a pool.
func tenantByLogin(b *testing.B, db *dialecttest.Database, rows int) *job {
	j, login := readingOrders(b, db, rows), onprest.Credentials{User: db.Source["user"].(string), Password: db.Source["password"].(string)}
	j.file.Sources = map[string]onprest.Source{"primary": {Credentials: func(context.Context) (onprest.Credentials, error) { return login, nil }}}
	j.script = ""
	return j
}

// By hand, a setting takes a transaction.
func tenantBySetting(b *testing.B, db *dialecttest.Database, rows int) *job {
	j := readingOrders(b, db.With(dialecttest.Keys{"settings": dialecttest.Keys{"app.tenant": tenantKey}}), rows)
	j.byHand = selectInTransaction(openSQLX(b, db), func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx, "select set_config('app.tenant', $1, true)", tenant)
		return err
	})
	j.script = "begin; set local app.tenant = '" + tenant + "'; " + j.script + "; commit"
	return j
}

// Each call on the host's pool takes a transaction. So does sqlx here, and "plain" is sqlx with none.
func onHostPool(b *testing.B, db *dialecttest.Database, rows int) *job {
	pool, err := db.OpenPool(db.Source)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = pool.Close() })
	j := readingOrders(b, db, rows)
	j.file.Sources, j.script = map[string]onprest.Source{"primary": {DB: pool}}, ""
	plain := j.byHand
	j.others = []runner{{"plain", func() error { return plain(b.Context(), io.Discard, j.input) }}}
	j.byHand = selectInTransaction(openSQLX(b, db), func(context.Context, *sqlx.Tx) error { return nil })
	return j
}

func selectInTransaction(x *sqlx.DB, first func(context.Context, *sqlx.Tx) error) func(context.Context, io.Writer, input) error {
	query := positional(x, selectOrders)
	return func(ctx context.Context, w io.Writer, in input) error {
		return inTransaction(ctx, x, func(tx *sqlx.Tx) error {
			if err := first(ctx, tx); err != nil {
				return err
			}
			return selectJSON(ctx, w, tx, orderType, query, in.Last)
		})
	}
}

// By hand, there is no plan to read: the statement is written out.
func planning(b *testing.B, db *dialecttest.Database, rows int) *job {
	j := readingOrders(b, db, rows)
	j.file, j.capability, j.input = withPack(db.Config("")), "pg_query", input{}
	if err := json.Unmarshal(fmt.Appendf(nil, plans["orders"], rows), &j.input); err != nil {
		b.Fatal(err)
	}
	byHand := j.byHand
	j.byHand = func(ctx context.Context, w io.Writer, _ input) error { return byHand(ctx, w, input{Last: rows}) }
	return j
}

// importing loads one file again and again, so its table has no key. By hand, it takes a savepoint
// for each row to keep the good ones and report the bad. COPY, which is also psql's way, does neither.
func importing(b *testing.B, db *dialecttest.Database, rows int) *job {
	db.Exec(b, "create table imported (like orders)")
	b.Cleanup(func() { db.Exec(b, "drop table imported") })
	x, folder := openSQLX(b, db), b.TempDir()
	file := writeOrders(b, folder, rows, 0)
	path, copyIn := filepath.Join(folder, file.name), copier(b, db, folder)
	return &job{
		db: db, file: withPack(db.Config("")), capability: "pg_insert", input: importOf(file.name), workspace: folder, count: rows, writes: true,
		byHand: func(_ context.Context, w io.Writer, _ input) error {
			count, err := insertEach(x.DB, path)
			return writeCount(w, count, err)
		},
		script: `\copy imported from '` + path + `' (format csv, header)`,
		others: []runner{{"copy", func() error {
			count, err := copyIn(file.name)
			return expectRows(int(count), rows, err)
		}}},
	}
}
