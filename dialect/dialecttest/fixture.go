package dialecttest

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed fixtures
var fixtures embed.FS

// Fixture is the SQL that the suite needs of one engine, and its cases.
type Fixture struct {
	// words fills each {{word}} of the cases that all engines share.
	words  map[string]string
	tables []string
	reset  []string
	cases  []testCase
}

// fixtureFile is the format of the files in the fixtures folder, which describe it.
type fixtureFile struct {
	Words  map[string]string
	Tables []string
	Reset  []string
	Cases  []testCase
	// Without names the shared cases that do not hold for the engine.
	Without []string
}

// BuiltIn returns the fixture of postgres, mysql, mariadb, sqlite, sqlserver or oracle.
func BuiltIn(engine string) *Fixture {
	file := engine
	if engine == "mariadb" {
		file = "mysql"
	}
	own, err := fixtures.ReadFile("fixtures/" + file + ".yaml")
	if err != nil {
		panic(err)
	}
	f, err := NewFixture(engine, own)
	if err != nil {
		panic(err)
	}
	return f
}

// NewFixture joins an engine's own YAML to the cases that all engines share.
// The files in this package's fixtures folder show the format, and postgres.yaml
// explains it. The key without lists the names of shared cases to leave out.
func NewFixture(engine string, own []byte) (*Fixture, error) {
	particular, err := readFixture(own)
	if err != nil {
		return nil, err
	}
	f := &Fixture{words: particular.Words}
	text, _ := fixtures.ReadFile("fixtures/common.yaml")
	common, err := readFixture([]byte(f.fill(string(text))))
	if err != nil {
		return nil, err
	}
	for _, name := range particular.Without {
		i := slices.IndexFunc(common.Cases, func(c testCase) bool { return c.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("dialecttest: fixture: without names %q, which is no shared case", name)
		}
		common.Cases = slices.Delete(common.Cases, i, i+1)
	}
	f.tables, f.reset = slices.Concat(common.Tables, particular.Tables), common.Reset
	f.cases = slices.DeleteFunc(slices.Concat(common.Cases, particular.Cases), func(c testCase) bool {
		return c.Only != "" && c.Only != engine || slices.Contains(c.Except, engine)
	})
	return f, nil
}

func readFixture(text []byte) (file fixtureFile, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		return file, fmt.Errorf("dialecttest: fixture: %w", err)
	}
	return file, nil
}

func (f *Fixture) fill(text string) string {
	for word, sql := range f.words {
		text = strings.ReplaceAll(text, "{{"+word+"}}", sql)
	}
	return text
}
