package write

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/csvin"
	"github.com/onprest-go/onprest/internal/toolpack/pgvalue"
	"github.com/onprest-go/onprest/internal/toolpack/spelling"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/toolpack/workspace"
)

// csvFile is rows in a CSV file.
type csvFile struct {
	path    workspace.Path
	options csvin.Options
	// stated is what the caller says of all columns; the survey settles the rest.
	stated      spelling.Style
	nullText    string
	hasNullText bool
	// renames is column_map, with nil for a name that is skipped.
	renames schema.Object

	file *workspace.File
	layout
	// repeats is set if the header comes again.
	repeats bool
	totals  totals
}

func bindCSV(given schema.Object, allowed *capfile.PackTable) (_ *csvFile, err error) {
	s := &csvFile{renames: given.Object("column_map")}
	if s.path, err = workspace.Parse("source.path", given.Text("path")); err != nil {
		return nil, err
	}
	s.nullText, s.hasNullText = given.Get("null_text").(string)
	s.stated.Mark = map[string]spelling.Mark{".": spelling.Point, ",": spelling.Comma}[given.Text("decimal_mark")]
	s.stated.Order = map[string]spelling.Order{"dmy": spelling.DayFirst, "mdy": spelling.MonthFirst}[strings.ToLower(given.Text("date_order"))]
	if delimiter, ok := given.Get("delimiter").(string); ok {
		if s.options.Delimiter, _ = utf8.DecodeRuneInString(delimiter); !csvin.IsDelimiter(s.options.Delimiter) {
			return nil, tool.Invalid("source.delimiter", "must not be a quote or a line end")
		}
	}
	if name, ok := given.Get("encoding").(string); ok {
		if s.options.Encoding, err = htmlindex.Get(name); err != nil {
			return nil, tool.Invalid("source.encoding", "must name an encoding as the web does, such as utf-8, utf-16le, windows-1252 or shift_jis")
		}
	}
	for _, from := range s.renames.Names() {
		if to, ok := s.renames.Get(from).(string); ok {
			if err := checkColumn(allowed, to); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// pass gives the reader to start, and then each row to visit, which may stop it with io.EOF.
func (s *csvFile) pass(ctx context.Context, start func(*csvin.Reader) error, visit func(cells []csvin.Cell, line int64) error) error {
	file, err := s.file.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	r, err := csvin.NewReader(file, s.options)
	if err == nil {
		err = start(r)
	}
	for err == nil {
		var cells []csvin.Cell
		var line int64
		if cells, line, err = r.Next(); err == nil {
			err = visit(cells, line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fileError(s.path, err)
}

// evidence is what one column shows of its spelling.
type evidence struct {
	numbers spelling.Numbers
	dates   spelling.Dates
}

func (s *csvFile) survey(ctx context.Context, t *table, call *operation.Call) (_ []field, err error) {
	if s.file, err = s.path.Find(ctx, call.Workspace, t.pack.MaxFileBytes); err != nil {
		return nil, err
	}
	names := newNames(t, s.renames)
	s.options.Known, s.options.RowBytes = names.known, rowBytes(t.pack)
	var seen []evidence
	var byCommas bool
	var last []csvin.Cell
	var rows, lastLine int64
	err = s.pass(ctx, func(r *csvin.Reader) (err error) {
		s.layout, err = names.match(s.path, r)
		seen, byCommas = make([]evidence, len(s.fields)), r.Delimiter == ','
		return err
	}, func(cells []csvin.Cell, line int64) error {
		if place := s.unnamedValue(cells); place >= 0 {
			return s.path.Invalid(fmt.Sprintf(`has a value on line %d in column %d, which has no name; name it, or skip it with column_map: {"": null}`, line, place+1))
		}
		// A header of one name shows no delimiter, so these may be decimal commas.
		byCommas = byCommas && (s.header > 1 || len(cells) == 1)
		if s.measure(cells) {
			if err := s.gather(seen, cells, line); err != nil {
				return err
			}
			last, lastLine = append(last[:0], cells...), line
		}
		rows++
		return checkRowCount(t.pack, rows)
	})
	if err != nil {
		return nil, err
	}
	s.totals = newTotals(len(s.fields), last, lastLine)
	return s.fields, s.settle(seen, byCommas)
}

func (s *csvFile) gather(seen []evidence, cells []csvin.Cell, line int64) error {
	switch is, reordered := s.headerAgain(cells); {
	case is && reordered:
		return s.path.Invalid(fmt.Sprintf("has its header again on line %d, in another order; put each table in a file of its own", line))
	case is:
		s.repeats = true
	}
	for i, f := range s.fields {
		switch cell := cells[s.places[i]]; {
		case s.hasNullText && cell.Text == s.nullText:
		case f.typ.IsNumber():
			seen[i].numbers.See(strings.TrimSpace(cell.Text), line)
		case f.typ.HasDate():
			seen[i].dates.See(strings.TrimSpace(cell.Text), line)
		case (cell.Text == "NULL" || cell.Text == `\N`) && !cell.Quoted && !s.hasNullText && !f.notNull && f.typ.MayBeEmpty():
			return s.path.Invalid(fmt.Sprintf(`leaves a doubt: the column %s has %s on line %d, as databases export a missing value; `+
				`set null_text to that, or to "" if it is text`, tool.Cite(f.Name), cell.Text, line))
		}
	}
	return nil
}

func (s *csvFile) settle(seen []evidence, byCommas bool) (err error) {
	shows := func(mark spelling.Mark) bool {
		return slices.ContainsFunc(seen, func(e evidence) bool { return e.numbers.Shows(mark) })
	}
	// Where the comma marks decimals, programs separate cells with something else.
	pointIsUsual := !shows(spelling.Comma) && (byCommas || shows(spelling.Point))
	for i := range s.fields {
		f := &s.fields[i]
		switch f.style = s.stated; {
		case f.typ.IsNumber() && f.style.Mark == spelling.Plain:
			f.style.Mark, err = seen[i].numbers.Settle(f.typ.IsInteger(), pointIsUsual)
		case f.typ.HasDate() && f.style.Order == spelling.Unsettled:
			f.style.Order, err = seen[i].dates.Settle()
		}
		if err != nil {
			return s.path.Invalid("leaves a doubt: the column " + tool.Cite(f.Name) + " " + err.Error())
		}
	}
	return nil
}

// value tells NULL from text.
func (s *csvFile) value(f field, cell csvin.Cell) pgvalue.Value {
	v := pgvalue.Value{Form: pgvalue.Cell, Text: cell.Text}
	if s.hasNullText && v.Text == s.nullText && (!cell.Quoted || !quotesMakeAValue(f, v)) ||
		v.Text == "" && (!f.typ.MayBeEmpty() || !f.notNull && !s.hasNullText) {
		return pgvalue.Value{}
	}
	return v
}

// quotesMakeAValue reports whether null_text is a value when it is in quotes. It is not if it
// cannot be written without them, or if the column has no such value, as when a file quotes every cell.
func quotesMakeAValue(f field, v pgvalue.Value) bool {
	_, err := f.typ.Append(nil, v, f.style)
	return err == nil && !strings.ContainsAny(v.Text, ",;\t\n\"") && v.Text == strings.TrimSpace(v.Text)
}

// stray says why a row is not one of data, or returns "".
func (s *csvFile) stray(cells []csvin.Cell, line int64) string {
	if !s.fits(cells) {
		return s.misfit(cells)
	}
	if s.repeats {
		if is, _ := s.headerAgain(cells); is {
			return "the row repeats the header"
		}
	}
	if s.totals.see(&s.layout, cells, line) {
		return "the row is the total of those above it"
	}
	return ""
}

func (s *csvFile) rows(ctx context.Context, yield func(*row) bool) error {
	r := row{values: make([]pgvalue.Value, len(s.fields))}
	return s.pass(ctx, func(*csvin.Reader) error { return nil }, func(cells []csvin.Cell, line int64) error {
		if r.line, r.malformed = line, s.stray(cells, line); r.malformed == "" {
			for i, f := range s.fields {
				r.values[i] = s.value(f, cells[s.places[i]])
			}
		}
		if !yield(&r) {
			return io.EOF
		}
		return nil
	})
}
