package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
)

// arity is how many args something takes.
type arity struct{ least, most int }

const many = math.MaxInt

// check reports whether there are as many.
func (a arity) check(c *compiler, at place, name string, got int) bool {
	switch {
	case a.least <= got && got <= a.most:
		return true
	case a.most == many:
		c.fail(at, fmt.Sprintf("has %d, but %s takes at least %d", got, name, a.least))
	case a.least == a.most:
		c.fail(at, fmt.Sprintf("has %d, but %s takes %d", got, name, a.least))
	default:
		c.fail(at, fmt.Sprintf("has %d, but %s takes %d to %d", got, name, a.least, a.most))
	}
	return false
}

type operator struct {
	// symbol is the server's operator, or else the plain form of the plan's.
	symbol string
	arity
	negated bool
}

var two = arity{2, 2}

var operators = map[string]operator{
	"=": {"=", two, false}, "<>": {"<>", two, false}, "!=": {"<>", two, false},
	"<": {"<", two, false}, "<=": {"<=", two, false}, ">": {">", two, false}, ">=": {">=", two, false},
	"+": {"+", arity{2, many}, false}, "-": {"-", arity{1, many}, false}, "*": {"*", arity{2, many}, false},
	"/": {"/", two, false}, "%": {"%", two, false}, "||": {"||", arity{2, many}, false},
	"->": {"->", arity{2, many}, false}, "->>": {"->>", two, false}, "@>": {"@>", two, false},
	"and": {"and", arity{1, many}, false}, "or": {"or", arity{1, many}, false}, "not": {"and", arity{1, 1}, true},
	"like": {"~~", two, false}, "not like": {"!~~", two, false}, "ilike": {"~~*", two, false}, "not ilike": {"!~~*", two, false},
	"in": {"in", arity{2, many}, false}, "not in": {"in", arity{2, many}, true},
	"between": {"between", arity{3, 3}, false}, "not between": {"between", arity{3, 3}, true},
	"exists": {"exists", arity{1, 1}, false}, "not exists": {"exists", arity{1, 1}, true},
	"is null": {"is null", arity{1, 1}, false}, "is not null": {"is not null", arity{1, 1}, false},
	"is not distinct from": {"same", two, false}, "is distinct from": {"same", two, true},
}

func (c *compiler) operation(at place, e object, s *scope) (t term, args []term) {
	name, items, argsAt := strings.ToLower(e.Text("op")), e.List("args"), c.member(at, "args")
	op, known := operators[name]
	if !known {
		if _, isFunction := functions[name]; isFunction {
			c.fail(c.member(at, "op"), tool.Cite(name)+` is a function; write "fn" in place of "op"`)
		}
		c.fail(c.member(at, "op"), tool.Cite(name)+" is not an operator; choose from "+strings.Join(slices.Sorted(maps.Keys(operators)), ", "))
	}
	if !known || !op.check(c, argsAt, name, len(items)) {
		return t, nil
	}
	switch op.symbol {
	case "exists":
		t = c.exists(c.element(argsAt, 0), asObject(items[0]), s)
	case "in":
		t, args = c.in(argsAt, items, s)
	default:
		args = c.operands(argsAt, items, s)
		t = c.apply(op.symbol, args)
	}
	if op.negated {
		t.sql = "(not " + t.sql + ")"
	}
	return t, args
}

// operands compiles an operator's. A value that is an array is JSON, except after an array of the database's.
func (c *compiler) operands(at place, items []any, s *scope) []term {
	args := make([]term, len(items))
	for i, item := range items {
		e, itemAt := asObject(item), c.element(at, i)
		if elements, isArray := e.Get("value").([]any); isArray && i > 0 && len(e) == 1 && strings.HasSuffix(args[0].typeName, "[]") {
			if literal, _, ok := arrayLiteral(elements); ok {
				args[i] = c.untyped(itemAt, literal)
				continue
			}
		}
		args[i] = c.expression(itemAt, e, s)
	}
	return args
}

func (c *compiler) apply(symbol string, args []term) term {
	if symbol == "is null" || symbol == "is not null" {
		c.settle(symbol, args, asText)
		return truth("("+args[0].sql+" "+symbol+")", args...)
	}
	c.settle(symbol, args, "")
	switch {
	case symbol == "and", symbol == "or":
		return truth("("+joined(args, " "+symbol+" ")+")", args...)
	case symbol == "between":
		return c.apply("and", []term{c.binary(">=", args[0], args[1]), c.binary("<=", args[0], args[2])})
	case symbol == "same":
		equal := c.binary("=", args[0], args[1])
		return truth("coalesce("+equal.sql+", pg_catalog.num_nulls("+joined(args, ", ")+") operator(pg_catalog.=) 2)", equal, equal)
	case len(args) == 1:
		return term{sql: "(operator(pg_catalog.-) " + args[0].sql + ")", valueType: valueType{typeName: args[0].typeName, withReal: args[0].withReal}, weight: args[0].weight}
	}
	t := args[0]
	for _, next := range args[1:] {
		t = c.binary(symbol, t, next)
	}
	return t
}

func truth(sql string, parts ...term) term {
	return term{sql: sql, valueType: valueType{typeName: "boolean"}, weight: weightOf(parts)}
}

func (c *compiler) binary(symbol string, left, right term) term {
	if !c.spend(left.at, len(left.sql)+len(right.sql)) {
		return term{sql: "null"}
	}
	name, result := resolve(symbol, left.valueType, right.valueType)
	result.dated = (symbol == "+" || symbol == "-") && (left.isDated() || right.isDated())
	return term{sql: "(" + left.sql + name + right.sql + ")", valueType: result, weight: weightOf([]term{left, right}), at: left.at}
}

// resolve names an operator with its schema. That is pg_catalog, unless an extension's type
// has the operator for these operands: with pg_catalog's, citext would compare as text does.
func resolve(symbol string, left, right valueType) (name string, result valueType) {
	if own := cmp.Or(left.extension, right.extension); own != nil {
		takes := func(oid uint32, operand valueType) bool {
			const textOID = 25
			return oid == own.OID && (operand.untyped || sameExtension(own, operand.extension)) || oid == textOID && operand.extension == nil
		}
		for _, op := range own.Operators {
			if op.Name != symbol || !takes(op.Left, left) || !takes(op.Right, right) {
				continue
			}
			if op.Result == own.OID {
				result.extension = own
			}
			return " operator(" + catalog.Quote(own.Schema) + "." + symbol + ") ", result
		}
	}
	return " operator(pg_catalog." + symbol + ") ", result
}

func (c *compiler) exists(at place, e object, s *scope) term {
	if c.formOf(at, e, nil) != "query" {
		c.fail(at, `must be {"query": PLAN}`)
	}
	var q rows
	depth := 1 + c.existsIn(func() { q = c.query(c.member(at, "query"), e.Object("query"), s, operand) })
	if c.existsDepth = max(c.existsDepth, depth); depth > maxExists {
		c.tooLarge(at, fmt.Sprintf("nests exists more than %d deep; use a join for some of them", maxExists))
	}
	return term{sql: "(exists (" + q.sql + "))", weight: columnWeight}
}

// in compares its first operand with a subquery's rows, with values, or with expressions.
func (c *compiler) in(at place, items []any, s *scope) (term, []term) {
	args := []term{c.expression(c.element(at, 0), asObject(items[0]), s)}
	second, secondAt := asObject(items[1]), c.element(at, 1)
	literal, elements, areValues := arrayOf(items[1:])
	switch _, isArray := second.Get("value").([]any); {
	case len(items) == 2 && second.Has("query"):
		args = append(args, c.expression(secondAt, second, s))
	case areValues && elements.cast != "":
		args = append(args, c.typed(secondAt, literal, literalType{elements.name, elements.cast + "[]"}))
	case areValues:
		args = append(args, c.untyped(secondAt, literal))
	case isArray:
		c.fail(secondAt, "must be the only list, and hold only strings, only numbers or only booleans")
		return term{}, nil
	default:
		for i := 1; i < len(items); i++ {
			args = append(args, c.expression(c.element(at, i), asObject(items[i]), s))
		}
		c.settle("in", args, "")
		tests := make([]term, len(args)-1)
		for i := range tests {
			tests[i] = c.binary("=", args[0], args[i+1])
		}
		return c.apply("or", tests), args
	}
	if len(items) > 2 {
		args[1].at = at
	}
	c.settle("any", args, "")
	name, _ := resolve("=", args[0].valueType, args[1].valueType)
	set := args[1].sql
	if !areValues {
		return truth("("+args[0].sql+name+"any "+set+")", args...), args
	}
	// SQL gives several numbers the type that they share with the operand, so that 0.1 is found among reals.
	if elements.cast != "" && elements != boolType && strings.Contains(literal, ",") && args[0].mayBeReal() {
		set = "case when false then array[" + args[0].sql + ", null] else " + set + " end"
	}
	return truth("("+args[0].sql+name+"any ("+set+"))", args[0]), args
}

// mayBeReal holds for a domain too, and for what only the server can type.
func (t valueType) mayBeReal() bool {
	name, _, _ := strings.Cut(t.typeName, "(")
	return !t.untyped && t.extension == nil && !strings.HasPrefix(name, "character") && (t.withReal || name == "real" || types[name] == "")
}

// arrayOf is [arrayLiteral] for expressions that are values, or for one value that is an array.
func arrayOf(items []any) (literal string, t literalType, ok bool) {
	values := make([]any, len(items))
	for i, item := range items {
		e := asObject(item)
		if values[i], ok = e.Lookup("value"); !ok || len(e) > 1 {
			return "", t, false
		}
	}
	if elements, isArray := values[0].([]any); isArray && len(values) == 1 {
		values = elements
	}
	return arrayLiteral(values)
}
