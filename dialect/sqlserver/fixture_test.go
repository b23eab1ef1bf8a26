package sqlserver_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/sqlserver"
	"github.com/onprest-go/onprest/internal/testdb"
)

// fixtureFile is what of a fixture is SQL, or makes a capability.
type fixtureFile struct {
	Words         map[string]string
	Tables, Reset []string
	Cases         []fixtureCase
}

type fixtureCase struct {
	Name, SQL, Refused, Query        string
	Except, Setup, Before            []string
	Executor, Input, Columns, Policy map[string]any
	Source                           dialecttest.Keys
	Then                             []fixtureCase
}

func decodeFixture(t *testing.T, text string) (f fixtureFile) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &f); err != nil {
		t.Fatal(err)
	}
	return f
}

// Most runs have no server, and the stand-in neither runs every case nor minds SQLite's syntax.
func TestFixtureIsTransactSQLAndLoadsOffline(t *testing.T) {
	own, text := decodeFixture(t, testdb.ReadText(t, fixtures+"sqlserver.yaml")), testdb.ReadText(t, fixtures+"common.yaml")
	for word, sql := range own.Words {
		text = strings.ReplaceAll(text, "{{"+word+"}}", sql)
	}
	if strings.Contains(text, "{{") {
		t.Fatal("a word is not filled in")
	}
	common := decodeFixture(t, text)
	create, grant, drop := lifeOf("onprest_x", "password")
	batches := slices.Concat(create, grant, drop, common.Tables, common.Reset, own.Tables)
	for _, word := range []string{"session", "kill", "sessions", "running"} {
		batches = append(batches, strings.ReplaceAll(own.Words[word], "{{id}}", "51"))
	}
	for _, c := range append(common.Cases, own.Cases...) {
		if slices.Contains(c.Except, "sqlserver") {
			continue
		}
		for _, call := range append(c.Then, c) {
			batches = append(slices.Concat(batches, call.Setup, call.Before), call.Query)
		}
		if c.Refused == "" {
			t.Run(c.Name, c.loadOffline)
			batches = append(batches, render(t, c.SQL, 101))
		}
	}
	for _, batch := range batches {
		if _, err := parse(batch); err != nil {
			t.Errorf("teesql refuses %q: %v", batch, err)
		}
	}
}

func (c fixtureCase) loadOffline(t *testing.T) {
	executor, output := keys{"sql": c.SQL}, keys{"data": keys{}}
	maps.Copy(executor, c.Executor)
	capability := keys{"executor": executor, "output": output}
	if c.Input != nil {
		capability["input"] = keys{"properties": c.Input}
	}
	if c.Columns != nil {
		output["items"] = keys{"properties": c.Columns}
	}
	if c.Policy != nil {
		capability["policy"] = c.Policy
	}
	text, err := json.Marshal(capability)
	if err != nil {
		t.Fatal(err)
	}
	db := dialecttest.Database{Dialect: sqlserver.New(), Source: keys{"driver": "sqlserver", "host": "localhost", "name": "crm", "user": "app"}}
	cfg := db.With(c.Source).Config("one: " + string(text))
	cfg.Offline = true
	dialecttest.Load(t, cfg)
}
