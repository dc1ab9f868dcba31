package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	// terminalLimit keeps a million jobs from scrolling past. A pipe gets them all.
	terminalLimit = 100
	argsColumn    = 40
	errorColumn   = 80
)

// jobView is a job in structured output.
type jobView struct {
	ID        string          `json:"id"`
	Namespace string          `json:"namespace"`
	Queue     string          `json:"queue"`
	List      string          `json:"list,omitempty"`
	State     format.State    `json:"state"`
	Class     string          `json:"class"`
	Args      json.RawMessage `json:"args,omitempty"`
	Failures  int             `json:"failures"`

	EnqueuedAt time.Time     `json:"enqueuedAt,omitzero"`
	StartedAt  time.Time     `json:"startedAt,omitzero"`
	DueAt      time.Time     `json:"dueAt,omitzero"`
	FailedAt   time.Time     `json:"failedAt,omitzero"`
	FinishedAt time.Time     `json:"finishedAt,omitzero"`
	Result     string        `json:"result,omitempty"`
	Worker     string        `json:"worker,omitempty"`
	Hold       *inspect.Hold `json:"hold,omitempty"`

	ErrorClass   string `json:"errorClass,omitempty"`
	ErrorMessage string `json:"errorMessage,omitempty"`
	// AlreadyRetried marks a record that Resque's web UI has retried and kept.
	AlreadyRetried bool `json:"alreadyRetried,omitempty"`
	// Payload is given only where it could not be read.
	Payload string `json:"payload,omitempty"`
}

func viewOf(t target, job *inspect.FoundJob) jobView {
	view := jobView{
		ID: job.Handle(), Namespace: t.queue.Namespace, Queue: t.queue.Name, List: job.List, State: job.State, Class: job.Class, Failures: failures(job),
		EnqueuedAt: job.EnqueuedAt.UTC(), StartedAt: job.Started.UTC(), DueAt: job.Due.UTC(), FailedAt: job.FailedAt.UTC(), Worker: job.Worker,
		ErrorClass: job.Failure.Class, ErrorMessage: job.Failure.Message, AlreadyRetried: job.Retried, Hold: job.Hold,
	}
	if job.Finished != nil {
		view.FinishedAt, view.Result = job.Finished.Ended.UTC(), job.Status()
	}
	// Anyone can write a time that JSON cannot hold into a payload.
	for _, moment := range []*time.Time{&view.EnqueuedAt, &view.StartedAt, &view.DueAt, &view.FailedAt, &view.FinishedAt} {
		if _, err := moment.MarshalText(); err != nil {
			*moment = time.Time{}
		}
	}
	if json.Valid([]byte(job.Args)) {
		view.Args = json.RawMessage(job.Args)
	}
	if job.Unreadable || view.Args == nil {
		view.Payload = job.Payload
	}
	return view
}

type jobsCommand struct {
	selection
	output outputFormat
	limit  int

	rows   table
	items  array
	listed int
}

func newJobs(o *options) *cobra.Command {
	c := &jobsCommand{selection: selection{options: o}}
	cmd := &cobra.Command{
		Use:   "jobs [" + stateChoices(inspect.States) + "]...",
		Short: "List and search jobs",
		Long:  "List and search jobs. Without a state, it lists those of every state but finished.",
		Example: `  drover jobs dead --error Timeout
  drover jobs retrying --class 'Billing::*' --queue billing
  drover jobs finished --class OrderMailer
  drover jobs --grep ada@example.com -o json`,
		ValidArgsFunction: cobra.FixedCompletions(stateNames(inspect.States), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if !cmd.Flags().Changed("limit") && isTerminal(c.Out) {
				c.limit = terminalLimit
			}
			if c.filter.States, err = parseStates(args); err != nil {
				return err
			}
			return c.run(cmd.Context())
		},
	}
	c.addQueueFlags(cmd)
	c.addFilterFlags(cmd)
	c.output.addFlag(cmd, "wide", "name")
	cmd.Flags().IntVar(&c.limit, "limit", 0, fmt.Sprintf("most jobs to list, or 0 for all (default: %d in a terminal, all in a pipe)", terminalLimit))
	return cmd
}

func (c *jobsCommand) run(ctx context.Context) error {
	if c.limit < 0 {
		return errors.New("--limit must be at least 0")
	}
	conns, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	c.items = array{out: c.Out, format: &c.output}
	c.rows = table{out: c.Out, header: c.withNamespace("NAMESPACE", "ID", "QUEUE", "STATE", "WHEN", "FAILURES", "CLASS", "ARGS", "ERROR")}
	if c.output.name == "wide" {
		c.rows.header = append(c.rows.header, "WORKER")
	}
	err = c.eachQueue(ctx, conns, func(t target) error { return c.list(ctx, t) })
	if c.output.structured() {
		c.items.end()
	} else if c.listed == 0 && err == nil {
		c.warnf("No jobs found in %s.", conns)
	}
	return err
}

func (c *jobsCommand) list(ctx context.Context, t target) error {
	now, err := t.Now(ctx)
	if err != nil {
		return inPlainWords(err)
	}
	progress := c.newProgress("searching " + t.queue.Name)
	defer progress.clear()
	for matches, err := range t.Search(ctx, c.filter, inspect.Cursor{}) {
		if err != nil {
			return inPlainWords(err)
		}
		if len(matches.Jobs) == 0 {
			progress.show(matches.Progress)
			continue
		}
		progress.clear()
		jobs := matches.Jobs
		if c.limit > 0 {
			jobs = jobs[:min(len(jobs), c.limit-c.listed)]
		}
		if err := c.print(t, jobs, now); err != nil {
			return err
		}
		if len(jobs) < len(matches.Jobs) {
			c.warnf("There are more than these %d. Narrow the search, or use --limit 0.", c.limit)
			return errStop
		}
	}
	return nil
}

func (c *jobsCommand) print(t target, jobs []inspect.FoundJob, now time.Time) error {
	c.listed += len(jobs)
	for i := range jobs {
		switch job := &jobs[i]; c.output.name {
		case "json", "yaml":
			if err := c.items.add(viewOf(t, job)); err != nil {
				return err
			}
		case "name":
			fmt.Fprintln(c.Out, printable(job.Handle()))
		default:
			c.rows.add(c.row(t, job, now)...)
		}
	}
	return c.rows.flush()
}

func (c *jobsCommand) row(t target, job *inspect.FoundJob, now time.Time) []string {
	cells := c.withNamespace(t.queue.Namespace, text.Clip(job.Handle(), errorColumn), t.queue.Name, job.Status(),
		text.Relative(job.Time(), now), strconv.Itoa(failures(job)))
	failure := failureText(job.Failure.Class, job.Failure.Message)
	if job.Hold != nil {
		failure = "held by " + job.Hold.Describe(now)
	} else if c.output.name != "wide" {
		failure = text.Clip(failure, errorColumn)
	}
	if c.output.name == "wide" {
		return append(cells, job.Class, job.Args, failure, format.WorkerName(job.Worker))
	}
	return append(cells, text.Clip(job.Class, errorColumn), text.Clip(job.Args, argsColumn), failure)
}

// failures includes a dead job's last attempt and those retried by hand, which a payload's own count may leave out.
func failures(job *inspect.FoundJob) int { return job.Timeline(time.Time{}).Attempts }

func failureText(class, message string) string {
	if class == "" || message == "" {
		return class + message
	}
	return class + ": " + message
}
