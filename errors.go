package onprest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/onprest-go/onprest/internal/capfile"
)

// Code says what went wrong with a call.
type Code string

// The codes.
const (
	CodeInvalidRequest        Code = "INVALID_REQUEST"        // not JSON, or not an object
	CodeValidationFailed      Code = "VALIDATION_FAILED"      // the input is wrong; see Error.Fields
	CodePermissionDenied      Code = "PERMISSION_DENIED"      // the host or the database said no
	CodeNotFound              Code = "NOT_FOUND"              // no such capability, or expected row
	CodeConflict              Code = "CONFLICT"               // an integrity constraint; see Error.Constraint
	CodeLimitExceeded         Code = "LIMIT_EXCEEDED"         // a limit of the policy
	CodeRateLimited           Code = "RATE_LIMITED"           // rate_limit; see Error.RetryAfter
	CodeBusy                  Code = "BUSY"                   // max_concurrent; see Error.RetryAfter
	CodeCanceled              Code = "CANCELED"               // the context was canceled
	CodeExecutionTimeout      Code = "EXECUTION_TIMEOUT"      // the timeout, or the context's deadline
	CodeExecutionFailed       Code = "EXECUTION_FAILED"       // the statement failed
	CodeOutputInvalid         Code = "OUTPUT_INVALID"         // the result broke its declaration
	CodeOutcomeUnknown        Code = "OUTCOME_UNKNOWN"        // a commit's fate is not known
	CodeDependencyUnavailable Code = "DEPENDENCY_UNAVAILABLE" // no connection
	CodeInternalError         Code = "INTERNAL_ERROR"         // a bug, or a misuse of the API
)

// Error is a failed call. Its text and its JSON hold no SQL, credential, path or
// submitted value. The driver's error, which may, is behind [errors.Unwrap].
type Error struct {
	Code    Code
	Message string
	Outcome Outcome
	// Fields says what is wrong with the input.
	Fields []FieldError
	// Constraint names the constraint of a conflict, if the engine does.
	Constraint string

	// The rest is for the host, and is not part of the JSON.

	// Capability is the name of the one that was called.
	Capability string
	// State is the SQLSTATE or the engine's error number, if the database gave one.
	State string
	// RetryAfter is how long to wait after [CodeRateLimited] or [CodeBusy].
	RetryAfter time.Duration
	// Receipt is set with [OutcomeUnknown] if [Registry.Settle] may yet learn
	// the outcome. It holds no secret, and may be stored.
	Receipt string

	retryable bool
	cause     error
}

// FieldError is one thing wrong with the input.
type FieldError struct {
	Name    string `json:"name"`
	Problem string `json:"problem"`
}

func (e *Error) Error() string {
	text := "onprest: "
	if e.Capability != "" {
		text += e.Capability + ": "
	}
	text += string(e.Code) + ": " + e.Message
	separator := ": "
	for _, f := range e.Fields {
		text, separator = text+separator+f.Name+" "+f.Problem, "; "
	}
	if e.Constraint != "" {
		text += fmt.Sprintf(": %q", e.Constraint)
	}
	return text + " (outcome: " + string(e.Outcome) + ")"
}

// Unwrap returns the cause. Its text is for the operator only.
func (e *Error) Unwrap() error { return e.cause }

// Is matches [context.Canceled] and [context.DeadlineExceeded] by the code.
func (e *Error) Is(target error) bool {
	return target == context.Canceled && e.Code == CodeCanceled ||
		target == context.DeadlineExceeded && e.Code == CodeExecutionTimeout
}

// Retryable reports that calling again is safe and may help: nothing was
// written, and the cause was load, a deadlock, a timeout or a lost connection.
func (e *Error) Retryable() bool {
	return e.retryable && e.Outcome != OutcomeUnknown && e.Outcome != OutcomeCommitted
}

// MarshalJSON returns {"error":{"code","message","outcome"}}, with "fields" and
// "constraint" where they are set.
func (e *Error) MarshalJSON() ([]byte, error) {
	type body struct {
		Code       Code         `json:"code"`
		Message    string       `json:"message"`
		Outcome    Outcome      `json:"outcome"`
		Fields     []FieldError `json:"fields,omitempty"`
		Constraint string       `json:"constraint,omitempty"`
	}
	// Unlike encoding/json, this leaves the < of an operator readable.
	return json.Marshal(map[string]body{"error": {e.Code, e.Message, e.Outcome, e.Fields, e.Constraint}}, jsontext.AllowInvalidUTF8(true))
}

// LoadError is every problem of a capability file, in the file's order.
// It is for the operator: it quotes the database, but never a secret.
type LoadError struct{ Problems []Problem }

// Problem is one thing wrong with a capability file.
type Problem struct {
	File         string
	Line, Column int
	// Subject is a capability's name, "source NAME", or empty.
	Subject string
	// Message says what is wrong, and the mend.
	Message string
}

// String returns "file:line:column: subject: message".
func (p Problem) String() string {
	if p.Subject != "" {
		p.Message = p.Subject + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Error returns the problems, one on each line.
func (e *LoadError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func newLoadError(file string, problems []capfile.Problem) *LoadError {
	e := &LoadError{}
	for _, p := range problems {
		e.Problems = append(e.Problems, Problem{file, p.Pos.Line, p.Pos.Column, p.Subject, p.Message})
	}
	slices.SortStableFunc(e.Problems, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return e
}
