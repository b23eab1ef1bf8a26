package toolpack_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
	"github.com/onprest-go/onprest/internal/yamltree"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func newDatabase(t *testing.T, statements ...string) *testserver.Database {
	t.Helper()
	d := testserver.Shared(t, testserver.Postgres).NewDatabase(t)
	d.Exec(t, statements...)
	return d
}

func newShop(t *testing.T) *testserver.Database {
	t.Helper()
	return newDatabase(t, testdb.ReadText(t, "testdata/shop.sql"))
}

// readCases returns the entries of a YAML file, but for the first, which holds anchors.
func readCases(t *testing.T, name string) []yamltree.Field {
	t.Helper()
	root, problems := yamltree.Parse([]byte(testdb.ReadText(t, name)))
	if problems != nil {
		t.Fatalf("%s: %v", name, problems)
	}
	return root.Fields[1:]
}

// configure gives a file with the pack pg, which has these keys, and then the rest.
func configure(db *dialecttest.Database, keys, rest string) onprest.Config {
	source, _ := json.Marshal(db.Source)
	file := fmt.Sprintf("sources: {databases: {primary: %s}}\ntoolpacks:\n  pg: {source: primary, %s}\n%s", source, keys, rest)
	return onprest.Config{FS: fstest.MapFS{"capability.yaml": {Data: []byte(file)}}, Dialects: []dialect.Dialect{db.Dialect}}
}

const patient = "policy: {timeout: 60s}"

func load(t *testing.T, db *dialecttest.Database, keys string) *onprest.Registry {
	t.Helper()
	return dialecttest.Load(t, configure(db, keys, ""))
}

// call returns a tool's JSON, or its error's text. input is YAML.
func call(ctx context.Context, t *testing.T, reg *onprest.Registry, tool, input string) string {
	t.Helper()
	params, problems := yamltree.Parse([]byte(input))
	c, err := reg.Capability("pg_" + tool)
	if problems != nil || err != nil {
		t.Fatalf("%s %s: %v %v", tool, input, problems, err)
	}
	res, err := c.CallJSON(ctx, params.JSON())
	if err != nil {
		t.Logf("%s: cause: %v", tool, errors.Unwrap(err))
		return err.Error()
	}
	return string(res.JSON())
}

// expect fails the test unless what a tool gives holds want.
func expect(ctx context.Context, t *testing.T, reg *onprest.Registry, tool, input, want string) {
	t.Helper()
	if got := call(ctx, t, reg, tool, input); !strings.Contains(got, want) {
		t.Errorf("%s %.300s\n gave %.2000s\n want %s", tool, input, got, want)
	}
}
