package onprest_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestAuthorize(t *testing.T) {
	type roleKey struct{}
	errGuest := errors.New("hunter2 is a guest")
	cfg := testdb.New(t, "sqlite").Config(declareEcho("a", "rate_limit: {requests: 1, per: 1h}"))
	cfg.Authorize = func(ctx context.Context, c *onprest.Capability) error {
		if ctx.Value(roleKey{}) != c.Name() {
			return errGuest
		}
		return nil
	}
	reg := dialecttest.Load(t, cfg)
	a, allowed := named(t, reg, "a"), context.WithValue(t.Context(), roleKey{}, "a")

	// It learns nothing of the input, and uses up no token.
	_, err := a.Call(t.Context(), onprest.Params{"n": "wrong"})
	if dialecttest.Summary(nil, err) != "PERMISSION_DENIED not_started" || !errors.Is(err, errGuest) || strings.Contains(renderings(failure(t, err)), "hunter2") {
		t.Errorf("got %v, want PERMISSION_DENIED with the hook's error only as its cause", err)
	}
	if got := dialecttest.Summary(a.Call(allowed, nil)); got != oneRow {
		t.Errorf("got %s", got)
	}
	if a.Allowed(t.Context()) || !a.Allowed(allowed) {
		t.Error("Allowed does not follow the hook")
	}
}

func TestObserveAndLog(t *testing.T) {
	db := testdb.New(t, "postgres")
	db.Exec(t, "create table people (name text constraint one_each unique)")
	cfg := db.Config(testdb.Declare("add", "insert into people values (:name)", "name: {type: string}", "readonly: false") +
		testdb.Declare("all", "select name from people", "", "max_rows: 1") +
		testdb.Declare("cast", "select name::integer as n from people", "", ""))
	var events []string
	cfg.Observe = func(_ context.Context, e onprest.Event) {
		name, code := "transaction", onprest.Code("")
		if e.Capability != nil {
			name = e.Capability.Name()
		}
		if e.Err != nil {
			code = e.Err.Code
		}
		if e.Source != "primary" || e.Driver != "postgres" || e.Database != db.Source["name"] || e.Duration <= 0 || e.Start.IsZero() {
			t.Errorf("got %+v", e)
		}
		events = append(events, fmt.Sprintf("%s rows=%d cut=%t inside=%t %q %s", name, e.Rows, e.Truncated, e.InTransaction, e.Outcome, code))
	}
	var log strings.Builder
	cfg.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == "duration" || a.Key == "source" {
			return slog.Attr{}
		}
		return a
	}}))
	reg := dialecttest.Load(t, cfg)

	dialecttest.Expect(t, reg, "add", onprest.Params{"name": "hunter2"}, `{"count":1}`)
	dialecttest.Expect(t, reg, "add", onprest.Params{"name": "hunter2"}, "CONFLICT rolled_back")
	if err := reg.Transact(t.Context(), "primary", nil, func(ctx context.Context) error {
		_, err := reg.Call(ctx, "add", onprest.Params{"name": "hunter3"})
		return err
	}); err != nil {
		t.Fatal(err)
	}
	dialecttest.Expect(t, reg, "all", nil, `{"rows":[{"name":"hunter2"}],"count":1,"truncated":true}`)
	dialecttest.Expect(t, reg, "cast", nil, "EXECUTION_FAILED no_change")

	if diff := cmp.Diff([]string{
		`add rows=1 cut=false inside=false "committed" `,
		`add rows=0 cut=false inside=false "rolled_back" CONFLICT`,
		`add rows=1 cut=false inside=true "" `,
		`transaction rows=0 cut=false inside=false "committed" `,
		`all rows=1 cut=true inside=false "no_change" `,
		`cast rows=0 cut=false inside=false "no_change" EXECUTION_FAILED`,
	}, events); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(`level=DEBUG msg="onprest call" capability=add rows=1 outcome=committed
level=INFO msg="onprest call" capability=add rows=0 outcome=rolled_back code=CONFLICT sqlstate=23505 constraint=one_each
level=DEBUG msg="onprest call" capability=add rows=1
level=DEBUG msg="onprest transaction" outcome=committed
level=DEBUG msg="onprest call" capability=all rows=1 outcome=no_change
level=WARN msg="onprest call" capability=cast rows=0 outcome=no_change code=EXECUTION_FAILED sqlstate=22P02
`, log.String()); diff != "" {
		t.Error(diff)
	}
}
