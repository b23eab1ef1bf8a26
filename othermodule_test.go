package onprest_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onprest-go/onprest/internal/testdb"
)

// The examples run in a module that fetches this one with git, as a user's does.
// Its other dependencies come from this machine's module cache, so there is no network.
func TestAnotherModuleCanDependOnIt(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil || testing.Short() {
		t.Skip("it needs git, and compiles SQLite")
	}
	const module = "github.com/onprest-go/onprest"
	// Under a git hook, those variables would name the real repository.
	scratch, env := t.TempDir(), slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	repository, service := filepath.Join(scratch, "onprest.git"), filepath.Join(scratch, "service")
	run := func(dir, program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	fileURL := func(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }
	downloads := filepath.Join(run(".", "go", "env", "GOMODCACHE"), "cache", "download")
	env = append(env,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url."+fileURL(repository)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOPROXY="+fileURL(downloads), "GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local",
		// The made-up version stays out of the real module cache. With -trimpath the build cache serves all the same.
		"GOMODCACHE="+filepath.Join(scratch, "modules"), "GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=mod -modcacherw -trimpath",
	)

	git := []string{"--git-dir=" + repository, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	run(".", "git", append(git, "init", "--quiet", "--bare")...)
	run(".", "git", append(git, "--work-tree=.", "add", ".")...)
	run(".", "git", append(git, "--work-tree=.", "commit", "--quiet", "--message=The working tree")...)
	run(".", "git", append(git, "tag", "v0.0.1")...)

	if err := errors.Join(
		os.CopyFS(filepath.Join(service, "testdata", "service"), os.DirFS("testdata/service")),
		os.CopyFS(filepath.Join(service, "testdata", "quickstart"), os.DirFS("testdata/quickstart")),
		os.WriteFile(filepath.Join(service, "example_test.go"), []byte(testdb.ReadText(t, "example_test.go")), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	run(service, "go", "mod", "init", "example.com/service")
	run(service, "go", "mod", "edit", "-require="+module+"@v0.0.1")
	out := run(service, "go", "test", "-v", "-vet=off", ".")
	for _, use := range []string{"service", "handler", "unitTest"} {
		if !strings.Contains(out, "--- PASS: Example_"+use) {
			t.Errorf("Example_%s did not run:\n%s", use, out)
		}
	}
}
