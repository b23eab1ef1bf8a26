package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// BenchmarkTyped goes from a struct of parameters to a slice of structs.
func BenchmarkTyped(b *testing.B) {
	type upTo struct{ Last int }
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			db := newOrders(b, engine)
			sql := selectOrders
			if engine == "sqlite" { // Its decimals are floats, which only sqlx would put into a string.
				sql = strings.Replace(sql, "total", "cast(total as text) as total", 1)
			}
			x := openSQLX(b, db)
			query := positional(x, sql)
			orders, err := onprest.Bind[upTo, order](db.Load(b, readCapability("orders", sql, "", "data: {}")), "orders")
			if err != nil {
				b.Fatal(err)
			}
			for _, rows := range sizes {
				b.Run(fmt.Sprint(rows), func(b *testing.B) {
					ctx := b.Context()
					race(b, runner{"onprest", func() error {
						page, err := orders.Call(ctx, upTo{rows})
						return expectRows(len(page.Rows), rows, err)
					}}, runner{"sqlx", func() error {
						var got []order
						err := x.SelectContext(ctx, &got, query, rows)
						return expectRows(len(got), rows, err)
					}})
				})
			}
		})
	}
}

func expectRows(got, want int, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %d rows, want %d", got, want)
	}
	return err
}
