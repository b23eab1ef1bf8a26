package mysql_test

import (
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// setGlobals sets each "name = value" until the test ends.
func setGlobals(t *testing.T, d *testserver.Database, settings ...string) {
	t.Helper()
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, " ")
		d.Administer(t, "set global "+setting)
		t.Cleanup(func() { d.Administer(t, "set global "+name+" = default") })
	}
}

func testGlobals(t *testing.T, server *testserver.Server) {
	cases := map[string][]string{
		"no autocommit":  {"autocommit = 0", "completion_type = 'CHAIN'"},
		"release":        {"completion_type = 'RELEASE'"},
		"lax":            {"sql_mode = ''"},
		"other quoting":  {"sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"},
		"ansi":           {"sql_mode = 'ANSI'"},
		"short results":  {"sql_select_limit = 1", "group_concat_max_len = 4"},
		"latin1":         {"character_set_server = latin1", "init_connect = 'set names latin1'"},
		"other language": {"lc_messages = 'de_DE'"},
	}
	if server.Engine == testserver.MariaDB {
		cases["empty string is null"] = []string{"sql_mode = 'EMPTY_STRING_IS_NULL'"}
	}
	for name, settings := range cases {
		t.Run(name, func(t *testing.T) {
			d := server.NewDatabase(t)
			d.Exec(t, "create table things (id tinyint, name varchar(12), constraint things_id unique (id))")
			setGlobals(t, d, settings...)
			reg := testdb.Of(d).Load(t,
				testdb.Declare("add", "insert into things values (:id, :name)", "id: {type: integer}, name: {type: string}", "readonly: false")+
					testdb.Declare("all", "select id, name from things order by id", "", "")+
					testdb.Declare("joined", "select group_concat(id, 'é''' order by id) as ids from things", "", ""))
			add := func(id int, name, want string) {
				t.Helper()
				dialecttest.Expect(t, reg, "add", onprest.Params{"id": id, "name": name}, want)
			}
			add(1, `é😀\'"`, oneChanged)
			add(2, "", oneChanged)
			add(999, "clipped", "EXECUTION_FAILED rolled_back")
			add(3, "longer than its column", "EXECUTION_FAILED rolled_back")
			if _, err := reg.Call(t.Context(), "add", onprest.Params{"id": 1, "name": "again"}); err == nil || !strings.Contains(err.Error(), `"things_id"`) {
				t.Errorf("got %v, want a conflict that names things_id", err)
			}
			dialecttest.Expect(t, reg, "all", nil, `{"rows":[{"id":1,"name":"é😀\\'\""},{"id":2,"name":""}],"count":2}`)
			d.Administer(t, "insert into things values (3, 'elsewhere')")
			dialecttest.Expect(t, reg, "joined", nil, `{"rows":[{"ids":"1é',2é',3é'"}],"count":1}`)
			if got := testdb.Of(d).Value(t, "select hex(name) from things where id = 1"); got != "C3A9F09F98805C2722" {
				t.Errorf("the table holds the bytes %s", got)
			}
		})
	}

	t.Run("a quote that the server reads differently", func(t *testing.T) {
		d := server.NewDatabase(t)
		setGlobals(t, d, "sql_mode = 'NO_BACKSLASH_ESCAPES'")
		expectRefused(t, testdb.Of(d), `select 'a\' as a, 2 as b -- ' as c`, "sql_mode")
	})
}

// The server's zone is New York's.
func testSystemZone(t *testing.T, d *testserver.Database) {
	d.Exec(t, "create table events (id integer, wall datetime(6), stamp timestamp(6) null)")
	capabilities := testdb.Declare("add", "insert into events values (:id, :at, :at)", "id: {type: integer}, at: {type: string, format: date-time}", "readonly: false") +
		testdb.Declare("find", "select id, wall, unix_timestamp(stamp) as unix from events where wall = :at and stamp = :at", "at: {type: string, format: date-time}", "")
	for id, c := range []struct {
		keys          dialecttest.Keys
		at, same, row string
	}{
		{nil, "2026-01-15T12:00:00.5Z", "2026-01-15T21:00:00.5+09:00", `{"id":0,"wall":"2026-01-15T07:00:00.5","unix":"1768478400.500000"}`},
		{nil, "2026-07-15T14:00:00+02:00", "2026-07-15T12:00:00Z", `{"id":1,"wall":"2026-07-15T08:00:00","unix":"1784116800.000000"}`},
		{dialecttest.Keys{"time_zone": "UTC"}, "2026-07-15T15:00:00+02:00", "2026-07-15T13:00:00Z", `{"id":2,"wall":"2026-07-15T13:00:00","unix":"1784120400.000000"}`},
		{dialecttest.Keys{"time_zone": "+05:30"}, "2026-07-15T14:00:00Z", "2026-07-15T10:00:00-04:00", `{"id":3,"wall":"2026-07-15T19:30:00","unix":"1784124000.000000"}`},
	} {
		reg := testdb.Of(d).With(c.keys).Load(t, capabilities)
		dialecttest.Expect(t, reg, "add", onprest.Params{"id": id, "at": c.at}, oneChanged)
		dialecttest.Expect(t, reg, "find", onprest.Params{"at": c.same}, `{"rows":[`+c.row+`],"count":1}`)
	}
}
