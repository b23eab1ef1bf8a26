package plan

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/value"
)

// The types of literals, as SQL gives them. Numbers go from the narrowest to the widest.
var (
	int4Type    = literalType{"integer", "::pg_catalog.int4"}
	int8Type    = literalType{"bigint", "::pg_catalog.int8"}
	numericType = literalType{"numeric", "::pg_catalog.numeric"}
	boolType    = literalType{"boolean", "::pg_catalog.bool"}
	jsonType    = literalType{"jsonb", "::pg_catalog.jsonb"}
)

const asText = "::pg_catalog.text"

type literalType struct{ name, cast string }

func numberType(number json.Number) literalType {
	switch n, err := strconv.ParseInt(string(number), 10, 64); {
	case err != nil:
		return numericType
	case n != int64(int32(n)):
		return int8Type
	}
	return int4Type
}

func (c *compiler) value(at place, v any) term {
	switch v := v.(type) {
	case nil:
		return term{sql: "null", valueType: valueType{untyped: true}, weight: 1}
	case string:
		return c.untyped(at, v)
	case bool:
		return c.typed(at, strconv.FormatBool(v), boolType)
	case json.Number:
		return c.typed(at, string(v), numberType(v))
	}
	return c.typed(at, string(schema.AppendJSON(nil, v)), jsonType)
}

func (c *compiler) untyped(at place, literal string) term {
	if strings.IndexByte(literal, 0) >= 0 {
		c.fail(at, "holds a NUL character, which PostgreSQL cannot take")
	}
	return term{literal: literal, valueType: valueType{typeName: "a string", untyped: true}, weight: max(len(literal), 1), at: at}
}

// typed binds a value whose type is its own. Equal ones share a placeholder.
func (c *compiler) typed(at place, literal string, t literalType) term {
	number, isNew := c.share(t.cast + " " + literal)
	if isNew {
		c.bind(at, literal)
	}
	return term{sql: "($" + strconv.Itoa(number) + t.cast + ")", valueType: valueType{typeName: t.name}, weight: len(literal), at: at}
}

// share returns the number of the placeholder that key stands for. If that is new, it is the next one.
func (c *compiler) share(key string) (number int, isNew bool) {
	if number, ok := c.placeholders[key]; ok {
		return number, false
	}
	if c.placeholders == nil {
		c.placeholders = map[string]int{}
	}
	c.placeholders[key] = len(c.Args) + 1
	return len(c.Args) + 1, true
}

// bind returns a new placeholder. Its parameter is named after its index.
func (c *compiler) bind(at place, literal string) string {
	c.Params = append(c.Params, dialect.Param{Name: strconv.Itoa(len(c.Args)), Kind: dialect.Text})
	c.Args, c.argFrom = append(c.Args, value.Text(literal)), append(c.argFrom, at)
	return "$" + strconv.Itoa(len(c.Args))
}

// settle binds the strings among the operands of one expression, with cast after each.
//
// The server gives such a placeholder one type, from where it first stands, so "1" beside
// a number and "1" beside a name need two. But it takes an expression in GROUP BY for one
// in SELECT only if their placeholders are the same. So strings share them exactly when
// the expressions around them are equal.
func (c *compiler) settle(expression string, operands []term, cast string) {
	waits, dated := false, isDated(expression)
	for _, t := range operands {
		waits, dated = waits || t.sql == "", dated || t.isDated()
	}
	if !waits || c.err != nil {
		return
	}
	var key strings.Builder
	key.WriteString(expression)
	for _, t := range operands {
		key.WriteString("\x00" + t.sql + "\x00" + t.literal)
	}
	number, isNew := c.share(key.String())
	for i := range operands {
		if t := &operands[i]; t.sql == "" {
			if dated && yearLast.MatchString(t.literal) {
				c.fail(t.at, "leaves the order of day and month to a guess; write a date as 2026-03-15")
			}
			if isNew {
				c.bind(t.at, t.literal)
			}
			if t.sql = "$" + strconv.Itoa(number); cast != "" {
				t.sql = "(" + t.sql + cast + ")"
			}
			c.mark(t.at, "value", t.sql, nil)
			number++
		}
	}
}

func isDated(typeName string) bool {
	return typeName == "date" || strings.HasPrefix(typeName, "timestamp")
}

// yearLast matches a date such as 03/04/2025, alone or in an array, which the server reads by its DateStyle.
var yearLast = regexp.MustCompile(`(^|")\s*\d\d?[-/.]\d\d?[-/.]\d`)

// alone binds a string that is no expression's operand. It shares with none.
func (c *compiler) alone(t term) term {
	if t.sql == "" {
		t.sql = c.mark(t.at, "value", c.bind(t.at, t.literal), nil)
	}
	return t
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayLiteral spells scalars as an array. t is their type if they are all numbers or
// all booleans, and empty for strings; ok is false if they are mixed. Nulls go with any.
func arrayLiteral(items []any) (literal string, t literalType, ok bool) {
	var b strings.Builder
	var strs, numbers, bools int
	for i, item := range items {
		if i > 0 {
			b.WriteByte(',')
		}
		switch item := item.(type) {
		case nil:
			b.WriteString("NULL")
		case string:
			strs = 1
			b.WriteString(`"` + arrayEscapes.Replace(item) + `"`)
		case bool:
			bools, t = 1, boolType
			b.WriteString(strconv.FormatBool(item))
		case json.Number:
			if own := numberType(item); numbers == 0 || t == int4Type || own == numericType {
				t = own
			}
			numbers = 1
			b.WriteString(string(item))
		default:
			return "", t, false
		}
	}
	return "{" + b.String() + "}", t, strs+numbers+bools <= 1
}
