package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
)

// actionCommand is what retry and delete share.
type actionCommand struct {
	selection
	action inspect.Action
	// done is the action's past participle.
	done      string
	all       bool
	dryRun    bool
	confirmed bool
	// counted has Redis's time when each Queue's jobs were counted. A job that arrives later is spared.
	counted map[string]time.Time
}

func (c *actionCommand) command(cmd *cobra.Command) *cobra.Command {
	states := slices.DeleteFunc(slices.Clone(inspect.States), func(s format.State) bool { return c.action.Refusal(s) != nil })
	cmd.Long = cmd.Short + ".\n\nName jobs by their ids, or name states and narrow them with --class, --error or --grep."
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.ValidArgsFunction = cobra.FixedCompletions(stateNames(states), cobra.ShellCompDirectiveNoFileComp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) }
	c.addQueueFlags(cmd)
	c.addFilterFlags(cmd)
	cmd.Flags().BoolVar(&c.all, "all", false, "all the jobs in the named states")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "say what would be done, and change nothing")
	return cmd
}

func (c *actionCommand) run(ctx context.Context, args []string) (err error) {
	_, notState := parseStates(args[:1])
	switch {
	case notState != nil && (c.all || c.filter.Narrow()):
		return fmt.Errorf("--all and filters apply to states, and %w", notState)
	case notState == nil && c.all == c.filter.Narrow():
		return errors.New("either choose jobs with --class, --error or --grep, or say --all")
	case notState == nil:
		if c.filter.States, err = parseStates(args); err != nil {
			return err
		}
	}
	for _, state := range c.filter.States {
		if err := c.action.Refusal(state); err != nil {
			return err
		}
	}
	conns, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	if notState != nil {
		return c.onJobs(ctx, conns, args)
	}
	return c.onStates(ctx, conns)
}

// onJobs changes nothing unless every job is found and fit for the action.
func (c *actionCommand) onJobs(ctx context.Context, conns *connections, ids []string) error {
	var jobs []found
	seen := map[string]bool{}
	for _, id := range ids {
		f, err := c.find(ctx, conns, id)
		if err != nil {
			return err
		}
		if err := f.job.Refusal(c.action); err != nil {
			return fmt.Errorf("job %s: %w", f.job.Handle(), err)
		}
		if !seen[f.job.Handle()] {
			seen[f.job.Handle()], jobs = true, append(jobs, f)
		}
	}
	if !c.confirmed && !c.dryRun {
		for _, f := range jobs {
			c.warnf("%s: %s %s %s", f.job.Handle(), f.job.State, f.job.Class, text.Clip(f.job.Args, argsColumn))
		}
		if err := c.confirm(text.Count(len(jobs), "job")); err != nil {
			return err
		}
	}
	var problems []error
	for _, f := range jobs {
		if !c.dryRun {
			if err := f.Apply(ctx, c.action, f.job); err != nil {
				if !errors.Is(err, inspect.ErrGone) {
					err = inPlainWords(err)
				}
				problems = append(problems, fmt.Errorf("job %s: %w", f.job.Handle(), err))
				continue
			}
		}
		fmt.Fprintf(c.Out, "job %s %s\n", printable(f.job.Handle()), c.outcome())
	}
	return errors.Join(problems...)
}

func (c *actionCommand) onStates(ctx context.Context, conns *connections) error {
	if !c.confirmed && !c.dryRun {
		matching := 0
		c.counted = map[string]time.Time{}
		err := c.eachQueue(ctx, conns, func(t target) (err error) {
			if c.counted[resolve.Name(t.queue)], err = t.Now(ctx); err != nil {
				return inPlainWords(err)
			}
			tally, err := c.apply(ctx, t, "counting", true)
			if matching += tally.Done; tally.Done > 0 {
				c.warnf("%s: %s", c.queueName(t.queue), text.Count(tally.Done, "job"))
			}
			return err
		})
		if err != nil {
			return err
		}
		if matching == 0 {
			c.warnf("No jobs found in %s.", conns)
			return nil
		}
		if err := c.confirm(text.Count(matching, "job")); err != nil {
			return err
		}
	}
	// An interrupted run still says how far it came.
	ctx, stop := engine.UntilStopped(ctx)
	defer stop()
	return c.eachQueue(ctx, conns, func(t target) error {
		if _, asked := c.counted[resolve.Name(t.queue)]; c.counted != nil && !asked {
			return nil
		}
		tally, err := c.apply(ctx, t, string(c.action), c.dryRun)
		summary := text.Count(tally.Done, "job") + " " + c.outcome()
		if tally.Gone > 0 {
			summary += fmt.Sprintf(", %d had moved on", tally.Gone)
		}
		if tally.Skipped > 0 {
			summary += fmt.Sprintf(", %d skipped for an unreadable payload or list", tally.Skipped)
		}
		fmt.Fprintf(c.Out, "%s: %s\n", c.queueName(t.queue), summary)
		return err
	})
}

func (c *actionCommand) apply(ctx context.Context, t target, doing string, dryRun bool) (inspect.Tally, error) {
	progress := c.newProgress(doing + " " + t.queue.Name)
	defer progress.clear()
	tally, err := t.ApplyAll(ctx, inspect.Bulk{
		Action: c.action, Filter: c.filter, DryRun: dryRun, AsOf: c.counted[resolve.Name(t.queue)],
		Report: func(tally inspect.Tally) { progress.show(tally.Progress) },
	})
	return tally, inPlainWords(err)
}

func (c *actionCommand) outcome() string {
	if c.dryRun {
		return c.done + " (dry run)"
	}
	return c.done
}

func (c *actionCommand) confirm(what string) error {
	fmt.Fprintf(c.Err, "Really %s %s? (y/N) ", c.action, what)
	answer, err := bufio.NewReader(c.In).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	if err != nil {
		fmt.Fprintln(c.Err)
		return fmt.Errorf("nothing was %s: there was no answer; in a script, use --yes", c.done)
	}
	return fmt.Errorf("nothing was %s", c.done)
}
