package toolpack

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/output"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// reading is a tool that does all of its work on a connection.
type reading func(ctx context.Context, conn dialect.Conn, call *operation.Call) error

func (reading) Check(context.Context, dialect.Conn) (*output.Shape, []yamltree.Problem, error) {
	return nil, nil, nil
}

func (reading) Bind(context.Context, *operation.Call) error { return nil }

func (r reading) Run(ctx context.Context, conn dialect.Conn, call *operation.Call) (operation.Result, error) {
	return operation.Result{}, r(ctx, conn, call)
}

// rowsSchema is the JSON Schema of a result whose rows have these properties.
func rowsSchema(properties, required string) []byte {
	return []byte(`{"type":"object","properties":{"rows":{"type":"array","items":{"type":"object","properties":{` + properties +
		`},"required":[` + required + `]}},"count":{"type":"integer","minimum":0},"truncated":{"type":"boolean"}},` +
		`"required":["rows","count"],"additionalProperties":false}`)
}

func listSchemas(pack *capfile.ToolPack, cache *catalog.Cache) operation.Tool {
	spec := tool.Reading(pack, "list_schemas", fmt.Sprintf("List the schemas of the PostgreSQL database, each with how many tables and views "+
		"you can see in it. Start here, then call %s_get_schema_details.", pack.Name), "properties: {}")
	spec.Policy.MaxRows = math.MaxInt32
	return operation.Tool{
		Spec:         spec,
		OutputSchema: rowsSchema(`"name":{"type":"string"},"relations":{"type":"integer"}`, `"name","relations"`),
		Operation: reading(func(ctx context.Context, conn dialect.Conn, call *operation.Call) error {
			return cache.Schemas(ctx, conn, call, call.Rows)
		}),
	}
}

const detailsInput = `
properties:
  schema: {type: string, description: "The schema's exact name, such as public."}
  relations: {items: {type: string}, description: Only these tables and views. The default is all.}
  include_indexes: {type: boolean, default: false}
  after: {type: string, description: "For the next page of a truncated result: the name in its last row."}
required: [schema]`

const (
	namesOutput   = `{"type":"array","items":{"type":"string"}}`
	detailsOutput = `"name":{"type":"string"},` +
		`"kind":{"type":"string","enum":["table","partitioned table","view","materialized view","foreign table"]},` +
		`"comment":{"type":["string","null"]},` +
		`"columns":{"type":"array","items":{"type":"object","properties":{"name":{"type":"string"},"type":{"type":"string"},` +
		`"nullable":{"type":"boolean"},"enum":` + namesOutput + `,"identity":{"type":"string"},"default":{"type":"string"},` +
		`"generated":{"type":"string"},"comment":{"type":"string"},"readable":{"type":"boolean"}},"required":["name","type","nullable"]}},` +
		`"primary_key":{"type":["array","null"],"items":{"type":"string"}},` +
		`"unique_keys":{"type":"array","items":` + namesOutput + `},` +
		`"foreign_keys":{"type":"array","items":{"type":"object","properties":{"columns":` + namesOutput + `,"references":{"type":"object",` +
		`"properties":{"schema":{"type":"string"},"relation":{"type":"string"},"columns":` + namesOutput + `}}}}},` +
		`"indexes":{"type":["array","null"],"items":{"type":"object","properties":{"name":{"type":"string"},"unique":{"type":"boolean"},` +
		`"method":{"type":"string"},"columns":` + namesOutput + `,"where":{"type":"string"}}}}`
)

const (
	// leastRow is the bytes of a small table's details. It sets how many the server is asked for.
	leastRow = 256
	// rowFrame and resultFrame are at least the bytes of JSON around a row's values, and around the rows.
	rowFrame, resultFrame = 112, 64
)

func schemaDetails(pack *capfile.ToolPack, cache *catalog.Cache) operation.Tool {
	spec := tool.Reading(pack, "get_schema_details", "Describe the tables and views of one schema: columns, types, enum labels, "+
		"defaults, comments, keys and foreign keys. Call it before writing a query, since names must be exact. "+
		`If the result says "truncated", call again with "after" set to the last name.`, detailsInput)
	spec.Policy.MaxRows = max(1, min(spec.Policy.MaxOutputBytes/leastRow, math.MaxInt32))
	run := func(ctx context.Context, conn dialect.Conn, call *operation.Call) error {
		s := catalog.Selection{Schema: call.Params.Text("schema"), Indexes: call.Params.Bool("include_indexes"), Limit: spec.Policy.MaxRows + 1}
		if s.After = call.Params.Text("after"); strings.ContainsRune(s.After, 0) {
			return tool.Invalid("after", "holds a NUL character, which no name has")
		}
		names := call.Params.List("relations")
		for _, name := range names {
			s.Relations = append(s.Relations, name.(string))
		}
		p := &page{Rows: call.Rows, room: spec.Policy.MaxOutputBytes - resultFrame}
		if err := cache.Details(ctx, conn, call, s, p); err != nil || !p.full {
			return err
		}
		return output.ErrTooManyRows // The result is then marked as truncated.
	}
	return operation.Tool{
		Spec: spec, Operation: reading(run),
		OutputSchema: rowsSchema(detailsOutput, `"name","kind","comment","columns","primary_key","unique_keys","foreign_keys","indexes"`),
	}
}

// page passes on the rows that fit in a result, and always the first.
type page struct {
	dialect.Rows
	room          int64
	started, full bool
	scratch       []byte
}

func (p *page) Row(row []dialect.Value) error {
	if p.full {
		return nil // Reading on keeps the connection.
	}
	p.scratch = p.scratch[:0]
	for i := range row {
		p.scratch, _ = value.AppendJSON(p.scratch, &row[i]) // The writer reports a bad value.
	}
	if p.room -= int64(len(p.scratch) + rowFrame); p.room < 0 && p.started {
		p.full = true
		return nil
	}
	p.started = true
	return p.Rows.Row(row)
}
