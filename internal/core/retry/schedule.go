package retry

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// Schedules longer than this are cut off, in count or in time.
const (
	maxScheduleRetries = 10_000
	maxScheduleSpan    = 100 * MaxDelay
)

// Timetable is the course of a job that fails at once every time, before jitter.
type Timetable struct {
	// Delays has the wait before each retry.
	Delays []time.Duration
	// Span is the time from the first failure to the last retry.
	Span time.Duration
	// Truncated means that retries go on after the last delay listed.
	Truncated bool
}

// Schedule spells out a policy for a job that matches the given rule. The zero rule stands for none.
// stockRetries is the format's limit, for a policy that states none.
func Schedule(policy config.Policy, rule config.Rule, stockRetries int) Timetable {
	var table Timetable
	start := time.Unix(1, 0)
	rule.Classes, rule.Errors = nil, nil
	policy.Rules = []config.Rule{rule}
	c := Case{Policy: policy, StockRetries: stockRetries, Job: Job{FirstFailure: start}}
	for ; ; c.Job.Failures++ {
		c.Now = start.Add(table.Span)
		decision := Decide(c)
		if decision.Action != config.Retry {
			return table
		}
		if len(table.Delays) == maxScheduleRetries || table.Span > maxScheduleSpan {
			table.Truncated = true
			return table
		}
		table.Delays = append(table.Delays, decision.Backoff)
		table.Span += decision.Backoff
	}
}
