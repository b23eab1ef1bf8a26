package mysql

import (
	"bytes"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/sqlcheck"
)

// kinds goes by the driver's type names, without UNSIGNED. The others are text.
var kinds = map[string]dialect.Kind{
	"TINYINT": dialect.Int, "SMALLINT": dialect.Int, "MEDIUMINT": dialect.Int, "INT": dialect.Int,
	"BIGINT": dialect.Int, "YEAR": dialect.Int, "BIT": dialect.Int,
	"FLOAT": dialect.Float, "DOUBLE": dialect.Float, "DECIMAL": dialect.Decimal,
	"DATE": dialect.Date, "TIME": dialect.Time, "DATETIME": dialect.Timestamp, "TIMESTAMP": dialect.Timestamp,
	"BINARY": dialect.Bytes, "VARBINARY": dialect.Bytes, "TINYBLOB": dialect.Bytes, "BLOB": dialect.Bytes,
	"MEDIUMBLOB": dialect.Bytes, "LONGBLOB": dialect.Bytes, "GEOMETRY": dialect.Bytes, "VECTOR": dialect.Bytes,
	"JSON": dialect.JSON, "NULL": dialect.Null,
}

// columnsOf returns the last result's columns if this one has the same.
func (p *plan) columnsOf(rows link.Rows, sql string, mariaDB bool) ([]dialect.Column, error) {
	names, last := rows.Columns(), p.columns.Load()
	same := last != nil && len(*last) == len(names)
	for i := 0; same && i < len(names); i++ {
		same = (*last)[i].Name == names[i] && (*last)[i].Type == rows.ColumnTypeDatabaseTypeName(i)
	}
	if same {
		return *last, nil
	}
	columns := make([]dialect.Column, len(names))
	for i, name := range names {
		typeName := rows.ColumnTypeDatabaseTypeName(i)
		kind, ok := kinds[strings.TrimPrefix(typeName, "UNSIGNED ")]
		if !ok {
			kind = dialect.Text
		}
		columns[i] = dialect.Column{Name: name, Type: typeName, Kind: kind, MaybeJSON: mariaDB && kind == dialect.Text}
		if problem := p.unreadable(rows, i, &columns[i]); problem != "" {
			return nil, &dialect.Error{Err: fmt.Errorf("column %q is %s", name, problem)}
		}
	}
	link.MarkUnnamed(columns, sql, sqlcheck.MySQL())
	p.columns.Store(&columns)
	return columns, nil
}

// anyFraction is the scale that MariaDB gives a time made from a float or from text.
const anyFraction = 39

// unreadable says what keeps a column from being read exactly, on any connection.
func (p *plan) unreadable(rows link.Rows, i int, column *dialect.Column) string {
	switch {
	case column.Type == "BIT" && isComputed(p.st.SQL, column.Name):
		return "an expression of type BIT, whose 1 the server may send as 49; write cast(... as unsigned)"
	case column.Type == "BIT" && !p.noStoredCode.Load():
		return "of type BIT and may come from a view or a function, whose 1 the server may send as 49; write cast(... as unsigned)"
	case column.Kind == dialect.Timestamp || column.Kind == dialect.Time:
		if _, scale, _ := rows.(driver.RowsColumnTypePrecisionScale).ColumnTypePrecisionScale(i); scale == anyFraction {
			return "a time of no fixed precision, which the driver cannot read; write cast(... as datetime(6)) or cast(... as time(6))"
		}
	}
	return ""
}

// isComputed reports whether name is the alias of a function, a CASE or a
// subquery, at any depth, or stands for such an alias through AS.
func isComputed(sql *sqlcheck.Statement, name string) bool {
	names := map[string]bool{strings.ToLower(name): true}
	for known := 0; known < len(names); {
		known = len(names)
		for i, t := range sql.Tokens {
			before, explicit := sql.At(i-1), sql.At(i-1).Is("as")
			if explicit {
				before = sql.At(i - 2)
			}
			switch {
			case !names[strings.ToLower(nameOf(t))]:
			case before.Is(")"), before.Is("end"), isInColumnList(sql, i):
				return true
			case explicit && before.Name() != "":
				names[strings.ToLower(before.Name())] = true
			}
		}
	}
	return false
}

// isInColumnList reports whether a token is among the new names that a CTE or a derived table gives its columns.
func isInColumnList(sql *sqlcheck.Statement, token int) bool {
	first, last := token, token
	for sql.At(first - 1).Is(",") {
		first -= 2
	}
	for sql.At(last + 1).Is(",") {
		last += 2
	}
	ofCTE := sql.At(last+2).Is("as") && sql.At(last+3).Is("(")
	ofDerived := sql.At(first-3).Is("as") || sql.At(first-3).Is(")") && !sql.At(first-2).IsAny(beforeConditions...)
	return sql.At(first-1).Is("(") && sql.At(last+1).Is(")") && (ofCTE || ofDerived)
}

var beforeConditions = []string{"and", "or", "in", "where", "on", "using", "having", ",", "="}

// readsExactly refuses a column whose values the host's driver settings would change.
func (c *conn) readsExactly(columns []dialect.Column) error {
	for i := 0; c.borrowed() && i < len(columns); i++ {
		switch column := &columns[i]; {
		case column.Type == "BOOLEAN":
			return link.Unfit("would read 2 as true in column " + strconv.Quote(column.Name) + "; turn tinyInt1IsBool off")
		case c.parsesTime && (column.Kind == dialect.Date || column.Kind == dialect.Timestamp):
			return link.Unfit("would read 2024-02-00 as January 31 in column " + strconv.Quote(column.Name) +
				"; turn parseTime off, or cast the column to char and declare its format")
		}
	}
	return nil
}

type decoder struct {
	conn     *conn
	columns  []dialect.Column
	rowBytes int64
	scratch  []byte
}

func (d *decoder) Classify(err error) error { return d.conn.classify(err) }

func (d *decoder) Decode(cells []driver.Value, values []dialect.Value) error {
	d.conn.allow(d.rowBytes)
	d.scratch = d.scratch[:0]
	for i, cell := range cells {
		switch v := &values[i]; cell := cell.(type) {
		case []byte:
			d.bytes(&d.columns[i], cell, v)
		case int64:
			v.Kind, v.Int = dialect.Int, cell
		case float64:
			v.Kind, v.Float = dialect.Float, cell
		case float32:
			v.Kind, v.Float = dialect.Float32, float64(cell)
		default:
			v.Kind = dialect.Null
		}
	}
	return nil
}

// bytes decodes all but the small numbers. A zero date, a date with a zero in
// it and a TIME that is no time of day stay the server's text.
func (d *decoder) bytes(column *dialect.Column, cell []byte, v *dialect.Value) {
	v.Kind, v.Bytes = column.Kind, cell
	switch column.Kind {
	case dialect.Int:
		var n uint64
		if column.Type == "BIT" {
			for _, b := range cell {
				n = n<<8 | uint64(b)
			}
		} else {
			n, _ = strconv.ParseUint(string(cell), 10, 64) // The driver has just spelled it.
		}
		*v = value.Unsigned(n)
	case dialect.Decimal:
		for len(v.Bytes) > 1 && v.Bytes[0] == '0' && v.Bytes[1] != '.' { // ZEROFILL
			v.Bytes = v.Bytes[1:]
		}
	case dialect.Date, dialect.Timestamp:
		if !isRealDate(cell) {
			v.Kind = dialect.Text
		} else if column.Kind == dialect.Timestamp {
			start := len(d.scratch)
			d.scratch = append(d.scratch, trimFraction(cell)...)
			v.Bytes = d.scratch[start:]
			v.Bytes[len("2006-01-02")] = 'T'
		}
	case dialect.Time:
		if _, ok := value.ParseClock(cell); ok {
			v.Bytes = trimFraction(cell)
		} else {
			v.Kind = dialect.Text
		}
	}
}

func isRealDate(cell []byte) bool {
	if tens := cell[8]; tens > '2' || tens == '2' && cell[9] == '9' { // Not every month has that day.
		_, kind := value.ParseTime(cell[:10])
		return kind != dialect.Null
	}
	return string(cell[:4]) != "0000" && string(cell[5:7]) != "00" && string(cell[8:10]) != "00"
}

func trimFraction(cell []byte) []byte {
	if bytes.IndexByte(cell, '.') < 0 {
		return cell
	}
	return bytes.TrimSuffix(bytes.TrimRight(cell, "0"), []byte("."))
}
