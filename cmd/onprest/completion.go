package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onprest-go/onprest"
)

// addCompletionCommand adds cobra's own, with an example. It is made runnable
// because otherwise an unknown shell prints help and counts as a success.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	cmd.Short = "Print the script that completes commands, capabilities and parameters in a shell"
	cmd.Example = "  source <(onprest completion bash)"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// completeCapability offers the file's capabilities, then perhaps the chosen one's parameters.
// It never connects, and offers nothing for a file with problems.
func completeCapability(cfg *onprest.Config, withParameters bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		offline := *cfg
		offline.Offline = true
		reg, err := onprest.LoadContext(cmd.Context(), offline)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer reg.Close()
		var offers []cobra.Completion
		offer := func(word, description string) {
			if strings.HasPrefix(word, prefix) {
				offers = append(offers, cobra.CompletionWithDesc(harmless(word), harmless(gist(description))))
			}
		}
		if len(args) == 0 {
			for _, c := range reg.Capabilities() {
				offer(c.Name(), c.Description())
			}
			return offers, cobra.ShellCompDirectiveNoFileComp
		}
		if c, err := reg.Capability(args[0]); err == nil && withParameters {
			for _, p := range parametersOf(c) {
				if !slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, p.name+"=") }) {
					offer(p.name+"=", p.description)
				}
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}
