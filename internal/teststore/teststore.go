// Package teststore keeps the tables of the SQL Server and Oracle stand-ins in SQLite.
//
// SQLite has one writer at a time, so an open transaction is only a list of
// writes. They are made and undone for each of its statements, and made for good
// at its commit. A stalled session then holds up no other.
package teststore

import (
	"database/sql"
	"path/filepath"
	"sync"
	"testing"

	_ "modernc.org/sqlite" // It holds the tables.
)

// Store is the committed tables.
type Store struct {
	// DB is for reading what is committed.
	DB *sql.DB

	writer sync.Mutex
}

// Write is one statement of an open transaction.
type Write struct {
	SQL  string
	Args []any
}

// New returns an empty store that lasts until tb ends.
func New(tb testing.TB) *Store {
	tb.Helper()
	db, err := sql.Open("sqlite", filepath.Join(tb.TempDir(), "tables.db")+"?_busy_timeout=10000&_synchronous=off&_journal_mode=wal&_foreign_keys=1")
	if err == nil {
		tb.Cleanup(func() { _ = db.Close() })
		db.SetMaxIdleConns(32)
		err = db.Ping()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return &Store{DB: db}
}

// Read runs work, which must not write, on the tables as they are after the pending writes.
func (s *Store) Read(pending []Write, work func(*sql.Tx) error) error {
	if len(pending) == 0 {
		return s.replay(nil, work)
	}
	return s.Try(pending, work)
}

// Try is [Store.Read] for work that writes. All of it is undone.
func (s *Store) Try(pending []Write, work func(*sql.Tx) error) error {
	s.writer.Lock()
	defer s.writer.Unlock()
	return s.replay(pending, work)
}

// Commit makes the writes for good.
func (s *Store) Commit(pending ...Write) error {
	if len(pending) == 0 {
		return nil
	}
	return s.Try(pending, (*sql.Tx).Commit)
}

func (s *Store) replay(pending []Write, work func(*sql.Tx) error) error {
	tx, err := s.DB.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, w := range pending {
		if _, err := tx.Exec(w.SQL, w.Args...); err != nil {
			return err
		}
	}
	return work(tx)
}

// Scan returns the values of the current row, which has so many columns.
func Scan(rows *sql.Rows, columns int) ([]any, error) {
	row, targets := make([]any, columns), make([]any, columns)
	for i := range row {
		targets[i] = &row[i]
	}
	return row, rows.Scan(targets...)
}
