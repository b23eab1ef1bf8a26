package onprest_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// declareFile returns the YAML of a capability named file, which offers only CSV.
func declareFile(sql, policy, files string) string {
	return fmt.Sprintf("file:\n  executor: {sql: %q}\n  policy: {%s}\n  output: {files: {%s}}\n", sql, policy, files)
}

// codeOf returns "CODE outcome", or "ok".
func codeOf(err error) string {
	if err == nil {
		return "ok"
	}
	return dialecttest.Summary(nil, err)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestCSVCells(t *testing.T) {
	db := testdb.New(t, "sqlite")
	for _, c := range []struct{ name, sql, files, want string }{
		{"kinds", `select 1 as i, -2.5 as f, 'é' as t, x'fb00' as b, null as n`, "", "i,f,t,b,n\r\n1,-2.5,é,'+wA=,\r\n"},
		{"no rows", `select 1 as a, 2 as b where 0`, "", "a,b\r\n"},
		{"quotes", `select 'a,b' as a, '"x""' as b, 'l' || char(13, 10) || 'm' as c, ' s' as d, 'x;=1' as e`, "",
			"a,b,c,d,e\r\n\"a,b\",\"\"\"x\"\"\"\"\",\"l\r\nm\",\" s\",\"x;=1\"\r\n"},
		{"other spaces", `select char(12288) || 'x' as a, 'x' || char(160) as b`, "", "a,b\r\n\"\u3000x\",\"x\u00a0\"\r\n"},
		{"columns", `select 1 as a, 2 as b, 3 as c`, "columns: [c, a]", "c,a\r\n3,1\r\n"},
		{"null and empty", `select null as a, '' as b`, "", "a,b\r\n,\"\"\r\n"},
		{"null_text", `select null as a, '' as b, 'NULL' as c`, `null_text: "NULL"`, "a,b,c\r\nNULL,\"\",\"NULL\"\r\n"},
		{"null_text like a number", `select null as a, 0 as b, 1 as c`, `null_text: "0"`, "a,b,c\r\n0,\"0\",1\r\n"},
		{"one empty cell", `select null as a union all select ''`, "", "a\r\n\"\"\r\n\"\"\r\n"},
		{"formulas", `select '=1' as "=h", '+1' as b, '-a' as c, '@a' as d, char(9) as e, char(13) as f, '  =1' as g, '＝1' as h, char(12288, 8203) || '=' as i, 'a=1' as j`, "",
			"'=h,b,c,d,e,f,g,h,i,j\r\n'=1,'+1,'-a,'@a,\"'\t\",\"'\r\",'  =1,'＝1,'\u3000\u200b=,a=1\r\n"},
		{"formulas left", `select '=1' as "=h"`, "formula_escape: false", "=h\r\n=1\r\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got strings.Builder
			_, err := named(t, db.Load(t, declareFile(c.sql, "", c.files)), "file").CallCSV(t.Context(), &got, nil)
			if err != nil || got.String() != c.want {
				t.Errorf("got %q, %v\nwant %q", got.String(), err, c.want)
			}
		})
	}
}

func TestCSVOfPostgresTypes(t *testing.T) {
	reg := testdb.New(t, "postgres").Load(t, `file:
  executor:
    sql: >
      select -12.50 as d, '-Infinity'::float8 as f, true as b, timestamptz '2026-03-15 10:00+02' as at,
      '{"a": [1, 2]}'::jsonb as j, array[1, 2] as a, '"=1"'::jsonb as s, cast(:n as bigint) as n
  input: {properties: {n: {type: integer}}}
  output:
    files: {filename: all.csv}
    items: {properties: {d: {}, f: {}, b: {}, at: {}, j: {}, a: {}, s: {type: string}, n: {}}}
`)
	var file strings.Builder
	c := named(t, reg, "file")
	rows, err := c.WriteCSV(t.Context(), &file, onprest.Params{"n": -9007199254740993})
	if rows != 1 || err != nil || c.CSVFilename() != "all.csv" {
		t.Fatalf("got %d rows in %s, %v", rows, c.CSVFilename(), err)
	}
	got, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
	want := []string{"-12.50", "-Infinity", "true", "2026-03-15T08:00:00Z", `{"a":[1,2]}`, "[1,2]", "'=1", "-9007199254740993"}
	if err != nil || !cmp.Equal(got[1], want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCSVEarlyFailuresWriteNothing(t *testing.T) {
	db := testdb.New(t, "sqlite")
	const two = "select 'a' as s union all select 'b'" // Its file has nine bytes.
	for _, c := range []struct{ capability, want string }{
		{declareFile(two, "max_rows: 2, max_output_bytes: 9", ""), "ok"},
		{declareFile(two, "max_rows: 1", ""), "LIMIT_EXCEEDED no_change"},
		{declareFile(two, "max_output_bytes: 8", ""), "LIMIT_EXCEEDED no_change"},
		{declareFile(two+" union all select cast(x'ff' as text)", "", ""), "OUTPUT_INVALID no_change"},
		{testdb.Declare("file", two, "", ""), "INVALID_REQUEST not_started"},
	} {
		var file strings.Builder
		_, err := named(t, db.Load(t, c.capability), "file").CallCSV(t.Context(), &file, nil)
		if codeOf(err) != c.want || (file.Len() > 0) != (err == nil) {
			t.Errorf("%s: got %v after %q, want %s", c.capability, err, file.String(), c.want)
		}
	}
}

func TestFileOnlyRefusesOtherCalls(t *testing.T) {
	reg := testdb.New(t, "sqlite").Load(t, declareFile("select 1 as n", "", "")+selectOne)
	file, one := named(t, reg, "file"), named(t, reg, "one")
	if file.OffersJSON() || file.CSVFilename() != "file.csv" || !one.OffersJSON() || one.CSVFilename() != "" {
		t.Error("they misreport what they offer")
	}
	dialecttest.Expect(t, reg, "file", nil, "INVALID_REQUEST not_started")
	if _, err := onprest.Bind[struct{}, int](reg, "file"); codeOf(err) != "INVALID_REQUEST not_started" {
		t.Errorf("Bind: %v", err)
	}
}

func TestCSVColumnsAreCheckedOnTheDatabase(t *testing.T) {
	got := loadFailure(t, testdb.New(t, "sqlite").Config(declareFile("select 1 as total", "", "columns: [totl]"))).Error()
	if !strings.HasPrefix(got, "capability.yaml:8:") || !strings.Contains(got, `did you mean "total"?`) {
		t.Error(got)
	}
}

const (
	millionRows   = "select n, repeat('x', 80) as s from (select generate_series(1, 1000000) as n) t"
	millionPolicy = "max_rows: 1000000, max_output_bytes: 200MB, timeout: 200s"
)

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestMillionRowsInFlatMemory(t *testing.T) {
	reg := testdb.New(t, "postgres").Load(t, declareFile(millionRows, millionPolicy, "")+testdb.Declare("rows", millionRows, "", millionPolicy))
	var peak uint64
	var size, chunks int
	rows, err := named(t, reg, "file").CallCSV(t.Context(), writerFunc(func(p []byte) (int, error) {
		if size, chunks = size+len(p), chunks+1; chunks%200 == 0 {
			peak = max(peak, liveHeap())
		}
		return len(p), nil
	}), nil)
	if err != nil || rows != 1_000_000 || size < 80<<20 || peak == 0 || peak > 50<<20 {
		t.Errorf("CSV: %d rows in %d bytes with a heap of %d, %v", rows, size, peak, err)
	}

	type line struct {
		N int
		S string
	}
	last := 0
	for row, err := range mustBind[struct{}, line](t, reg, "rows").Stream(t.Context(), struct{}{}) {
		if last++; err != nil || row.N != last {
			t.Fatalf("row %d: got %v, %v", last, row, err)
		}
		if last%200_000 == 0 {
			peak = max(peak, liveHeap())
		}
	}
	if last != 1_000_000 || peak > 50<<20 {
		t.Errorf("Stream: %d rows with a heap of %d", last, peak)
	}
}

func TestCSVWriterThatFails(t *testing.T) {
	db := testdb.New(t, "postgres").With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}})
	reg := db.Load(t, declareFile(millionRows, millionPolicy, "")+selectOne)
	file := named(t, reg, "file")

	full := errors.New("no room in /secret/path")
	_, err := file.CallCSV(t.Context(), writerFunc(func([]byte) (int, error) { return 0, full }), nil)
	if codeOf(err) != "EXECUTION_FAILED no_change" || !errors.Is(err, full) || strings.Contains(err.Error(), "secret") {
		t.Errorf("an error: %v", err)
	}
	if _, err = file.CallCSV(t.Context(), writerFunc(func([]byte) (int, error) { return 1, nil }), nil); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("a short write: %v", err)
	}
	got := recovered(func() { _, _ = file.CallCSV(t.Context(), writerFunc(func([]byte) (int, error) { panic("own") }), nil) })
	if got != "own" {
		t.Errorf("a panic: %v", got)
	}

	// The writer stays blocked until another call has had the only connection.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = file.CallCSV(ctx, writerFunc(func(p []byte) (int, error) {
		cancel()
		dialecttest.Expect(t, reg, "one", nil, oneRow)
		return len(p), nil
	}), nil)
	if codeOf(err) != "CANCELED no_change" {
		t.Errorf("canceled while blocked: %v", err)
	}

	reg = db.Load(t, declareFile("select repeat('x', 100000) as n", "timeout: 500ms", "")+selectOne)
	_, err = named(t, reg, "file").CallCSV(t.Context(), writerFunc(func(p []byte) (int, error) {
		dialecttest.Expect(t, reg, "one", nil, oneRow)
		return len(p), nil
	}), nil)
	if codeOf(err) != "EXECUTION_TIMEOUT no_change" {
		t.Errorf("blocked past the timeout: %v", err)
	}
}

func recovered(fn func()) (v any) {
	defer func() { v = recover() }()
	fn()
	return nil
}

func TestCSVComesBackThroughTheToolPack(t *testing.T) {
	db, ctx := testdb.New(t, "postgres"), t.Context()
	db.Exec(t, "create table notes (s text)", "create table copied (s text)",
		`insert into notes values (null), (''), ('NULL'), ('=1'), (' a;"b", '), (e'x\ny')`)
	cfg := db.Config(declareFile("select s from notes", "", `null_text: "NULL", formula_escape: false`))
	yaml := cfg.FS.(fstest.MapFS)["capability.yaml"]
	yaml.Data = append(yaml.Data, "\ntoolpacks:\n  pg: {source: primary, policy: {readonly: false}}\n"...)
	var file strings.Builder
	cfg.Workspace = func(context.Context) (fs.FS, error) {
		return fstest.MapFS{"notes.csv": {Data: []byte(file.String())}}, nil
	}
	reg := dialecttest.Load(t, cfg)
	if _, err := named(t, reg, "file").CallCSV(ctx, &file, nil); err != nil {
		t.Fatal(err)
	}
	source := map[string]any{"kind": "csv", "path": "/notes.csv", "null_text": "NULL"}
	if _, err := reg.Call(ctx, "pg_insert", onprest.Params{"schema": "public", "relation": "copied", "source": source}); err != nil {
		t.Fatal(err)
	}

	type table struct{ Schema, Relation string }
	got, err := mustBind[table, *string](t, reg, "pg_preview_data").All(ctx, table{"public", "copied"})
	if want := []*string{nil, new(""), new("NULL"), new("=1"), new(` a;"b", `), new("x\ny")}; err != nil || !cmp.Equal(got, want) {
		t.Errorf("%v\n%s", err, cmp.Diff(want, got))
	}
	if _, err := onprest.BindWrite[onprest.Params](reg, "pg_insert"); err == nil {
		t.Error("an import was bound to a bare count, which hides rejected rows")
	}
}
