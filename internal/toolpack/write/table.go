package write

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/pgvalue"
	"github.com/onprest-go/onprest/internal/toolpack/spelling"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

//go:embed describe.sql
var describeText string

var describeSQL = sync.OnceValue(func() string {
	return catalog.Qualify(regexp.MustCompile(`--.*`).ReplaceAllString(describeText, ""))
})

// description is the result of describe.sql.
type description struct {
	pgvalue.Catalog
	IsView, RowSecurity, Batches bool
	Columns                      map[string]struct {
		pgvalue.Use
		TypeName            string
		NotNull, HasDefault bool
	}
	Tables      []string
	Constraints map[string]string
	Deferrable  []struct {
		SQL      string
		Deferred bool
	}
}

// table is a relation as it is inside one write's transaction, which holds a lock on it.
type table struct {
	description
	Opened
	relation *catalog.Relation
	conn     Conn
	pack     *capfile.ToolPack
	// allowed is nil without allowlists.
	allowed *capfile.PackTable
	// columns are those that the role may see.
	columns []*column
	byName  map[string]*column
}

type column struct {
	*catalog.Column
	typ                 *pgvalue.Type
	typeName            string
	notNull, hasDefault bool
	// takesNested is set if a caller may give it an object or an array.
	takesNested bool
}

// target is the relation that a call names.
type target struct {
	schema, name string
	allowed      *capfile.PackTable
	// fromFile marks the two file tools.
	fromFile bool
}

// withTable starts the write and gives work the table. lock is a statement, with %s
// for the table, whose locks keep what work relies on from being altered.
func (p *pack) withTable(ctx context.Context, conn dialect.Conn, call *operation.Call, to target, lock string, work func(*table) error) (err error) {
	relation, err := p.cache.Fresh(ctx, conn, call, to.schema, to.name)
	if err != nil {
		return unstarted(err)
	}
	if relation.Kind == catalog.MaterializedView {
		return unstarted(errReadOnly())
	}
	bulk, ok := conn.(Conn)
	if !ok {
		return &operation.Error{Code: "INTERNAL_ERROR", Message: "this connection cannot serve the writing tools"}
	}
	t := &table{relation: relation, conn: bulk, pack: p.ToolPack, allowed: to.allowed}
	defer func() {
		if unclosed := bulk.CloseBulk(ctx); err == nil {
			err = started(unclosed)
		}
	}()
	t.Opened, err = bulk.OpenBulk(ctx, call.Settings, fmt.Sprintf(lock, relation.SQL()), describeSQL(), relation.SQL())
	if err == nil {
		err = t.describe(to)
	} else if e, ok := errors.AsType[*dialect.Error](err); ok && e.State == "55000" && relation.Kind == catalog.View {
		err = unstarted(errReadOnly())
	}
	if err != nil {
		return err
	}
	return work(t)
}

func errReadOnly() error {
	return tool.Invalid("relation", "is a view that cannot be written; name the table under it")
}

func (t *table) describe(to target) error {
	if err := json.Unmarshal(t.Cell, &t.description); err != nil {
		return &dialect.Error{Err: err}
	}
	t.byName = make(map[string]*column, len(t.Columns))
	for i := range t.relation.Columns {
		known := &t.relation.Columns[i]
		now, exists := t.Columns[known.Name]
		if !exists {
			continue
		}
		c := &column{Column: known, typ: t.Type(now.Use), typeName: now.TypeName, hasDefault: now.HasDefault}
		c.notNull = now.NotNull || c.typ.NotNull
		c.takesNested = !to.fromFile && c.typ.Nests() || t.allowed != nil && slices.Contains(t.allowed.JSONColumns, c.Name)
		t.columns, t.byName[c.Name] = append(t.columns, c), c
	}
	return nil
}

// unstarted marks a tool's own error as having come before any row was sent.
func unstarted(err error) error {
	if own, ok := errors.AsType[*operation.Error](err); ok {
		cause := own.Cause
		if cause == nil {
			cause = errors.New(own.Message)
		}
		own.Cause = &dialect.Error{Unsent: true, Err: cause}
	}
	return err
}

// started marks an error as having come after rows may have been sent.
func started(err error) error {
	if e, ok := errors.AsType[*dialect.Error](err); ok {
		e.Unsent = false
	}
	return err
}

// allowedNames are the columns that an error may suggest.
func (t *table) allowedNames() (names []string) {
	for _, c := range t.columns {
		if t.allowed == nil || slices.Contains(t.allowed.Columns, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// errUnknown is a name that no visible column has. The caller knows where it stood.
var errUnknown = errors.New("no such column")

// writable returns the column of this name if a value may be given for it.
// granted tells whether the role may, and field is the input's, for an error.
func (t *table) writable(field, name string, granted func(*column) bool) (*column, error) {
	c := t.byName[name]
	if c == nil {
		return nil, errUnknown
	}
	switch err := checkColumn(t.allowed, name); {
	case err != nil:
		return nil, err
	case c.Generated, c.Identity == "always":
		return nil, tool.Invalid(field, "gives the column "+tool.Cite(name)+
			", whose values the database makes itself; leave it out or, in a CSV file, skip it with column_map")
	case !granted(c):
		return nil, denied("the database does not permit writing the column " + tool.Cite(name))
	}
	return c, nil
}

func mayInsert(c *column) bool { return c.Insert }

// unknown says that a name is no column's, as a message goes on after what has it.
func (t *table) unknown(name string) string {
	return tool.Cite(name) + ", which is no column of " + tool.Cite(t.relation.Name) + tool.Mend(name, t.allowedNames())
}

var errNotListed = errors.New("is an object or an array, which only a column in json_columns takes")

// spell appends a value that is not Null for a column. Its error goes on after the column's name.
func (t *table) spell(dst []byte, c *column, v pgvalue.Value, style spelling.Style) ([]byte, error) {
	switch {
	case int64(len(v.Text)) > t.pack.MaxCellBytes:
		return dst, fmt.Errorf("is larger than max_cell_bytes allows (%d)", t.pack.MaxCellBytes)
	case v.Form != pgvalue.Nested || c.takesNested:
		return c.typ.Append(dst, v, style)
	case c.typ.Nests():
		return dst, errNotListed
	}
	return dst, pgvalue.ErrNested
}

// run runs one statement, and returns the server's refusal apart from other failures.
func (t *table) run(ctx context.Context, st *Statement, args ...[]byte) (StepResult, error) {
	results, err := t.conn.Try(ctx, nil, []Step{{Statement: st, Args: args}}, nil)
	if err != nil {
		return StepResult{}, started(err)
	}
	return results[0], nil
}

// checkAtOnce has deferrable constraints checked for each statement. In a shared
// transaction it leaves other tables' alone, since earlier statements may rely on them.
//
// This cannot be a step: the server forgets how to undo SET CONSTRAINTS once the
// savepoint around it is released, so a rollback to the host's would leave it in force.
func (t *table) checkAtOnce(ctx context.Context) error {
	names := "all"
	if t.Shared {
		names = t.deferrable(false)
	}
	if names == "" {
		return nil
	}
	return t.conn.Prime(ctx, "set constraints "+names+" immediate")
}

// deferAgain leaves a shared transaction with the table's constraints as they are declared.
func (t *table) deferAgain(ctx context.Context) error {
	names := t.deferrable(true)
	if !t.Shared || names == "" {
		return nil
	}
	result, err := t.run(ctx, &Statement{SQL: "set constraints " + names + " deferred"})
	if result.Refusal != nil {
		return result.Refusal.Err
	}
	return err
}

func (t *table) deferrable(onlyDeferred bool) string {
	var names []string
	for _, c := range t.Deferrable {
		if c.Deferred || !onlyDeferred {
			names = append(names, c.SQL)
		}
	}
	return strings.Join(names, ", ")
}
