package bench

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jmoiron/sqlx"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
)

// job is one piece of work, as onprest does it and as it is done without onprest.
type job struct {
	db *dialecttest.Database
	// file declares the capability.
	file       onprest.Config
	capability string
	input      input
	// workspace is a folder, if the capability reads files.
	workspace string
	// count is how many rows it reads or writes.
	count          int
	writes, isFile bool
	// callers is how many ask at once, if more than one.
	callers int

	// byHand is what a service would write with sqlx.
	byHand func(ctx context.Context, w io.Writer, in input) error
	// script is what one would give the engine's own client. It is empty if the command cannot do the job.
	script string
	// others are further ways to do it in Go, such as the least that the driver can do.
	others []runner
}

// input has the parameters of all jobs.
type input struct {
	Last       int            `json:"last,omitzero"`
	CustomerID int            `json:"customer_id,omitzero"`
	IDs        []int          `json:"ids,omitzero"`
	Plan       map[string]any `json:"plan,omitzero"`
	Schema     string         `json:"schema,omitzero"`
	Relation   string         `json:"relation,omitzero"`
	Source     map[string]any `json:"source,omitzero"`
}

// params returns them as a Go program would give them.
func (in input) params() onprest.Params {
	params := onprest.Params{}
	for field, value := range reflect.ValueOf(in).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !value.IsZero() {
			params[name] = value.Interface()
		}
	}
	return params
}

func (in input) json() string {
	data, _ := json.Marshal(in)
	return string(data)
}

// Every call is made for this tenant, which only some jobs ask for.
const tenantKey, tenant = "tenant", "t1"

// readCapability declares a statement whose parameter is :last.
func readCapability(name, sql, executor, output string) string {
	return fmt.Sprintf("%s:\n  executor: {sql: %q%s}\n  input: {properties: {last: {type: integer, minimum: 1}}, required: [last]}\n"+
		"  policy: {max_rows: 10000, max_output_bytes: 64MB, timeout: 60s}\n  output: {%s}\n", name, sql, executor, output)
}

// reading is the job of a query whose one parameter, :last, is how many rows it gives.
func reading(b *testing.B, db *dialecttest.Database, sql string, rows int, row reflect.Type) *job {
	x := openSQLX(b, db)
	query := positional(x, sql)
	return &job{
		db: db, file: db.Config(readCapability("read", sql, "", "data: {}")), capability: "read", input: input{Last: rows}, count: rows,
		byHand: func(ctx context.Context, w io.Writer, in input) error {
			return selectJSON(ctx, w, x, row, query, in.Last)
		},
		script: strings.Replace(sql, ":last", fmt.Sprint(rows), 1),
	}
}

func readingOrders(b *testing.B, db *dialecttest.Database, rows int) *job {
	return reading(b, db, selectOrders, rows, orderType)
}

// withFloor is for a job of reading.
func withFloor(b *testing.B, j *job, sql string) *job {
	discard := floor(b, j.db, positional(openSQLX(b, j.db), sql))
	j.others = []runner{{"floor", func() error { return discard(j.count) }}}
	return j
}

func positional(x *sqlx.DB, sql string) string {
	return x.Rebind(strings.Replace(sql, ":last", "?", 1))
}

// withPack adds the tool pack pg to a file.
func withPack(cfg onprest.Config) onprest.Config {
	file := cfg.FS.(fstest.MapFS)["capability.yaml"]
	file.Data = append(file.Data, "\ntoolpacks: {pg: {policy: {readonly: false, max_rows: 10000, max_output_bytes: 16MB, timeout: 60s}}}\n"...)
	return cfg
}

// selectJSON reads into structs, and writes those as JSON.
func selectJSON(ctx context.Context, w io.Writer, from sqlx.QueryerContext, row reflect.Type, query string, args ...any) error {
	rows := reflect.New(reflect.SliceOf(row))
	if err := sqlx.SelectContext(ctx, from, rows.Interface(), query, args...); err != nil {
		return err
	}
	result := struct {
		Rows  any `json:"rows"`
		Count int `json:"count"`
	}{rows.Interface(), rows.Elem().Len()}
	if _, isResponse := w.(http.ResponseWriter); isResponse {
		return json.NewEncoder(w).Encode(result)
	}
	data, err := json.Marshal(result)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func selectCSV(ctx context.Context, w io.Writer, x *sqlx.DB, query string, args ...any) error {
	rows, err := x.QueryxContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	record, err := rows.Columns()
	file := csv.NewWriter(w)
	file.UseCRLF = true
	if err := cmp.Or(err, file.Write(record)); err != nil {
		return err
	}
	cells, targets := make([]sql.NullString, len(record)), make([]any, len(record))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, cell := range cells {
			record[i] = cell.String
		}
		if err := file.Write(record); err != nil {
			return err
		}
	}
	file.Flush()
	return cmp.Or(rows.Err(), file.Error())
}

func writeCount(w io.Writer, count int64, err error) error {
	if err == nil {
		_, err = fmt.Fprintf(w, `{"count":%d}`, count)
	}
	return err
}

func inTransaction(ctx context.Context, x *sqlx.DB, work func(*sqlx.Tx) error) error {
	tx, err := x.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}
