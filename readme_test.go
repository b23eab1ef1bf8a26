package onprest_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/postgres"
	"github.com/onprest-go/onprest/internal/testdb"
)

const quickStartFile = "testdata/quickstart/capability.yaml"

func TestReadmeQuotesCheckedFiles(t *testing.T) {
	file := readmeBlock(t, "The file", "yaml")
	if !strings.HasPrefix(testdb.ReadText(t, quickStartFile), file) {
		t.Errorf("%s does not start with the README's file:\n%s", quickStartFile, file)
	}

	_, example, _ := strings.Cut(testdb.ReadText(t, "example_test.go"), "func Example() {")
	example, _, _ = strings.Cut(example, "\n}\n")
	example = strings.ReplaceAll(example, "\n\t", "\n") + "\n"
	shown := "\n" + readmeBlock(t, "The call", "go") + "// Output:\n// " + readmeBlock(t, "The call", "json")
	if shown != example {
		t.Errorf("the README shows:\n%s\nbut Example is:\n%s", shown, example)
	}
}

func TestReadmePostgresSourceFitsTheQuickStart(t *testing.T) {
	_, capabilities, _ := strings.Cut(testdb.ReadText(t, quickStartFile), "\ncapabilities:")
	file := readmeBlock(t, "Point it at PostgreSQL", "yaml") + "capabilities:" + capabilities
	reg, err := onprest.Load(onprest.Config{
		FS:       fstest.MapFS{"capability.yaml": {Data: []byte(file)}},
		Dialects: []dialect.Dialect{postgres.New()},
		Offline:  true,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer reg.Close()
	if _, err := reg.Capability("get_customer"); err != nil {
		t.Error(err)
	}
}

// readmeBlock returns the first code block in this language after a heading.
func readmeBlock(t *testing.T, heading, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(testdb.ReadText(t, "README.md"), "# "+heading+"\n")
	return codeBlocks(t, section, language)[0]
}

// codeBlocks returns the blocks in this language, of which there is at least one.
func codeBlocks(t *testing.T, markdown, language string) (blocks []string) {
	t.Helper()
	blocks = blocksIn(markdown, language)
	if blocks == nil {
		t.Fatalf("there is no %s block in %.80q", language, markdown)
	}
	return blocks
}
