package sqlite

import (
	"database/sql/driver"
	"strings"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/value"
)

// declaredKind reads a declared type as SQLite does, by the words in it, and
// knows a few more. It is only a hint: any cell may hold anything.
func declaredKind(declared string) dialect.Kind {
	declared = strings.ToUpper(declared)
	for _, rule := range []struct {
		word string
		kind dialect.Kind
	}{
		{"INT", dialect.Int}, {"CHAR", dialect.Text}, {"CLOB", dialect.Text}, {"TEXT", dialect.Text},
		{"BLOB", dialect.Bytes}, {"REAL", dialect.Float}, {"FLOA", dialect.Float}, {"DOUB", dialect.Float}, //nolint:misspell // SQLite looks for these letters.
		{"DEC", dialect.Float}, {"NUMERIC", dialect.Float}, {"BOOL", dialect.Bool}, {"JSON", dialect.JSON},
		{"DATETIME", dialect.Timestamp}, {"TIMESTAMP", dialect.Timestamp}, {"DATE", dialect.Date},
	} {
		if strings.Contains(declared, rule.word) {
			return rule.kind
		}
	}
	return dialect.Null
}

type decoder struct {
	columns []dialect.Column
	scratch []byte
}

func (*decoder) Classify(err error) error { return classify(err) }

func (d *decoder) Decode(cells []driver.Value, values []dialect.Value) error {
	d.scratch = d.scratch[:0]
	for i, cell := range cells {
		v, declared := &values[i], d.columns[i].Kind
		switch cell := cell.(type) {
		case string:
			switch *v = value.Text(cell); declared {
			case dialect.Date, dialect.Timestamp:
				d.time(cell, v)
			case dialect.JSON:
				d.json(v)
			}
		case int64:
			if v.Kind, v.Int = dialect.Int, cell; declared == dialect.Bool && cell&^1 == 0 {
				v.Kind = dialect.Bool
			}
		case float64:
			v.Kind, v.Float = dialect.Float, cell
		case []byte:
			v.Kind, v.Bytes = dialect.Bytes, cell
		case nil:
			v.Kind = dialect.Null
		default:
			return errParsesTime()
		}
	}
	return nil
}

func errParsesTime() error {
	return link.Unfit("turns text into times, and loses their zones; leave out _texttotime")
}

// json marks text that is JSON, and leaves other text as it is.
func (d *decoder) json(v *dialect.Value) {
	if grown, err := value.AppendJSON(d.scratch, &dialect.Value{Kind: dialect.JSON, Bytes: v.Bytes}); err == nil {
		v.Kind, v.Compact, v.Bytes, d.scratch = dialect.JSON, true, grown[len(d.scratch):], grown
	}
}

// goLayout is how the driver stores a time.Time unless it is told otherwise.
const goLayout = "2006-01-02 15:04:05.999999999 -0700"

// time respells text that is a date or a time, and leaves other text as it is.
func (d *decoder) time(text string, v *dialect.Value) {
	t, kind := value.ParseTime(v.Bytes)
	if kind == dialect.Null {
		fields := strings.Fields(text) // The zone's name and a monotonic reading follow.
		if len(fields) < 4 || len(fields) > 4 && !strings.HasPrefix(fields[4], "m=") {
			return
		}
		parsed, err := time.Parse(goLayout, strings.Join(fields[:3], " "))
		if err != nil {
			return
		}
		t, kind = parsed.UTC(), dialect.Instant
	}
	if grown, ok := value.AppendTime(d.scratch, kind, t); ok {
		v.Kind, v.Bytes, d.scratch = kind, grown[len(d.scratch):], grown
	}
}
