package onprest_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func mustBind[In, Row any](t *testing.T, reg *onprest.Registry, name string) *onprest.Query[In, Row] {
	t.Helper()
	q, err := onprest.Bind[In, Row](reg, name)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

const petCapabilities = `pets:
  executor: {sql: "select id, pet_name, age from pets where id <= :last order by id"}
  input: {properties: {last: {type: integer}}, required: [last]}
  policy: {max_rows: 2}
  output: {data: {}}
birthday:
  executor: {sql: "update pets set age = age + 100 where id <= :last returning id, pet_name, age", allow: [returning]}
  input: {properties: {last: {type: integer}}, required: [last]}
  policy: {readonly: false}
  output: {data: {}}
rename:
  executor: {sql: "update pets set pet_name = 'x' where id <= :last"}
  input: {properties: {last: {type: integer}}}
  policy: {readonly: false}
`

type upTo struct{ Last int }

type pet struct {
	ID      int64
	PetName string
	Age     *int32
}

func newPets(t *testing.T, engine string) *dialecttest.Database {
	t.Helper()
	db := testdb.New(t, engine)
	db.Exec(t, "create table pets (id integer primary key, pet_name varchar(20), age integer)",
		"insert into pets values (1, 'Rex', 30), (2, 'Tom', null), (3, 'Zoe', 1)")
	return db
}

// drain returns what a stream yields before it ends or fails.
func drain[In, Row any](ctx context.Context, q *onprest.Query[In, Row], in In) (rows []Row, _ error) {
	for row, err := range q.Stream(ctx, in) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func TestTypedReads(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			q, ctx := mustBind[upTo, pet](t, newPets(t, engine).Load(t, petCapabilities), "pets"), t.Context()
			pets := []pet{{1, "Rex", new(int32(30))}, {2, "Tom", nil}}
			const cutOff = "LIMIT_EXCEEDED no_change"
			for last, want := range []struct{ one, all string }{{"NOT_FOUND no_change", "ok"}, {"ok", "ok"}, {cutOff, "ok"}, {cutOff, cutOff}} {
				in, rows := upTo{last}, pets[:min(last, 2)]
				if page, err := q.Call(ctx, in); err != nil || !cmp.Equal(page, onprest.Page[pet]{Rows: rows, Truncated: last > 2}) {
					t.Errorf("Call(%d): %+v, %v", last, page, err)
				}
				if got, err := q.All(ctx, in); codeOf(err) != want.all || err == nil && !cmp.Equal(got, rows) || err != nil && got != nil {
					t.Errorf("All(%d): %+v, %v", last, got, err)
				}
				if got, err := q.One(ctx, in); codeOf(err) != want.one || (err == nil) != cmp.Equal(got, pets[0]) {
					t.Errorf("One(%d): %+v, %v", last, got, err)
				}
				if got, err := drain(ctx, q, in); codeOf(err) != want.all || !cmp.Equal(append([]pet{}, got...), rows) {
					t.Errorf("Stream(%d): %+v, %v", last, got, err)
				}
			}
		})
	}
}

func TestTypedWritesAreJudgedBeforeTheCommit(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			db, ctx := newPets(t, engine), t.Context()
			reg := db.Load(t, petCapabilities)
			birthday := mustBind[upTo, pet](t, reg, "birthday")
			age := func() string { return db.Value(t, "select age from pets where id = 1") }
			undone := func(err error, code string) {
				t.Helper()
				if codeOf(err) != code+" rolled_back" || age() != "30" {
					t.Errorf("got %v and the age %s, want %s", err, age(), code)
				}
			}
			_, err := birthday.One(ctx, upTo{0})
			undone(err, "NOT_FOUND")
			_, err = birthday.One(ctx, upTo{2})
			undone(err, "LIMIT_EXCEEDED")
			_, err = mustBind[upTo, struct{ Age int8 }](t, reg, "birthday").Call(ctx, upTo{1})
			undone(err, "OUTPUT_INVALID")
			rows, err := drain(ctx, mustBind[upTo, struct{ Age int }](t, reg, "birthday"), upTo{2})
			if undone(err, "OUTPUT_INVALID"); rows != nil {
				t.Errorf("a write that was undone streamed %v", rows)
			}
			for row, err := range birthday.Stream(ctx, upTo{1}) {
				if err != nil || *row.Age != 130 || age() != "130" {
					t.Errorf("streamed %v, %v while the table has %s", row, err, age())
				}
			}

			for _, name := range []string{"rename", "birthday"} {
				command, err := onprest.BindWrite[upTo](reg, name)
				if err != nil {
					t.Fatal(err)
				}
				if got, err := command.Call(ctx, upTo{2}); err != nil || got != (onprest.Written{Count: 2}) {
					t.Errorf("%s: got %+v, %v", name, got, err)
				}
			}
		})
	}
}

func TestLeavingAStreamIsNoFailure(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			db := newPets(t, engine).With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}})
			cfg := db.Config(selectOne + testdb.Declare("many", "select a.pet_name from pets a, pets b, pets c, pets d, pets e, pets f, pets g, pets h, pets i", "", "max_rows: 20000"))
			var failures []string
			cfg.Observe = func(_ context.Context, e onprest.Event) {
				if e.Err != nil {
					failures = append(failures, e.Err.Error())
				}
			}
			reg := dialecttest.Load(t, cfg)
			many := mustBind[struct{}, string](t, reg, "many")
			leave := func(ctx context.Context) error {
				for _, err := range many.Stream(ctx, struct{}{}) {
					if err != nil {
						return err
					}
					break
				}
				_, err := reg.Call(ctx, "one", nil)
				return err
			}
			if err := leave(t.Context()); err != nil {
				t.Error(err)
			}
			if err := reg.Transact(t.Context(), "primary", nil, leave); err != nil {
				t.Errorf("in a transaction: %v", err)
			}
			got := recovered(func() {
				for range many.Stream(t.Context(), struct{}{}) {
					panic("own")
				}
			})
			if dialecttest.Expect(t, reg, "one", nil, oneRow); got != "own" || failures != nil {
				t.Errorf("recovered %v, and observed %q", got, failures)
			}
		})
	}
}

func TestAStreamEndsInOrderWhenItsBodyDoesNot(t *testing.T) {
	for _, engine := range []string{"postgres", "mariadb"} {
		t.Run(engine, func(t *testing.T) {
			db := newPets(t, engine)
			cfg := db.Config(testdb.Declare("ids", "select id from pets", "", ""))
			var seen []int64
			cfg.Observe = func(_ context.Context, e onprest.Event) { seen = append(seen, e.Rows) }
			reg := dialecttest.Load(t, cfg)
			ids := mustBind[struct{}, int](t, reg, "ids")
			pool, err := db.OpenPool(db.Source)
			if err != nil {
				t.Fatal(err)
			}
			defer pool.Close()
			tx, err := pool.BeginTx(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, leave := range []func(){runtime.Goexit, func() { panic("own") }} {
				var loop sync.WaitGroup
				loop.Go(func() {
					recovered(func() {
						for range ids.Stream(reg.WithTx(t.Context(), "primary", tx), struct{}{}) {
							leave()
						}
					})
				})
				loop.Wait()
			}
			if err := tx.Commit(); err != nil || !cmp.Equal(seen, []int64{1, 1}) {
				t.Errorf("the commit gave %v, and Observe saw the rows %v", err, seen)
			}
		})
	}
}

func bindError[In, Row any](reg *onprest.Registry, name string) error {
	_, err := onprest.Bind[In, Row](reg, name)
	return err
}

func TestBindNamesWhatDoesNotFit(t *testing.T) {
	reg := newPets(t, "postgres").Load(t, petCapabilities+testdb.Declare("price", "select 1.50 as price", "", ""))
	_, readsOnly := onprest.BindWrite[upTo](reg, "pets")
	_, unbindable := onprest.BindWrite[struct{}](reg, "rename")
	type twice struct {
		ID  int
		Key int `db:"id"`
	}
	type hidden struct {
		PetName string `json:"-"`
	}
	for want, err := range map[string]error{
		"cats: NOT_FOUND":                    bindError[upTo, pet](reg, "cats"),
		"use BindWrite":                      bindError[upTo, pet](reg, "rename"),
		"it only reads":                      readsOnly,
		`rename: INTERNAL_ERROR: the Go typ`: unbindable,
		`In has no field for the required parameter "last"`:                     bindError[struct{}, pet](reg, "pets"),
		`In.Lats matches no parameter of ["last"]; did you mean "last"?`:        bindError[struct{ Lats int }, pet](reg, "pets"),
		`In.Last has the type string, but the parameter "last" takes an intege`: bindError[struct{ Last string }, pet](reg, "pets"),
		`In.Last has the type *float64`:                                         bindError[struct{ Last *float64 }, pet](reg, "pets"),
		"int is not a struct":                                                   bindError[int, pet](reg, "pets"),
		`Row.Owner matches no column of ["id" "pet_name" "age"]`:                bindError[upTo, struct{ Owner string }](reg, "pets"),
		`Row.PetName has the type time.Time, but the column "pet_name" gives`:   bindError[upTo, struct{ PetName time.Time }](reg, "pets"),
		`Row.Age has the type sql.NullString`:                                   bindError[upTo, struct{ Age sql.NullString }](reg, "pets"),
		`Row.Age has the type chan int`:                                         bindError[upTo, struct{ Age chan int }](reg, "pets"),
		`twice.Key matches the column "id", and so does twice.ID`:               bindError[upTo, twice](reg, "pets"),
		`hidden.PetName is tagged json:"-"`:                                     bindError[upTo, hidden](reg, "pets"),
		"Row has no exported field":                                             bindError[upTo, struct{ id int }](reg, "pets"),
		"holds one value":                                                       bindError[upTo, sql.NullInt64](reg, "pets"),
		"gives decimal; use a string or a decimal type":                         bindError[struct{}, float64](reg, "price"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || failure(t, err).Outcome != onprest.OutcomeNotStarted {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestBindFindsFields(t *testing.T) {
	reg := newPets(t, "sqlite").Load(t, petCapabilities)
	type Key struct{ ID uint16 }
	type naming struct {
		Name string `db:"pet_name" json:"name"`
		Age  string // The shallower one hides it.
	}
	type row struct {
		*Key
		naming
		Years  sql.Null[int] `json:"age,omitempty"`
		Secret string        `json:"-"`
		Other  string        `db:"-"`
	}
	got, err := mustBind[*struct{ upTo }, *row](t, reg, "pets").One(t.Context(), &struct{ upTo }{upTo{1}})
	want := &row{Key: &Key{1}, naming: naming{Name: "Rex"}, Years: sql.Null[int]{V: 30, Valid: true}}
	if err != nil || !cmp.Equal(got, want, cmp.AllowUnexported(row{})) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := mustBind[onprest.Params, pet](t, reg, "pets").One(t.Context(), onprest.Params{"last": 1}); err != nil {
		t.Errorf("with Params: %v", err)
	}
}

// echoed binds a struct with the one field V, and returns what the database receives for it.
func echoed[In any](t *testing.T, db *dialecttest.Database, property string, in In) string {
	t.Helper()
	reg := db.Load(t, "echo:\n  executor: {sql: 'select quote(:v) as v', allow: [json]}\n  input: {properties: {v: {"+property+"}}}\n  output: {data: {}}\n")
	got, err := mustBind[In, string](t, reg, "echo").One(t.Context(), in)
	if err != nil {
		return codeOf(err)
	}
	return got
}

func TestUnsetFieldsGetTheirDefaults(t *testing.T) {
	type omitted struct {
		V int `json:"v,omitempty"`
	}
	db := testdb.New(t, "sqlite")
	const seven, nullable = "type: integer, default: 7", `type: [integer, "null"]`
	for i, c := range [][2]string{
		{echoed(t, db, seven, struct{}{}), "7"},
		{echoed(t, db, seven, struct{ V *int }{}), "7"},
		{echoed(t, db, seven, struct{ V *int }{new(0)}), "0"},
		{echoed(t, db, seven, struct{ V int }{}), "0"},
		{echoed(t, db, seven, omitted{}), "7"},
		{echoed(t, db, seven, omitted{3}), "3"},
		{echoed(t, db, seven, struct{ V sql.NullInt64 }{}), "7"},
		{echoed(t, db, seven+", minimum: 1", struct{ V int }{}), "7"},
		{echoed(t, db, seven+", minimum: 1", struct{ V int }{-1}), "VALIDATION_FAILED not_started"},
		{echoed(t, db, "type: boolean, default: true", struct{ V bool }{}), "0"},
		{echoed(t, db, nullable, struct{ V *int }{}), "NULL"},
		{echoed(t, db, nullable+", default: 7", struct{ V *int }{}), "7"},
		{echoed(t, db, nullable+", default: 7", struct{ V sql.Null[int] }{}), "NULL"},
		{echoed(t, db, nullable+", default: 7", struct{ V *sql.Null[int] }{new(sql.Null[int])}), "NULL"},
		{echoed(t, db, "type: number", struct{ V sql.Null[float32] }{sql.Null[float32]{V: 0.1, Valid: true}}), "0.1"},
		{echoed(t, db, "type: string, format: int64", struct{ V *int64 }{new(int64(1<<53 + 1))}), "9007199254740993"},
		{echoed(t, db, "type: string, format: date, default: null", struct{ V time.Time }{}), "NULL"},
		{echoed(t, db, "items: {type: integer}, default: null", struct{ V []int }{}), "'[]'"},
		{echoed(t, db, "items: {type: integer}, default: [7]", struct{ V []int }{}), "'[7]'"},
		{echoed(t, db, "items: {type: integer}, default: [7]", struct{ V []int }{[]int{}}), "'[]'"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

// stored binds a struct with the one field V to an insert, and returns what the table then holds.
func stored[In any](t *testing.T, db *dialecttest.Database, property string, in In) string {
	t.Helper()
	db.Exec(t, "drop table if exists kept", "create table kept (v)")
	reg := db.Load(t, "keep:\n  executor: {sql: 'insert into kept values (:v)', allow: [json]}\n  input: {properties: {v: {"+property+"}}}\n  policy: {readonly: false}\n")
	keep, err := onprest.BindWrite[In](reg, "keep")
	if err == nil {
		_, err = keep.Call(t.Context(), in)
	}
	if err != nil {
		return codeOf(err)
	}
	return db.Value(t, "select quote(v) from kept")
}

type cents int64

func (c cents) Value() (driver.Value, error) { return fmt.Sprintf("%d.%02d", c/100, c%100), nil }

type masked string

func (m masked) Value() (driver.Value, error) { return string(m), nil }
func (masked) MarshalText() ([]byte, error)   { return []byte("***"), nil }

func TestAWriteStoresWhatItWasGiven(t *testing.T) {
	type shownIfSet struct {
		V bool `db:"v" json:"v,omitempty"`
	}
	type omitted struct {
		V int `db:"v,omitzero"`
	}
	db := testdb.New(t, "sqlite")
	const positive, refused = "type: integer, minimum: 1, default: 7", "VALIDATION_FAILED not_started"
	for i, c := range [][2]string{
		{stored(t, db, positive, struct{ V int }{}), refused},
		{stored(t, db, positive, struct{ V sql.NullInt64 }{}), refused},
		{stored(t, db, "type: string, minLength: 1, default: null", struct{ V string }{}), refused},
		{stored(t, db, positive, struct{ V *int }{}), "7"},
		{stored(t, db, positive, omitted{}), "7"},
		{stored(t, db, "items: {type: integer}, default: [7]", struct{ V []int }{}), "'[]'"},
		{stored(t, db, "type: boolean, default: true", shownIfSet{}), "0"},
		{stored(t, db, "type: string, format: decimal", struct{ V cents }{1250}), "'12.50'"},
		{stored(t, db, "type: string", struct{ V masked }{"key"}), "'key'"},
		{stored(t, db, "items: {type: string}", struct{ V []masked }{[]masked{"key"}}), `'["key"]'`},
		{stored(t, db, "properties: {K: {type: string}}", struct{ V struct{ K masked } }{}), `'{"K":"***"}'`},
		{stored(t, db, "type: string", struct{ V []byte }{[]byte("hi")}), "'hi'"},
		{stored(t, db, "type: string", struct{ V []byte }{[]byte{0xff}}), refused},
		{stored(t, db, "type: string, format: byte", struct{ V []byte }{[]byte{0xff}}), "X'FF'"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

func TestWrittenHasOnlyTheKeyOfANewRow(t *testing.T) {
	for engine, own := range map[string]struct{ key, orNothing string }{
		"sqlite":  {"integer primary key", "on conflict do nothing"},
		"mariadb": {"bigint primary key auto_increment", "on duplicate key update id = id"},
	} {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine).With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}})
			db.Exec(t, "create table tags (id "+own.key+", name varchar(9) unique)", "insert into tags values (9007199254740992, 'old')")
			add, err := onprest.BindWrite[struct{ Name string }](db.Load(t, "add:\n  executor: {sql: 'insert into tags (name) values (:name) "+own.orNothing+"'}\n"+
				"  input: {properties: {name: {type: string}}}\n  policy: {readonly: false}\n  output: {insert_id: true}\n"), "add")
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range []onprest.Written{{Count: 1, InsertID: 9007199254740993, HasInsertID: true}, {}} {
				if got, err := add.Call(t.Context(), struct{ Name string }{"new"}); err != nil || got != want {
					t.Errorf("got %+v, %v, want %+v", got, err, want)
				}
			}
		})
	}
}

func TestLazyColumnsAreCheckedAtTheFirstResult(t *testing.T) {
	db := newPets(t, "postgres")
	cfg := db.Config(petCapabilities + "ids:\n  executor: {sql: select id from pets}\n  output: {items: {properties: {id: {type: integer}}}}\n")
	cfg.LazyCheck = true
	reg := dialecttest.Load(t, cfg)
	if bindError[struct{}, string](reg, "ids") == nil {
		t.Error("a declared column was not checked by Bind")
	}
	good, bad := mustBind[upTo, pet](t, reg, "pets"), mustBind[upTo, struct{ Owner string }](t, reg, "birthday")
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			if got, err := good.One(t.Context(), upTo{1}); err != nil || got.PetName != "Rex" {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	calls.Wait()
	if _, err := bad.Call(t.Context(), upTo{1}); codeOf(err) != "OUTPUT_INVALID rolled_back" || !strings.Contains(err.Error(), "Row.Owner") {
		t.Error(err)
	}
}

func TestTypedCallsHoldMaxOutputBytes(t *testing.T) {
	db := testdb.New(t, "sqlite")
	for size, want := range map[int]string{900: "ok", 1100: "LIMIT_EXCEEDED no_change"} {
		reg := db.Load(t, testdb.Declare("text", fmt.Sprintf("select hex(zeroblob(%d)) as s", size/2), "", "max_output_bytes: 1KB"))
		if _, err := mustBind[struct{}, string](t, reg, "text").Call(t.Context(), struct{}{}); codeOf(err) != want {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestTypedRowsAreAllocatedInBatches(t *testing.T) {
	reg := testdb.New(t, "postgres").Load(t, testdb.Declare("many", "select n as id, 'pet ' || n as pet_name from generate_series(1, 5000) n", "", "max_rows: 5000"))
	q := mustBind[struct{}, struct {
		ID      int
		PetName string
	}](t, reg, "many")
	allocations := testing.AllocsPerRun(3, func() {
		if rows, err := q.All(t.Context(), struct{}{}); err != nil || rows[0].PetName != "pet 1" || rows[4999].PetName != "pet 5000" {
			t.Fatal(len(rows), err)
		}
	})
	if allocations > 200 {
		t.Errorf("%v allocations for 5000 rows", allocations)
	}
}

func TestTypedAndCSVPagesQuoteTheExamplesFile(t *testing.T) {
	examples := strings.ReplaceAll(testdb.ReadText(t, "example_typed_test.go"), "\n\t", "\n")
	for _, page := range []string{"docs/typed-calls.md", "docs/csv.md"} {
		for _, block := range blocksIn(testdb.ReadText(t, page), "yaml") {
			if !strings.Contains(examples, block) {
				t.Errorf("%s shows what no example has:\n%s", page, block)
			}
		}
	}
}
