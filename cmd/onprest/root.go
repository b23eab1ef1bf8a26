package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "onprest",
		Short: "Check, call and serve the reviewed database operations of a capability file",
		Example: `  onprest validate
  onprest list
  onprest call get_customer customer_id=1`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Declared here so that it does not take -v, which is --verbose in call.
	root.Flags().Bool("version", false, "print the version")
	root.AddCommand(newValidateCommand(), newListCommand(), newDescribeCommand(), newCallCommand(), newServeCommand(), newMCPCommand())
	addCompletionCommand(root)
	addHelpCommand(root)
	return root
}

// addHelpCommand adds cobra's own, which would count an unknown topic as a success.
func addHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, err := root.Find([]string{"help"})
	cobra.CheckErr(err)
	help.Example = "  onprest help call"
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}

// version returns the module version that the go command recorded.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
