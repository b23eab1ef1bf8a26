package bench

import (
	"context"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/internal/testdb"
)

// BenchmarkTransact updates three rows, one at a time, in one transaction.
func BenchmarkTransact(b *testing.B) {
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			db := newOrders(b, engine)
			ctx, x, reg := b.Context(), openSQLX(b, db), db.Load(b, `restock:
  executor: {sql: "update orders set quantity = quantity + 1 where id = :id"}
  input: {properties: {id: {type: integer, minimum: 1}}, required: [id]}
  policy: {readonly: false, max_affected_rows: 1}`)
			update, id := x.Rebind("update orders set quantity = quantity + 1 where id = ?"), 0
			three := func(write func(id int) (int64, error)) (err error) {
				for i := 0; i < 3 && err == nil; i++ {
					id = id%10_000 + 1
					count, failed := write(id)
					err = expectRows(int(count), 1, failed)
				}
				return err
			}
			race(b, runner{"onprest", func() error {
				return reg.Transact(ctx, "primary", nil, func(ctx context.Context) error {
					return three(func(id int) (int64, error) {
						res, err := reg.Call(ctx, "restock", onprest.Params{"id": id})
						if err != nil {
							return 0, err
						}
						return res.Count(), nil
					})
				})
			}}, runner{"sqlx", func() error {
				return inTransaction(ctx, x, func(tx *sqlx.Tx) error {
					return three(func(id int) (int64, error) {
						result, err := tx.ExecContext(ctx, update, id)
						if err != nil {
							return 0, err
						}
						return result.RowsAffected()
					})
				})
			}})
		})
	}
}
