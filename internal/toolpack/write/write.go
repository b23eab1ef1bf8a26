// Package write holds the writing tools of a pack: insert, insert_from_file and update_from_file.
//
// An insert reads its source twice. The first pass settles the columns and how
// they are spelled, and refuses a bad file before anything is sent. The second
// spells each value for its column and sends the rows, with the result of
// inserting them one by one, each under a savepoint.
package write

import (
	"context"
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// Tools returns the writing tools that a pack has.
func Tools(spec *capfile.ToolPack, cache *catalog.Cache) []operation.Tool {
	if spec.Policy.ReadOnly {
		return nil
	}
	p := &pack{spec, cache}
	tools := []operation.Tool{{
		Spec:         tool.Writing(spec, "insert", insertAbout, insertInput),
		OutputSchema: reportSchema, Operation: inserter{pack: p},
	}}
	if spec.Tables == nil {
		return tools
	}
	update := tool.Writing(spec, "update_from_file", updateAbout, updateInput)
	update.Annotations.Destructive, update.Annotations.Idempotent = true, true
	return append(tools,
		operation.Tool{
			Spec:         tool.Writing(spec, "insert_from_file", insertFileAbout, insertFileInput),
			OutputSchema: reportSchema, Operation: inserter{pack: p, fromFile: true},
		},
		operation.Tool{Spec: update, Operation: updater{p}})
}

// pack is what its tools share.
type pack struct {
	*capfile.ToolPack
	cache *catalog.Cache
}

// Check has nothing to verify: each call names its own table, and may come with its own login.
func (*pack) Check(context.Context, dialect.Conn) (*output.Shape, []yamltree.Problem, error) {
	return nil, nil, nil
}

func denied(message string) error {
	return &operation.Error{Code: "PERMISSION_DENIED", Message: message}
}

// target holds the relation that a call names to allowed_tables.
func (p *pack) target(params schema.Object, fromFile bool) (target, error) {
	to := target{schema: params.Text("schema"), name: params.Text("relation"), fromFile: fromFile}
	names := make([]string, len(p.Tables))
	for i, t := range p.Tables {
		if names[i] = t.Schema + "." + t.Name; t.Schema == to.schema && t.Name == to.name {
			to.allowed = &p.Tables[i]
		}
	}
	if name := to.schema + "." + to.name; p.Tables != nil && to.allowed == nil {
		return to, denied("the table " + tool.Cite(name) + " is not in allowed_tables" + tool.Mend(name, names))
	}
	return to, nil
}

// checkColumn holds a column to allowed_columns. allowed may be nil.
func checkColumn(allowed *capfile.PackTable, name string) error {
	if allowed == nil || slices.Contains(allowed.Columns, name) {
		return nil
	}
	return denied("the column " + tool.Cite(name) + " is not in allowed_columns" + tool.Mend(name, allowed.Columns))
}
