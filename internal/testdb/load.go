package testdb

import (
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/dialecttest"
)

// OnPool is [dialecttest.Database.Config] for a source that uses a pool of the host's.
func OnPool(db *dialecttest.Database, pool dialect.Pool, capabilities string) onprest.Config {
	cfg := db.Config(capabilities)
	cfg.Sources = map[string]onprest.Source{"primary": {DB: pool}}
	return cfg
}

// ExpectRefused fails the test unless Load reports a problem that holds want, and not the password.
func ExpectRefused(tb testing.TB, cfg onprest.Config, want, password string) {
	tb.Helper()
	reg, err := onprest.Load(cfg)
	if err == nil {
		tb.Fatalf("it loaded (Close: %v), want a problem with %q", reg.Close(), want)
	}
	if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
		tb.Errorf("Load: %v\nwant a problem with %q, and no password", err, want)
	}
}
