package tdsserver

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/sqlcheck"
)

var (
	text, integer = sqlType{name: "nvarchar", size: 4000}, sqlType{name: "bigint"}
	// repeated is how SQLite tells a second column of a name from the first.
	repeated = regexp.MustCompile(`:\d+$`)
)

// columnsOf compiles a statement, and returns its columns. SQLite knows the type
// of a table's column; that of an expression is guessed from how it begins.
func (s *session) columnsOf(ctx context.Context, t tokens) (columns []column, err error) {
	for _, token := range t {
		if _, declared := s.params[token.Text]; token.Kind == sqlcheck.Placeholder && !declared {
			return nil, errorf(137, "Must declare the scalar variable %q.", token.Text)
		}
	}
	if verb, table := t.verb(); verb != "select" {
		_, err := collect(s.server.store.DB.QueryContext(ctx, "explain "+s.translate(t), s.arguments()...))
		_, list := t.output()
		if err != nil || list == nil {
			return nil, err
		}
		t = lex("select " + list.String() + " from " + table)
	}
	rows, err := s.server.store.DB.QueryContext(ctx, "select * from ("+s.translate(t)+") limit 0", s.arguments()...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	items := t.selectList()
	for i, found := range types {
		c := column{name: repeated.ReplaceAllString(found.Name(), ""), sqlType: integer}
		if _, declared, ok := strings.Cut(found.DatabaseTypeName(), " "); ok {
			c.sqlType, _ = lex(declared).typeAt(0)
		} else if len(items) == len(types) {
			c = s.guess(c, items[i])
		}
		columns = append(columns, c)
	}
	return columns, errors.Join(err, rows.Err())
}

func (t tokens) selectList() []tokens {
	from := t.find(0, "select") + 1
	if t.word(from) == "top" {
		from = t.group(from + 1)
	}
	if t.word(from) == "*" && t.word(from+2) == "(" {
		return t[from+3 : t.group(from+2)-1].selectList()
	}
	from = min(from, len(t))
	return t[from:t.find(from, "from", "union", "where")].split(",")
}

func (s *session) guess(c column, item tokens) column {
	if !strings.EqualFold(item[len(item)-1].Name(), c.name) {
		c.name = ""
	}
	switch p, isParam := s.params[item.word(0)]; {
	case isParam:
		c.sqlType = p.sqlType
	case item.word(0) == "cast":
		c.sqlType, _ = item.typeAt(2 + item[2:].find(0, "as") + 1)
	case item[0].Kind == sqlcheck.Number && len(item[0].Text) > 10: // A literal past 32 bits is a decimal.
		c.sqlType = sqlType{name: "numeric", size: len(item[0].Text)}
	case item[0].Kind == sqlcheck.String, item.word(0) == "replace", item.word(0) == "@@isolation":
		c.sqlType = sqlType{name: "nvarchar"}
	}
	return c
}

func (s *session) describeResult(ctx context.Context, t tokens) error {
	columns, err := s.columnsOf(ctx, t)
	if _, refused := errors.AsType[*Error](err); err != nil && !refused {
		return s.server.store.explain(err)
	} else if err != nil {
		return err
	}
	// The server looks for a first result in the triggers too.
	if verb, table := t.verb(); strings.HasPrefix(s.server.triggerOn(verb+" "+table), "exec") {
		return errorf(11514, "The metadata could not be determined because a trigger contains dynamic SQL.")
	}
	rows := make([][]any, len(columns))
	for i, c := range columns {
		if rows[i] = []any{c.name, c.String()}; c.name == "" {
			rows[i][0] = nil
		}
	}
	return s.sendResult(ctx, []column{{"name", text}, {"system_type_name", text}}, rows)
}

// describeUndeclared knows only a parameter that follows a column and an operator.
func (s *session) describeUndeclared(t tokens) error {
	i := slices.IndexFunc(t, func(token sqlcheck.Token) bool {
		_, declared := s.params[token.Text]
		return token.Kind == sqlcheck.Placeholder && !declared
	})
	for i--; i > 0 && (t[i].Kind == sqlcheck.Symbol || t[i].Is("in")); {
		i--
	}
	const query = "select substr(c.type, instr(c.type, ' ') + 1) from sqlite_master t, pragma_table_info(t.name) c where c.name = ?"
	var found string
	if s.server.store.DB.QueryRow(query, t.word(i)).Scan(&found) != nil {
		return errorf(11506, "The parameter's type cannot be deduced.")
	}
	return s.sendResult(context.Background(), []column{{"suggested_system_type_name", text}}, [][]any{{found}})
}
