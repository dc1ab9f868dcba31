package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// shownRetries bounds the table. Structured output has every retry.
const shownRetries = 50

// course is what becomes of a job that fails at once every time.
type course struct {
	Classes []string      `json:"classes,omitempty"`
	Errors  []string      `json:"errors,omitempty"`
	Action  config.Action `json:"action,omitempty"`
	// DelaySeconds has the backoff before each retry, without jitter.
	DelaySeconds   []float64 `json:"delaySeconds"`
	SpanSeconds    float64   `json:"spanSeconds"`
	Truncated      bool      `json:"truncated,omitempty"`
	TimeoutSeconds float64   `json:"timeoutSeconds,omitempty"`

	table   retry.Timetable
	timeout time.Duration
}

func courseOf(policy config.Policy, rule config.Rule) course {
	c := course{Classes: rule.Classes, Errors: rule.Errors, Action: cmp.Or(rule.Action, config.Retry), DelaySeconds: []float64{}}
	c.timeout, c.TimeoutSeconds = rule.Timeout, rule.Timeout.Seconds()
	if rule.OnlyTimes() {
		c.Action = ""
		return c
	}
	c.table = retry.Schedule(policy, rule, format.For(config.Keyspace{Format: config.Sidekiq}).Defaults().Retries)
	for _, delay := range c.table.Delays {
		c.DelaySeconds = append(c.DelaySeconds, delay.Seconds())
	}
	c.SpanSeconds, c.Truncated = c.table.Span.Seconds(), c.table.Truncated
	return c
}

func (c course) String() string {
	switch limit := "may run for " + text.Duration(c.timeout); {
	case c.timeout == 0:
		return c.afterFailure()
	case c.Action == "":
		return limit
	default:
		return limit + ", and if it fails it " + c.afterFailure()
	}
}

func (c course) afterFailure() string {
	switch retries := text.Count(len(c.table.Delays), "retry"); {
	case c.Action == config.Discard:
		return "is discarded"
	case len(c.table.Delays) == 0:
		return "goes to the dead set with no retry"
	case c.Truncated:
		return "gets more than " + retries + ", over more than " + text.Duration(c.table.Span)
	default:
		return "gets " + retries + " over " + text.Duration(c.table.Span) + ", and then goes to the dead set"
	}
}

func (c *explainCommand) explainPolicy(object *v1alpha1.RetryPolicy) error {
	policy := resolve.Policy(object)
	usual := courseOf(policy, config.Rule{})
	var rules []course
	for _, rule := range policy.Rules {
		rules = append(rules, courseOf(policy, rule))
	}
	if c.output.structured() {
		return c.output.write(c.Out, struct {
			Name string `json:"name"`
			course
			Rules    []course           `json:"rules,omitempty"`
			DeadJobs *v1alpha1.DeadJobs `json:"deadJobs,omitempty"`
		}{object.Name, usual, rules, object.Spec.DeadJobs})
	}

	say := func(format string, args ...any) { fmt.Fprintln(c.Out, printable(fmt.Sprintf(format, args...))) }
	say("Under the RetryPolicy %s, a job that always fails %s.", object.Name, usual)
	if policy.MaxRetries == nil && policy.RetryFor == 0 {
		say("That is Sidekiq's limit: a Resque job is retried only if maxRetries or retryFor is set. A Laravel job otherwise has its own tries.")
	}
	if len(usual.table.Delays) > 0 {
		say("%s", describeJitter(policy.Backoff))
		fmt.Fprintln(c.Out)
		if err := c.printSchedule(usual.table.Delays); err != nil {
			return err
		}
	}
	if len(rules) > 0 {
		fmt.Fprintln(c.Out, "\nThe first rule that matches comes before this:")
	}
	for i, rule := range rules {
		say("  %d. A job%s%s %s.", i+1, anyOf(" of class ", rule.Classes), anyOf(" that fails with ", rule.Errors), rule)
	}
	if policy.DeadJobs != (config.DeadJobs{}) {
		fmt.Fprintf(c.Out, "\nThe dead set keeps %s, unless a Queue that shares it asks for more.\n", describeDeadJobs(policy.DeadJobs))
	}
	return nil
}

// describeTimeout says nothing unless a rule of the policy in force times the class.
func describeTimeout(settings *config.Settings, class string) string {
	if limit, rule := retry.Timeout(&cmp.Or(settings, &config.Settings{}).Policy, class); limit > 0 {
		return fmt.Sprintf("%s, by rule %d", text.Duration(limit), rule)
	}
	return ""
}

func describeDeadJobs(limit config.DeadJobs) string {
	jobs := "jobs"
	if limit.MaxJobs > 0 {
		jobs = "the latest " + text.Count(limit.MaxJobs, "job")
	}
	if limit.MaxAge > 0 {
		jobs += " for up to " + text.Duration(limit.MaxAge)
	}
	return jobs
}

func (c *explainCommand) printSchedule(delays []time.Duration) error {
	rows := table{out: c.Out, header: []string{"RETRY", "BACKOFF", "SINCE FIRST FAILURE"}}
	var elapsed time.Duration
	for i, delay := range delays {
		elapsed += delay
		if i < shownRetries || i == len(delays)-1 {
			rows.add(strconv.Itoa(i+1), text.Duration(delay), text.Duration(elapsed))
		} else if i == shownRetries {
			rows.add("...", "...", "...")
		}
	}
	return rows.flush()
}

func describeJitter(backoff *config.Backoff) string {
	b := *cmp.Or(backoff, &config.Backoff{})
	switch {
	case b.JitterPercent != nil && *b.JitterPercent > 0:
		return fmt.Sprintf("Jitter moves each retry by up to %d%% of its backoff.", *b.JitterPercent)
	case b.JitterPercent == nil && b.Constant == nil && b.Linear == nil && b.Exponential == nil && len(b.Steps) == 0:
		return "Sidekiq's jitter moves retry n by up to 10n seconds."
	}
	return "There is no jitter."
}

func anyOf(preface string, patterns []string) string {
	if len(patterns) == 0 {
		return ""
	}
	return preface + strings.Join(patterns, " or ")
}
