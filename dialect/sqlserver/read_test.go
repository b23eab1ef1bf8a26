package sqlserver_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/sqlserver"
	"github.com/onprest-go/onprest/internal/faultproxy"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/tdsserver"
	"github.com/onprest-go/onprest/internal/testcert"
	"github.com/onprest-go/onprest/internal/testdb"
)

// Only the driver and the address change, and ca_file stands for the system's trust.
func TestContractFileRuns(t *testing.T) {
	ca := testcert.NewCA(t)
	server := startTLS(t, ca.Issue(t, testcert.Spec{Names: []string{"127.0.0.1"}}), tdsserver.Options{})
	db := describeDatabase(t, sourceOf(server), standInAdmin)
	db.Exec(t, "create table customers (id int, name nvarchar(200), email varchar(200), notes varchar(200))",
		"insert into customers values (1, 'Ada', 'ada@example.com', 'private'), (2, 'Twin', null, null), (2, 'Twin', null, null)")
	text := strings.NewReplacer(
		"driver: postgres", "driver: sqlserver", "db.internal.example", "127.0.0.1",
		"port: 5432", fmt.Sprintf("port: %d\n      tls: {mode: verify-full, ca_file: %q}", server.Port(), ca.CertFile),
	).Replace(testdb.ReadText(t, "../../testdata/contract/capability.yaml"))
	dir := t.TempDir()
	if err := errors.Join(
		os.Mkdir(filepath.Join(dir, "secrets"), 0o700),
		os.WriteFile(filepath.Join(dir, "secrets", "db-password"), []byte(tdsserver.Password), 0o600),
		os.WriteFile(filepath.Join(dir, "capability.yaml"), []byte(text), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	reg := dialecttest.Load(t, onprest.Config{File: filepath.Join(dir, "capability.yaml"), Dialects: []dialect.Dialect{sqlserver.New()}})

	dialecttest.Expect(t, reg, "update_customer_name", onprest.Params{"customer_id": 1, "name": "Zoë O'Neil"}, `{"count":1}`)
	dialecttest.Expect(t, reg, "get_customer", onprest.Params{"customer_id": 1}, `{"rows":[{"id":1,"name":"Zoë O'Neil","email":"ada@example.com"}],"count":1}`)
	dialecttest.Expect(t, reg, "update_customer_name", onprest.Params{"customer_id": 2, "name": "Both"}, "LIMIT_EXCEEDED rolled_back")
	if got := db.Value(t, "select count(*) from customers where name = 'Twin'"); got != "2" {
		t.Errorf("%s rows kept their name, want 2", got)
	}
}

func TestSettingsThatTheEngineCannotHonorAreLoadErrors(t *testing.T) {
	s := newStock(t)
	client := testcert.NewCA(t).Issue(t, testcert.Spec{Names: []string{"onprest_app"}, Client: true})
	for want, keys := range map[string]dialecttest.Keys{
		"settings":           {"settings": dialecttest.Keys{"app.tenant_id": "tenant_id"}},
		"pooler":             {"pooler": true},
		"found_rows":         {"found_rows": true},
		"sid":                {"sid": "crm"},
		"no Unix socket":     {"host": "/run/mssql"},
		"client certificate": {"tls": dialecttest.Keys{"mode": "require", "cert_file": client.CertFile, "key_file": client.KeyFile}},
	} {
		t.Run(want, func(t *testing.T) { expectRefused(t, s.With(keys).Config(stockCapabilities), want) })
	}
	expectRefused(t, s.Config("one:\n  executor: {sql: 'insert into stock values (2, 2)'}\n  policy: {readonly: false}\n  output: {insert_id: true}"), "insert_id")
	expectRefused(t, s.Config("one:\n  executor: {sql: 'select id from stock where id in (:ids)', allow: [lists]}\n"+
		"  input: {properties: {ids: {type: array, items: {type: integer}, maxItems: 2001}}}\n  output: {data: {}}"), "2000")
	cfg := s.Config(stockCapabilities)
	file := cfg.FS.(fstest.MapFS)["capability.yaml"]
	file.Data = append(file.Data, "toolpacks: {db: {source: primary}}\n"...)
	expectRefused(t, cfg, "tool pack")
}

func TestLongValuesAreNotCutShort(t *testing.T) {
	s := newStandIn(t)
	reg := s.Load(t, one("select :text t, :bytes b", "input: {properties: {text: {type: string}, bytes: {type: string, format: byte}}}"))
	for _, n := range []int{4000, 4001, 100_000} {
		for _, letter := range []string{"x", "😀"} {
			text, data := strings.Repeat(letter, n), base64.StdEncoding.EncodeToString([]byte(strings.Repeat("ab", n)))
			dialecttest.Expect(t, reg, "one", onprest.Params{"text": text, "bytes": data}, `{"rows":[{"t":"`+text+`","b":"`+data+`"}],"count":1}`)
		}
	}
}

func TestTheLongestListsFit(t *testing.T) {
	s := newStock(t)
	reg := s.Load(t, `one:
  executor: {sql: "select qty from stock where id in (:a) and (id in (:a) or qty in (:b))", allow: [lists]}
  input: {properties: {a: {type: array, items: {type: integer}, maxItems: 2000}, b: {type: array, items: {type: integer}, maxItems: 98}}}
  policy: {timeout: 60s}
  output: {data: {}}`)
	ids := make([]int, 2000)
	ids[1999] = 1
	dialecttest.Expect(t, reg, "one", onprest.Params{"a": ids, "b": ids[:98]}, ten)
}

// The stand-in compares times as text, so only the declared type shows this.
func TestOnlyWhatADatetimeCanHoldIsBoundAsOne(t *testing.T) {
	for wall, want := range map[string]string{
		"2026-03-15T08:45:47.003": "datetime", "2026-03-15T08:45:47.997": "datetime", "1753-01-01T00:00:00": "datetime",
		"2026-03-15T08:45:47.004": "datetime2(7)", "2026-03-15T08:45:47.0030001": "datetime2(7)", "1752-12-31T00:00:00": "datetime2(7)",
	} {
		s := newStandIn(t, "create table edits (edited datetime)")
		reg := s.Load(t, one("select edited from edits where edited = :wall", "input: {properties: {wall: {type: string, format: local-date-time}}}"))
		s.sent(t)
		dialecttest.Expect(t, reg, "one", onprest.Params{"wall": wall}, `{"rows":[],"count":0}`)
		if sent := s.sent(t); !slices.Contains(sent, "declare @p1 "+want) {
			t.Errorf("%s is not declared as %s in %q", wall, want, sent)
		}
	}
}

func TestAnInstantThatMeetsNoKnownTypeNeedsACastOrUTC(t *testing.T) {
	s, capability := newStandIn(t), one("select :at as t", "input: {properties: {at: {type: string, format: date-time}}}")
	expectRefused(t, s.With(dialecttest.Keys{"time_zone": "+05:30"}).Config(capability), "cast(:at as datetimeoffset)")
	dialecttest.Expect(t, s.With(dialecttest.Keys{"time_zone": "UTC"}).Load(t, capability), "one",
		onprest.Params{"at": "2026-03-15T08:45:47+05:30"}, `{"rows":[{"t":"2026-03-15T03:15:47Z"}],"count":1}`)
}

func TestATimeThatAFunctionTakesNeedsACast(t *testing.T) {
	s := newStandIn(t, "create table visits (seen datetime2)").With(dialecttest.Keys{"time_zone": "+05:30"})
	const input = "input: {properties: {at: {type: string, format: date-time}}}"
	// The stand-in has no date function, but this one of SQLite's is written like them.
	expectRefused(t, s.Config(one("select seen from visits where seen = max(seen, :at)", input)), "cast(:at as datetime2)")
	for _, operand := range []string{"max(seen, cast(:at as datetime2))", "coalesce(seen, :at)", "(:at)"} {
		s.Load(t, one("select seen from visits where seen = "+operand, input))
	}
}

func TestTheManualsSourceLoads(t *testing.T) {
	_, file, _ := strings.Cut(testdb.ReadText(t, "../../docs/engines/sqlserver.md"), "```yaml\n")
	file, _, _ = strings.Cut(file, "```")
	reg := dialecttest.Load(t, onprest.Config{
		FS: fstest.MapFS{"capability.yaml": {Data: []byte(file)}}, Dialects: []dialect.Dialect{sqlserver.New()}, Offline: true,
	})
	if _, err := reg.Capability("add_customer"); err != nil {
		t.Error(err)
	}
}

func TestAnErrorAfterRowsGivesNoRows(t *testing.T) {
	s := newStock(t)
	own, hosted := s.Load(t, stockCapabilities), dialecttest.Load(t, testdb.OnPool(s.Database, openPool(t, "sqlserver", s.hostURL()), stockCapabilities))
	for _, reg := range []*onprest.Registry{own, hosted} {
		s.server.Fail("qty from stock", &tdsserver.Error{Number: 8134, Message: "Divide by zero error encountered.", AfterRows: true})
		dialecttest.Expect(t, reg, "qty", nil, "EXECUTION_FAILED no_change")
		s.server.Fail("qty from stock", nil)
		s.expectQty(t, "10")
		dialecttest.Expect(t, reg, "qty", nil, ten)
	}
}

func TestAReadIsOneRoundTripInATransactionThatIsRolledBack(t *testing.T) {
	s, proxy := newStock(t).proxied(t)
	reg := s.Load(t, stockCapabilities+one("select @@trancount as depth"))
	for _, c := range []struct {
		name, want string
		trips      int
	}{{"one", `{"rows":[{"depth":1}],"count":1}`, 1}, {"add", `{"count":1}`, 3}} {
		dialecttest.Expect(t, reg, "one", nil, `{"rows":[{"depth":1}],"count":1}`)
		s.sent(t)
		before := proxy.Exchanges()
		dialecttest.Expect(t, reg, c.name, nil, c.want)
		if trips := proxy.Exchanges() - before; trips != c.trips {
			t.Errorf("%s took %d round trips, want %d", c.name, trips, c.trips)
		}
		if sent := strings.Join(s.sent(t), "\n"); strings.Contains(sent, "commit") != (c.name == "add") {
			t.Errorf("%s sent %s", c.name, sent)
		}
	}
}

func TestStoppingEarlyKeepsTheConnection(t *testing.T) {
	s := newStandIn(t, "create table n (d int)", "insert into n values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
	const many = "select a.d from n a, n b, n c, n d"
	reg := s.With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": 1}}).Load(t, one("select @@spid as id")+`
large: {executor: {sql: "`+many+`"}, policy: {max_rows: 100000, max_output_bytes: 1KB}, output: {data: {}}}
slow: {executor: {sql: "`+many+`, n e, n f, n g, n h, n i, n j where a.d + b.d + c.d + d.d + e.d + f.d + g.d + h.d + i.d + j.d < 0"}, policy: {timeout: 100ms}, output: {data: {}}}`)
	// The server has only a moment to confirm, which a busy machine may miss.
	for name, want := range map[string]string{"large": "LIMIT_EXCEEDED no_change", "slow": "EXECUTION_TIMEOUT no_change"} {
		kept := false
		for attempt := 0; attempt < 10 && !kept; attempt++ {
			session := dialecttest.Summary(reg.Call(t.Context(), "one", nil))
			got := dialecttest.Summary(reg.Call(t.Context(), name, nil))
			s.Await(t, "select count(*) from sys.dm_exec_sessions where login_name = '{{user}}' and (status = 'running' or open_transaction_count > 0)", "0")
			after := dialecttest.Summary(reg.Call(t.Context(), "one", nil))
			t.Logf("%s gave %s between %s and %s", name, got, session, after)
			kept = got == want && after == session
		}
		if !kept {
			t.Errorf("%s never gave %s and left its connection fit for more", name, want)
		}
	}
}

func TestAHugeRowIsNotReadWhole(t *testing.T) {
	s := newStandIn(t, "create table huge (b varbinary(max))", "insert into huge values (zeroblob(2000000))")
	database, err := s.Dialect.Open(t.Context(), dialect.Source{Host: "127.0.0.1", Port: s.server.Port(), Name: tdsserver.Database})
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	conn, err := database.Connect(t.Context(), dialect.Login{User: "onprest_app", Password: tdsserver.Password})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	st := &dialect.Statement{SQL: mustParse(t, "select b from huge"), RowLimit: 2, RowBytes: 10_000}
	err = conn.Read(t.Context(), &dialect.Request{Statement: st, Rows: &link.ColumnsOnly{}})
	if e, _ := errors.AsType[*dialect.Error](err); e == nil || e.Class != dialect.TooLarge || conn.Valid() {
		t.Errorf("Read gave %v and left Valid %t, want TooLarge and a spent connection", err, conn.Valid())
	}
}

func TestOnlyTestsImportTheStandIn(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-deps", "-f", "{{join .Imports \"\\n\"}}", "../../...").Output()
	if imports := string(out); err != nil || !strings.Contains(imports, "go-mssqldb") || strings.Contains(imports, "/internal/tdsserver") {
		t.Errorf("go list: %v\n%s", err, out)
	}
}

// proxied returns the same database behind a proxy.
func (s standIn) proxied(t *testing.T) (standIn, *faultproxy.Proxy) {
	proxy := faultproxy.New(t, addressOf(s.server))
	return standIn{s.With(dialecttest.Keys{"port": proxy.Port()}), s.server}, proxy
}
