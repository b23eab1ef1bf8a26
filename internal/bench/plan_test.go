package bench

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

const planStart = `{"plan":{"from":{"schema":"public","relation":"orders"},"where":{"op":"<=","args":[{"column":"id"},{"value":%d}]},`

// plans are the inputs of the query tool, each with a %d for the last id.
var plans = map[string]string{
	"orders": planStart + `"select":[{"column":"id"},{"column":"customer"},{"column":"email"},{"column":"quantity"},{"column":"total"},` +
		`{"column":"weight"},{"column":"placed"},{"column":"note"}],"order_by":[{"column":"id"}]}}`,
	"totals": planStart + `"select":[{"column":"quantity"},{"fn":"sum","args":[{"column":"total"}]},{"fn":"count"}],` +
		`"group_by":[{"column":"quantity"}],"order_by":[{"column":"sum","desc":true},{"column":"quantity"}],"limit":10}}`,
}

// caller calls a capability with JSON, as an adapter does, and keeps its last result.
func caller(b *testing.B, reg *onprest.Registry, name, params string, result *[]byte) func() error {
	b.Helper()
	c, err := reg.Capability(name)
	if err != nil {
		b.Fatal(err)
	}
	data := []byte(params)
	return func() error {
		res, err := c.CallJSON(b.Context(), data)
		if err == nil {
			*result = res.JSON()
		}
		return err
	}
}

// BenchmarkPlan sets a reviewed statement against the plan that says the same, with a
// warm cache. x-plan is how many times as long the plan takes.
func BenchmarkPlan(b *testing.B) {
	const totals = "select quantity, sum(total) as sum, count(*) as count from orders where id <= :last group by quantity order by sum desc, quantity limit 10"
	reg := dialecttest.Load(b, withPack(newOrders(b, "postgres").Config(
		readCapability("orders", selectOrders, "", "data: {}")+readCapability("totals", totals, "", "data: {}"))))
	for _, c := range []struct {
		name string
		last int
	}{{"orders", 1}, {"orders", 100}, {"orders", 10_000}, {"totals", 100}} {
		b.Run(fmt.Sprint(c.name, "/", c.last), func(b *testing.B) {
			var reviewed, planned []byte
			race(b, runner{"reviewed", caller(b, reg, c.name, input{Last: c.last}.json(), &reviewed)},
				runner{"plan", caller(b, reg, "pg_query", fmt.Sprintf(plans[c.name], c.last), &planned)})
			if !bytes.Equal(reviewed, planned) {
				b.Fatalf("the plan gave %.200s, and the statement %.200s", planned, reviewed)
			}
		})
	}
}

// BenchmarkSchemaDetails describes 2,000 tables, each with keys and a default, in one result.
func BenchmarkSchemaDetails(b *testing.B) {
	db := testdb.New(b, "postgres")
	db.Exec(b, "create table t0 (id serial primary key)")
	for i := 1; i < 2000; i++ {
		db.Exec(b, fmt.Sprintf("create table t%d (id serial primary key, parent integer references t%d, code varchar(9) unique, day date default now())", i, i-1))
	}
	var result []byte
	details := caller(b, dialecttest.Load(b, withPack(db.Config(""))), "pg_get_schema_details", `{"schema":"public","include_indexes":true}`, &result)
	for b.Loop() {
		if err := details(); err != nil || !bytes.HasSuffix(result, []byte(`"count":2000}`)) {
			b.Fatalf("got %d bytes: %v", len(result), err)
		}
	}
}
