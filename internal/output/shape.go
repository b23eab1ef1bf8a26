// Package output holds a result to the columns that its capability publishes,
// and writes it.
package output

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// Shape is the published columns of one capability. They are fixed at load.
type Shape struct {
	columns []column
	zone    *time.Location // nil if the source sets none
	// open marks a shape that takes its columns from each result.
	open bool
	last atomic.Pointer[mapping]
	// lastLarge is the size of the last JSON result that outgrew a pooled buffer.
	lastLarge atomic.Int64
}

// column is one published column.
type column struct {
	name     string
	real     dialect.Column // only its name, until the database has been asked
	key      []byte         // what comes before its value in a JSON row
	form     form
	declared *schema.Column // nil if every column is published
	// The kinds of cell that are published as they are.
	plain kindSet
	// The kinds that need no conversion, though the schema may still refuse them. JSON may yet be null.
	formed kindSet
}

// mapping says where the published columns are among the real ones.
type mapping struct {
	real    []dialect.Column
	shape   *Shape
	indexes []int // nil if they come first, in order
}

// NewShape checks the declared columns against the real ones.
func NewShape(declared capfile.Output, real []dialect.Column, zone *time.Location) (*Shape, []yamltree.Problem) {
	s := &Shape{zone: zone}
	var problems []yamltree.Problem
	publish := func(name string, pos yamltree.Pos, declared *schema.Column) {
		index, problem := find(name, real)
		if problem == "" {
			c := newColumn(name, declared, real[index], len(s.columns))
			s.columns = append(s.columns, c)
			problem = c.form.mismatch(real[index], zone)
		}
		p := yamltree.Problem{Pos: pos, Message: fmt.Sprintf("column %q %s", name, problem)}
		if problem != "" && !slices.Contains(problems, p) {
			problems = append(problems, p)
		}
	}
	for _, c := range declared.Columns {
		publish(c.Name, c.Pos, c.Schema)
	}
	if declared.Columns == nil {
		for _, c := range real {
			publish(c.Name, declared.Pos, nil)
		}
	}
	if file := declared.File; file != nil && problems == nil {
		if _, err := s.pick(file.Columns); err != nil {
			problems = append(problems, yamltree.Problem{Pos: file.ColumnsPos, Message: err.Error()})
		}
	}
	return s, problems
}

// DeclaredShape is the shape as far as it is known without a database. If no
// column is declared, it publishes those of each result.
func DeclaredShape(declared capfile.Output, zone *time.Location) *Shape {
	s := &Shape{zone: zone, open: declared.Columns == nil}
	for i, c := range declared.Columns {
		s.columns = append(s.columns, newColumn(c.Name, c.Schema, dialect.Column{Name: c.Name}, i))
	}
	return s
}

func newColumn(name string, declared *schema.Column, real dialect.Column, place int) column {
	c := column{name: name, real: real, declared: declared, form: formOf(declared, real)}
	c.key = []byte(",")
	if place == 0 {
		c.key = nil
	}
	c.key = append(appendString(c.key, name), ':')
	c.plain = c.form.plainKinds()
	c.formed = c.plain&^kinds(dialect.JSON) | kinds(dialect.Null)
	if declared != nil && declared.Constrained() {
		c.plain = 0
	}
	if declared == nil || declared.Nullable {
		c.plain |= kinds(dialect.Null)
	}
	return c
}

// Column describes a published column.
type Column struct {
	Name string
	// Type and Format are as in its JSON Schema. Type is "" for any JSON value.
	Type, Format string
	Nullable     bool
	// Declared is set if the file gives its type.
	Declared bool
	// Real has only a name until the database has been asked.
	Real dialect.Column
	// Zone is the source's, or nil.
	Zone *time.Location
}

// Columns returns the published columns, or nil if each result brings its own.
func (s *Shape) Columns() (columns []Column) {
	for _, c := range s.columns {
		columns = append(columns, Column{c.name, c.form.jsonType, c.form.format, c.plain.has(dialect.Null), !c.form.natural, c.real, s.zone})
	}
	return columns
}

// Kind returns the kind of the column's ordinary cells, or Null if it cannot be told.
func (c *Column) Kind() dialect.Kind {
	switch f := (form{jsonType: c.Type, format: c.Format}); {
	case c.Type == "", c.Type == "string" && c.Format == "" && spelled.has(c.Real.Kind):
		return c.Real.Kind
	case c.Type == "object":
		return dialect.JSON
	case c.Type == "string" && c.Format == "int64":
		return dialect.Decimal
	case c.Type == "string" && c.Format == "time":
		return dialect.Time
	default:
		if _, spelledByKind := formatRules[f.format]; !spelledByKind || c.Type != "string" {
			f.format = ""
		}
		for kind, natural := range naturalForms {
			if natural == f && kind != dialect.Time {
				return kind
			}
		}
		return dialect.Null
	}
}

// pick returns where the named columns are among the published ones. nil names them all.
func (s *Shape) pick(names []string) ([]int, error) {
	published, indexes := make([]dialect.Column, len(s.columns)), make([]int, len(s.columns))
	for i, c := range s.columns {
		published[i].Name, indexes[i] = c.name, i
	}
	if names == nil {
		return indexes, nil
	}
	indexes = indexes[:0]
	for _, name := range names {
		index, problem := find(name, published)
		if problem != "" {
			return nil, &InvalidError{Column: name, Problem: "of output.files.columns " + problem}
		}
		indexes = append(indexes, index)
	}
	return indexes, nil
}

// find returns the real column with this name, or what is wrong. Engines fold
// the case of unquoted names, so case counts only where it tells two apart.
func find(name string, real []dialect.Column) (index int, problem string) {
	index, matches := search(real, func(s string) bool { return s == name })
	if matches == 0 {
		index, matches = search(real, func(s string) bool { return strings.EqualFold(s, name) })
	}
	switch {
	case matches == 0:
		names := make([]string, len(real))
		for i, c := range real {
			names[i] = c.Name
		}
		mend := yamltree.Suggest(name, names)
		if mend == "" {
			mend = "; select it, or give an expression that alias"
		}
		return 0, fmt.Sprintf("is not among the statement's columns %q%s", names, mend)
	case real[index].Unnamed:
		return 0, "is an expression with no name; give it an alias with AS"
	case matches > 1:
		return 0, "appears more than once in the statement's result; give each its own alias with AS"
	}
	return index, ""
}

func search(real []dialect.Column, match func(name string) bool) (index, matches int) {
	for i, c := range real {
		if match(c.Name) {
			index, matches = i, matches+1
		}
	}
	return index, matches
}

// locate finds the published columns in a result, and checks them again if the
// result's columns are not those of the last one.
func (s *Shape) locate(real []dialect.Column) (*mapping, error) {
	if m := s.last.Load(); m != nil && slices.Equal(m.real, real) {
		return m, nil
	}
	if s.open {
		own, problems := NewShape(capfile.Output{}, real, s.zone)
		if problems != nil {
			return nil, &InvalidError{Problem: problems[0].Message}
		}
		m := &mapping{real: real, shape: own}
		s.last.Store(m)
		return m, nil
	}
	m := &mapping{real: real, shape: s, indexes: make([]int, len(s.columns))}
	inOrder := true
	for i := range s.columns {
		c := &s.columns[i]
		index, problem := find(c.real.Name, real)
		if problem != "" {
			return nil, &InvalidError{Column: c.name, Problem: "is no longer in the result, or is there twice"}
		}
		if c.form.mismatch(real[index], s.zone) != "" {
			return nil, &InvalidError{Column: c.name, Problem: "now has a type that does not fit what is published"}
		}
		m.indexes[i] = index
		inOrder = inOrder && index == i
	}
	if inOrder {
		m.indexes = nil
	}
	s.last.Store(m)
	return m, nil
}

// InvalidError says that a result broke its declaration. It holds no value.
type InvalidError struct{ Column, Problem string }

func (e *InvalidError) Error() string {
	if e.Column == "" {
		return e.Problem
	}
	return fmt.Sprintf("column %q %s", e.Column, e.Problem)
}
