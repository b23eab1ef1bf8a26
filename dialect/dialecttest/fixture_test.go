package dialecttest

import (
	"slices"
	"strings"
	"testing"
)

func TestAFixtureCanLeaveOutASharedCase(t *testing.T) {
	const name = "text is not cut to fit"
	own, err := fixtures.ReadFile("fixtures/sqlite.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for without, want := range map[string]bool{"": true, name: false} {
		f, err := NewFixture("mine", slices.Concat(own, []byte("\nwithout: ["+without+"]")))
		if err != nil {
			t.Fatal(err)
		}
		if has := slices.ContainsFunc(f.cases, func(c testCase) bool { return c.Name == name }); has != want {
			t.Errorf("without [%s], having the case is %t", without, has)
		}
	}
	if _, err := NewFixture("mine", slices.Concat(own, []byte("\nwithout: [nothing]"))); err == nil || !strings.Contains(err.Error(), "no shared case") {
		t.Errorf("an unknown name gave %v", err)
	}
}
