package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestLoadRefusesAPoolThatWouldBreakAPromise(t *testing.T) {
	read, write := testdb.Declare("get", "select day from days", "", ""), testdb.Declare("clear", "delete from days", "", "readonly: false")
	for _, c := range []struct{ options, capability, want string }{
		{"_texttotime=1", read, "leave out _texttotime"},
		{"", write, "add _foreign_keys=1"},
		{"_foreign_keys=1&_journal_mode=off", write, "change its journal_mode"},
	} {
		pool, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "host.db?")+c.options)
		if err == nil {
			_, err = pool.Exec("create table days (day date)")
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = pool.Close() })
		cfg := testdb.New(t, "sqlite").Config(c.capability)
		cfg.Sources = map[string]onprest.Source{"primary": {DB: pool}}
		if reg, err := onprest.Load(cfg); err == nil {
			t.Errorf("with %q it loaded (Close: %v)", c.options, reg.Close())
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: %v\nwant it to say %s", c.options, err, c.want)
		}
	}
}
