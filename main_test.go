package onprest_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var serverEngines = []string{"postgres", "mysql", "mariadb"}

const oneRow = `{"rows":[{"n":1}],"count":1}`

func failure(t *testing.T, err error) *onprest.Error {
	t.Helper()
	e, ok := errors.AsType[*onprest.Error](err)
	if !ok {
		t.Fatalf("got %v, want an *onprest.Error", err)
	}
	return e
}

func loadFailure(t *testing.T, cfg onprest.Config) *onprest.LoadError {
	t.Helper()
	reg, err := onprest.Load(cfg)
	if err == nil {
		t.Fatalf("it loaded (Close: %v)", reg.Close())
	}
	e, ok := errors.AsType[*onprest.LoadError](err)
	if !ok {
		t.Fatalf("got %v, want an *onprest.LoadError", err)
	}
	return e
}

func named(t *testing.T, reg *onprest.Registry, name string) *onprest.Capability {
	t.Helper()
	c, err := reg.Capability(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func writePrivate(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// marshaler is a parameter whose JSON comes from a function.
type marshaler func() ([]byte, error)

func (m marshaler) MarshalJSON() ([]byte, error) { return m() }

// holdCall starts a call with n = 1, and keeps it running until finish, which returns its summary.
func holdCall(t *testing.T, reg *onprest.Registry, name string) (finish func() string) {
	t.Helper()
	running, release, done := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	n := marshaler(func() ([]byte, error) {
		close(running)
		<-release
		return []byte("1"), nil
	})
	go func() { done <- dialecttest.Summary(reg.Call(t.Context(), name, onprest.Params{"n": n})) }()
	select {
	case <-running:
	case got := <-done:
		t.Fatalf("the call was not admitted: %s", got)
	}
	finish = sync.OnceValue(func() string {
		close(release)
		return <-done
	})
	t.Cleanup(func() { finish() })
	return finish
}
