package write

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/toolpack/catalog"
	"github.com/onprest-go/onprest/internal/toolpack/jsonin"
	"github.com/onprest-go/onprest/internal/toolpack/pgvalue"
	"github.com/onprest-go/onprest/internal/toolpack/spelling"
	"github.com/onprest-go/onprest/internal/toolpack/tool"
	"github.com/onprest-go/onprest/internal/toolpack/workspace"
)

// updater is update_from_file.
type updater struct{ *pack }

// update is one call of it.
type update struct {
	target
	jsonFile
	where schema.Object

	statement Statement
	args      [][]byte
	// columns has each argument's. Those of where come first.
	columns []*column
}

func (up updater) Bind(_ context.Context, call *operation.Call) (err error) {
	u := &update{where: call.Params.Object("where")}
	if u.target, err = up.target(call.Params, true); err != nil {
		return err
	}
	for _, name := range u.where.Names() {
		if err := checkColumn(u.allowed, name); err != nil {
			return err
		}
	}
	call.Bound = u
	u.path, err = workspace.Parse("path", call.Params.Text("path"))
	return err
}

func (up updater) Run(ctx context.Context, conn dialect.Conn, call *operation.Call) (result operation.Result, err error) {
	u := call.Bound.(*update)
	err = up.withTable(ctx, conn, call, u.target, "select from %s", func(t *table) error {
		if err := u.build(ctx, t, call); err != nil {
			return unstarted(err)
		}
		done, err := t.run(ctx, &u.statement, u.args...)
		switch result.Count = done.Count; {
		case done.Refusal != nil:
			return u.explain(done.Refusal)
		case done.Count > 1: // A key does not hold across the tables that inherit from this one.
			return &operation.Error{Code: "LIMIT_EXCEEDED", Message: "where matches several rows, and an update changes at most one"}
		}
		return err
	})
	return result, err
}

func (u *update) build(ctx context.Context, t *table, call *operation.Call) error {
	if err := u.find(ctx, t, call); err != nil {
		return err
	}
	conditions, err := u.conditions()
	if err != nil {
		return err
	}
	assignments, err := u.assignments(ctx)
	u.statement.SQL = "update " + t.relation.SQL() + " set " + strings.Join(assignments, ", ") + " where " + strings.Join(conditions, " and ")
	return err
}

// bind adds an argument, and returns SQL for it.
func (u *update) bind(c *column, v pgvalue.Value) (sql string, err error) {
	u.columns = append(u.columns, c)
	var arg []byte
	if v.Form != pgvalue.Null {
		if arg, err = u.table.spell([]byte{}, c, v, spelling.Style{}); err != nil {
			problem := u.problem(len(u.args), err.Error())
			return "", tool.Invalid(problem.Name, problem.Problem)
		}
	}
	oid, sql := c.typ.Param(len(u.args) + 1)
	u.args, u.statement.Params = append(u.args, arg), append(u.statement.Params, oid)
	return sql, nil
}

// problem says where in the input an argument is, and what is wrong with it.
func (u *update) problem(argument int, what string) schema.FieldProblem {
	name := u.columns[argument].Name
	if argument < len(u.where) {
		return schema.FieldProblem{Name: "where." + name, Problem: what}
	}
	return u.path.Invalid("has a value for " + tool.Cite(name) + " that " + what).Fields[0]
}

func (u *update) conditions() (conditions []string, _ error) {
	t := u.table
	for _, name := range u.where.Names() {
		c := t.byName[name]
		if c == nil {
			return nil, tool.Invalid("where", "has "+t.unknown(name))
		}
		value, err := u.bind(c, valueOf(u.where.Get(name)))
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, c.equals(value))
	}
	var keys []string
	for _, key := range t.relation.Keys {
		if !slices.ContainsFunc(key.Columns, func(name string) bool { return u.where.Get(name) == nil }) {
			return conditions, nil
		}
		if !slices.ContainsFunc(key.Columns, func(name string) bool { return checkColumn(t.allowed, name) != nil }) {
			keys = append(keys, "("+strings.Join(key.Columns, ", ")+")")
		}
	}
	if keys == nil {
		return nil, tool.Invalid("where", "must give a whole primary or unique key, and this table has none within allowed_columns")
	}
	return nil, tool.Invalid("where", "must give a whole primary or unique key: "+strings.Join(keys, " or "))
}

// equals compares with the operator of the column's own type, whatever the search path is.
func (c *column) equals(value string) string {
	name, home := catalog.Quote(c.Name), "pg_catalog"
	if c.typ.OID != c.TypeOID && c.typ.Nameable { // A domain over an enum has no operators.
		name += "::" + c.typ.SQL
	}
	if e := c.Extension; e != nil && slices.ContainsFunc(e.Operators, func(o catalog.Operator) bool { return o.Name == "=" }) {
		home = catalog.Quote(e.Schema)
	}
	return name + " operator(" + home + ".=) " + value
}

func (u *update) assignments(ctx context.Context) (assignments []string, _ error) {
	isArray, err := u.pass(ctx, func(members []jsonin.Member, line int64) error {
		if assignments != nil {
			return io.EOF
		}
		for _, m := range members {
			c, err := u.column(m.Name, line, func(c *column) bool { return c.Update })
			if err != nil {
				return err
			}
			value, err := u.bind(c, pgvalue.FromJSON(m.JSON))
			if err != nil {
				return err
			}
			assignments = append(assignments, catalog.Quote(c.Name)+" = "+value)
		}
		return nil
	})
	if err == nil && (isArray || assignments == nil) {
		err = u.path.Invalid("must hold one object, with a new value for at least one column")
	}
	return assignments, err
}

func (u *update) explain(refusal *Refusal) error {
	var argument *column
	if refusal.Param >= 0 {
		argument = u.columns[refusal.Param]
	}
	r, isTheRows := u.table.explain(refusal, argument)
	if !isTheRows || endsTheCall(refusal) {
		return refusal.Err
	}
	e := r.failure("the row was not updated: " + r.Message)
	if r.Code == foreignKey {
		e.Message = "the row was not updated: the change would break a foreign key"
	}
	if argument != nil {
		e.Fields = append(e.Fields, u.problem(refusal.Param, "is not valid for its column"))
	} else if r.Column != "" {
		e.Message += ", in the column " + tool.Cite(r.Column)
	}
	return e
}
