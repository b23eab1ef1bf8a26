package onpresttest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
)

// Script answers the calls that meet its conditions. It has one answer, and
// one more after each [Script.Then]. They are given in turn, and the last is
// repeated. An answer that says nothing else is a success with no rows.
//
// A method that finds the script wrong stops the test, so call them on the
// test's goroutine.
type Script struct {
	fake    *Fake
	target  *target
	params  onprest.Params
	values  map[string]string
	answers []answer
	served  int
}

// answer is what one call gets.
type answer struct {
	delay time.Duration
	// said describes the result, and is empty until one is scripted.
	said     string
	rows     table
	written  dialect.Written
	rejected []Rejection
	failure  *failure
}

func (f *Fake) newScript(of *target) *Script {
	s := &Script{fake: f, target: of, params: onprest.Params{}, values: map[string]string{}, answers: make([]answer, 1)}
	f.mu.Lock()
	defer f.mu.Unlock()
	of.scripts = append(of.scripts, s)
	return s
}

// edit changes the script, whose newest answer is a.
func (s *Script) edit(method string, change func(a *answer) error) *Script {
	s.fake.t.Helper()
	s.fake.mu.Lock()
	defer s.fake.mu.Unlock()
	if err := change(&s.answers[len(s.answers)-1]); err != nil {
		s.fake.t.Fatalf("onpresttest: %s: %s: %v", s.target.name, method, err)
	}
	return s
}

func (a *answer) say(result string) error {
	if a.said != "" {
		return fmt.Errorf("this answer is already %s; put Then between the answers of a sequence", a.said)
	}
	a.said = result
	return nil
}

var errCommit = errors.New("a commit can only be delayed or fail")

// With limits the script to calls that have these parameters, whatever their
// others. Defaults count, and values compare as the database would get them.
func (s *Script) With(params onprest.Params) *Script {
	s.fake.t.Helper()
	return s.edit("With", func(*answer) error {
		if s.target.spec == nil {
			return errCommit
		}
		maps.Copy(s.params, params)
		return checkCondition(s.target.spec, params)
	})
}

// WithValue limits the script to calls with this value from [onprest.WithValue].
func (s *Script) WithValue(name, value string) *Script {
	s.fake.t.Helper()
	return s.edit("WithValue", func(*answer) error {
		if s.target.spec == nil {
			return errCommit
		}
		if names := valueNames(s.target.spec); !slices.Contains(names, name) {
			return fmt.Errorf("%q is not among the context values that it takes, %q", name, names)
		}
		s.values[name] = value
		return nil
	})
}

// Rows answers with rows. Each argument is a map with string keys, a struct
// with the tags of a typed call, the value of the only declared column, or a
// slice of these. A declared column that a row leaves out is null. The rows are
// copied, and held to the declared output.
func (s *Script) Rows(rows ...any) *Script {
	s.fake.t.Helper()
	return s.edit("Rows", func(a *answer) (err error) {
		switch spec := s.target.spec; {
		case spec == nil:
			return errCommit
		case !spec.GivesRows:
			return errors.New("it gives a count and no rows; use Count")
		}
		if a.rows, err = newTable(s.target.shape(), rows); err != nil {
			return err
		}
		return a.say(fmt.Sprintf("%d row(s)", len(a.rows.cells)))
	})
}

// Count answers a write with the number of rows that it changed.
func (s *Script) Count(n int64) *Script {
	s.fake.t.Helper()
	return s.edit("Count", func(a *answer) error {
		switch spec := s.target.spec; {
		case spec == nil:
			return errCommit
		case spec.GivesRows:
			return errors.New("it gives rows, which are counted; use Rows")
		case n < 0:
			return errors.New("a count cannot be negative")
		}
		a.written.Count = n
		return a.say(fmt.Sprintf("count %d", n))
	})
}

// InsertID answers an insert that has output.insert_id with one row and its key.
func (s *Script) InsertID(id int64) *Script {
	s.fake.t.Helper()
	return s.edit("InsertID", func(a *answer) error {
		if s.target.spec == nil || !s.target.spec.Output.InsertID {
			return errors.New("it has no output.insert_id")
		}
		if a.written.Count == 1 {
			a.said = "" // Count(1) agrees with it.
		}
		a.written = dialect.Written{Count: 1, InsertID: dialect.Value{Kind: dialect.Int, Int: id}}
		return a.say(fmt.Sprintf("insert id %d", id))
	})
}

// Fail answers with an error that has this code and this outcome.
func (s *Script) Fail(code onprest.Code, outcome onprest.Outcome) *Script {
	s.fake.t.Helper()
	return s.FailWith(&onprest.Error{Code: code, Outcome: outcome})
}

// FailWith is [Script.Fail] with e's Message, Fields, Constraint, State and RetryAfter too.
func (s *Script) FailWith(e *onprest.Error) *Script {
	s.fake.t.Helper()
	return s.edit("Fail", func(a *answer) (err error) {
		if a.failure, err = newFailure(e); err != nil {
			return err
		}
		return a.say(fmt.Sprintf("%s (%s)", e.Code, e.Outcome))
	})
}

// Deadlock answers as a deadlock or a serialization failure does: with
// [onprest.CodeExecutionFailed], nothing written, and [onprest.Error.Retryable].
func (s *Script) Deadlock() *Script {
	s.fake.t.Helper()
	return s.edit("Deadlock", func(a *answer) error {
		a.failure = &failure{deadlock: true}
		return a.say("a deadlock")
	})
}

// Settles follows a failure with [onprest.OutcomeUnknown]. It gives the error a
// receipt, for which [onprest.Registry.Settle] finds this outcome.
func (s *Script) Settles(outcome onprest.Outcome) *Script {
	s.fake.t.Helper()
	return s.edit("Settles", func(a *answer) error {
		switch {
		case a.failure == nil || a.failure.scripted.Outcome != onprest.OutcomeUnknown:
			return errors.New("it must follow a failure with OutcomeUnknown")
		case outcome != onprest.OutcomeCommitted && outcome != onprest.OutcomeRolledBack:
			return errors.New("a write settles as OutcomeCommitted or OutcomeRolledBack")
		}
		settled := *a.failure // A running call may hold the old one.
		settled.settles, a.failure = outcome, &settled
		return nil
	})
}

// Delay holds the answer back. A call whose timeout or context ends first fails
// as it would on a slow database. Under [testing/synctest] it takes no real time.
func (s *Script) Delay(d time.Duration) *Script {
	s.fake.t.Helper()
	return s.edit("Delay", func(a *answer) error {
		a.delay = d
		return nil
	})
}

// Then begins the answer for the next call.
func (s *Script) Then() *Script {
	s.fake.t.Helper()
	return s.edit("Then", func(*answer) error {
		s.answers = append(s.answers, answer{})
		return nil
	})
}

// next returns the answer to a call, or false if no script has one.
func (t *target) next(r *record) (answer, bool) {
	var best *Script
	for _, s := range slices.Backward(t.scripts) {
		if (best == nil || s.conditions() > best.conditions()) && s.matches(r) {
			best = s
		}
	}
	if best == nil {
		return answer{}, false
	}
	best.served++
	return best.answers[min(best.served, len(best.answers))-1], true
}

func (s *Script) conditions() int { return len(s.params) + len(s.values) }

func (s *Script) matches(r *record) bool {
	for name, value := range s.values {
		if r.values[name] != value {
			return false
		}
	}
	return len(s.params) == 0 || meets(s.target.spec, r.params, s.params)
}

// unscripted words the failure of a test whose call found no answer.
func (f *Fake) unscripted(r *record) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(f.capabilities)) {
		for _, s := range f.capabilities[name].scripts {
			lines = append(lines, s.describe())
		}
	}
	scripted := "nothing is scripted"
	if lines != nil {
		scripted = "scripted:\n\t" + strings.Join(lines, "\n\t")
	}
	return fmt.Sprintf("no script answers %s%s\n%s", r.capability, describe(plainObject(r.params), r.values), scripted)
}

func (s *Script) describe() string {
	answers := make([]string, len(s.answers))
	for i, a := range s.answers {
		if answers[i] = cmp.Or(a.said, "no rows"); a.delay > 0 {
			answers[i] += " after " + a.delay.String()
		}
	}
	return fmt.Sprintf("%s%s: %s (used %d time(s))", s.target.name, describe(s.params, s.values), strings.Join(answers, ", then "), s.served)
}
