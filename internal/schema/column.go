package schema

import (
	"slices"
	"unsafe"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// Column is one declared column of a result. It is safe for concurrent use.
type Column struct {
	// Type is one JSON type, or "" if none is declared.
	Type   string
	Format string
	// Nullable is true unless the column says nullable: false.
	Nullable bool

	rule        *rule
	constrained bool
}

// encoderFormats are the formats that hold by the way a cell is converted.
var encoderFormats = []string{"int64", "decimal", "byte", "date", "date-time", "local-date-time", "time", "uuid"}

// CompileColumn compiles one entry of output.items.properties. The Column is never nil.
func CompileColumn(n *yamltree.Node) (*Column, []yamltree.Problem) {
	var c compiler
	if n == nil {
		n = mapNode()
	}
	if n.Kind == yamltree.Bool {
		c.report(n.Pos, "a column must be a map, not a boolean; write {type: string}, or {} for any type, or leave the column out")
		n = mapNode()
	}
	r := c.compile(n)
	col := &Column{Nullable: r.nullable, rule: r}
	if names := (r.allowed &^ typeNull).names(); len(names) == 1 {
		col.Type = names[0]
	} else if declared := n.Get("type"); declared != nil && r.types != 0 {
		c.report(declared.Pos, `a column has one type, beside "null"; keep one, or leave type out`)
	}
	if r.format != nil {
		col.Format = r.format.name
		if slices.Contains(encoderFormats, col.Format) {
			r.format = nil
		}
	}
	col.constrained = r.format != nil || slices.ContainsFunc(r.keywords, func(f yamltree.Field) bool {
		return f.Key != "format" && keywords[f.Key].role != annotates
	})
	return col, c.sortedProblems()
}

// Keywords returns the declared schema as a JSON object, without type, format
// and nullable. If the column is nullable, its enum and the like admit null.
func (c *Column) Keywords() []byte {
	published := c.rule.publish()
	published.Fields = slices.DeleteFunc(published.Fields, func(f yamltree.Field) bool {
		return f.Key == "type" || f.Key == "format"
	})
	return published.JSON()
}

// Constrained reports whether cells need [Column.Check]: the column asserts more
// than its type, its nullability and a format that conversion ensures.
func (c *Column) Constrained() bool { return c.constrained }

// Check reports whether a cell that is not null meets the column's schema.
func (c *Column) Check(cell *dialect.Value) bool {
	if c.surelyPasses(cell) {
		return true
	}
	data, err := value.AppendJSON(nil, cell)
	if err != nil {
		return false
	}
	b := newBudget(Limits{})
	read, err := readJSON(data, &b)
	return err == nil && check(c.rule, read, b.faulty) == nil
}

// surelyPasses spares the common cell its way through JSON.
func (c *Column) surelyPasses(cell *dialect.Value) bool {
	r := c.rule
	if r.bounds == nil || r.format != nil {
		return false
	}
	switch cell.Kind {
	case dialect.Int:
		return r.allowed&typeInteger != 0 && r.bounds.passInteger(cell.Int)
	case dialect.Float:
		return r.allowed&typeNumber == typeNumber && r.bounds.passFloat(cell.Float)
	case dialect.Text, dialect.Decimal:
		return r.allowed&typeString != 0 && r.bounds.passText(unsafe.String(unsafe.SliceData(cell.Bytes), len(cell.Bytes)))
	default:
		return false
	}
}
