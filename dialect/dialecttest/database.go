package dialecttest

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/faultproxy"
)

// Database is one test's database.
type Database struct {
	Dialect dialect.Dialect
	// Source is the keys of its source in a capability file. The faults need a
	// host and a port. The user should be one that nothing else logs in as.
	Source Keys
	// Owner creates the tables. If it logs in as the source's user, it keeps no idle connection.
	Owner *sql.DB
	// Admin sees and may end the source's sessions, and reads the tables.
	Admin *sql.DB
	// Restart restarts the server and waits for it. Nil skips the tests that need it.
	Restart func() error
	// OpenPool opens a pool as a host would, to where the keys say. Nil skips the tests that need it.
	OpenPool func(source Keys) (*sql.DB, error)

	// hosted is set if the source is to use such a pool.
	hosted bool
}

// Keys is a mapping in a capability file. Its values are JSON.
type Keys map[string]any

// With returns the same database with further keys in its source.
func (d *Database) With(keys Keys) *Database {
	changed := *d
	changed.Source = maps.Clone(d.Source)
	maps.Copy(changed.Source, keys)
	return &changed
}

// Config returns the configuration of a file whose one source is d.
// capabilities is the YAML that goes under the key of that name.
func (d *Database) Config(capabilities string) onprest.Config {
	source, _ := json.Marshal(d.Source) // A value that is not JSON shows as an empty source.
	file := fmt.Sprintf("sources:\n  databases:\n    primary: %s\ncapabilities:\n  %s\n",
		source, strings.ReplaceAll(capabilities, "\n", "\n  "))
	return onprest.Config{FS: fstest.MapFS{"capability.yaml": {Data: []byte(file)}}, Dialects: []dialect.Dialect{d.Dialect}}
}

// Load loads [Database.Config] until tb ends.
func (d *Database) Load(tb testing.TB, capabilities string) *onprest.Registry {
	tb.Helper()
	cfg, _ := d.config(tb, capabilities)
	return Load(tb, cfg)
}

// config also returns the host's pool, which is nil unless the source uses one.
func (d *Database) config(tb testing.TB, capabilities string) (onprest.Config, *sql.DB) {
	tb.Helper()
	cfg := d.Config(capabilities)
	if !d.hosted {
		return cfg, nil
	}
	pool, err := d.OpenPool(d.Source)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = pool.Close() })
	if limits, ok := d.Source["pool"].(Keys); ok {
		pool.SetMaxOpenConns(limits["max_open"].(int))
	}
	cfg.Sources = map[string]onprest.Source{"primary": {DB: pool}}
	return cfg, pool
}

// Exec runs statements as the owner.
func (d *Database) Exec(tb testing.TB, statements ...string) {
	tb.Helper()
	for _, statement := range statements {
		if _, err := d.Owner.Exec(statement); err != nil {
			tb.Fatalf("%s: %v", statement, err)
		}
	}
}

// Value returns the one value of a query, as the administrator sees it.
func (d *Database) Value(tb testing.TB, query string) string {
	tb.Helper()
	var v sql.NullString
	if err := d.Admin.QueryRow(query).Scan(&v); err != nil {
		tb.Fatalf("%s: %v", query, err)
	}
	if !v.Valid {
		return "NULL"
	}
	return v.String
}

// Await waits until a query gives a value.
func (d *Database) Await(tb testing.TB, query, want string) {
	tb.Helper()
	query = strings.ReplaceAll(query, "{{user}}", fmt.Sprint(d.Source["user"]))
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		got := d.Value(tb, query)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("%s still gives %s, want %s", query, got, want)
		}
	}
}

// proxied returns the same database behind a proxy that can break its connections.
func (d *Database) proxied(t *testing.T) (*Database, *faultproxy.Proxy) {
	t.Helper()
	if d.Source["port"] == nil {
		t.Skip("an embedded engine has no connection to break")
	}
	proxy := faultproxy.New(t, net.JoinHostPort(fmt.Sprint(d.Source["host"]), fmt.Sprint(d.Source["port"])))
	return d.With(Keys{"host": "127.0.0.1", "port": proxy.Port()}), proxy
}
