package onpresttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// Rejection is a row that a tool pack's insert did not take, as its result lists it.
type Rejection struct {
	// Index counts the data rows from 0, and Line is the file's, if there is one.
	Index  int64  `json:"index"`
	Line   int64  `json:"line,omitempty"`
	Column string `json:"column,omitempty"`
	// Code is one of those in the tool's output schema, such as "duplicate".
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Reject adds rejected rows to the answer of a tool pack's insert. [Script.Count]
// gives the number of the others. A call with atomic set never has such a result.
func (s *Script) Reject(rows ...Rejection) *Script {
	s.fake.t.Helper()
	return s.edit("Reject", func(a *answer) error {
		if s.target.rejection == nil {
			return errors.New("only a tool pack's inserts reject rows")
		}
		for _, row := range rows {
			if data, _ := json.Marshal(row); !s.target.rejection.Check(&dialect.Value{Kind: dialect.JSON, Bytes: data}) {
				return fmt.Errorf("%s does not fit %s", data, s.target.rejection.Keywords())
			}
		}
		a.rejected = slices.Concat(a.rejected, rows)
		return nil
	})
}

// adopt takes from a tool's output schema, if it has one, what its scripts are held to.
func (t *target) adopt(outputSchema []byte) {
	if outputSchema == nil {
		return
	}
	root, _ := yamltree.Parse(outputSchema) // It is the library's own.
	result := root.Get("properties")
	if rejection := result.Get("rejected").Get("items"); rejection != nil {
		t.rejection, _ = schema.CompileColumn(rejection)
	}
	if columns := result.Get("rows").Get("items").Get("properties"); columns != nil {
		for _, f := range columns.Fields {
			column, _ := schema.CompileColumn(f.Value)
			column.Nullable = slices.ContainsFunc(f.Value.Get("type").Items, func(n *yamltree.Node) bool { return n.Text == "null" })
			t.output.Columns = append(t.output.Columns, capfile.Column{Name: f.Key, Schema: column})
		}
	}
}

// report is the result of a tool pack's insert.
func (a *answer) report(params schema.Object) operation.Result {
	rejected, _ := json.Marshal(append([]Rejection{}, a.rejected...))
	return operation.Result{
		Written: a.written, Undo: params.Bool("dry_run"),
		JSON: fmt.Appendf(nil, `{"count":%d,"rejected_count":%d,"rejected":%s}`, a.written.Count, len(a.rejected), rejected),
	}
}
