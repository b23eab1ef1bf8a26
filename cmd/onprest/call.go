package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/onprest-go/onprest"
)

// callCommand is the command line of call.
type callCommand struct {
	cfg     *onprest.Config
	format  format
	verbose bool
	name    string
	input   input
	caller  *caller
	// committed is set once the call has changed the database, which a dry run does not.
	committed bool
}

func newCallCommand() *cobra.Command {
	c := &callCommand{}
	cmd := &cobra.Command{
		Use:   "call NAME [JSON | - | name=value ...]",
		Short: "Call a capability and print its result",
		Long: `Call a capability and print its result: a table on a terminal, JSON otherwise,
or the CSV file of a capability that offers one.

Give the parameters as name=value, as one JSON object, or as - to read that
object from standard input. A value takes its parameter's declared type, so a
string keeps 007 and null as text.

Ctrl-C cancels the call, and the outcome says whether a write took effect.`,
		Example: `  onprest call get_customer customer_id=1
  onprest call update_customer_name '{"customer_id": 1, "name": "Example Ltd"}'
  onprest call get_customer - --format json < params.json
  onprest call export_orders --format csv --context tenant_id=7 > orders.csv`,
		Args: c.parse,
		RunE: c.run,
	}
	c.cfg, c.caller = newConfig(cmd), newCaller(cmd)
	cmd.ValidArgsFunction = completeCapability(c.cfg, true)
	addFormatFlag(cmd, &c.format)
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "print a failure's cause, which may quote SQL and values")
	return cmd
}

func (c *callCommand) parse(_ *cobra.Command, args []string) (err error) {
	if len(args) == 0 {
		return errors.New("call needs a capability's name; 'onprest list' shows them")
	}
	c.name = args[0]
	c.input, err = parseInput(args[1:])
	return err
}

func (c *callCommand) run(cmd *cobra.Command, _ []string) error {
	chosen := c.format
	c.format = cmp.Or(chosen, defaultFormat(cmd.OutOrStdout()))
	if err := c.input.read(cmd.InOrStdin()); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	result, err := c.call(ctx, cmd, chosen)
	if failure, ok := errors.AsType[*onprest.Error](err); ok {
		reportFailure(cmd, failure, c.format, c.verbose)
		return errReported
	}
	if err != nil || c.format == formatCSV {
		return err
	}
	stop() // Printing can block for as long as the reader likes.
	err = c.print(cmd.OutOrStdout(), result)
	if err != nil && c.committed {
		// A script that saw a failure might repeat the write.
		notify(cmd, "onprest: %s: the write was committed (%s), but its result could not be printed: %v",
			c.name, counted(result.Count(), "row", "rows"), err)
		return nil
	}
	return err
}

// call returns no result for a file, which it prints as the rows arrive.
func (c *callCommand) call(ctx context.Context, cmd *cobra.Command, chosen format) (*onprest.Result, error) {
	c.cfg.Observe = func(_ context.Context, e onprest.Event) { c.committed = e.Outcome == onprest.OutcomeCommitted }
	if err := c.caller.openWorkspace(c.cfg); err != nil {
		return nil, err
	}
	reg, capability, err := loadOne(ctx, cmd, *c.cfg, c.name)
	if err != nil && ctx.Err() != nil {
		err = &onprest.Error{
			Capability: c.name, Code: onprest.CodeCanceled, Outcome: onprest.OutcomeNotStarted,
			Message: "the call was canceled while the file was loading",
		}
	}
	if err != nil {
		return nil, err
	}
	defer reg.Close()
	params, err := c.input.params(capability)
	if err != nil {
		return nil, err
	}
	if ctx = c.caller.context(ctx); chosen == formatCSV || chosen == "" && !capability.OffersJSON() {
		c.format = formatCSV
		return nil, printFile(ctx, cmd, capability, params, c.verbose)
	}
	ctx, erase := showProgress(ctx, cmd.ErrOrStderr())
	defer erase()
	return capability.CallJSON(ctx, params)
}

func (c *callCommand) print(w io.Writer, result *onprest.Result) error {
	if c.format == formatJSON {
		return printJSON(w, result.JSON())
	}
	return printResultTable(w, result, c.committed)
}
