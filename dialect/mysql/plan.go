package mysql

import (
	"database/sql/driver"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/internal/value"
	"github.com/onprest-go/onprest/sqlcheck"
)

// plan is what is worked out once for a statement.
type plan struct {
	st *dialect.Statement
	capped
	// places has one for each use of a parameter.
	places       []place
	concatenates bool

	// What Check has found. Until then the worst is assumed.
	noStoredCode atomic.Bool
	surelyUndone atomic.Bool // it can reach no table that cannot roll back

	columns atomic.Pointer[[]dialect.Column] // of the last result
}

func (db *database) plan(st *dialect.Statement) *plan {
	p, ok := db.plans.Load(st)
	if !ok {
		p, _ = db.plans.LoadOrStore(st, newPlan(st, capRows(st.SQL, st.RowLimit)))
	}
	return p.(*plan)
}

func newPlan(st *dialect.Statement, sql capped) *plan {
	p := &plan{st: st, capped: sql, places: make([]place, len(st.SQL.Uses))}
	for i, use := range st.SQL.Uses {
		p.places[i] = placeOf(st.SQL, use.Token)
	}
	p.concatenates = slices.ContainsFunc(st.SQL.Tokens, func(t sqlcheck.Token) bool { return t.Is("group_concat") || t.Is("json_arrayagg") })
	return p
}

// bind returns the SQL to prepare and its arguments.
func (c *conn) bind(p *plan, r *dialect.Request) (string, []driver.NamedValue, error) {
	if p.concatenates && c.longestConcat < largestPacket {
		return "", nil, link.Unfit("would cut GROUP_CONCAT short; give it group_concat_max_len=" + strconv.Itoa(largestPacket))
	}
	sql, args, err := link.Bind(r, p.sql, binder{p, c.zone, c.mariaDB})
	return c.tag + sql, args, err
}

// largestPacket is the largest max_allowed_packet, which bounds a value in any case.
const largestPacket = 1 << 30

type binder struct {
	*plan
	zone    *time.Location // the connection's
	mariaDB bool
}

func (binder) NoRows(null string) string { return "select " + null + " from dual where false" }

func (b binder) Bind(s link.Slot) (sql string, arg driver.Value, problem string) {
	if s.Use == b.limitUse {
		arg, problem = b.limitArgument(s.Value)
		return "?", arg, problem
	}
	if arg, problem = argument(s.Value, b.zone); problem != "" {
		return "?", nil, problem
	}
	data, _ := arg.([]byte)
	sql, problem = b.widened(b.placeholder(s), s, len(data))
	return sql, arg, problem
}

func argument(v *dialect.Value, zone *time.Location) (arg driver.Value, problem string) {
	switch v.Kind {
	case dialect.Null:
		return nil, ""
	case dialect.Bool, dialect.Int:
		return v.Int, ""
	case dialect.Uint:
		return uint64(v.Int), ""
	case dialect.Float:
		return v.Float, ""
	case dialect.Decimal:
		if !fitsDecimal(v.Bytes) {
			return nil, "it has more digits than a DECIMAL holds"
		}
	case dialect.Timestamp, dialect.Instant:
		// MariaDB ignores an offset, so an instant goes as the connection's wall clock.
		if v.Kind == dialect.Instant && zone == nil {
			if text := string(v.Bytes); text < "1970-01-02" || text >= "2038-01-18" {
				return nil, "the server converts only instants from 1970 to 2038; set the source's time_zone"
			}
			zone = time.UTC
		}
		text, ok := value.AppendSQLTime(nil, v, zone)
		if !ok {
			return nil, "it is outside of the years 1 to 9999"
		}
		return text, ""
	}
	if v.Bytes == nil {
		return "", "" // The driver takes nil bytes for NULL.
	}
	return v.Bytes, ""
}
