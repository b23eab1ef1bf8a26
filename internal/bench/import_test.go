package bench

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// importer is an empty table of orders, and three ways to load a CSV file into it.
type importer struct {
	db     *dialecttest.Database
	reg    *onprest.Registry
	pool   *sql.DB
	folder string
	// watch, if set, is called as an import advances.
	watch func(rows int64)
}

// ordersFile is a file in the workspace, and how many of its rows are good.
type ordersFile struct {
	name string
	good int64
}

func newImporter(b *testing.B) *importer {
	b.Helper()
	im := &importer{db: testdb.New(b, "postgres"), folder: b.TempDir()}
	im.db.Exec(b, `create table imported (id integer primary key, customer varchar(100) not null, email varchar(100) not null,
		quantity integer not null check (quantity >= 0), total decimal(10,2) not null, weight double precision not null,
		placed timestamptz not null, note varchar(200)) with (autovacuum_enabled = off)`)
	cfg := withPack(im.db.Config(""))
	cfg.Workspace = func(context.Context) (fs.FS, error) { return os.DirFS(im.folder), nil }
	im.reg = dialecttest.Load(b, cfg)
	im.pool = openSQLX(b, im.db).DB
	return im
}

// writeOrders makes a file in which one row in every so many, at no fixed step, breaks
// a constraint that only the server knows. With 0 none does.
func writeOrders(b *testing.B, folder string, rows, every int) ordersFile {
	b.Helper()
	made := ordersFile{name: fmt.Sprintf("%d-%d.csv", rows, every), good: int64(rows)}
	file, err := os.Create(filepath.Join(folder, made.name))
	if err != nil {
		b.Fatal(err)
	}
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	fmt.Fprintln(w, "id,customer,email,quantity,total,weight,placed,note")
	for i := range rows {
		quantity, note := i%50, ""
		if every > 0 && random.IntN(every) == 0 {
			quantity, made.good = -1, made.good-1
		}
		if i%3 == 0 {
			note = fmt.Sprintf(`"Leave at door %d, ring twice"`, i)
		}
		at := time.Date(2026, 1, 1, 0, 0, i*977, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(w, "%d,Customer %d,customer%[2]d@example.com,%d,%d.%02d,%g,%s,%s\n", i+1, i, quantity, i%900, i%100, float64(i%4000)/8, at, note)
	}
	if err := errors.Join(w.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return made
}

// runner empties the table, loads the file and checks the count.
func (im *importer) runner(name string, f ordersFile, load func(name string) (int64, error)) runner {
	return runner{name, func() error {
		if _, err := im.pool.Exec("truncate imported"); err != nil {
			return err
		}
		count, err := load(f.name)
		if err == nil && count != f.good {
			err = fmt.Errorf("%d rows were inserted, want %d", count, f.good)
		}
		return err
	}}
}

func importOf(name string) input {
	return input{Schema: "public", Relation: "imported", Source: map[string]any{"kind": "csv", "path": "/" + name}}
}

func (im *importer) insert(name string) (int64, error) {
	res, err := im.reg.Call(onprest.WithProgress(context.Background(), im.watch), "pg_insert", importOf(name).params())
	if err != nil {
		return 0, err
	}
	return res.Count(), nil
}

func (im *importer) loop(name string) (int64, error) {
	return insertEach(im.pool, filepath.Join(im.folder, name))
}

// insertEach inserts each row under a savepoint, with a prepared statement.
func insertEach(pool *sql.DB, path string) (count int64, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	tx, err := pool.Begin()
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	records := csv.NewReader(file)
	for _, err = records.Read(); err == nil; {
		var r []string
		if r, err = records.Read(); errors.Is(err, io.EOF) {
			return count, tx.Commit()
		} else if err == nil {
			_, err = tx.Exec("savepoint s")
		}
		if err != nil {
			break
		}
		end := "rollback to s; release s"
		if _, err := tx.Exec("insert into imported values ($1, $2, $3, $4, $5, $6, $7, nullif($8, ''))", r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]); err == nil {
			count, end = count+1, "release s"
		}
		_, err = tx.Exec(end)
	}
	return 0, err
}

func copier(b *testing.B, db *dialecttest.Database, folder string) func(name string) (int64, error) {
	ctx := context.Background()
	_, url := dsn(db)
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close(ctx) })
	return func(name string) (int64, error) {
		file, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			return 0, err
		}
		defer file.Close()
		tag, err := conn.CopyFrom(ctx, file, "copy imported from stdin (format csv, header)")
		return tag.RowsAffected(), err
	}
}

// BenchmarkImport loads a CSV file.
func BenchmarkImport(b *testing.B) {
	for _, c := range []struct {
		name        string
		rows, every int
	}{{"clean", 100_000, 0}, {"one-in-100-bad", 100_000, 100}, {"all-bad", 20_000, 1}} {
		b.Run(c.name, func(b *testing.B) {
			im := newImporter(b)
			f := writeOrders(b, im.folder, c.rows, c.every)
			race(b, im.runner("onprest", f, im.insert), im.runner("loop", f, im.loop))
		})
	}
}

func BenchmarkImportBesideCopy(b *testing.B) {
	im := newImporter(b)
	f := writeOrders(b, im.folder, 100_000, 0)
	race(b, im.runner("onprest", f, im.insert), im.runner("copy", f, copier(b, im.db, im.folder)))
}

// BenchmarkImportMillion reports how many times as long a million rows take as
// 100,000, and the most heap in use, garbage included, after any round trip.
func BenchmarkImportMillion(b *testing.B) {
	im := newImporter(b)
	million := im.runner("million", writeOrders(b, im.folder, 1_000_000, 0), im.insert)
	var peak uint64
	im.watch = func(int64) {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		peak = max(peak, memory.HeapInuse)
	}
	race(b, im.runner("onprest", writeOrders(b, im.folder, 100_000, 0), im.insert), million)
	b.ReportMetric(float64(peak)/(1<<20), "heap-MB")
}
