package onprest_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// renderings returns v in each form that a host might log it in.
func renderings(v any) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v\n%+[1]v\n%#[1]v\n%[1]s\n", v)
	_ = json.NewEncoder(&b).Encode(v) // What has no JSON shows nothing.
	slog.New(slog.NewTextHandler(&b, nil)).Info("", "v", v)
	slog.New(slog.NewJSONHandler(&b, nil)).Info("", "v", v)
	return b.String()
}

// chain returns err and everything that it wraps.
func chain(err error) []error {
	all := []error{err}
	switch e := err.(type) { //nolint:errorlint // Each link is wanted, not the first match.
	case nil:
		return nil
	case interface{ Unwrap() error }:
		all = append(all, chain(e.Unwrap())...)
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			all = append(all, chain(inner)...)
		}
	}
	return all
}

// fieldHolding returns the path of an exported field that holds text, which an error reporter would dump.
func fieldHolding(v reflect.Value, text string, depth int) (path string, found bool) {
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.String:
		return "", strings.Contains(v.String(), text)
	case v.Kind() == reflect.Struct && depth > 0:
		for field, inner := range v.Fields() {
			if path, found := fieldHolding(inner, text, depth-1); found && field.IsExported() {
				return "." + field.Name + path, true
			}
		}
	}
	return "", false
}

func checkHides(t *testing.T, err error, password string) {
	t.Helper()
	for _, link := range chain(err) {
		if shown := renderings(link); strings.Contains(shown, password) {
			t.Errorf("the password shows in\n%s", shown)
		}
		if path, found := fieldHolding(reflect.ValueOf(link), password, 4); found {
			t.Errorf("the password is in (%T)%s", link, path)
		}
	}
}

// withOnly returns db with a source of just its driver and these keys.
func withOnly(db *dialecttest.Database, keys dialecttest.Keys) *dialecttest.Database {
	bare := *db
	bare.Source = dialecttest.Keys{"driver": db.Source["driver"]}
	return bare.With(keys)
}

func onEachServer(t *testing.T, test func(t *testing.T, d *testserver.Database)) {
	t.Helper()
	for _, engine := range serverEngines {
		t.Run(engine, func(t *testing.T) { test(t, testserver.Shared(t, testserver.Engine(engine)).NewDatabase(t)) })
	}
}

var selectOne = testdb.Declare("one", "select 1 as n", "", "")

func TestLoadErrorsHoldNoPassword(t *testing.T) {
	onEachServer(t, func(t *testing.T, d *testserver.Database) {
		db := testdb.Of(d)
		unreachable, proxy := testdb.BehindProxy(t, testdb.Of(d))
		proxy.Refuse(true)
		byURL := func(password, rest string) *dialecttest.Database {
			return withOnly(db, dialecttest.Keys{"url": fmt.Sprintf("%s://%s:%s@%s/%s%s", db.Source["driver"], d.User, password, d.Server.Addr(), d.Name, rest)})
		}
		for name, db := range map[string]*dialecttest.Database{
			"wrong password":        db.With(dialecttest.Keys{"password": d.Password + "x"}),
			"wrong database":        db.With(dialecttest.Keys{"name": "absent"}),
			"password of a list":    db.With(dialecttest.Keys{"password": []string{d.Password}}),
			"misspelled key":        db.With(dialecttest.Keys{"pasword": d.Password}),
			"no answer":             unreachable,
			"wrong password in url": byURL(d.Password+"x", ""),
			"slash in url":          byURL(d.Password+"/"+d.Password, ""),
			"bad escape in url":     byURL(d.Password+"%zz", ""),
			"parameter in url":      byURL("x", "?password="+d.Password),
		} {
			t.Run(name, func(t *testing.T) { checkHides(t, loadFailure(t, db.Config(selectOne)), d.Password) })
		}
	})
}

func TestCallErrorsHoldNoPassword(t *testing.T) {
	onEachServer(t, func(t *testing.T, d *testserver.Database) {
		db, proxy := testdb.BehindProxy(t, testdb.Of(d))
		reg := db.Load(t, selectOne)
		if shown := renderings(reg) + renderings(named(t, reg, "one")); strings.Contains(shown, d.Password) {
			t.Errorf("the password shows in\n%s", shown)
		}
		expectHidden := func(t *testing.T) {
			proxy.CutAll()
			_, err := reg.Call(t.Context(), "one", nil)
			if e := failure(t, err); e.Code != onprest.CodeDependencyUnavailable {
				t.Errorf("got %v, want DEPENDENCY_UNAVAILABLE", e)
			}
			checkHides(t, err, d.Password)
		}
		proxy.Refuse(true)
		t.Run("no answer", expectHidden)
		proxy.Refuse(false)
		change := "alter user %s identified by 'changed'"
		if d.Server.Engine == testserver.Postgres {
			change = "alter user %s password 'changed'"
		}
		if _, err := d.Admin.Exec(fmt.Sprintf(change, d.User)); err != nil {
			t.Fatal(err)
		}
		t.Run("login refused", expectHidden)
	})
}

func TestPasswordBytesAreExact(t *testing.T) {
	onEachServer(t, func(t *testing.T, d *testserver.Database) {
		const password = " p@ss:/?#%41+ '\"\\${X}é\n"
		user := d.NewUser(t, password)
		db := testdb.Of(d).With(dialecttest.Keys{"user": user})
		delete(db.Source, "password")
		inFile := func(text string) dialecttest.Keys {
			return dialecttest.Keys{"password_file": writePrivate(t, filepath.Join(t.TempDir(), "password"), text)}
		}
		address := url.URL{Scheme: fmt.Sprint(db.Source["driver"]), User: url.UserPassword(user, password), Host: d.Server.Addr(), Path: d.Name}
		t.Setenv("TEST_URL", address.String())
		t.Setenv("TEST_PASSWORD", password)
		t.Setenv("TEST_PORT", fmt.Sprint(d.Server.Port))
		for name, db := range map[string]*dialecttest.Database{
			"password":          db.With(dialecttest.Keys{"password": password}),
			"password_file":     db.With(inFile(password)),
			"variables":         db.With(dialecttest.Keys{"password": "${TEST_PASSWORD}", "port": "${TEST_PORT}"}),
			"url":               withOnly(db, dialecttest.Keys{"url": address.String()}),
			"url in a variable": withOnly(db, dialecttest.Keys{"url": "${TEST_URL}"}),
		} {
			t.Run(name, func(t *testing.T) { dialecttest.Expect(t, db.Load(t, selectOne), "one", nil, oneRow) })
		}
		for text, want := range map[string]string{
			password + "\n":                    "ends in a newline",
			strings.TrimSuffix(password, "\n"): "check the user and the password",
		} {
			if err := loadFailure(t, db.With(inFile(text)).Config(selectOne)); !strings.Contains(err.Error(), want) {
				t.Errorf("with %q: %v\nwant %q", text, err, want)
			}
		}
	})
}
