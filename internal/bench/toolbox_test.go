package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Toolbox gets a pool as large as onprest's.
const toolboxConfig = `kind: source
name: primary
type: postgres
host: %s
port: %d
database: %s
user: %s
password: %q
queryParams: {sslmode: disable, pool_max_conns: "16"}
---
kind: tool
name: read
type: postgres-sql
source: primary
description: The first orders.
statement: %q
parameters: [{name: last, type: integer, description: The last id.}]
`

// BenchmarkToolbox times onprest serve beside Google's MCP Toolbox, each in a
// process of its own. ONPREST_BENCH_TOOLBOX names Toolbox's binary.
func BenchmarkToolbox(b *testing.B) {
	toolbox := os.Getenv("ONPREST_BENCH_TOOLBOX")
	if toolbox == "" {
		b.Skip("ONPREST_BENCH_TOOLBOX is not set")
	}
	db := newOrders(b, "postgres")
	program, folder := readingOrders(b, db, 1).installed(b)
	s := db.Source
	config := fmt.Appendf(nil, toolboxConfig, s["host"], s["port"], s["name"], s["user"], s["password"], strings.Replace(selectOrders, ":last", "$1", 1))
	if err := os.WriteFile(filepath.Join(folder, "tools.yaml"), config, 0o600); err != nil {
		b.Fatal(err)
	}
	b.Setenv("ONPREST_TOKEN", token)
	ours := startServer(b, folder, program, "serve")
	// At its default level Toolbox would log every request, and onprest does not.
	theirs := startServer(b, folder, toolbox, "--config", "tools.yaml", "--address", "127.0.0.1", "--disable-version-check", "--enable-api", "--log-level", "error")
	for _, rows := range sizes {
		j := &job{capability: "read", input: input{Last: rows}, count: rows, callers: 8}
		b.Run(fmt.Sprint("http/", rows), func(b *testing.B) {
			j.race(b, j.overHTTP(b, "onprest", ours+"/capabilities/read"), foreign(j.overHTTP(b, "toolbox", theirs+"/api/tool/read/invoke")))
		})
		b.Run(fmt.Sprint("mcp/", rows), func(b *testing.B) {
			j.race(b, j.overMCP(b, "onprest", ours+"/mcp"), foreign(j.overMCP(b, "toolbox", theirs+"/mcp")))
		})
	}
}

func foreign(w way) way {
	w.rowMark = "@example.com"
	return w
}

// startServer runs a program with a free --port until the benchmark ends, and returns its URL.
func startServer(b *testing.B, folder, program string, args ...string) string {
	b.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	cmd := exec.Command(program, append(args, "--port", fmt.Sprint(address.Port))...)
	cmd.Dir, cmd.Stderr = folder, os.Stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			conn.Close()
			return "http://" + address.String()
		}
	}
	b.Fatalf("%s does not listen on %s", program, address)
	return ""
}
