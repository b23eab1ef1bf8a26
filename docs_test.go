package onprest_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/mysql"
	"github.com/onprest-go/onprest/dialect/oracle"
	"github.com/onprest-go/onprest/dialect/postgres"
	"github.com/onprest-go/onprest/dialect/sqlite"
	"github.com/onprest-go/onprest/dialect/sqlserver"
	"github.com/onprest-go/onprest/internal/testdb"
)

// filesEndingIn returns the text of the repository's files, by path.
func filesEndingIn(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, suffix) {
			files[name] = testdb.ReadText(t, name)
		}
		return err
	}); err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func blocksIn(markdown, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(markdown, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestPagesQuoteCheckedGo(t *testing.T) {
	squeezed := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var all strings.Builder
	for _, code := range filesEndingIn(t, "_test.go") {
		all.WriteString(squeezed(code))
	}
	for name, page := range filesEndingIn(t, ".md") {
		for _, block := range blocksIn(page, "go") {
			for part := range strings.SplitSeq(block, "\n\n") {
				if !strings.Contains(all.String(), squeezed(part)) {
					t.Errorf("%s shows this, which no test or example has:\n%s", name, part)
				}
			}
		}
		for _, test := range regexp.MustCompile("`((?:Test|Benchmark|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(all.String(), "func "+test[1]+"(") {
				t.Errorf("%s names %s, which does not exist", name, test[1])
			}
		}
	}
}

// A block that begins with a top-level key is completed to a whole file.
func TestPagesShowFilesThatLoad(t *testing.T) {
	loaded := 0
	for name, page := range filesEndingIn(t, ".md") {
		for _, file := range blocksIn(page, "yaml") {
			has := func(key string) bool { return strings.Contains("\n"+file, "\n"+key+":") }
			switch {
			case !has("sources") && (has("capabilities") || has("toolpacks")):
				file += "sources: {databases: {primary: {driver: postgres}}}\n"
			case !has("sources"):
				continue
			case !has("capabilities") && !has("toolpacks"):
				file += "capabilities: {a: {executor: {sql: select 1 as n from t}, output: {data: {}}}}\n"
			}
			loaded++
			if _, err := onprest.Load(onprest.Config{
				FS: fstest.MapFS{"capability.yaml": {Data: []byte(file)}}, Offline: true,
				Dialects: []dialect.Dialect{postgres.New(), mysql.New(), sqlite.New(), sqlserver.New(), oracle.New()},
			}); err != nil {
				t.Errorf("%s: %v\n%s", name, err, file)
			}
		}
	}
	if loaded == 0 {
		t.Error("no page shows a file")
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := filesEndingIn(t, ".md")
	anchors := map[string]bool{}
	for name, page := range pages {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			anchors[name+"#"+strings.ReplaceAll(words, " ", "-")] = true
		}
	}
	for name, page := range pages {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(page, "code")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(prose, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !anchors[target+link[2]] {
				t.Errorf("%s links to %s%s, which does not exist", name, link[1], link[2])
			}
		}
	}
}
