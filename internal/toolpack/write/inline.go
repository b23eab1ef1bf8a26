package write

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/pgvalue"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// inline is rows that came with the call.
type inline struct {
	names []string
	given []any
}

func columnField(i int) string { return fmt.Sprintf("source.columns[%d]", i) }

func bindInline(given schema.Object, allowed *capfile.PackTable, pack *capfile.ToolPack) (*inline, error) {
	s := &inline{given: given.List("rows")}
	for i, item := range given.List("columns") {
		name, _ := item.(string)
		if slices.Contains(s.names, name) {
			return nil, tool.Invalid(columnField(i), "repeats "+tool.Cite(name))
		}
		if err := checkColumn(allowed, name); err != nil {
			return nil, err
		}
		s.names = append(s.names, name)
	}
	return s, checkRowCount(pack, int64(len(s.given)))
}

func (s *inline) survey(_ context.Context, t *table, _ *operation.Call) (fields []field, _ error) {
	for i, name := range s.names {
		c, err := t.writable(columnField(i), name, mayInsert)
		if errors.Is(err, errUnknown) {
			err = tool.Invalid(columnField(i), "is "+t.unknown(name))
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, field{column: c})
	}
	return fields, nil
}

func (s *inline) rows(_ context.Context, yield func(*row) bool) error {
	r := row{values: make([]pgvalue.Value, len(s.names))}
	for _, given := range s.given {
		values, _ := given.([]any)
		if r.malformed = ""; len(values) != len(s.names) {
			r.malformed, values = fmt.Sprintf("the row has %d values for %d columns", len(values), len(s.names)), nil
		}
		for i, v := range values {
			r.values[i] = valueOf(v)
		}
		if !yield(&r) {
			break
		}
	}
	return nil
}

// valueOf converts a value of validated input.
func valueOf(v any) pgvalue.Value {
	switch v := v.(type) {
	case nil:
		return pgvalue.Value{}
	case string:
		return pgvalue.Value{Form: pgvalue.String, Text: v}
	case json.Number:
		return pgvalue.Value{Form: pgvalue.Scalar, Text: string(v)}
	case bool:
		return pgvalue.Value{Form: pgvalue.Scalar, Text: strconv.FormatBool(v)}
	}
	return pgvalue.Value{Form: pgvalue.Nested, Text: string(schema.AppendJSON(nil, v))}
}
