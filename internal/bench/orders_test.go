package bench

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// order is a row of the eight-column table.
type order struct {
	ID       int64     `db:"id" json:"id"`
	Customer string    `db:"customer" json:"customer"`
	Email    string    `db:"email" json:"email"`
	Quantity int32     `db:"quantity" json:"quantity"`
	Total    string    `db:"total" json:"total"`
	Weight   float64   `db:"weight" json:"weight"`
	Placed   time.Time `db:"placed" json:"placed"`
	Note     *string   `db:"note" json:"note"`
}

const selectOrders = "select id, customer, email, quantity, total, weight, placed, note from orders where id <= :last order by id"

var orderType = reflect.TypeFor[order]()

// newOrders returns a database with 10,000 orders.
func newOrders(tb testing.TB, engine string) *dialecttest.Database {
	tb.Helper()
	db := testdb.New(tb, engine)
	placed := map[bool]string{true: "timestamptz", false: "datetime"}[engine == "postgres"]
	rows := make([]string, 10_000)
	for i := range rows {
		note := "null"
		if i%3 == 0 {
			note = fmt.Sprintf("'Leave at door %d, ring twice'", i)
		}
		at := time.Date(2026, 1, 1, 0, 0, i*977, 0, time.UTC).Format(time.DateTime)
		rows[i] = fmt.Sprintf("(%d, 'Customer %d', 'customer%d@example.com', %d, %d.%02d, %g, '%s', %s)",
			i+1, i, i, i%50, i%900, i%100, float64(i%4000)/8, at, note)
	}
	db.Exec(tb, `create table orders (id integer primary key, customer varchar(100) not null, email varchar(100) not null,
		quantity integer not null, total decimal(10,2) not null, weight double precision not null, placed `+placed+` not null, note varchar(200))`,
		"insert into orders values "+strings.Join(rows, ","))
	if engine == "postgres" {
		db.Exec(tb, "vacuum analyze orders")
	}
	return db
}

// dsn returns how a service would open db with the engine's own driver.
func dsn(db *dialecttest.Database) (driver, name string) {
	s := db.Source
	switch s["driver"] {
	case "postgres":
		return "pgx", fmt.Sprintf("postgres://%s:%s@%s:%d/%s?sslmode=disable", s["user"], s["password"], s["host"], s["port"], s["name"])
	case "mysql":
		return "mysql", fmt.Sprintf("%s:%s@tcp(%s:%d)/%s?parseTime=true", s["user"], s["password"], s["host"], s["port"], s["name"])
	}
	return "sqlite", fmt.Sprintf("%s?_busy_timeout=5000", s["path"])
}

func openSQLX(tb testing.TB, db *dialecttest.Database) *sqlx.DB {
	tb.Helper()
	x, err := sqlx.Connect(dsn(db))
	if err != nil {
		tb.Fatal(err)
	}
	x.SetMaxOpenConns(16)
	x.SetMaxIdleConns(16)
	tb.Cleanup(func() { _ = x.Close() })
	return x
}
