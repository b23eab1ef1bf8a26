package tdsserver

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/onprest-go/onprest/internal/teststore"
)

// store is the tables, their locks and the names of their constraints.
type store struct {
	*teststore.Store
	// rowLock stands for all row locks. An update or a delete holds it until its transaction ends.
	rowLock chan struct{}

	mu          sync.Mutex        // guards constraints
	constraints map[string]string // SQLite's words for a violation, to the constraint's name
}

type transaction struct {
	writes    []teststore.Write
	savepoint int
	saved     bool
	locked    bool
}

func newStore(tb testing.TB) *store {
	tb.Helper()
	return &store{Store: teststore.New(tb), rowLock: make(chan struct{}, 1), constraints: map[string]string{}}
}

func (tx *transaction) lock(ctx context.Context, s *store) error {
	if tx.locked {
		return nil
	}
	select {
	case s.rowLock <- struct{}{}:
		tx.locked = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (tx *transaction) end(s *store) {
	if tx.locked {
		<-s.rowLock
	}
	*tx = transaction{}
}

func (s *store) query(ctx context.Context, writes []teststore.Write, query string, args []any) (rows [][]any, err error) {
	// SQLite can be interrupted only before its first row, and a filter can make the next one slow.
	if strings.Contains(query, " where ") {
		query = "with whole as materialized (" + query + ") select * from whole"
	}
	err = s.Read(writes, func(tx *sql.Tx) error {
		rows, err = collect(tx.QueryContext(ctx, query, args...))
		return err
	})
	return rows, err
}

// try gives the rows of a write, its count, and that of its triggers.
func (s *store) try(ctx context.Context, earlier []teststore.Write, w teststore.Write) (rows [][]any, count, triggered int64, err error) {
	err = s.Try(earlier, func(tx *sql.Tx) error {
		var before int64
		if err := tx.QueryRow("select total_changes()").Scan(&before); err != nil {
			return err
		}
		if rows, err = collect(tx.QueryContext(ctx, w.SQL, w.Args...)); err != nil {
			return err
		}
		return tx.QueryRow("select changes(), total_changes() - changes() - ?", before).Scan(&count, &triggered)
	})
	return rows, count, triggered, err
}

func collect(rows *sql.Rows, err error) (all [][]any, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		var row []any
		row, err = teststore.Scan(rows, len(names))
		all = append(all, row)
	}
	if err != nil {
		return nil, err
	}
	return all, rows.Err()
}

// define runs DDL. Each column's declared type keeps the server's, behind a word that sets how SQLite stores it.
func (s *store) define(t tokens) error {
	var parts []string
	for i := 0; i < len(t); i++ {
		name, before := t.word(i), t.word(i-1)
		if name == "constraint" {
			s.mu.Lock()
			s.constraints[t.word(i+2)+" "+t.word(2)+"."+t.word(i+4)], s.constraints[t.word(i+2)] = t.word(i+1), t.word(i+1)
			s.mu.Unlock()
		}
		if _, isType := wireTypes[name]; !isType || i < 4 || before == "(" || before == "," || before == "add" {
			parts = append(parts, t[i].Text)
			continue
		}
		typ, next := t.typeAt(i)
		parts = append(parts, "'"+wireTypes[name].storedAs+" "+typ.String()+"'")
		if strings.HasSuffix(name, "char") && typ.size > 0 {
			parts = append(parts, fmt.Sprintf("constraint too_long check (length(%s) <= %d)", t[i-1].Text, typ.size))
		}
		i = next - 1
	}
	return s.Commit(teststore.Write{SQL: strings.Join(parts, " ")})
}

var violation = regexp.MustCompile(`(UNIQUE|NOT NULL|CHECK|FOREIGN KEY) constraint failed(?:: (\S+))?`)

// explain gives an error of SQLite's the server's number, and for a violation its wording.
func (s *store) explain(err error) *Error {
	m := violation.FindStringSubmatch(err.Error())
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m == nil:
		return &Error{Number: 102, Message: err.Error()}
	case m[2] == "too_long":
		return &Error{Number: 8152, Message: "String or binary data would be truncated."}
	case m[1] == "NOT NULL":
		return &Error{Number: 515, Message: "Cannot insert the value NULL into column '" + m[2] + "'."}
	case m[1] == "UNIQUE":
		return &Error{Number: 2627, Message: "Violation of UNIQUE KEY constraint '" + s.constraints["unique "+m[2]] + "'."}
	case m[1] == "FOREIGN KEY": // SQLite does not say which, so it is the latest.
		m[2] = s.constraints["foreign"]
	}
	return &Error{Number: 547, Message: fmt.Sprintf("The INSERT statement conflicted with the %s constraint %q.", m[1], m[2])}
}
