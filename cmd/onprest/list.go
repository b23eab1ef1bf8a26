package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onprest-go/onprest"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the capabilities and their parameters",
		Long: `List the capabilities in the file's order. Optional parameters are in brackets.
No database, secret or environment variable is needed.`,
		Example: `  onprest list
  onprest list -f config/capability.yaml`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cfg := newConfig(cmd)
	cfg.Offline = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		reg, err := load(cmd.Context(), cmd, *cfg)
		if err != nil {
			return err
		}
		defer reg.Close()
		t := table{columns: []column{{name: "name"}, {name: "access"}, {name: "parameters"}, {name: "description"}}}
		for _, c := range reg.Capabilities() {
			t.rows = append(t.rows, []string{c.Name(), access(c), signature(c), gist(c.Description())})
		}
		_, err = io.WriteString(cmd.OutOrStdout(), t.String())
		return err
	}
	return cmd
}

func access(c *onprest.Capability) string {
	if c.Writes() {
		return "write"
	}
	return "read"
}

func signature(c *onprest.Capability) string {
	var names []string
	for _, p := range parametersOf(c) {
		if p.optional {
			p.name = "[" + p.name + "]"
		}
		names = append(names, p.name)
	}
	return strings.Join(names, " ")
}

// summary returns the first line of a description.
func summary(description string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	return line
}

// gist is [summary], but only the first sentence of a line that would not fit beside other columns.
func gist(description string) string {
	line := summary(description)
	if sentence, _, several := strings.Cut(line, ". "); several && len(line) > 80 {
		return sentence + "."
	}
	return line
}
