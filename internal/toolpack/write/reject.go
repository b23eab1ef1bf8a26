package write

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// code says why a row was rejected.
type code string

const (
	duplicate  code = "duplicate"
	foreignKey code = "foreign_key"
	notNull    code = "not_null"
	check      code = "check"
	badValue   code = "bad_value"
	badRow     code = "bad_row"
	policy     code = "policy"
	trigger    code = "trigger"
)

// reject is a row that was not inserted. It holds no value, and none of the server's text.
type reject struct {
	Index   int64  `json:"index"`
	Line    int64  `json:"line,omitzero"`
	Column  string `json:"column,omitempty"`
	Code    code   `json:"code"`
	Message string `json:"message"`

	constraint string
	cause      error
}

// endsTheCall reports a refusal that is about the session or the server, whatever rows it came with.
func endsTheCall(r *Refusal) bool {
	const sequenceExhausted = "2200H"
	switch r.State[:min(2, len(r.State))] {
	case "08", "25", "26", "28", "40", "53", "55", "57", "58":
		return true
	}
	return r.State == sequenceExhausted
}

// explain words the refusal of a single row, or reports that the row is not its
// cause. argument is the column whose value the server could not read, if it said.
func (t *table) explain(refusal *Refusal, argument *column) (r reject, isTheRows bool) {
	raised := refusal.Routine == "exec_stmt_raise" || refusal.Routine == "exec_stmt_assert"
	switch state := refusal.State; {
	case state == "23505":
		r.Code, r.Message = duplicate, "another row has the same key"
	case state == "23P01":
		r.Code, r.Message = duplicate, "the row conflicts with another"
	case state == "23503":
		r.Code, r.Message = foreignKey, "the row refers to one that does not exist"
	case state == "23502":
		r.Code, r.Message = notNull, "a value is missing where one is required"
	case state == "23514" && (refusal.Routine == "ExecFindPartition" || refusal.Routine == "ExecPartitionCheckEmitError"):
		r.Code, r.Message = check, "no partition takes the row"
	case strings.HasPrefix(state, "23"), state == "44000":
		r.Code, r.Message = check, "the row fails a check"
	case state == "42501" && (raised || refusal.Routine == "ExecWithCheckOptions"):
		r.Code, r.Message = policy, "a security policy does not permit the row"
	case raised, strings.HasPrefix(state, "P0"):
		r.Code, r.Message = trigger, "a trigger or a function refused the row"
	case argument != nil && state != "42501":
		r.Code, r.Message = badValue, "the value is not valid for the type "+argument.Type
	case strings.HasPrefix(state, "22"):
		r.Code, r.Message = badValue, "a value is not valid for its column, or would be cut"
	case strings.HasPrefix(state, "54"):
		r.Code, r.Message = badValue, "a value is too large for the table or an index"
	default:
		return r, false
	}
	r.cause = refusal.Err
	// Only names from the catalog are passed on.
	keyed, known := t.Constraints[refusal.Constraint]
	if known {
		r.constraint, r.Message = refusal.Constraint, r.Message+" (constraint "+tool.Cite(refusal.Constraint)+")"
	}
	if argument == nil {
		argument = t.blame(refusal, keyed)
	}
	if argument != nil {
		r.Column = argument.Name
	}
	return r, true
}

// blame returns the one column that a refusal is about, or nil. keyed is that of its constraint.
func (t *table) blame(refusal *Refusal, keyed string) (found *column) {
	if refusal.Type == "" {
		if !t.IsView && !slices.Contains(t.Tables, refusal.Table) {
			return nil
		}
		return t.byName[cmp.Or(refusal.Column, keyed)]
	}
	for _, c := range t.columns {
		if c.typeName == refusal.Type {
			if found != nil {
				return nil
			}
			found = c
		}
	}
	return found
}

// The most rejects in a result, and in an error.
const mostListed, mostFields = 100, 20

// report is what became of the rows so far.
type report struct {
	count, rejected int64
	// unfit are the first rows that were not sent, and refused the first that the
	// server did not take. Reading runs ahead of sending, so each has its own order.
	unfit, refused []reject
}

func (r *report) addUnfit(row reject)   { r.unfit = r.add(r.unfit, row) }
func (r *report) addRefused(row reject) { r.refused = r.add(r.refused, row) }

func (r *report) add(list []reject, row reject) []reject {
	if r.rejected++; len(list) == mostListed {
		return list
	}
	return append(list, row)
}

func (r *report) first(n int) []reject {
	all := append(append([]reject{}, r.unfit...), r.refused...)
	slices.SortFunc(all, func(a, b reject) int { return cmp.Compare(a.Index, b.Index) })
	return all[:min(n, len(all))]
}

// json lists fewer rejects if the result would be larger than limit.
func (r *report) json(limit int64) []byte {
	for listed := r.first(mostListed); ; listed = listed[:len(listed)/2] {
		rejects, _ := json.Marshal(listed, jsontext.AllowInvalidUTF8(true)) // They hold only strings and integers.
		text := fmt.Appendf(nil, `{"count":%d,"rejected_count":%d,"rejected":%s}`, r.count, r.rejected, rejects)
		if int64(len(text)) <= limit || len(listed) == 0 {
			return text
		}
	}
}

// failure is the error of an atomic insert with rejects. Its code is the first one's.
func (r *report) failure() error {
	rejects := r.first(mostFields)
	e := rejects[0].failure("no row was inserted, since atomic is set and some are rejected")
	for _, row := range rejects {
		name, problem := fmt.Sprintf("rows[%d]", row.Index), "is rejected as "+string(row.Code)
		if row.Column != "" {
			name += "." + row.Column
		}
		if row.Line > 0 {
			problem += fmt.Sprint(" on line ", row.Line)
		}
		e.Fields = append(e.Fields, schema.FieldProblem{Name: name, Problem: problem + ": " + row.Message})
	}
	return e
}

// failure returns the error of a call that this reject ends.
func (r *reject) failure(message string) *operation.Error {
	e := &operation.Error{Code: "CONFLICT", Message: message, Constraint: r.constraint, Cause: r.cause}
	switch r.Code {
	case badValue, badRow:
		e.Code = "VALIDATION_FAILED"
	case policy:
		e.Code = "PERMISSION_DENIED"
	case trigger:
		e.Code = "EXECUTION_FAILED"
	}
	return e
}
