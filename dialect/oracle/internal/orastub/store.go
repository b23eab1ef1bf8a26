package orastub

import (
	"context"
	"database/sql"
	"testing"

	"github.com/onprest-go/onprest/internal/teststore"
)

// store is the tables.
type store struct{ *teststore.Store }

func newStore(t *testing.T) *store {
	t.Helper()
	s := &store{teststore.New(t)}
	if err := s.Commit(teststore.Write{SQL: "create table dual (dummy varchar2(1)); insert into dual values ('X')"}); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *store) try(ctx context.Context, pending []teststore.Write, w teststore.Write) (count int64, err error) {
	err = s.Try(pending, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, w.SQL, w.Args...)
		if err == nil {
			count, err = result.RowsAffected()
		}
		return err
	})
	return count, err
}

// query reads at most so many rows, or with -1 all.
func (s *store) query(ctx context.Context, pending []teststore.Write, query string, args []any, most int) (columns []column, table [][]any, err error) {
	err = s.Read(pending, func(tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		for err == nil && len(table) != most && rows.Next() {
			var row []any
			row, err = teststore.Scan(rows, len(types))
			table = append(table, row)
		}
		for i, t := range types {
			var sample any
			if len(table) > 0 {
				sample = table[0][i]
			}
			columns = append(columns, newColumn(t.Name(), t.DatabaseTypeName(), sample))
		}
		if err != nil {
			return err
		}
		return rows.Err()
	})
	return columns, table, err
}
