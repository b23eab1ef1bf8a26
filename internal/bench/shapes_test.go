package bench

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onprest-go/onprest/internal/testdb"
)

// shape is a table with an id and some columns of one kind.
type shape struct {
	name          string
	engines       []string
	rows, columns int
	// column gives a column's SQL type, the Go type that a service would scan it into, and a row's value.
	column func(engine string, column int) (string, reflect.Type, func(row int) any)
}

func textColumn(value func(row int) any) func(string, int) (string, reflect.Type, func(int) any) {
	return func(engine string, _ int) (string, reflect.Type, func(int) any) {
		if engine == "mysql" || engine == "mariadb" {
			return "mediumtext", reflect.TypeFor[*string](), value
		}
		return "text", reflect.TypeFor[*string](), value
	}
}

// document scans JSON from any of the drivers, which give it as text or as bytes.
type document struct{ json.RawMessage }

func (d *document) Scan(value any) error {
	d.RawMessage = fmt.Appendf(nil, "%s", value)
	return nil
}

var shapes = []shape{
	{"100-columns", testdb.Engines, 1000, 100, func(_ string, column int) (string, reflect.Type, func(int) any) {
		if column%2 == 0 {
			return "integer", reflect.TypeFor[int64](), func(row int) any { return row * column }
		}
		return "varchar(20)", reflect.TypeFor[string](), func(row int) any { return fmt.Sprint("cell ", row+column) }
	}},
	{"1MB-cells", testdb.Engines, 5, 1, textColumn(func(row int) any { return strings.Repeat(fmt.Sprintf("Line %03d of a report. ", row), 1<<20/22) })},
	{"escapes", testdb.Engines, 1000, 3, textColumn(func(row int) any {
		return strings.Repeat(fmt.Sprintf("\"%d\"\tC:\\Größe\n請求書 <é> 🙂 ", row), 5)
	})},
	{"json", testdb.Engines, 1000, 2, func(engine string, _ int) (string, reflect.Type, func(int) any) {
		return map[bool]string{true: "jsonb", false: "json"}[engine == "postgres"], reflect.TypeFor[document](), func(row int) any {
			return fmt.Sprintf(`{"id":%d,"tags":["new","gift"],"size":{"w":1.5,"h":20},"note":"Leave at the door"}`, row)
		}
	}},
	{"arrays", onlyPostgres, 1000, 2, func(_ string, column int) (string, reflect.Type, func(int) any) {
		if column == 0 {
			return "integer[]", reflect.TypeFor[array[int64]](), func(row int) any { return []int{row, 1, 20, 300, 4000} }
		}
		return "text[]", reflect.TypeFor[array[string]](), func(row int) any { return []string{"new", "gift wrap", fmt.Sprint("no. ", row)} }
	}},
	{"mostly-null", testdb.Engines, 1000, 20, textColumn(func(row int) any {
		if row%20 == 0 {
			return "set"
		}
		return nil
	})},
}

// job makes the table, and returns the job of reading it as JSON.
func (s shape) job(b *testing.B, engine string) *job {
	db := testdb.New(b, engine)
	x := openSQLX(b, db)
	columns, values := []string{"id integer primary key"}, []func(int) any{func(row int) any { return row }}
	fields := []reflect.StructField{{Name: "ID", Type: reflect.TypeFor[int64](), Tag: `db:"id" json:"id"`}}
	for i := range s.columns {
		sqlType, goType, value := s.column(engine, i)
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, sqlType)), append(values, value)
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("C", i), Type: goType, Tag: reflect.StructTag(fmt.Sprintf(`db:"c%d" json:"c%[1]d"`, i))})
	}
	db.Exec(b, "create table shaped ("+strings.Join(columns, ", ")+")")
	tx, insert := x.MustBegin(), x.Rebind("insert into shaped values (?"+strings.Repeat(", ?", s.columns)+")")
	for row := 1; row <= s.rows; row++ {
		var args []any
		for _, value := range values {
			args = append(args, value(row))
		}
		tx.MustExec(insert, args...)
	}
	if err := tx.Commit(); err != nil {
		b.Fatal(err)
	}
	if engine == "postgres" {
		db.Exec(b, "vacuum analyze shaped")
	}
	const sql = "select * from shaped where id <= :last order by id"
	return withFloor(b, reading(b, db, sql, s.rows, reflect.StructOf(fields)), sql)
}

var arrayTypes = pgtype.NewMap()

type array[T int64 | string] []T

func (a *array[T]) Scan(value any) error { return arrayTypes.SQLScanner((*[]T)(a)).Scan(value) }
