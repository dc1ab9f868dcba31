package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const watchEvery = time.Second

type statusCommand struct {
	*options
	output outputFormat
	watch  bool
	since  time.Duration
	// showsHeld is set if any of the Queues has rules.
	showsHeld bool
}

func newStatus(o *options) *cobra.Command {
	c := &statusCommand{options: o}
	cmd := &cobra.Command{
		Use:   "status [QUEUE...]",
		Short: "Show each Queue's health, jobs and workers",
		Long:  "Show each Queue's health, jobs, busiest keys and workers, its Redis's memory, and the lists that nobody serves.\nA count with ~ is estimated from a sample of a large set.",
		Example: `  drover status -A
  drover status mail --since 6h
  drover status mail --watch`,
		ValidArgsFunction: o.completeQueues,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.checkSince(cmd.Flags().Changed("since")); err != nil {
				return err
			}
			return c.run(cmd.Context(), args)
		},
	}
	o.addAllNamespaces(cmd)
	c.output.addFlag(cmd)
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "go on, and print a Queue again whenever it changes")
	cmd.Flags().DurationVar(&c.since, "since", 0, "also show the history and the heaviest classes of this long, up to 24h")
	return cmd
}

func (c *statusCommand) run(ctx context.Context, names []string) error {
	conns, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	statuses, err := readStatuses(ctx, conns, names, c.since)
	if err != nil {
		return err
	}
	if len(statuses) == 0 {
		c.warnf("No Queue found in %s.", conns)
	}
	c.showsHeld = slices.ContainsFunc(statuses, func(s queueStatus) bool { return s.figures != nil && s.Held != nil })
	rows := &table{out: c.Out, header: c.cells("NAMESPACE",
		"NAME", "STATUS", "BACKLOG", "HELD", "WAIT", "RUNNING", "SCHEDULED", "RETRYING", "DEAD", "WORKERS", "REASON")}
	if c.watch {
		return c.follow(ctx, rows, statuses, func() ([]queueStatus, error) { return readStatuses(ctx, conns, names, 0) })
	}

	var problems []error
	for _, s := range statuses {
		rows.add(c.row(s)...)
		if s.Error != "" {
			problems = append(problems, fmt.Errorf("the Queue %q: %s", s.Name, s.Error))
		}
	}
	if c.output.structured() {
		return errors.Join(append(problems, c.output.write(c.Out, statuses))...)
	}
	defer c.warn(statuses...)
	return errors.Join(append(problems, rows.flush(), c.printKeys(statuses), c.printWorkers(statuses), c.printRedis(statuses), c.printPast(statuses))...)
}

// printBelow prints the tables that have rows, each after an empty line.
func (c *statusCommand) printBelow(tables ...*table) error {
	var problems []error
	for _, t := range tables {
		if len(t.rows) > 0 {
			fmt.Fprintln(c.Out)
		}
		problems = append(problems, t.flush())
	}
	return errors.Join(problems...)
}

// warn leaves out unserved lists where they have a table of their own.
func (c *statusCommand) warn(statuses ...queueStatus) {
	for _, s := range statuses {
		for _, warning := range s.Warnings {
			if c.watch || warning.State != health.UnservedLists {
				c.warnf("warning: the Queue %q: %s: %s", s.Name, warning.State, warning.Cause)
			}
		}
	}
}

// follow outlasts failures to list the Queues, as it does failures of their Redis.
func (c *statusCommand) follow(ctx context.Context, rows *table, statuses []queueStatus, read func() ([]queueStatus, error)) error {
	shown := map[[2]string]string{}
	var complaint string
	for {
		for _, s := range statuses {
			key, state := [2]string{s.Namespace, s.Name}, fmt.Sprint(c.row(s), store.ToJSON(s.figures), s.Warnings)
			if c.output.structured() {
				state += fmt.Sprint(s.WorkerDetails)
			}
			if shown[key] == state {
				continue
			}
			shown[key] = state
			if err := c.printChange(rows, s); err != nil {
				return err
			}
		}
		if err := rows.flush(); err != nil {
			return err
		}
		select {
		case <-time.After(watchEvery):
		case <-ctx.Done():
		}
		var err error
		statuses, err = read()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil && err.Error() != complaint {
			c.warnf("warning: %v", err)
		}
		complaint = fmt.Sprint(err)
	}
}

func (c *statusCommand) printChange(rows *table, s queueStatus) error {
	if !c.output.structured() {
		rows.add(c.row(s)...)
		c.warn(s)
		return nil
	}
	if c.output.name == "yaml" {
		fmt.Fprintln(c.Out, "---")
	}
	return c.output.write(c.Out, s)
}

func (c *statusCommand) row(s queueStatus) []string {
	f := s.figures
	if f == nil {
		return c.cells(s.Namespace, s.Name, string(s.Status), "", "", "", "", "", "", "", "", s.Reason)
	}
	var wait string
	if f.OldestWaitSeconds > 0 {
		wait = text.RoughDuration(time.Duration(f.OldestWaitSeconds * float64(time.Second)).Round(time.Second))
	}
	if f.WaitIsLowerBound {
		wait = ">" + cmp.Or(wait, "0s")
	}
	workers := strconv.Itoa(f.Workers)
	if f.Processes > 0 {
		workers += " (" + text.Count(f.Processes, "process") + ")"
	}
	backlog := inspect.Count{Jobs: f.Backlog, Estimated: f.Held != nil && f.Held.Estimated}
	return c.cells(s.Namespace, s.Name, string(s.Status), countCell(&backlog), countCell(f.Held), wait, strconv.Itoa(f.Running),
		countCell(f.Scheduled), countCell(f.Retrying), countCell(f.Dead), workers, s.Reason)
}

// cells leaves out the columns that are not shown.
func (c *statusCommand) cells(namespace string, cells ...string) []string {
	const heldColumn = 3
	if !c.showsHeld {
		cells = slices.Delete(cells, heldColumn, heldColumn+1)
	}
	return c.withNamespace(namespace, cells...)
}
