package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onprest-go/onprest"
)

// caller is what a service would know of whoever calls, taken from flags.
type caller struct {
	workspace string
	values    contextValues
}

func newCaller(cmd *cobra.Command) *caller {
	c := &caller{values: contextValues{}}
	cmd.Flags().StringVar(&c.workspace, "workspace", "", "the `DIR` whose files a tool pack may read, as /")
	cobra.CheckErr(cmd.MarkFlagDirname("workspace"))
	cmd.Flags().Var(c.values, "context", "a value for executor.context or a source's settings; may be repeated")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context", cobra.NoFileCompletions))
	return c
}

// openWorkspace gives cfg the workspace, which stays open until the process ends.
func (c *caller) openWorkspace(cfg *onprest.Config) error {
	if c.workspace == "" {
		return nil
	}
	root, err := os.OpenRoot(c.workspace)
	if err != nil {
		return fmt.Errorf("--workspace must name a folder: %w", err)
	}
	cfg.Workspace = func(context.Context) (fs.FS, error) { return root.FS(), nil }
	return nil
}

// load is [load] with the workspace.
func (c *caller) load(ctx context.Context, cmd *cobra.Command, cfg onprest.Config) (*onprest.Registry, error) {
	if err := c.openWorkspace(&cfg); err != nil {
		return nil, err
	}
	return load(ctx, cmd, cfg)
}

func (c *caller) context(ctx context.Context) context.Context {
	for name, value := range c.values {
		ctx = onprest.WithValue(ctx, name, value)
	}
	return ctx
}

// contextValues is the value of --context.
type contextValues map[string]string

func (v contextValues) String() string { return "" }

func (v contextValues) Type() string { return "name=value" }

func (v contextValues) Set(pair string) error {
	name, value, _ := strings.Cut(pair, "=")
	switch {
	case name == "" || value == "":
		return errors.New("write name=value, with neither empty")
	case v[name] != "":
		return fmt.Errorf("%q is given twice", name)
	}
	v[name] = value
	return nil
}
