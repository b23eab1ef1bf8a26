package onprest

import (
	"context"
	"errors"
	"io"

	"github.com/onprest-go/onprest/internal/output"
)

// CSVFilename returns the name of the file that it offers, or "" if it offers none.
// The name holds no path separator and no control character.
func (c *Capability) CSVFilename() string {
	if file := c.spec.Output.File; file != nil {
		return file.Filename
	}
	return ""
}

// WriteCSV runs it, writes its rows to w as a CSV file in flat memory, and
// returns how many there were. Every error is an [*Error]; if w failed, that is its cause.
//
// Nothing is written until there are 64 KB, or the file is whole. After an error,
// what w has received is not the whole file, and must be thrown away. More rows than
// max_rows are [CodeLimitExceeded].
//
// The timeout covers the time that w takes while rows are still being read. When it
// ends, the connection is freed even if w blocks, but WriteCSV returns only when w does.
func (c *Capability) WriteCSV(ctx context.Context, w io.Writer, params Params) (rows int64, err error) {
	return c.callCSV(ctx, w, c.fromGo(params))
}

// CallCSV is [Capability.WriteCSV] with the parameters as for [Capability.CallJSON].
func (c *Capability) CallCSV(ctx context.Context, w io.Writer, params []byte) (rows int64, err error) {
	return c.callCSV(ctx, w, c.fromJSON(params))
}

func (c *Capability) callCSV(ctx context.Context, w io.Writer, in input) (int64, error) {
	if c.spec.Output.File == nil {
		in = refused("this capability offers no CSV file")
	}
	bounded, cancel := context.WithTimeout(ctx, c.spec.Policy.Timeout)
	defer cancel()
	to := &destination{w: w}
	file := output.NewCSV(c.spec.Output.File, c.spec.Policy.MaxOutputBytes, func(chunk []byte) error { return to.write(bounded, chunk) })
	defer file.Release()
	defer to.wait()
	flush := func() error {
		to.direct = true
		return file.Flush()
	}
	x := &execution{Capability: c, input: in, writer: whole{file, c}, streams: true, after: flush}
	result, err := x.execute(ctx)
	if err != nil {
		return 0, err
	}
	return result.count, nil
}

// whole fails a result that was cut off, before its writer finishes it.
type whole struct {
	output.Writer
	c *Capability
}

func (w whole) Finish(count int64, truncated bool) error {
	if truncated {
		return limitExceeded("there are more rows than", "max_rows", w.c.spec.Policy.MaxRows)
	}
	return w.Writer.Finish(count, false)
}

// destination writes on another goroutine, so that a call can give up its
// connection while the host's writer blocks.
type destination struct {
	w io.Writer
	// direct is set once there is no connection to give up.
	direct bool
	// done is closed when the last write ends. The fields after it are that write's.
	done     chan struct{}
	err      error
	panicked any
}

func (d *destination) start(chunk []byte) {
	d.done, d.err = make(chan struct{}), io.ErrShortWrite
	write := func() {
		defer close(d.done)
		defer func() { d.panicked = recover() }()
		if n, err := d.w.Write(chunk); err != nil || n == len(chunk) {
			d.err = err
		}
	}
	if d.direct {
		write()
	} else {
		go write()
	}
}

func (d *destination) write(ctx context.Context, chunk []byte) error {
	var cause error
	if ctx.Err() == nil {
		ended := ctx.Done()
		if d.start(chunk); d.direct {
			ended = nil
		}
		select {
		case <-d.done:
			if cause = d.err; cause == nil {
				return nil
			}
		case <-ended:
		}
	}
	switch err := ctx.Err(); {
	case errors.Is(err, context.Canceled):
		return &Error{Code: CodeCanceled, Message: "the call was canceled", cause: cause}
	case err != nil:
		return &Error{Code: CodeExecutionTimeout, Message: "the call ran out of time while its file was being written", cause: cause, retryable: true}
	}
	return &Error{Code: CodeExecutionFailed, Message: "the file could not be written", cause: cause}
}

// wait returns when the writer is no longer in use. Its panic goes on in the caller's goroutine.
func (d *destination) wait() {
	if d.done == nil {
		return
	}
	if <-d.done; d.panicked != nil {
		panic(d.panicked)
	}
}
