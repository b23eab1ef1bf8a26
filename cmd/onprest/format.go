package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// format is the value of --format.
type format string

const (
	formatJSON  format = "json"
	formatTable format = "table"
	formatCSV   format = "csv"
)

var formatNames = []string{string(formatJSON), string(formatTable), string(formatCSV)}

func addFormatFlag(cmd *cobra.Command, f *format) {
	cmd.Flags().Var(f, "format", "how to print the result (default: table on a terminal, otherwise json)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formatNames, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return strings.Join(formatNames, "|") }

func (f *format) Set(name string) error {
	if !slices.Contains(formatNames, name) {
		return fmt.Errorf("choose one of %s", strings.Join(formatNames, ", "))
	}
	*f = format(name)
	return nil
}

func defaultFormat(w io.Writer) format {
	if isTerminal(w) {
		return formatTable
	}
	return formatJSON
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func printJSON(w io.Writer, document []byte) error {
	_, err := w.Write(harmlessJSON(document))
	if err == nil {
		_, err = io.WriteString(w, "\n")
	}
	return err
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
