package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	// shownText bounds arguments and errors. Structured output has them whole.
	shownText   = 2000
	shownFrames = 10
)

func (c *explainCommand) explainJob(ctx context.Context, f found) error {
	now, err := f.Now(ctx)
	if err != nil {
		return inPlainWords(err)
	}
	job, timeline := &f.job, f.job.Timeline(now)
	if c.output.structured() {
		return c.output.write(c.Out, struct {
			jobView
			Backtrace []string         `json:"backtrace,omitempty"`
			Timeline  inspect.Timeline `json:"timeline"`
		}{viewOf(f.target, job), job.Failure.Backtrace, timeline})
	}

	fact := func(label, value string) {
		if value != "" {
			fmt.Fprintf(c.Out, "%-9s%s\n", label+":", printable(text.Clip(value, shownText)))
		}
	}
	fact("Job", job.Handle())
	fact("Class", job.Class)
	fact("Args", job.Args)
	if job.Finished != nil && job.Args == "" {
		fact("Args", "not kept; set the Queue's finishedJobs.keep to Arguments")
	}
	if job.Unreadable {
		fact("Payload", job.Payload)
	}
	fact("Queue", f.queue.Name)
	fact("List", job.List)
	fact("Batch", job.Membership.BatchID())
	fact("State", describeState(job, now))
	if job.Hold != nil {
		fact("Held by", job.Hold.Describe(now))
	}
	settings, _ := f.Settings(ctx) // The job is explained even without them.
	fact("Timeout", describeTimeout(settings, job.Class))
	for _, note := range timeline.Notes {
		fact("Note", note)
	}
	label := "Error"
	if job.Finished != nil && job.Finished.Result == finished.Succeeded {
		label = "Earlier"
	}
	fact(label, failureText(job.Failure.Class, job.Failure.Message))
	for _, frame := range job.Failure.Backtrace[:min(len(job.Failure.Backtrace), shownFrames)] {
		fmt.Fprintf(c.Out, "%11s%s\n", "", printable(frame))
	}
	fmt.Fprintf(c.Out, "\nTimeline, in %s:\n", now.Local().Format("MST"))
	printTimeline(c.Out, job, timeline, now)
	return nil
}

func describeState(job *inspect.FoundJob, now time.Time) string {
	state := job.Status()
	if job.State != format.Dead && job.Worker != "" {
		state += " on " + job.Worker
	}
	if job.Time().IsZero() {
		return state
	}
	return state + ", " + inspect.About(job.State).Event + " " + text.Relative(job.Time(), now)
}
