package bench

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// command builds onprest once. TestMain removes it.
var (
	commandFolder string
	command       = sync.OnceValues(func() (program string, err error) {
		if commandFolder, err = os.MkdirTemp("", "onprest-bench"); err != nil {
			return "", err
		}
		program = filepath.Join(commandFolder, "onprest")
		if out, err := exec.Command("go", "build", "-o", program, "../../cmd/onprest").CombinedOutput(); err != nil {
			return "", fmt.Errorf("go build: %w\n%s", err, out)
		}
		return program, nil
	})
)

// installed returns the command, and a folder that holds the job's capability file.
func (j *job) installed(b *testing.B) (program, folder string) {
	folder = b.TempDir()
	program, err := command()
	if err == nil {
		err = os.CopyFS(folder, j.file.FS)
	}
	if err != nil {
		b.Fatal(err)
	}
	return program, folder
}

// byCommand is a whole process of onprest call, which also reads and checks the file.
func (j *job) byCommand(b *testing.B) way {
	program, folder := j.installed(b)
	return process(b, "onprest", program, "call", "-f", filepath.Join(folder, "capability.yaml"), j.capability, j.input.json(),
		"--context", tenantKey+"="+tenant, "--workspace", j.workspace)
}

// byClient is a whole process of psql, mariadb or sqlite3.
func (j *job) byClient(b *testing.B) way {
	s := j.db.Source
	var w way
	switch driver, url := dsn(j.db); driver {
	case "pgx":
		// Debian's psql on PATH is a Perl script that finds this one, and would be timed with it.
		direct, _ := filepath.Glob("/usr/lib/postgresql/*/bin/psql")
		w = process(b, "client", append(direct, "psql")[0], "--no-psqlrc", "--csv", "--tuples-only", "--quiet", "--command", j.script, url)
	case "mysql":
		w = process(b, "client", "mariadb", "--no-defaults", "--skip-ssl", "--batch", "--skip-column-names", "--default-character-set=utf8mb4", "--execute", j.script,
			fmt.Sprint("--host=", s["host"]), fmt.Sprint("--port=", s["port"]), fmt.Sprint("--user=", s["user"]), fmt.Sprint("--password=", s["password"]), fmt.Sprint(s["name"]))
	default:
		w = process(b, "client", "sqlite3", "-init", os.DevNull, "-batch", "-csv", "-cmd", ".timeout 5000", fmt.Sprint(s["path"]), j.script)
	}
	w.rowMark = "\n"
	return w
}

func process(b *testing.B, name, program string, args ...string) way {
	program, err := exec.LookPath(program)
	if err != nil {
		b.Skip(err)
	}
	return way{name: name, ask: func(answer io.Writer) error {
		var complaint bytes.Buffer
		cmd := exec.CommandContext(b.Context(), program, args...)
		cmd.Stdout, cmd.Stderr = answer, &complaint
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%w: %.300s", err, &complaint)
		}
		return nil
	}}
}
