package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/batches"
)

// These bound the memory of one command.
const (
	maxEnqueue      = 1_000_000
	maxEnqueueBytes = 512 << 20
)

type enqueueCommand struct {
	*options
	queue   []string
	spec    format.Spec
	delay   time.Duration
	count   int
	retries int
	// callbacks, if there are any, make the jobs a batch.
	callbacks []batches.Callback
}

func newEnqueue(o *options) *cobra.Command {
	c := &enqueueCommand{options: o, spec: format.Spec{Bare: true}}
	cmd := &cobra.Command{
		Use:   "enqueue CLASS [ARGS | -]",
		Short: "Push jobs, and print their ids",
		Long: "Push jobs, and print their ids. ARGS is a JSON array. With -, each array on stdin is one job.\n\n" +
			"With a callback, the jobs are a batch, whose id is printed instead. The callback's argument is the batch's status.",
		Example: `  drover enqueue SendMail '[42, "welcome"]'
  drover enqueue Report --in 10m --queue mail
  jq -c '.[] | [.id]' users.json | drover enqueue Reindex - --on-success SwapIndex`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("retries") {
				c.spec.MaxRetries = &c.retries
			}
			c.spec.Class = args[0]
			return c.run(cmd.Context(), append(args, "[]")[1])
		},
	}
	o.addQueueFlag(cmd, &c.queue, "the Queue, if there are several")
	flags := cmd.Flags()
	flags.StringVar(&c.spec.List, "list", "", "which of the Queue's lists to push to (default: its first)")
	flags.DurationVar(&c.delay, "in", 0, "run the job after this long, such as 90s")
	flags.TimeVar(&c.spec.At, "at", time.Time{}, []string{time.RFC3339}, "run the job at this time, such as 2030-01-31T07:00:00Z")
	flags.IntVar(&c.count, "count", 1, "how many copies to push")
	flags.IntVar(&c.retries, "retries", 0, "the job's own limit on retries, in place of its class's")
	c.addCallbackFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("in", "at")
	return cmd
}

func (c *enqueueCommand) run(ctx context.Context, args string) error {
	if c.count < 1 || c.retries < 0 || c.delay < 0 {
		return errors.New("--count must be at least 1, and --retries and --in at least 0")
	}
	arrays, err := c.readArgs(args)
	if err != nil {
		return err
	}
	conns, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	q, err := oneQueue(ctx, conns, c.queue, "with --queue")
	if err != nil {
		return err
	}
	if len(c.callbacks) > 0 && q.Spec.Worker.Handler.Native != nil {
		return errors.New("a batch would never finish under the native handler, whose stock process counts no member")
	}
	if c.spec.List, err = resolve.Queue(q).ListFor(c.spec.List); err != nil {
		return fmt.Errorf("--list: %w", err)
	}
	stored, err := conns.open(ctx, q)
	if err != nil {
		return err
	}
	now, err := stored.Now(ctx)
	if err != nil {
		return inPlainWords(err)
	}

	if c.delay > 0 {
		c.spec.At = now.Add(c.delay)
	}
	var specs []format.Spec
	for _, c.spec.Args = range arrays {
		specs = append(specs, slices.Repeat([]format.Spec{c.spec}, c.count)...)
	}
	if len(c.callbacks) > 0 {
		return c.pushBatch(ctx, stored.Keyspace, specs)
	}
	ids, err := stored.Enqueue(ctx, specs...)
	out := bufio.NewWriter(c.Out)
	for _, id := range ids {
		fmt.Fprintln(out, id)
	}
	return errors.Join(err, out.Flush())
}

// readArgs returns each job's arguments as they were written, so that no number loses digits.
func (c *enqueueCommand) readArgs(args string) ([]string, error) {
	var from io.Reader = strings.NewReader(args)
	if args == "-" {
		if slices.Contains(c.files, "-") {
			return nil, errors.New("stdin can hold the manifests or the arguments, not both")
		}
		from = c.In
	}
	input, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(encoding.UTF8Validator)), maxEnqueueBytes+1))
	if len(input) > maxEnqueueBytes {
		return nil, fmt.Errorf("one command pushes at most %d MiB of arguments", maxEnqueueBytes>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the arguments, line %d: %w", lineAt(input, len(input)), err)
	}
	arrays, err := splitArrays(input, maxEnqueue/c.count)
	if err == nil && len(arrays) == 0 {
		return nil, errors.New(`the arguments are empty, so nothing was pushed: give a JSON array for each job, such as '[42, "text"]'`)
	}
	return arrays, err
}

// splitArrays names the line of a mistake, or of the start of an array that does not end.
func splitArrays(input []byte, most int) (arrays []string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(input))
	for len(arrays) <= most {
		at := len(input) - len(bytes.TrimLeft(input[decoder.InputOffset():], " \t\r\n"))
		if at == len(input) {
			return arrays, nil
		}
		var array json.RawMessage
		err = errors.New("this is another kind of value")
		if input[at] == '[' {
			err = decoder.Decode(&array)
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			// A Decoder's offsets leave out the space between values.
			_ = errors.As(json.Unmarshal(input[at:], &array), &syntax)
			at += int(syntax.Offset) - 1
		}
		if err == nil {
			err = format.Check(string(array))
		}
		if err != nil {
			return nil, fmt.Errorf(`line %d: the arguments of job %d must be a JSON array, such as '[42, "text"]': %w`, lineAt(input, at), len(arrays)+1, err)
		}
		arrays = append(arrays, string(array))
	}
	return nil, fmt.Errorf("one command pushes at most %d jobs", maxEnqueue)
}

func lineAt(input []byte, offset int) int { return 1 + bytes.Count(input[:offset], []byte("\n")) }
