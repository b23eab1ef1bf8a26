package onprest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

func TestResolver(t *testing.T) {
	for _, engine := range serverEngines {
		t.Run(engine, func(t *testing.T) {
			d := testserver.Shared(t, testserver.Engine(engine)).NewDatabase(t)
			user, who, account := d.NewUser(t, "first"), "current_user", "%s"
			if engine != "postgres" {
				who, account = "substring_index(current_user(), '@', 1)", "'%s'@'%%'"
			}
			administer := func(postgres, mysql string) {
				t.Helper()
				if engine != "postgres" {
					postgres = mysql
				}
				if _, err := d.Admin.Exec(fmt.Sprintf(postgres, fmt.Sprintf(account, user))); err != nil {
					t.Fatal(err)
				}
			}
			administer("grant usage on schema public to %s", "grant select on "+d.Name+".* to %s")

			var login onprest.Credentials
			var failed error
			cfg := testdb.Of(d).Config(testdb.Declare("who", "select "+who+" as who", "", ""))
			cfg.Sources = map[string]onprest.Source{"primary": {Credentials: func(context.Context) (onprest.Credentials, error) { return login, failed }}}
			reg := dialecttest.Load(t, cfg)
			expect := func(credentials onprest.Credentials, err error, want string) {
				t.Helper()
				login, failed = credentials, err
				res, got := reg.Call(t.Context(), "who", nil)
				if dialecttest.Summary(res, got) != want || err != nil && !errors.Is(got, err) {
					t.Errorf("with %+v and %v: got %s, want %s", credentials, err, dialecttest.Summary(res, got), want)
				}
				if got != nil && strings.Contains(renderings(failure(t, got)), "hunter2") {
					t.Errorf("%v holds a secret", got)
				}
			}
			served := `{"rows":[{"who":"` + user + `"}],"count":1}`
			expect(onprest.Credentials{User: user, Password: "first"}, nil, served)
			// The file's own login would work, and the user has an idle connection.
			expect(onprest.Credentials{User: user, Password: "first"}, errors.New("the vault said hunter2"), "PERMISSION_DENIED not_started")
			expect(onprest.Credentials{}, nil, "PERMISSION_DENIED not_started")
			expect(onprest.Credentials{User: user, Password: "hunter2"}, nil, "DEPENDENCY_UNAVAILABLE not_started")
			administer("alter role %s password 'second'", "alter user %s identified by 'second'")
			expect(onprest.Credentials{User: user, Password: "second"}, nil, served)
		})
	}
}

func TestWrongSources(t *testing.T) {
	db := testdb.New(t, "sqlite")
	resolve := func(context.Context) (onprest.Credentials, error) { return onprest.Credentials{User: "u"}, nil }
	for _, c := range []struct {
		name   string
		source onprest.Source
		want   string
	}{
		{"primary", onprest.Source{}, "either DB or Credentials"},
		{"primary", onprest.Source{DB: db.Owner, Credentials: resolve}, "either DB or Credentials"},
		{"primry", onprest.Source{DB: db.Owner}, "primry"},
		{"primary", onprest.Source{Credentials: resolve}, "Credentials"},
	} {
		cfg := db.Config(declareEcho("a", ""))
		cfg.Sources = map[string]onprest.Source{c.name: c.source}
		if reg, err := onprest.Load(cfg); err == nil {
			t.Errorf("it loaded, want %q (Close: %v)", c.want, reg.Close())
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestLazyCheck(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			cfg := db.Config(declareEcho("ready", "") + testdb.Declare("get", "select * from later", "", "") +
				testdb.Declare("add", "insert into later (n) values (1)", "", "readonly: false"))
			cfg.LazyCheck = true
			reg := dialecttest.Load(t, cfg)

			dialecttest.Expect(t, reg, "ready", nil, oneRow)
			dialecttest.Expect(t, reg, "add", nil, "DEPENDENCY_UNAVAILABLE not_started")
			if e, ok := errors.AsType[*onprest.LoadError](reg.Check(t.Context())); !ok || len(e.Problems) != 2 || e.Problems[0].Subject != "get" {
				t.Errorf("Check gave %v, want the two that wait for their table", e)
			}

			ready, get := reg.Capabilities()[0], reg.Capabilities()[1]
			if e, ok := errors.AsType[*onprest.LoadError](get.Check(t.Context())); !ok || len(e.Problems) != 1 || ready.Check(t.Context()) != nil {
				t.Errorf("one capability's Check gave %v, want only its own problem", e)
			}

			db.Exec(t, "create table later (n integer)")
			if err := reg.Transact(t.Context(), "primary", nil, func(ctx context.Context) error {
				_, err := reg.Call(ctx, "add", nil)
				return err
			}); err != nil {
				t.Error(err)
			}
			if err := reg.Check(t.Context()); err != nil {
				t.Error(err)
			}
			db.Exec(t, "alter table later add secret integer")
			dialecttest.Expect(t, reg, "get", nil, oneRow)
		})
	}
}

func TestLazyCheckWhileTheDatabaseIsDown(t *testing.T) {
	d := testserver.Shared(t, testserver.Postgres).NewDatabase(t)
	allow := func(limit int) {
		t.Helper()
		if _, err := d.Admin.Exec(fmt.Sprintf("alter role %s connection limit %d", d.User, limit)); err != nil {
			t.Fatal(err)
		}
	}
	allow(0)
	cfg := testdb.Of(d).Config(declareEcho("a", ""))
	cfg.LazyCheck = true
	reg := dialecttest.Load(t, cfg)
	if _, err := reg.Call(t.Context(), "a", nil); dialecttest.Summary(nil, err) != "DEPENDENCY_UNAVAILABLE not_started" || !failure(t, err).Retryable() {
		t.Errorf("got %v, want a DEPENDENCY_UNAVAILABLE that may be tried again", err)
	}
	if err := reg.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "source primary") {
		t.Errorf("Check gave %v, want it to name the source", err)
	}
	allow(-1)
	dialecttest.Expect(t, reg, "a", nil, oneRow)
	if err := reg.Check(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestALargeFileLoadsOnOneConnectionIfItMust(t *testing.T) {
	d := testserver.Shared(t, testserver.Postgres).NewDatabase(t)
	if _, err := d.Admin.Exec("alter role " + d.User + " connection limit 1"); err != nil {
		t.Fatal(err)
	}
	var file strings.Builder
	for i := range 200 {
		file.WriteString(testdb.Declare(fmt.Sprint("c", i), fmt.Sprintf("select %s as n", map[bool]string{true: "wrong", false: "1"}[i%50 == 7]), "", ""))
	}
	var subjects []string
	for _, p := range loadFailure(t, testdb.Of(d).Config(file.String())).Problems {
		subjects = append(subjects, p.Subject)
	}
	if got := strings.Join(subjects, " "); got != "c7 c57 c107 c157" {
		t.Errorf("the problems are with %s", got)
	}
}
