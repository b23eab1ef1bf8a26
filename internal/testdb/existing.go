package testdb

import (
	"crypto/rand"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/onprest-go/onprest/dialect/dialecttest"
)

// ConformOnExisting runs the conformance suite on an engine that tests cannot start. It is skipped
// unless ONPREST_TEST_<ENGINE> holds an administrator's URL, like the example.
//
// create is given the keys of a source with a fresh user and password. It adds the
// source's name, and makes that user and an empty database, which last until t ends.
func ConformOnExisting(t *testing.T, engine, example string, create func(t *testing.T, admin *url.URL, source dialecttest.Keys) *dialecttest.Database) {
	t.Helper()
	variable := "ONPREST_TEST_" + strings.ToUpper(engine)
	text := os.Getenv(variable)
	if text == "" {
		t.Skipf("%s is not set; it takes an administrator's URL, like %s", variable, example)
	}
	var port int
	admin, err := url.Parse(text)
	if err == nil {
		port, err = strconv.Atoi(admin.Port())
	}
	if err != nil { // Its text may quote the password.
		t.Fatalf("%s must be a URL with a port, like %s", variable, example)
	}
	dialecttest.Run(t, dialecttest.Target{
		Fixture: dialecttest.BuiltIn(engine),
		NewDatabase: func(t *testing.T) *dialecttest.Database {
			return create(t, admin, dialecttest.Keys{
				"driver": engine, "host": admin.Hostname(), "port": port, "tls": dialecttest.Keys{"mode": "disable"},
				"user": "onprest_" + strings.ToLower(rand.Text()[:12]), "password": "p" + rand.Text(),
			})
		},
	})
}
