package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/dialect/mysql"
	"github.com/onprest-go/onprest/dialect/oracle"
	"github.com/onprest-go/onprest/dialect/postgres"
	"github.com/onprest-go/onprest/dialect/sqlite"
	"github.com/onprest-go/onprest/dialect/sqlserver"
)

// newConfig returns what cmd will load, and gives cmd the flag that names the file.
func newConfig(cmd *cobra.Command) *onprest.Config {
	cfg := &onprest.Config{Dialects: []dialect.Dialect{postgres.New(), mysql.New(), sqlserver.New(), oracle.New(), sqlite.New()}}
	cmd.Flags().StringVarP(&cfg.File, "file", "f", "capability.yaml", "the capability `FILE`")
	cobra.CheckErr(cmd.MarkFlagFilename("file", "yaml", "yml"))
	return cfg
}

func load(ctx context.Context, cmd *cobra.Command, cfg onprest.Config) (*onprest.Registry, error) {
	reg, err := onprest.LoadContext(ctx, cfg)
	return reg, loadFailure(ctx, cmd, cfg.File, err)
}

// loadOne loads the file, and has only the named capability's database check only that one.
func loadOne(ctx context.Context, cmd *cobra.Command, cfg onprest.Config, name string) (*onprest.Registry, *onprest.Capability, error) {
	cfg.LazyCheck = true
	reg, err := load(ctx, cmd, cfg)
	if err != nil {
		return nil, nil, err
	}
	c, err := findCapability(reg, name)
	if err == nil {
		err = loadFailure(ctx, cmd, cfg.File, c.Check(ctx))
	}
	if err != nil {
		_ = reg.Close() // The failure matters more.
		return nil, nil, err
	}
	return reg, c, nil
}

// loadFailure prints a file's problems in the form that editors can jump to, and words any other error.
func loadFailure(ctx context.Context, cmd *cobra.Command, file string, err error) error {
	if wrong, ok := errors.AsType[*onprest.LoadError](err); ok {
		for _, problem := range wrong.Problems {
			notify(cmd, "%s", harmless(problem.String()))
		}
		return errReported
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; name the capability file with -f", file)
	case ctx.Err() != nil:
		return fmt.Errorf("loading %s: %w", file, context.Cause(ctx))
	default:
		return withoutPackageName(err)
	}
}

// withoutPackageName keeps a message of the library's from saying "onprest:" twice.
func withoutPackageName(err error) error {
	return errors.New(strings.TrimPrefix(err.Error(), "onprest: "))
}

// interruptible returns a context that Ctrl-C cancels. Until stop is called, no
// further Ctrl-C ends the process, so a write has the time to learn its outcome.
func interruptible(cmd *cobra.Command) (ctx context.Context, stop context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}
