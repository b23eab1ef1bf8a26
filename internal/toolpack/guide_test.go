package toolpack_test

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/dialect/postgres"
	"github.com/onprest-go/onprest/internal/testdb"
)

// An example's fence names its tool.
var example = regexp.MustCompile("(?s)```json ?(\\w*)\n(.*?)```")

func TestExamplesGiveRows(t *testing.T) {
	db := testdb.Of(newShop(t))
	reg := load(t, db, "policy: {readonly: false, timeout: 60s}")
	query, _ := reg.Capability("pg_query")
	guide, err := fs.ReadFile(query.Guide(), "SKILL.md")
	if _, missing := fs.Stat(postgres.Guide(), "SKILL.md"); err != nil || missing != nil {
		t.Fatal(err, missing)
	}
	skill, page := strings.ReplaceAll(string(guide), "\r\n", "\n"), testdb.ReadText(t, "../../docs/tool-pack.md")
	if !regexp.MustCompile(`^---\nname: [a-z-]{1,64}\ndescription: [^:\n]{1,1000}\n---\n`).MatchString(skill) {
		t.Error("SKILL.md does not start with a skill's name and description")
	}
	examples := example.FindAllStringSubmatch(skill+page, -1)
	if len(examples) < 5 {
		t.Errorf("found only %d examples", len(examples))
	}
	for _, e := range append(examples, []string{"", "query", string(query.Examples()[0])}) {
		if got := call(t.Context(), t, reg, e[1], e[2]); !regexp.MustCompile(`"count":[1-9]`).MatchString(got) {
			t.Errorf("%s gave %s", e[2], got)
		}
	}

	_, pack, _ := strings.Cut(page, "```yaml\ntoolpacks:\n")
	pack, _, _ = strings.Cut(pack, "```")
	if _, err := dialecttest.Load(t, configure(db, patient, pack)).Capability("postgres_query"); err != nil {
		t.Error(err)
	}
}
