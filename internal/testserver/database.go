package testserver

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"
)

const idleConns = 2

// Database is one test's database.
type Database struct {
	Server *Server
	// User owns the database and has no rights outside it.
	Name, User, Password string
	// Owner connects as User, and Admin as the administrator, both to this
	// database. They use the server's socket if it has one, so that a test's
	// rules for TCP and TLS do not lock them out, and they outlive restarts.
	Owner, Admin *sql.DB

	mu    sync.Mutex
	users []string
}

// NewDatabase creates an empty database and the login that owns it. Cleanup
// ends their remaining sessions and drops both.
func (s *Server) NewDatabase(tb testing.TB) *Database {
	tb.Helper()
	d := &Database{Server: s, Name: uniqueName("db"), User: uniqueName("user"), Password: rand.Text()}
	d.users = []string{d.User}
	tb.Cleanup(func() {
		if err := d.drop(); err != nil {
			tb.Errorf("testserver: drop database %s: %v", d.Name, err)
		}
	})
	s.administer(tb, engines[s.Engine].createDatabase(d.Name, d.User, d.Password))
	d.Owner = s.newPool(tb, s.login(d.User, d.Password, d.Name))
	d.Admin = s.newPool(tb, s.login(s.AdminUser, s.AdminPassword, d.Name))
	return d
}

// Exec runs the statements in order on one of Owner's connections, and fails
// the test at the first error.
func (d *Database) Exec(tb testing.TB, statements ...string) {
	tb.Helper()
	mustExec(tb, d.Owner, statements)
}

// Administer is [Database.Exec] as the server's administrator.
func (d *Database) Administer(tb testing.TB, statements ...string) {
	tb.Helper()
	mustExec(tb, d.Admin, statements)
}

func mustExec(tb testing.TB, db *sql.DB, statements []string) {
	tb.Helper()
	// The test's own context has ended by the time that cleanups run.
	if err := execAll(context.WithoutCancel(tb.Context()), db, statements); err != nil {
		tb.Fatalf("testserver: %v", err)
	}
}

// NewUser creates a login that can connect to the database but has no rights
// on its tables, and returns its name. It is dropped with the database. On
// MySQL and MariaDB its host is '%'.
func (d *Database) NewUser(tb testing.TB, password string) string {
	tb.Helper()
	user := uniqueName("user")
	d.mu.Lock()
	d.users = append(d.users, user)
	d.mu.Unlock()
	d.Server.administer(tb, engines[d.Server.Engine].createUser(d.Name, user, password))
	return user
}

// DSN returns what sql.Open needs, with [Engine.Driver], to connect as the
// owner over TCP.
func (d *Database) DSN() string {
	l := d.Server.login(d.User, d.Password, d.Name)
	l.socket = ""
	return engines[d.Server.Engine].dsn(l)
}

func (d *Database) drop() error {
	if d.Server.stopped() {
		return nil // The data goes with the server's folder.
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.Server.asAdmin(func(ctx context.Context, admin *sql.DB) error {
		return engines[d.Server.Engine].dropDatabase(ctx, admin, d.Name, d.users)
	})
}

func (s *Server) administer(tb testing.TB, statements []string) {
	tb.Helper()
	err := s.asAdmin(func(ctx context.Context, admin *sql.DB) error { return execAll(ctx, admin, statements) })
	if err != nil {
		tb.Fatalf("testserver: %v", err)
	}
}

func (s *Server) newPool(tb testing.TB, l login) *sql.DB {
	tb.Helper()
	pool, err := open(s.Engine, l)
	if err != nil {
		tb.Fatalf("testserver: %v", err)
	}
	pool.SetMaxIdleConns(idleConns)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pools == nil {
		s.pools = map[*sql.DB]struct{}{}
	}
	s.pools[pool] = struct{}{}
	tb.Cleanup(func() {
		pool.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pools, pool)
	})
	return pool
}

func execAll(ctx context.Context, pool *sql.DB, statements []string) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%w\nin: %.300s", err, statement)
		}
	}
	return nil
}

// uniqueName needs no quoting and has no underscore, which is a wildcard in
// MySQL's grants.
func uniqueName(kind string) string {
	return "onprest" + kind + strings.ToLower(rand.Text()[:12])
}
