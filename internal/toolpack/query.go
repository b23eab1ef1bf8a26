package toolpack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/plan"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// planner compiles and runs a pack's previews and queries.
type planner struct {
	pack    *capfile.ToolPack
	cache   *catalog.Cache
	limits  dialect.Statement
	options plan.Options
}

func newPlanner(pack *capfile.ToolPack, cache *catalog.Cache, spec *capfile.Capability) *planner {
	limits := operation.Limited(spec.Policy)
	return &planner{pack, cache, *limits, plan.Options{RowLimit: limits.RowLimit, Functions: pack.Functions}}
}

const previewInput = `
properties:
  schema: {type: string}
  relation: {type: string, description: A table or a view.}
  columns: {items: {type: string}, description: The default is every column.}
  limit: {type: integer, minimum: 0}
required: [schema, relation]`

func previewData(pack *capfile.ToolPack, cache *catalog.Cache) operation.Tool {
	spec := tool.Reading(pack, "preview_data", fmt.Sprintf("Show some rows of one table or view, at most %d and in no set order, "+
		"to learn what its values look like. To filter, sort, join or aggregate, call %s_query.", pack.Policy.MaxRows, pack.Name), previewInput)
	return operation.Tool{Spec: spec, Operation: reading(newPlanner(pack, cache, spec).preview)}
}

func (p *planner) preview(ctx context.Context, conn dialect.Conn, call *operation.Call) error {
	relation, err := p.cache.Fresh(ctx, conn, call, call.Params.Text("schema"), call.Params.Text("relation"))
	if err != nil {
		return err
	}
	compiled, err := plan.Preview(relation, call.Params, p.options)
	if err != nil {
		return err
	}
	_, err = p.run(ctx, conn, call, compiled)
	return compiled.Explain(err)
}

const queryExample = `{"plan":{"from":{"schema":"public","relation":"invoice"},` +
	`"select":[{"column":"country"},{"fn":"sum","args":[{"column":"total"}],"as":"revenue"}],` +
	`"where":{"op":">=","args":[{"column":"invoice_date"},{"value":"2024-01-01"}]},` +
	`"group_by":[{"column":"country"}],"order_by":[{"column":"revenue","desc":true}],"limit":10}}`

func query(pack *capfile.ToolPack, cache *catalog.Cache) operation.Tool {
	spec := tool.Reading(pack, "query", fmt.Sprintf("Run one read-only query, written as a JSON plan and never as SQL. It can join, group, "+
		"use windows, subqueries, with and union. Take exact names from %s_get_schema_details. "+
		`Every column and constant is an object: {"column":"total"}, {"value":5}. `+"It gives at most %d rows, and says "+
		`"truncated" if there are more: aggregate, or page with order_by and offset. Example: %s`, pack.Name, pack.Policy.MaxRows, queryExample),
		plan.Schema(pack.Functions))
	spec.Examples = append(spec.Examples, []byte(queryExample))
	return operation.Tool{Spec: spec, Operation: querying{newPlanner(pack, cache, spec).query, pack.Functions}}
}

func (p *planner) query(ctx context.Context, conn dialect.Conn, call *operation.Call) error {
	root := call.Params.Object("plan")
	seen := &view{ctx: ctx, conn: conn, call: call, cache: p.cache}
	compiled, err := plan.Compile(root, seen, p.options)
	gaveRows := false
	if err == nil {
		gaveRows, err = p.run(ctx, conn, call, compiled)
	}
	if err != nil && seen.usedKept && !gaveRows && mayRestOnCatalog(err) {
		// What was kept may be out of date, or another role's if the host sets roles itself.
		seen.fresh = map[[2]string]*catalog.Relation{}
		again, failed := plan.Compile(root, seen, p.options)
		if failed != nil {
			return failed
		}
		if compiled == nil || again.SQL != compiled.SQL {
			_, err = p.run(ctx, conn, call, again)
		}
		compiled = again
	}
	if compiled == nil {
		return err
	}
	defer compiled.Release()
	return compiled.Explain(err)
}

func mayRestOnCatalog(err error) bool {
	if e, ok := errors.AsType[*dialect.Error](err); ok {
		return e.Class == dialect.Failed || e.Class == dialect.Denied || e.Class == dialect.BadArgument
	}
	e, ok := errors.AsType[*operation.Error](err)
	return ok && e.Code == "VALIDATION_FAILED"
}

func (p *planner) run(ctx context.Context, conn dialect.Conn, call *operation.Call, compiled *plan.Compiled) (gaveRows bool, _ error) {
	st, cells := p.limits, &cellLimit{to: call.Rows, pack: p.pack}
	st.Text, st.Params = compiled.SQL, compiled.Params
	err := conn.Read(ctx, &dialect.Request{Statement: &st, Args: compiled.Args, Settings: call.Settings, Rows: cells})
	return cells.rows > 0, err
}

// view is the catalog as one call sees it.
type view struct {
	ctx   context.Context
	conn  dialect.Conn
	call  *operation.Call
	cache *catalog.Cache

	usedKept bool
	// fresh, once it is set, holds what has been read since. Nothing older is then used.
	fresh map[[2]string]*catalog.Relation
}

func (v *view) Relation(schema, name string) (r *catalog.Relation, err error) {
	if v.fresh == nil {
		if r = v.cache.Kept(v.call, schema, name); r != nil {
			v.usedKept = true
			return r, nil
		}
		return v.cache.Fresh(v.ctx, v.conn, v.call, schema, name)
	}
	if r = v.fresh[[2]string{schema, name}]; r == nil {
		r, err = v.cache.Fresh(v.ctx, v.conn, v.call, schema, name)
		v.fresh[[2]string{schema, name}] = r
	}
	return r, err
}

func (v *view) Returns(schema, name string) (*catalog.Extension, error) {
	return v.cache.Returns(v.ctx, v.conn, v.call, schema, name)
}

// cellLimit holds each cell of a result to max_cell_bytes.
type cellLimit struct {
	to      dialect.Rows
	pack    *capfile.ToolPack
	columns []dialect.Column
	rows    int64
}

func (l *cellLimit) Columns(columns []dialect.Column) error {
	l.columns = columns
	return l.to.Columns(columns)
}

func (l *cellLimit) Row(row []dialect.Value) error {
	if l.rows++; l.rows > l.pack.Policy.MaxRows {
		return l.to.Row(row) // It only shows that there are more.
	}
	for i := range row {
		if row[i].Kind >= dialect.Decimal && int64(len(row[i].Bytes)) > l.pack.MaxCellBytes {
			return &operation.Error{Code: "LIMIT_EXCEEDED", Message: fmt.Sprintf(
				"a value in the column %s is larger than max_cell_bytes allows (%d); leave the column out, or query a part of it with substring",
				tool.Cite(l.columns[i].Name), l.pack.MaxCellBytes)}
		}
	}
	return l.to.Row(row)
}

// querying is the query tool, whose check finds the pack's functions.
type querying struct {
	reading
	functions []capfile.PackFunction
}

func (q querying) Check(ctx context.Context, conn dialect.Conn) (_ *output.Shape, problems []yamltree.Problem, _ error) {
	const noFunction, noSchema = "42883", "3F000"
	for _, f := range q.functions {
		name := catalog.Quote(f.Schema) + "." + catalog.Quote(f.Name)
		_, err := conn.Check(ctx, &dialect.Statement{Text: "select '" + strings.ReplaceAll(name, "'", "''") + "'::pg_catalog.regproc"})
		// Any other refusal is of a function that is overloaded, or that is not this login's to call.
		switch e, _ := errors.AsType[*dialect.Error](err); {
		case e == nil && err != nil, e != nil && e.Class == dialect.Unavailable:
			return nil, nil, err
		case e != nil && (e.State == noFunction || e.State == noSchema):
			problems = append(problems, yamltree.Problem{Pos: f.Pos, Message: "the database has no function " + name + "; create it, or remove it from functions"})
		}
	}
	return nil, problems, nil
}
