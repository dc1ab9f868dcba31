package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const clockLayout = "2006-01-02 15:04:05.000"

func printTimeline(out io.Writer, job *inspect.FoundJob, timeline inspect.Timeline, now time.Time) {
	line := func(at time.Time, event string) {
		var clock string
		if !at.IsZero() {
			clock = at.Local().Format(clockLayout)
		}
		if event != "" {
			fmt.Fprintf(out, "  %-*s  %s\n", len(clockLayout), clock, printable(event))
		}
	}
	detail := func(more string) {
		if more != "" {
			line(time.Time{}, "  "+more)
		}
	}
	for _, step := range timeline.Steps {
		if step.Omitted > 0 {
			detail(text.Count(step.Omitted, "attempt") + " not recorded")
		}
		if step.Number == 1 && !step.Due.IsZero() {
			line(step.Due, "enqueued")
		}
		if !step.Started.IsZero() {
			detail(describeGap(step.Gap, "waited"))
		} else if step.Gap.Total() != 0 {
			detail(describeDelay(step.Gap) + ", and a wait that was not recorded")
		}
		line(cmp.Or(step.Started, step.Failed), describeAttempt(step))
		detail(text.Clip(failureText(step.ErrorClass, step.Message), shownText))
		detail(describeDecision(step.Attempt))
	}

	next := fmt.Sprintf("attempt %d", timeline.Attempts+1)
	switch job.State {
	case format.Dead:
	case inspect.Finished:
		if job.Finished.Result != finished.Succeeded {
			break
		}
		if len(timeline.Steps) == 0 && !timeline.Due.IsZero() {
			line(timeline.Due, "enqueued")
		}
		detail(describeGap(timeline.Next, "waited"))
		line(job.Started, next+" ran for "+text.ShortDuration(job.Finished.Took())+" and succeeded on "+job.Worker)
	case format.Running:
		detail(describeGap(timeline.Next, "waited"))
		line(job.Started, next+" is running on "+job.Worker)
	case format.Waiting, inspect.Held:
		if len(timeline.Steps) == 0 && !timeline.Due.IsZero() {
			line(timeline.Due, "enqueued")
		}
		detail(describeGap(timeline.Next, "has waited"))
		if job.Hold != nil {
			line(now, next+" is held by "+job.Hold.Limit())
		} else {
			line(now, next+" is waiting for a worker")
		}
	case format.Scheduled, format.Retrying:
		detail(describeGap(timeline.Next, "overdue by"))
		line(timeline.Due, next+" is due")
	default:
		line(job.Time(), next+" is "+string(job.State)+": such jobs "+inspect.About(job.State).Meaning)
	}
}

func describeAttempt(step inspect.Step) string {
	end := "failed"
	if step.Cancelled() {
		end = "was cancelled"
	}
	said := fmt.Sprintf("attempt %d %s", step.Number, end)
	if !step.Started.IsZero() {
		said = fmt.Sprintf("attempt %d ran for %s and %s", step.Number, text.Duration(step.Took()), end)
	}
	if step.Worker != "" {
		said += " on " + step.Worker
	}
	if step.Stock {
		said += ", as a stock worker recorded"
	}
	return said
}

func describeDecision(attempt format.Attempt) string {
	outcome := map[config.Action]string{config.Retry: "retry", config.Dead: "dead", config.Discard: "discarded"}[attempt.Action]
	if outcome == "" || attempt.Reason == "" {
		return outcome
	}
	return outcome + ": " + attempt.Reason
}

// describeGap uses waited only where the wait is all there is to say.
func describeGap(gap inspect.Gap, waited string) string {
	switch {
	case gap.ByHand || gap.Backoff != 0 || gap.Jitter != 0:
		return fmt.Sprintf("gap %s = %s + wait %s", text.Duration(gap.Total()), describeDelay(gap), text.Duration(gap.Wait))
	case gap.Wait > 0:
		return waited + " " + text.Duration(gap.Wait)
	}
	return ""
}

func describeDelay(gap inspect.Gap) string {
	switch {
	case gap.ByHand:
		return text.Duration(gap.Backoff) + " until retried by hand"
	case gap.Jitter < 0:
		return "backoff " + text.Duration(gap.Backoff) + " - jitter " + text.Duration(-gap.Jitter)
	}
	return "backoff " + text.Duration(gap.Backoff) + " + jitter " + text.Duration(gap.Jitter)
}
