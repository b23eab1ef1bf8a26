package onprest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/postgres"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestCloseLetsRunningCallsFinish(t *testing.T) {
	db := testdb.New(t, "sqlite")
	db.Exec(t, "create table t (n integer)")
	reg := db.Load(t, selectOne+testdb.Declare("add", "insert into t values (:n)", "n: {type: integer}", "readonly: false, timeout: 60s"))
	finish := holdCall(t, reg, "add")
	closed := make(chan error, 2)
	for range cap(closed) {
		go func() { closed <- reg.Close() }()
	}
	for deadline := time.Now().Add(20 * time.Second); dialecttest.Summary(reg.Call(t.Context(), "one", nil)) == oneRow; {
		if time.Now().After(deadline) {
			t.Fatal("new calls are still admitted")
		}
	}
	dialecttest.Expect(t, reg, "add", onprest.Params{"n": 2}, "DEPENDENCY_UNAVAILABLE not_started")
	select {
	case err := <-closed:
		t.Fatalf("Close returned %v while a call was running", err)
	case <-time.After(50 * time.Millisecond):
	}
	if got := finish(); got != `{"count":1}` {
		t.Errorf("the running call gave %s", got)
	}
	if err := errors.Join(<-closed, <-closed, reg.Close()); err != nil {
		t.Error(err)
	}
	if got := db.Value(t, "select sum(n) from t"); got != "1" {
		t.Errorf("the table's sum is %s, want 1", got)
	}
}

func TestLoadReportsEveryProblemInOrder(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, "create table t (n integer)")
			err := loadFailure(t, db.Config(testdb.Declare("a", "select n from no_table", "", "")+
				testdb.Declare("b", "select n from t", "", "max_rowz: 1")+
				testdb.Declare("sound", "select n from t", "", "")+
				testdb.Declare("c", "select no_column from t", "", "")+
				testdb.Declare("d", "delete from t", "", "")+
				"e:\n  executor: {sql: select n from t}\n  output: {data: {}, items: {properties: {undelivered: {type: integer}}}}\n"))
			want := []struct {
				line          int
				subject, sign string
			}{{6, "a", "no_table"}, {13, "b", `"max_rows"`}, {21, "c", "no_column"}, {26, "d", "readonly: false"}, {32, "e", "undelivered"}}
			lines := strings.Split(err.Error(), "\n")
			if len(err.Problems) != len(want) || len(lines) != len(want) {
				t.Fatalf("got\n%v\nwant %d problems, one on each line", err, len(want))
			}
			for i, w := range want {
				start := fmt.Sprintf("capability.yaml:%d:%d: %s: ", w.line, err.Problems[i].Column, w.subject)
				if !strings.HasPrefix(lines[i], start) || !strings.Contains(lines[i], w.sign) {
					t.Errorf("got %s\nwant %s... %s", lines[i], start, w.sign)
				}
			}
		})
	}
}

func TestLoadFailsWithoutAProblemInTheFile(t *testing.T) {
	if _, err := onprest.Load(onprest.Config{File: "testdata/contract/absent.yaml"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	cfg := testdb.New(t, "sqlite").Config(selectOne)
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := onprest.LoadContext(canceled, cfg); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled context gave %v", err)
	}
	for _, dialects := range [][]dialect.Dialect{nil, {nil}, slices.Repeat(cfg.Dialects, 2)} {
		cfg.Dialects = dialects
		if _, err := onprest.Load(cfg); err == nil || !strings.Contains(err.Error(), "Config.Dialects") {
			t.Errorf("the dialects %v gave %v", dialects, err)
		}
	}
}

func TestContextBoundsOnlyTheLoading(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			reg, err := onprest.LoadContext(ctx, testdb.New(t, engine).Config(selectOne))
			cancel()
			if err != nil {
				t.Fatal(err)
			}
			defer reg.Close()
			dialecttest.Expect(t, reg, "one", nil, oneRow)
		})
	}
}

// unopenable fails a load that tries to reach the source.
type unopenable struct{ dialect.Dialect }

func (unopenable) Open(context.Context, dialect.Source) (dialect.Database, error) {
	return nil, errors.New("the source was opened")
}

func TestOffline(t *testing.T) {
	reg, err := onprest.Load(onprest.Config{File: contractFile, Dialects: []dialect.Dialect{unopenable{postgres.New()}}, Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	get := named(t, reg, "get_customer")
	if !strings.Contains(string(get.InputSchema()), "customer_id") || !strings.Contains(string(get.OutputSchema()), "email") {
		t.Errorf("the schemas are %s and %s", get.InputSchema(), get.OutputSchema())
	}
	dialecttest.Expect(t, reg, "get_customer", onprest.Params{"customer_id": 1}, "DEPENDENCY_UNAVAILABLE not_started")
	dialecttest.Expect(t, reg, "update_customer_name", onprest.Params{"customer_id": 1, "name": "A"}, "DEPENDENCY_UNAVAILABLE not_started")
	if err := reg.Close(); err != nil {
		t.Error(err)
	}

	cfg := testdb.New(t, "sqlite").With(dialecttest.Keys{"path": "${TEST_NEVER_SET}"}).Config(
		testdb.Declare("a", "select n from no_table", "", "") + testdb.Declare("b", "delete from t", "", ""))
	cfg.Offline = true
	if err := loadFailure(t, cfg); len(err.Problems) != 1 || err.Problems[0].Subject != "b" {
		t.Errorf("got\n%v\nwant only the problem that needs no database", err)
	}
}
