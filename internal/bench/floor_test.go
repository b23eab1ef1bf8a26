package bench

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onprest-go/onprest/dialect/dialecttest"
)

// floor returns the least that the driver can do: run a prepared query with one
// integer argument on a connection of its own, and throw the rows away.
func floor(tb testing.TB, db *dialecttest.Database, query string) func(arg int) error {
	tb.Helper()
	driverName, name := dsn(db)
	if driverName == "pgx" {
		return postgresFloor(tb, name, query)
	}
	handle, err := sql.Open(driverName, strings.Replace(name, "parseTime=true", "", 1))
	if err != nil {
		tb.Fatal(err)
	}
	defer handle.Close()
	conn, err := handle.Driver().Open(strings.Replace(name, "parseTime=true", "", 1))
	if err != nil {
		tb.Fatal(err)
	}
	stmt, err := conn.Prepare(query)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = errors.Join(stmt.Close(), conn.Close()) })
	return func(arg int) error {
		rows, err := stmt.(driver.StmtQueryContext).QueryContext(context.Background(), []driver.NamedValue{{Ordinal: 1, Value: int64(arg)}})
		if err != nil {
			return err
		}
		for cells := make([]driver.Value, len(rows.Columns())); err == nil; {
			err = rows.Next(cells)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		return rows.Close()
	}
}

func postgresFloor(tb testing.TB, url, query string) func(arg int) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close(ctx) })
	statement, err := conn.Prepare(ctx, "query", query, nil)
	if err != nil {
		tb.Fatal(err)
	}
	binary := []int16{pgtype.BinaryFormatCode}
	return func(arg int) error {
		_, err := conn.ExecStatement(ctx, statement, [][]byte{strconv.AppendInt(nil, int64(arg), 10)}, nil, binary).Close()
		return err
	}
}
