package write

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/filetext"
	"github.com/onprest-go/onprest/internal/toolpack/pgvalue"
	"github.com/onprest-go/onprest/internal/toolpack/spelling"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/toolpack/workspace"
)

// source is where an insert's rows come from.
type source interface {
	// survey is the first pass. It returns the columns that the rows give.
	survey(ctx context.Context, t *table, call *operation.Call) ([]field, error)
	// rows is the second. It stops without an error when yield returns false.
	rows(ctx context.Context, yield func(*row) bool) error
}

// field is a column that a source gives.
type field struct {
	*column
	style spelling.Style
}

// row is one of a source's rows. It is valid until yield returns.
type row struct {
	// line is 0 without a file.
	line int64
	// values has one for each field.
	values []pgvalue.Value
	// missing, unless it is nil, marks the fields that take their default.
	missing []bool
	// malformed, if set, says why the row has no values.
	malformed string
}

// inserter is insert or insert_from_file.
type inserter struct {
	*pack
	fromFile bool
}

type insertion struct {
	target
	source source
}

func (in inserter) Bind(_ context.Context, call *operation.Call) error {
	to, err := in.target(call.Params, in.fromFile)
	if err != nil {
		return err
	}
	bound := &insertion{target: to}
	call.Bound = bound
	if in.fromFile {
		path, err := workspace.Parse("path", call.Params.Text("path"))
		bound.source = &jsonFile{path: path}
		return err
	}
	given := call.Params.Object("source")
	if err := checkKeys(given); err != nil {
		return err
	}
	if given.Get("kind") == "csv" {
		bound.source, err = bindCSV(given, to.allowed)
	} else {
		bound.source, err = bindInline(given, to.allowed, in.ToolPack)
	}
	return err
}

// checkKeys holds a source to its kind. A schema's oneOf would word this worse, and not all clients take one.
func checkKeys(given schema.Object) error {
	kind, inline := given.Text("kind"), []string{"columns", "rows"}
	for _, key := range given.Names() {
		if key != "kind" && slices.Contains(inline, key) != (kind == "json") {
			return tool.Invalid("source."+key, "does not go with kind "+kind)
		}
	}
	for _, key := range map[string][]string{"json": inline, "csv": {"path"}}[kind] {
		if given.Get(key) == nil {
			return tool.Invalid("source."+key, "is required with kind "+kind)
		}
	}
	return nil
}

func (in inserter) Run(ctx context.Context, conn dialect.Conn, call *operation.Call) (result operation.Result, err error) {
	bound := call.Bound.(*insertion)
	err = in.withTable(ctx, conn, call, bound.target, "insert into %s select", func(t *table) error {
		fields, err := bound.source.survey(ctx, t, call)
		if err != nil {
			return unstarted(err)
		}
		l := newLoader(t, fields, call.Params.Bool("atomic"))
		if err := t.checkAtOnce(ctx); err != nil {
			return err
		}
		if err := l.load(ctx, bound.source); err != nil {
			return err
		}
		if l.atomic && l.report.rejected > 0 {
			return l.report.failure()
		}
		result.Count, result.JSON = l.report.count, l.report.json(in.Policy.MaxOutputBytes)
		return t.deferAgain(ctx)
	})
	result.Undo = call.Params.Bool("dry_run")
	return result, err
}

func checkRowCount(pack *capfile.ToolPack, rows int64) error {
	if rows <= pack.MaxInsertRows {
		return nil
	}
	return &operation.Error{Code: "LIMIT_EXCEEDED", Message: fmt.Sprintf("there are more rows than max_insert_rows allows (%d)", pack.MaxInsertRows)}
}

// rowBytes bounds a row of a file, and so what reading one holds in memory.
func rowBytes(pack *capfile.ToolPack) int64 { return max(4<<20, 64*min(pack.MaxCellBytes, 16<<20)) }

// fileError words what a file's reader found, and passes on other errors.
func fileError(path workspace.Path, err error) error {
	if fault, ok := errors.AsType[filetext.Fault](err); ok {
		return path.Invalid(string(fault))
	}
	if long, ok := errors.AsType[*filetext.RowTooLong](err); ok {
		return &operation.Error{
			Code:    "LIMIT_EXCEEDED",
			Message: fmt.Sprintf("the row on line %d is far larger than max_cell_bytes allows; look there for a quote that is not closed", long.Line),
		}
	}
	return err
}
