package sqlserver

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/sqlcheck"
)

// meeting is the sort of type that a use of a time is compared with or stored in.
type meeting uint8

const (
	meetsUnknown meeting = iota
	meetsZoned
	meetsZoneless
	meetsDatetime // the old type, which has no zone and counts in 300ths of a second
)

var meetings = map[string]meeting{
	"DATETIMEOFFSET": meetsZoned, "DATETIME": meetsDatetime,
	"DATETIME2": meetsZoneless, "SMALLDATETIME": meetsZoneless, "DATE": meetsZoneless, "TIME": meetsZoneless,
}

// nullTimes are the types of a NULL, which must not give COALESCE another type than a value would.
var nullTimes = map[meeting]string{meetsZoned: "datetimeoffset(7)", meetsZoneless: "datetime2(7)", meetsDatetime: "datetime"}

// placeTimes finds out what each use of a timestamp meets. A session has no zone,
// and the server compares a type without one with an instant as if it were in UTC.
func (c *conn) placeTimes(ctx context.Context, p *plan, st *dialect.Statement) (err error) {
	inUTC := p.zone != nil && slices.Contains([]string{"UTC", "Etc/UTC", "+00:00"}, p.zone.String())
	meets := make([]meeting, len(p.sql.Uses))
	for i, use := range p.sql.Uses {
		param := st.Params[use.Name]
		if param.Kind != dialect.Instant && param.Kind != dialect.Timestamp || use.Place == sqlcheck.NullTest {
			continue
		}
		if meets[i], err = c.meetingAt(ctx, p, st, i); err != nil {
			return err
		}
		switch isWall := param.Kind == dialect.Timestamp; {
		case isWall && meets[i] == meetsZoned && p.zone == nil:
			return fmt.Errorf(":%s is a wall clock and meets a datetimeoffset; "+
				"set the source's time_zone to the zone that it is meant in, or use format: date-time", param.Name)
		case isWall, inUTC:
		case meets[i] == meetsUnknown:
			return fmt.Errorf("the server cannot tell whether :%s meets a type with a zone; "+
				"write cast(:%[1]s as datetimeoffset), or cast(:%[1]s as datetime2) for the wall clock", param.Name)
		case meets[i] != meetsZoned && p.zone == nil:
			return fmt.Errorf(":%s is an instant and meets a type without a zone; "+
				"set the source's time_zone to the zone of the stored times, or use format: local-date-time", param.Name)
		}
	}
	p.meets.Store(&meets)
	return nil
}

func (c *conn) meetingAt(ctx context.Context, p *plan, st *dialect.Statement, use int) (meeting, error) {
	token := p.sql.Uses[use].Token
	if meets := castTo(p.sql, token); meets != meetsUnknown {
		return meets, nil
	}
	if isBuiltInsArgument(p.sql, token) {
		return meetsUnknown, nil
	}
	b, err := p.bindExcept(sample(st, false), use)
	if err != nil {
		return meetsUnknown, err
	}
	found, err := c.records(ctx, "sp_describe_undeclared_parameters", b.described()...)
	if c.broken || ctx.Err() != nil {
		return meetsUnknown, err
	}
	if len(found) != 1 { // The statement compiles, so a refusal says only that no type can be deduced.
		return meetsUnknown, nil
	}
	return meetings[baseType(found[0]["suggested_system_type_name"])], nil
}

// castTo reads the type in cast(token as type). A cast is the mend for a statement
// in which the server deduces nothing, so it cannot rest on the server.
func castTo(sql *sqlcheck.Statement, i int) meeting {
	if name := sql.At(i - 2); !name.Is("cast") && !name.Is("try_cast") || !sql.At(i-1).Is("(") || !sql.At(i+1).Is("as") {
		return meetsUnknown
	}
	return meetings[strings.ToUpper(sql.At(i+2).Name())]
}

// typeKeepers hand an argument on, or name its type, so that what the server deduces for it holds.
var typeKeepers = []string{"in", "values", "coalesce", "isnull", "nullif", "convert", "try_convert"}

// isBuiltInsArgument reports whether a token goes to such a function as DATEDIFF,
// which takes any type of time. The server then deduces the highest, whatever the others are.
func isBuiltInsArgument(sql *sqlcheck.Statement, i int) bool {
	before, after := sql.At(i-1), sql.At(i+1)
	if after.Is("at") && sql.At(i+2).Is("time") {
		return true
	}
	if !before.Is("(") && !before.Is(",") || !after.Is(",") && !after.Is(")") {
		return false
	}
	open := link.Opening(sql, i)
	name := sql.At(open - 1) // A function of the user's own has a schema, and declares its types.
	return name.Kind == sqlcheck.Word && !sql.At(open-2).Is(".") && !name.IsAny(typeKeepers...)
}

// timeArgument is [argument] for a date or a timestamp. A wall clock and an
// instant are turned into each other, by zone, to suit what they meet.
func timeArgument(v *dialect.Value, meets meeting, zone *time.Location) (typeName string, arg driver.Value, problem string) {
	t, kind := value.ParseTime(v.Bytes)
	switch {
	case kind == dialect.Instant && meets >= meetsZoneless:
		t, kind = t.In(zone), dialect.Timestamp
	case kind == dialect.Timestamp && meets == meetsZoned:
		t, kind = value.InZone(t, zone).UTC(), dialect.Instant
	}
	t = t.Round(100 * time.Nanosecond)
	text, ok := value.AppendTime(nil, kind, t)
	switch {
	case !ok || kind == dialect.Null:
		return "", nil, "it is outside of the years 1 to 9999"
	case meets == meetsDatetime && isDatetime(t):
		// Against a datetime2, a stored .003 is .0033333, and would not match the value that was read from it.
		return "datetime", string(text), ""
	}
	return types[kind], string(text), ""
}

// isDatetime reports whether a datetime column can give t.
func isDatetime(t time.Time) bool {
	const ms = int(time.Millisecond)
	return t.Year() >= 1753 && slices.Contains([]int{0, 3 * ms, 7 * ms}, t.Nanosecond()%(10*ms))
}
