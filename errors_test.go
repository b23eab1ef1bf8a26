package onprest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestInvalidRequest(t *testing.T) {
	a := named(t, testdb.New(t, "sqlite").Load(t, declareEcho("a", "")), "a")
	const invalid = "INVALID_REQUEST not_started"
	for body, want := range map[string]string{
		``: oneRow, `{}`: oneRow, " {\"n\": 1}\n": oneRow,
		`{`: invalid, `hunter2`: invalid, `"hunter2"`: invalid, `[]`: invalid, `1`: invalid, `null`: invalid,
		`{} {}`: invalid, `{"n":1,}`: invalid, `{"n":hunter2}`: invalid, `{"n":1,"n":2}`: invalid, "{\"n\":\"\xff\"}": invalid,
		`{"n":"hunter2"}`: "VALIDATION_FAILED not_started",
	} {
		res, err := a.CallJSON(t.Context(), []byte(body))
		if got := dialecttest.Summary(res, err); got != want {
			t.Errorf("%q gave %s, want %s", body, got, want)
		}
		if err != nil && strings.Contains(err.Error()+marshal(t, err), "hunter2") {
			t.Errorf("the error quotes the input: %v", err)
		}
	}
}

func TestErrorJSON(t *testing.T) {
	for want, e := range map[string]*onprest.Error{
		`{"error":{"code":"OUTCOME_UNKNOWN","message":"m","outcome":"unknown"}}`: {
			Code: onprest.CodeOutcomeUnknown, Message: "m", Outcome: onprest.OutcomeUnknown,
			Capability: "a", State: "08006", RetryAfter: time.Second, Receipt: "r",
		},
		`{"error":{"code":"VALIDATION_FAILED","message":"m","outcome":"not_started","fields":[{"name":"n","problem":"p"}]}}`: {
			Code: onprest.CodeValidationFailed, Message: "m", Outcome: onprest.OutcomeNotStarted, Fields: []onprest.FieldError{{Name: "n", Problem: "p"}},
		},
		`{"error":{"code":"CONFLICT","message":"m","outcome":"rolled_back","constraint":"c"}}`: {
			Code: onprest.CodeConflict, Message: "m", Outcome: onprest.OutcomeRolledBack, Constraint: "c",
		},
	} {
		if got := marshal(t, e); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrorIsAndRetryable(t *testing.T) {
	db := testdb.New(t, "sqlite")
	db.Exec(t, "create table t (n integer primary key)", "insert into t values (1)")
	reg := db.Load(t, declareEcho("read", "")+testdb.Declare("add", "insert into t values (:n)", "n: {type: integer}", "readonly: false"))
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	expired, cancel := context.WithTimeout(t.Context(), -time.Second)
	defer cancel()
	for _, c := range []struct {
		ctx       context.Context
		name      string
		params    onprest.Params
		want      string
		is        error
		retryable bool
	}{
		{canceled, "read", nil, "CANCELED not_started", context.Canceled, false},
		{canceled, "add", onprest.Params{"n": 2}, "CANCELED not_started", context.Canceled, false},
		{expired, "read", nil, "EXECUTION_TIMEOUT not_started", context.DeadlineExceeded, true},
		{expired, "add", onprest.Params{"n": 2}, "EXECUTION_TIMEOUT not_started", context.DeadlineExceeded, true},
		{t.Context(), "absent", nil, "NOT_FOUND not_started", nil, false},
		{t.Context(), "read", onprest.Params{"m": 1}, "VALIDATION_FAILED not_started", nil, false},
		{t.Context(), "add", nil, "EXECUTION_FAILED not_started", nil, false},
		{t.Context(), "add", onprest.Params{"n": 1}, "CONFLICT rolled_back", nil, false},
	} {
		res, err := reg.Call(c.ctx, c.name, c.params)
		if got := dialecttest.Summary(res, err); got != c.want || res != nil || failure(t, err).Retryable() != c.retryable {
			t.Errorf("%s gave %s, Retryable %t; want %s, %t", c.name, got, failure(t, err).Retryable(), c.want, c.retryable)
		}
		for _, target := range []error{context.Canceled, context.DeadlineExceeded} {
			if got := errors.Is(err, target); got != errors.Is(c.is, target) {
				t.Errorf("errors.Is(%v, %v) is %t", err, target, got)
			}
		}
	}
}

func TestDriverTextIsOnlyBehindUnwrap(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, "create table t (s varchar(20) unique)", "insert into t values ('hunter2')")
			reg := db.Load(t, testdb.Declare("add", "insert into t values (:s)", "s: {type: string}", "readonly: false"))
			_, err := reg.Call(t.Context(), "add", onprest.Params{"s": "hunter2"})
			e := failure(t, err)
			if e.Code != onprest.CodeConflict || e.Capability != "add" || e.State == "" || e.Constraint == "" || e.Unwrap() == nil {
				t.Fatalf("got %#v, want a conflict with its capability, state, constraint and cause", e)
			}
			for _, hidden := range []string{"hunter2", "insert into", e.Unwrap().Error()} {
				if shown := renderings(e); strings.Contains(shown, hidden) {
					t.Errorf("%q shows in\n%s", hidden, shown)
				}
			}
		})
	}
}

func TestPanickingHook(t *testing.T) {
	cfg := testdb.New(t, "sqlite").Config(declareEcho("a", "max_concurrent: 1"))
	calls := 0
	cfg.Authorize = func(context.Context, *onprest.Capability) error {
		if calls++; calls == 1 {
			panic("hunter2")
		}
		return nil
	}
	reg := dialecttest.Load(t, cfg)
	_, err := reg.Call(t.Context(), "a", nil)
	e := failure(t, err)
	if e.Code != onprest.CodeInternalError || e.Outcome != onprest.OutcomeNotStarted || e.Retryable() || strings.Contains(renderings(e), "hunter2") {
		t.Errorf("got %v, want INTERNAL_ERROR without the panic's value", e)
	}
	if e.Unwrap() == nil || !strings.Contains(e.Unwrap().Error(), "hunter2") {
		t.Errorf("the cause is %v, want the panic", e.Unwrap())
	}
	dialecttest.Expect(t, reg, "a", nil, oneRow)
}
