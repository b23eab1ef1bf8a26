package onprest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func declareEcho(name, policy string) string {
	return testdb.Declare(name, "select :n as n", "n: {type: integer, default: 1}", policy)
}

func TestRateLimit(t *testing.T) {
	const policy = "rate_limit: {requests: 4, per: 1h, burst: 2}"
	reg := testdb.New(t, "sqlite").Load(t, declareEcho("a", policy)+declareEcho("b", policy))
	for _, name := range []string{"a", "b"} { // Each has a bucket of its own.
		dialecttest.Expect(t, reg, name, nil, oneRow)
		dialecttest.Expect(t, reg, name, nil, oneRow)
		for range 3 { // A refused call does not lengthen the wait.
			_, err := reg.Call(t.Context(), name, nil)
			e := failure(t, err)
			if e.Code != onprest.CodeRateLimited || e.Outcome != onprest.OutcomeNotStarted || !e.Retryable() ||
				e.RetryAfter < 14*time.Minute || e.RetryAfter > 15*time.Minute {
				t.Errorf("got %v, Retryable %t, RetryAfter %s; want RATE_LIMITED for 15 minutes", e, e.Retryable(), e.RetryAfter)
			}
		}
	}
}

func TestRateLimitAdmitsAfterRetryAfter(t *testing.T) {
	reg := testdb.New(t, "sqlite").Load(t, declareEcho("a", "rate_limit: {requests: 1, per: 100ms}"))
	var err error
	for i := 0; err == nil && i < 100; i++ {
		_, err = reg.Call(t.Context(), "a", nil)
	}
	time.Sleep(failure(t, err).RetryAfter)
	dialecttest.Expect(t, reg, "a", nil, oneRow)
}

func TestMaxConcurrent(t *testing.T) {
	reg := testdb.New(t, "sqlite").Load(t, declareEcho("a", "max_concurrent: 2, timeout: 30s")+declareEcho("b", "max_concurrent: 2"))
	for range 2 { // The second round shows that every place was given back.
		first, second := holdCall(t, reg, "a"), holdCall(t, reg, "a")
		results := make(chan error, 5)
		for range cap(results) {
			go func() {
				_, err := reg.Call(t.Context(), "a", nil)
				results <- err
			}()
		}
		for range 3 {
			e := failure(t, <-results)
			if e.Code != onprest.CodeBusy || e.Outcome != onprest.OutcomeNotStarted || !e.Retryable() || e.RetryAfter <= 0 {
				t.Errorf("got %v, Retryable %t, RetryAfter %s; want BUSY", e, e.Retryable(), e.RetryAfter)
			}
		}
		dialecttest.Expect(t, reg, "b", nil, oneRow)
		if len(results) > 0 {
			t.Fatalf("a call that should be waiting ended with %v", <-results)
		}
		if got := first() + second(); got != oneRow+oneRow {
			t.Errorf("the running calls gave %s", got)
		}
		for range 2 {
			if err := <-results; err != nil {
				t.Errorf("a waiting call: %v", err)
			}
		}
	}
}

func TestWaitingCountsTowardTheTimeout(t *testing.T) {
	reg := testdb.New(t, "sqlite").Load(t, declareEcho("a", "max_concurrent: 1, timeout: 50ms"))
	holdCall(t, reg, "a")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for range 2 { // A call that gives up frees its place in the queue.
		dialecttest.Expect(t, reg, "a", nil, "EXECUTION_TIMEOUT not_started")
		if got := dialecttest.Summary(reg.Call(canceled, "a", nil)); got != "CANCELED not_started" {
			t.Errorf("a canceled call gave %s", got)
		}
	}
}

func TestInputLimits(t *testing.T) {
	db := testdb.New(t, "sqlite")
	const reachesValidation = "VALIDATION_FAILED not_started"
	text := func(n int) string { return strings.Repeat("x", n-len(`{"v":""}`)) }
	for _, c := range []struct {
		name, key, limit string
		within, past     any
		want             string // at the limit
	}{
		{"bytes", "max_input_bytes", "1KB", text(1024), text(1025), oneRow},
		{"escapes", "max_input_bytes", "1KB", text(1022) + "\n", text(1023) + "\n", oneRow},
		{"depth", "max_json_depth", "3", [][]int{{1}}, [][][]int{{{1}}}, reachesValidation},
		{"items", "max_json_items", "4", []int{1, 2, 3}, []int{1, 2, 3, 4}, reachesValidation},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := named(t, db.Load(t, testdb.Declare("a", "select 1 as n where :v <> ''", "v: {type: string}", c.key+": "+c.limit)), "a")
			for way, call := range map[string]func(any) (*onprest.Result, error){
				"Call": func(v any) (*onprest.Result, error) { return a.Call(t.Context(), onprest.Params{"v": v}) },
				"CallJSON": func(v any) (*onprest.Result, error) {
					return a.CallJSON(t.Context(), []byte(`{"v":`+marshal(t, v)+`}`))
				},
			} {
				if got := dialecttest.Summary(call(c.within)); got != c.want {
					t.Errorf("%s at the limit gave %s", way, got)
				}
				res, err := call(c.past)
				if dialecttest.Summary(res, err) != "LIMIT_EXCEEDED not_started" || !strings.Contains(err.Error(), c.key) {
					t.Errorf("%s past the limit gave %v, want LIMIT_EXCEEDED naming %s", way, err, c.key)
				}
			}
		})
	}
}

func TestInputThatHoldsItselfIsRefused(t *testing.T) {
	loop := map[string]any{}
	loop["v"] = loop
	reg := testdb.New(t, "sqlite").Load(t, testdb.Declare("a", "select 1 as n where :v <> ''", "v: {type: string}", ""))
	dialecttest.Expect(t, reg, "a", loop, "LIMIT_EXCEEDED not_started")
}
