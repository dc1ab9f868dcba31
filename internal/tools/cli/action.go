package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// actionCommand is what retry, cancel and delete share.
type actionCommand struct {
	selection
	action inspect.Action
	// done is the action's past participle.
	done      string
	all       bool
	dryRun    bool
	confirmed bool
	again     bool

	// by is who asks, once that has been looked up.
	by string
	// These two are for cancel.
	output  outputFormat
	results []cancelled
}

func (c *actionCommand) command(cmd *cobra.Command) *cobra.Command {
	states := c.action.States()
	cmd.Use += " {JOB_ID... | " + stateChoices(states) + "...}"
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
	if c.output.structured() {
		defer func() { err = errors.Join(err, c.output.write(c.Out, append([]cancelled{}, c.results...))) }()
	}
	if notState != nil {
		return c.onJobs(ctx, conns, args)
	}
	return c.onStates(ctx, conns)
}

// namedJob is a job that was asked for by its id.
type namedJob struct {
	target
	inspect.Brief
	bulk *inspect.Bulk
}

// onJobs changes nothing unless every job is found and fit for the action.
func (c *actionCommand) onJobs(ctx context.Context, conns *connections, ids []string) error {
	jobs, err := c.findAll(ctx, conns, ids)
	if err != nil {
		return err
	}
	if c.asks() {
		for _, job := range jobs {
			c.warnf("%s: %s %s %s", job.Handle, job.State, job.Class, text.Clip(job.Args, argsColumn))
		}
		if err := c.confirm(len(jobs)); err != nil {
			return err
		}
	}
	var problems []error
	for _, job := range jobs {
		tally, err := c.apply(ctx, conns, job.target, job.bulk)
		noted := c.noteCancelled(job.target, job.Handle, job.bulk, tally)
		if tally.Gone > 0 {
			err = inspect.ErrGone
		}
		if len(tally.Stops) > 0 && tally.Stops[0].Fate.TooLate() {
			err = errors.New("it " + tally.Stops[0].Fate.Describe())
		}
		done := c.action.Words(job.State).Done
		if tally.Unconfirmed > 0 {
			err = fmt.Errorf("it is not known whether it was %s: %w", done, err)
		}
		switch {
		case err != nil:
			problems = append(problems, fmt.Errorf("job %s: %w", job.Handle, err))
		case noted:
		case len(tally.Stops) > 0:
			c.printStops(tally.Stops)
		default:
			fmt.Fprintf(c.Out, "job %s %s\n", printable(job.Handle), c.outcome(done))
		}
	}
	return errors.Join(problems...)
}

func (c *actionCommand) findAll(ctx context.Context, conns *connections, ids []string) ([]namedJob, error) {
	var jobs []namedJob
	seen := map[string]bool{}
	for _, id := range ids {
		f, err := c.find(ctx, conns, id)
		if errors.Is(err, errNoJob) && c.action == inspect.Cancel {
			err = fmt.Errorf("%w; %s", err, stockOutOfReach)
		}
		if err != nil {
			return nil, err
		}
		job := namedJob{f.target, f.job.Brief(), f.job.BulkOfOne(c.action)}
		if err := f.job.Refusal(c.action); err != nil {
			return nil, fmt.Errorf("job %s: %w", job.Handle, err)
		}
		if f.job.Repeats(c.action) && !c.again {
			return nil, fmt.Errorf("job %s: Resque's web UI has already retried it; to run it once more, say --again", job.Handle)
		}
		if !seen[job.Handle] {
			seen[job.Handle], jobs = true, append(jobs, job)
		}
	}
	return jobs, nil
}

func (c *actionCommand) apply(ctx context.Context, conns *connections, t target, bulk *inspect.Bulk) (inspect.Tally, error) {
	if c.dryRun {
		return inspect.Tally{Done: bulk.Jobs()}, nil
	}
	if c.action != inspect.Retry {
		if c.by == "" {
			c.by = whoIsAsking(ctx, conns.source)
		}
		t = t.as(c.by)
	}
	progress := c.newProgress(string(c.action) + " " + t.queue.Name)
	defer progress.clear()
	tally, err := t.ApplyAll(ctx, bulk, newLogger(progress), func(tally inspect.Tally) { progress.show(tally.Progress) })
	return tally, inPlainWords(err)
}

func (c *actionCommand) asks() bool { return !c.confirmed && !c.dryRun }

func (c *actionCommand) outcome(done string) string {
	if c.dryRun {
		return done + " (dry run)"
	}
	return done
}

func (c *actionCommand) confirm(jobs int) error {
	return c.ask(fmt.Sprintf("Really %s %s?", c.action, text.Count(jobs, "job")), "nothing was "+c.done)
}

// ask returns an error that starts with `otherwise`, unless the answer is yes.
func (o *options) ask(question, otherwise string) error {
	fmt.Fprintf(o.Err, "%s (y/N) ", question)
	answer, err := bufio.NewReader(o.In).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer == "y" || answer == "yes" {
		return nil
	}
	if err != nil {
		fmt.Fprintln(o.Err)
		return errors.New(otherwise + ": there was no answer; in a script, use --yes")
	}
	return errors.New(otherwise)
}
