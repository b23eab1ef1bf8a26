package testdb

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Declare returns the YAML of a capability that publishes every column. properties and policy go between braces.
func Declare(name, sql, properties, policy string) string {
	return fmt.Sprintf("%s:\n  executor: {sql: %q}\n  input: {properties: {%s}}\n  policy: {%s}\n  output: {data: {}}\n", name, sql, properties, policy)
}

// ReadText returns a file of the repository, with the line ends that it has on Unix.
func ReadText(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
