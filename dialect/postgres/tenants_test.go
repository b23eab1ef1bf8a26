package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/faultproxy"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

const tenantCount = 200

var ledger = testdb.Declare("owners", "select distinct owner from ledger", "", "timeout: 60s") +
	testdb.Declare("touch", "update ledger set n = n + 1", "", "readonly: false, timeout: 60s") +
	testdb.Declare("fail", "select owner, 1 / (n - n) as n from ledger", "", "timeout: 60s")

// newLedger gives each tenant two rows, which only whoever is who may see.
func newLedger(t *testing.T, d *testserver.Database, prefix, who string) {
	t.Helper()
	d.Exec(t, "create table ledger (owner text, n integer default 0)",
		fmt.Sprintf("insert into ledger select '%s' || g / 2 from generate_series(0, %d) g", prefix, 2*tenantCount-1),
		"alter table ledger enable row level security", "alter table ledger force row level security",
		"create policy own on ledger using (owner = "+who+")", "grant select, update on ledger to public")
}

// mingle has 64 goroutines call as tenants picked at random, and checks that each sees and changes only its own rows.
func mingle(t *testing.T, reg *onprest.Registry, db *dialecttest.Database, prefix string, rounds int, as func(tenant string) context.Context) {
	t.Helper()
	var touched [tenantCount]atomic.Int64
	var running sync.WaitGroup
	for caller := range uint64(64) {
		running.Go(func() {
			random := rand.New(rand.NewPCG(1, caller))
			for range rounds {
				n := random.IntN(tenantCount)
				tenant := fmt.Sprint(prefix, n)
				expect := func(ctx context.Context, name, want string) {
					if got := dialecttest.Summary(reg.Call(ctx, name, nil)); got != want {
						t.Errorf("%s for %s gave %s, want %s", name, tenant, got, want)
					}
				}
				own := `{"rows":[{"owner":"` + tenant + `"}],"count":1}`
				switch ctx := as(tenant); random.IntN(5) {
				case 0:
					expect(ctx, "touch", `{"count":2}`)
					touched[n].Add(2)
				case 1:
					expect(ctx, "fail", "EXECUTION_FAILED no_change")
				case 2:
					if err := reg.Transact(ctx, "primary", nil, func(ctx context.Context) error {
						expect(ctx, "touch", `{"count":2}`)
						expect(ctx, "owners", own)
						return nil
					}); err != nil {
						t.Error(err)
					}
					touched[n].Add(2)
				default:
					expect(ctx, "owners", own)
				}
			}
		})
	}
	running.Wait()
	want := make([]string, tenantCount)
	for n := range want {
		want[n] = fmt.Sprint(touched[n].Load())
	}
	got := db.Value(t, fmt.Sprintf("select string_agg(n::text, ' ' order by tenant) from "+
		"(select substr(owner, %d)::integer as tenant, sum(n) as n from ledger group by 1) sums", len(prefix)+1))
	if got != strings.Join(want, " ") {
		t.Errorf("the tenants' rows were changed\n%s times, want\n%s", got, want)
	}
}

type tenantKey struct{}

func TestTenantsByResolver(t *testing.T) {
	const bound = 8
	d := shared(t).NewDatabase(t)
	prefix := d.User + "_"
	forEach := func(statement string) {
		d.Administer(t, fmt.Sprintf("do $$ begin for n in 0..%d loop execute format(%s, '%s' || n); end loop; end $$",
			tenantCount-1, statement, prefix))
	}
	group := d.NewUser(t, "hunter2")
	hashed := testdb.Of(d).Value(t, "select rolpassword from pg_authid where rolname = '"+group+"'")
	forEach("'create role %I login password ''" + hashed + "'' in role " + group + "'")
	t.Cleanup(func() { forEach("'drop role %I'") })
	newLedger(t, d, prefix, "current_user")

	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	cfg := db.With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": bound, "max_idle_time": "1s"}}).Config(ledger)
	cfg.Sources = map[string]onprest.Source{"primary": {Credentials: func(ctx context.Context) (onprest.Credentials, error) {
		return onprest.Credentials{User: ctx.Value(tenantKey{}).(string), Password: "hunter2"}, nil
	}}}
	reg := dialecttest.Load(t, cfg)

	most := watchSessions(t, db, prefix)
	mingle(t, reg, db, prefix, 8, func(tenant string) context.Context { return context.WithValue(t.Context(), tenantKey{}, tenant) })
	if n := most(); n > bound || n < 2 {
		t.Errorf("the server saw %d sessions at once, want several and at most %d", n, bound)
	}
	awaitNoConnections(t, proxy)
}

// watchSessions keeps counting the sessions of the users whose names start so, until most is called.
func watchSessions(t *testing.T, db *dialecttest.Database, prefix string) (most func() int) {
	t.Helper()
	var stop atomic.Bool
	result := make(chan int)
	go func() {
		highest := 0
		for n := 0; !stop.Load(); time.Sleep(5 * time.Millisecond) {
			// A second look, since the first is not taken at one instant.
			const count = "select count(*) from pg_stat_activity where starts_with(usename, $1) and application_name = 'onprest' and pid = any($2::integer[])"
			var pids string
			err := db.Admin.QueryRow("select array_agg(pid)::text from pg_stat_activity").Scan(&pids)
			if err = errors.Join(err, db.Admin.QueryRow(count, prefix, pids).Scan(&n)); err != nil {
				t.Error(err)
			}
			highest = max(highest, n)
		}
		result <- highest
	}()
	return func() int {
		stop.Store(true)
		return <-result
	}
}

func awaitNoConnections(t *testing.T, proxy *faultproxy.Proxy) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); proxy.Open() > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d idle connections are still open", proxy.Open())
		}
	}
}

var tenantSetting = dialecttest.Keys{"settings": dialecttest.Keys{"app.tenant": "tenant"}}

func TestTenantsBySettings(t *testing.T) {
	const bound = 8
	for _, route := range []string{"direct", "through PgBouncer", "on the host's pool"} {
		t.Run(route, func(t *testing.T) {
			d := shared(t).NewDatabase(t)
			newLedger(t, d, "t", "current_setting('app.tenant', true)")
			db := testdb.Of(d)
			if route == "through PgBouncer" {
				db = atPort(d, testserver.PgBouncer(t, d))
			}
			cfg := db.With(tenantSetting).With(dialecttest.Keys{"pool": dialecttest.Keys{"max_open": bound}}).Config(ledger)
			if route == "on the host's pool" {
				cfg.Sources = map[string]onprest.Source{"primary": {DB: hostPool(t, d, "", bound)}}
			}
			reg := dialecttest.Load(t, cfg)
			most := watchSessions(t, db, d.User)
			mingle(t, reg, db, "t", 20, func(tenant string) context.Context { return onprest.WithValue(t.Context(), "tenant", tenant) })
			if n := most(); route == "direct" && (n > bound || n < 2) {
				t.Errorf("the server saw %d sessions at once, want several and at most %d", n, bound)
			}
			dialecttest.Expect(t, reg, "owners", nil, "PERMISSION_DENIED not_started")
		})
	}
}

func TestSettingsCostNoRoundTrip(t *testing.T) {
	d := shared(t).NewDatabase(t)
	newLedger(t, d, "t", "current_setting('app.tenant', true)")
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	reg := db.With(tenantSetting).Load(t, ledger)
	var trips int
	for _, tenant := range []string{"t1", "t2"} {
		before := proxy.Exchanges()
		if res, err := reg.Call(onprest.WithValue(t.Context(), "tenant", tenant), "owners", nil); err != nil || res.Count() != 1 {
			t.Fatal(dialecttest.Summary(res, err))
		}
		trips = proxy.Exchanges() - before
	}
	if trips != 1 {
		t.Errorf("a read took %d round trips", trips)
	}
}
