package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// typing is the form in which the server takes a statement's parameters with
// their declared meaning.
//
// Neither side can settle their types alone. Types from the input schema break
// "uuid = $1" and "date + $1". The server's guesses make text of "select $1",
// a pattern of "substring(s, $1)", and drop an instant's offset. So the server
// guesses, and each guess that would change a value is replaced if the
// statement still parses.
type typing struct {
	sql    string
	slots  []slot
	forced []uint32 // for each slot; zero leaves it to the server
}

// slot is one placeholder.
type slot struct {
	param int
	// nullTest marks the operand of IS NULL, whose type does not matter.
	nullTest bool
	// list marks an array that stands for the list of IN.
	list bool
	// integer marks one that the server reads as an integer, which has no spelling such as 2.0.
	integer bool
	// cast follows the placeholder in the SQL.
	cast string
}

// draft is a typing that is being tried.
type draft struct {
	st     *dialect.Statement
	slots  []slot
	slotOf []int // for each use of a parameter
	forced []uint32
}

// newDraft gives each use its own placeholder, as "id = :q or name = :q" needs.
// With shared set, each parameter has one, as an expression in GROUP BY needs.
func newDraft(st *dialect.Statement, shared bool) draft {
	d := draft{st: st}
	for _, use := range st.SQL.Uses {
		s := slot{param: use.Name, nullTest: use.Place == sqlcheck.NullTest, list: st.Params[use.Name].MaxItems > 0 && use.Place == sqlcheck.InList}
		index := -1
		if shared || s.nullTest {
			index = slices.Index(d.slots, s)
		}
		if index < 0 {
			index, d.slots, d.forced = len(d.slots), append(d.slots, s), append(d.forced, 0)
		}
		if d.slotOf = append(d.slotOf, index); s.nullTest {
			d.forced[index] = pgtype.TextOID
		}
	}
	return d
}

func (d draft) clone() draft {
	d.slots, d.forced = slices.Clone(d.slots), slices.Clone(d.forced)
	return d
}

func (d draft) kind(slot int) dialect.Kind { return d.st.Params[d.slots[slot].param].Kind }

func (d draft) typing() *typing {
	statement := d.st.SQL
	for i, use := range statement.Uses {
		switch in := use.Token - 2; {
		case !d.slots[d.slotOf[i]].list:
		case statement.At(in - 1).Is("not"):
			statement = link.Replace(link.Replace(statement, in, " <> all"), in-1, "")
		default:
			statement = link.Replace(statement, in, " = any")
		}
	}
	sql := statement.Rewrite(func(use int) string {
		placeholder := "$" + strconv.Itoa(d.slotOf[use]+1)
		if cast := d.slots[d.slotOf[use]].cast; cast != "" {
			return "(" + placeholder + cast + ")"
		}
		return placeholder
	})
	if d.st.SQL.Verb == sqlcheck.Select {
		sql = capRows(sql, d.st)
	}
	return &typing{sql: sql, slots: d.slots, forced: d.forced}
}

// capRows gives the planner a limit, so that it can stop early. A wrapping
// query keeps the order, but takes longer to plan, so only a statement that
// may have a limit of its own gets one.
func capRows(sql string, st *dialect.Statement) string {
	limits := func(t sqlcheck.Token) bool { return t.Depth == 0 && (t.Is("limit") || t.Is("fetch")) }
	if st.SQL.At(st.SQL.VerbAt).Depth > 0 || slices.ContainsFunc(st.SQL.Tokens, limits) {
		sql = "select * from (" + sql + ") q"
	}
	return sql + " limit " + strconv.FormatInt(st.RowLimit, 10)
}

// declaredTypes are the types that literals of each kind would have.
var declaredTypes = map[dialect.Kind]uint32{
	dialect.Bool: pgtype.BoolOID, dialect.Int: pgtype.Int8OID, dialect.Float: pgtype.NumericOID,
	dialect.Decimal: pgtype.NumericOID, dialect.Text: pgtype.TextOID, dialect.UUID: pgtype.UUIDOID,
	dialect.Bytes: pgtype.ByteaOID, dialect.Date: pgtype.DateOID, dialect.Timestamp: pgtype.TimestampOID,
	dialect.Instant: pgtype.TimestamptzOID, dialect.JSON: pgtype.JSONBOID, dialect.Array: pgtype.JSONBOID,
}

var arrayTypes = map[uint32]uint32{
	pgtype.BoolOID: pgtype.BoolArrayOID, pgtype.Int4OID: pgtype.Int4ArrayOID, pgtype.Int8OID: pgtype.Int8ArrayOID,
	pgtype.NumericOID: pgtype.NumericArrayOID, pgtype.TextOID: pgtype.TextArrayOID, pgtype.UUIDOID: pgtype.UUIDArrayOID,
	pgtype.ByteaOID: pgtype.ByteaArrayOID, pgtype.DateOID: pgtype.DateArrayOID,
	pgtype.TimestampOID: pgtype.TimestampArrayOID, pgtype.TimestamptzOID: pgtype.TimestamptzArrayOID,
}

// findTyping offers parse the best typing and, if the server refuses that, the best one that it takes.
func (c *conn) findTyping(ctx context.Context, st *dialect.Statement, parse func(*typing) error) error {
	d, guessed, err := c.firstDraft(ctx, st)
	if err != nil {
		return err
	}
	choices := make([][]choice, len(d.slots))
	best := d.clone()
	for i := range d.slots {
		t, err := c.lookUp(ctx, guessed[i])
		if err != nil {
			return err
		}
		if d.slots[i].list && t.element != nil {
			t = t.element
		}
		if choices[i] = d.choices(i, t); len(choices[i]) > 0 {
			best.choose(i, choices[i][0])
		} else if t.kind == dialect.Int {
			d.slots[i].integer, best.slots[i].integer = true, true
		}
	}
	if err := parse(best.typing()); refusalOf(err) == nil {
		return err
	}
	for i := range d.slots {
		if d, err = c.improve(ctx, d, i, choices[i]); err != nil {
			return err
		}
	}
	return parse(d.typing())
}

// firstDraft returns some draft that parses, and its parameters' types. Where an
// operator is ambiguous, as in "$1 + $2", it needs the declared types to start from.
func (c *conn) firstDraft(ctx context.Context, st *dialect.Statement) (draft, []uint32, error) {
	var first error
	var tried [][]uint32
	for _, start := range []map[dialect.Kind]uint32{
		nil,
		{dialect.Int: pgtype.Int8OID},
		{dialect.Int: pgtype.Int4OID},
		{dialect.Int: pgtype.Int4OID, dialect.Float: pgtype.NumericOID, dialect.Decimal: pgtype.NumericOID},
		{dialect.Int: pgtype.Int4OID, dialect.Date: pgtype.DateOID, dialect.Timestamp: pgtype.TimestampOID, dialect.Instant: pgtype.TimestamptzOID},
		{dialect.Int: pgtype.Int4OID, dialect.JSON: pgtype.JSONBOID, dialect.Array: pgtype.JSONBOID},
		declaredTypes,
	} {
		for _, shared := range []bool{false, true} {
			d := newDraft(st, shared)
			for i := range d.slots {
				if d.forced[i] == 0 {
					d.choose(i, choice{oid: start[d.kind(i)]})
				}
			}
			if slices.ContainsFunc(tried, func(forced []uint32) bool { return slices.Equal(forced, d.forced) }) {
				continue
			}
			tried = append(tried, slices.Clone(d.forced))
			types, err := c.try(ctx, d)
			if refusalOf(err) == nil {
				return d, types, err
			}
			first = cmp.Or(first, err)
		}
	}
	return draft{}, nil, first
}

// try parses d. A parameter that the server can make nothing of, as in
// "concat($1)", gets its declared type.
func (c *conn) try(ctx context.Context, d draft) ([]uint32, error) {
	for {
		described, err := c.describe(ctx, "", d.typing().sql, d.forced)
		refusal := refusalOf(err)
		if refusal == nil || refusal.Code != stateUntypedParameter {
			return described.paramTypes, err
		}
		i := slotIn(refusal.Message, len(d.slots))
		if i < 0 || d.forced[i] != 0 {
			return nil, err
		}
		d.choose(i, choice{oid: declaredTypes[d.kind(i)]})
	}
}

// choice is a type that suits a parameter better than the server's guess.
type choice struct {
	oid  uint32
	cast string
	// needed is the guessed type's name if the value cannot be sent as that.
	needed string
}

func (d draft) choose(slot int, c choice) {
	if d.slots[slot].list {
		if c.oid = arrayTypes[c.oid]; c.cast != "" {
			c.cast += "[]"
		}
	}
	d.forced[slot], d.slots[slot].cast = c.oid, c.cast
}

// improve takes the first of a slot's choices that parses.
func (c *conn) improve(ctx context.Context, d draft, slot int, choices []choice) (draft, error) {
	for _, choice := range choices {
		next := d.clone()
		next.choose(slot, choice)
		if _, err := c.try(ctx, next); refusalOf(err) == nil {
			return next, err
		}
	}
	if len(choices) > 0 && choices[0].needed != "" {
		return d, &dialect.Error{Err: fmt.Errorf(":%s is declared as %s, but the statement uses it as %s; change its type in input, or cast it",
			d.st.Params[d.slots[slot].param].Name, d.kind(slot), choices[0].needed)}
	}
	return d, nil
}

// choices returns the types to try in place of the guessed one, best first.
func (d draft) choices(slot int, guessed *pgType) []choice {
	kind := d.kind(slot)
	declared := choice{oid: declaredTypes[kind]}
	if guessed.kind != dialect.Text && guessed.kind != dialect.JSON || kind == dialect.Bytes {
		declared.needed = guessed.name
	}
	isNumber := kind == dialect.Int || kind == dialect.Float || kind == dialect.Decimal
	switch {
	case d.slots[slot].nullTest, kind == dialect.Text, kind == dialect.UUID && guessed.kind == dialect.Text:
		return nil
	case isNumber && guessed.oid == moneyOID: // Its text follows the server's locale.
		return []choice{{oid: pgtype.NumericOID, cast: "::pg_catalog.money"}}
	case kind == dialect.Instant && (guessed.kind == dialect.Timestamp || guessed.kind == dialect.Date):
		declared.cast = "::pg_catalog.timestamp" // the wall clock in the connection's zone
		return []choice{declared}
	case kind == guessed.kind && (kind == dialect.Instant || kind == dialect.Bytes):
		return []choice{declared} // Pinned, in case the column later gets a type that would misread it.
	case kind == dialect.Timestamp && guessed.kind == dialect.Instant: // AT TIME ZONE would convert it the wrong way.
		return []choice{{oid: declared.oid}}
	case (kind == dialect.JSON || kind == dialect.Array) && declared.needed == "":
		return nil
	case guessed.oid == declared.oid, isNumber && (guessed.kind == dialect.Decimal || guessed.kind == dialect.Float),
		kind == dialect.Date && (guessed.kind == dialect.Timestamp || guessed.kind == dialect.Instant):
		return nil
	case kind == dialect.Int && guessed.kind == dialect.Int:
		return []choice{{oid: pgtype.Int8OID}} // An id past 32 bits then matches no row.
	case kind == dialect.Int:
		return []choice{declared, {oid: pgtype.Int4OID}}
	case isNumber && guessed.kind == dialect.Int:
		// An assignment would round 1.5, and an equality lose its index. There a fraction is refused.
		if verb := d.st.SQL.Verb; verb != sqlcheck.Select && verb != sqlcheck.Delete || d.isEquated(slot) {
			return nil
		}
		return []choice{{oid: pgtype.NumericOID}}
	case guessed.oid == pgtype.TextOID && kind != dialect.Bool && kind != dialect.Bytes && !isNumber:
		return nil // A date that is stored as text keeps the caller's spelling.
	}
	return []choice{declared}
}

func (d draft) isEquated(slot int) bool {
	token := d.st.SQL.Uses[slices.Index(d.slotOf, slot)].Token
	return d.slots[slot].list || d.st.SQL.At(token-1).Is("=") || d.st.SQL.At(token+1).Is("=")
}
