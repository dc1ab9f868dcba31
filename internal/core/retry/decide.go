package retry

import (
	"cmp"
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// Decision says what becomes of a failed job.
type Decision struct {
	Action config.Action
	// Backoff and Jitter add up to the delay of a retry. Jitter is negative
	// where adding it would have passed the backoff's maximum.
	Backoff, Jitter time.Duration
	// Reason says who chose the delay, or why there is no retry.
	Reason string
	// Exhausted means that the job failed for good, rather than being dropped on request.
	Exhausted bool
	// OwnFault means that the fault is known to lie with this job, so that waiting could not help it.
	OwnFault bool
	// ByPolicy means that a policy or one of its rules allows this retry, where the job alone might not.
	ByPolicy bool
	// FollowUp, if set, is the job to enqueue in the same step.
	FollowUp *config.Enqueue
}

// Delay is how long after the failure the retry is due.
func (d Decision) Delay() time.Duration { return d.Backoff + d.Jitter }

// Case is everything that a decision rests on.
type Case struct {
	Policy config.Policy
	// StockRetries is the limit when nobody states one: the app's, else the format's.
	StockRetries int
	Job          Job
	Failure      Failure
	Now          time.Time
	// Random is uniform in [0, 1).
	Random float64
}

// Decide asks, first to last: `retry: false` or `retry: 0` on the job, a
// matching rule, the job's own settings, the policy, and the stock default.
func Decide(c Case) Decision {
	if c.Failure.Cancelled {
		return keepCancelled
	}
	rule, ruleName := c.matchingRule()
	action, _ := c.action(rule, ruleName)
	decision := c.decide(rule, ruleName)
	decision.OwnFault = c.Failure.Unrun || c.Failure.Permanent || action == config.Dead || action == config.Discard
	// A follow-up's own death starts no other, or the chain would have no end.
	if decision.Exhausted && !c.Job.FollowUp {
		decision.FollowUp = c.Policy.OnExhausted
	}
	return decision
}

func (c Case) decide(rule config.Rule, ruleName string) Decision {
	ownLimit, policyLimit := cmp.Or(c.Job.MaxRetries, c.Failure.MaxRetries), c.Policy.MaxRetries
	hasDeadline := !c.Job.Until.IsZero()
	if c.ownWindowIs(WindowAlone) || hasDeadline {
		ownLimit, policyLimit = nil, nil
	}
	action, actor := c.action(rule, ruleName)
	switch {
	case c.Failure.Unrun:
		return Decision{Action: config.Dead, Reason: "it is set aside, and not tried again", Exhausted: true}
	case c.Job.NoRetry:
		return Decision{Action: config.Discard, Reason: "the job has retry: false"}
	case ownLimit != nil && *ownLimit <= 0:
		return c.exhausted("the job has " + cmp.Or(c.Job.NoRetriesAs, "retry: 0"))
	case action == config.Discard:
		return Decision{Action: config.Discard, Reason: actor + " discards it"}
	case action == config.Dead:
		return c.exhausted(actor + " allows no retry")
	case c.Failure.Permanent:
		return c.exhausted("the error is permanent")
	}

	window := cmp.Or(rule.RetryFor, c.Job.RetryFor, c.Policy.RetryFor)
	limit := cmp.Or(rule.MaxRetries, ownLimit, policyLimit)
	if hasDeadline {
		window = rule.RetryFor
	}
	if hasDeadline && window == 0 && !c.Now.Before(c.Job.Until) {
		return c.exhausted("the job's retryUntil has passed")
	}
	byPolicy := rule.MaxRetries != nil || ownLimit == nil && (limit != nil || window != 0)
	if limit == nil && !hasDeadline && (window == 0 || rule.RetryFor == 0 && c.ownWindowIs(WindowAndCount)) {
		limit = &c.StockRetries
	}
	if limit != nil && c.Job.Failures >= *limit {
		return c.exhausted(fmt.Sprintf("the limit of %d retries is reached", *limit))
	}

	decision := c.retry(rule, ruleName, byPolicy)
	elapsed := c.Now.Sub(cmp.Or(c.Job.FirstFailure, c.Now))
	// Sidekiq lets the last retry of a job's own retry_for fall after the window. A policy does not.
	if rule.RetryFor != 0 || c.Job.RetryFor == 0 {
		elapsed += decision.Delay()
	}
	if window != 0 && elapsed > window {
		return c.exhausted(fmt.Sprintf("the retry window of %s is over", window))
	}
	return decision
}

func (c Case) ownWindowIs(meaning WindowRule) bool {
	return c.Job.RetryFor != 0 && c.Failure.RetryFor == meaning
}

// action returns what has been asked for, and by whom.
func (c Case) action(rule config.Rule, ruleName string) (config.Action, string) {
	if ruleName != "" {
		return rule.Action, ruleName
	}
	return c.Failure.Action, "the job"
}

func (c Case) exhausted(reason string) Decision {
	if c.Job.SkipDead || c.Failure.SkipDead {
		return Decision{Action: config.Discard, Reason: reason + ", and the job has dead: false", Exhausted: true}
	}
	return Decision{Action: config.Dead, Reason: reason, Exhausted: true}
}

func (c Case) retry(rule config.Rule, ruleName string, byPolicy bool) Decision {
	var backoff config.Backoff
	source := "the default"
	if c.Policy.Backoff != nil {
		backoff, source = *c.Policy.Backoff, "the policy"
	} else if !byPolicy {
		backoff.Constant = c.Job.DefaultDelay
	}
	ownDelay := cmp.Or(c.Failure.Delay, c.Job.Delay)
	switch {
	case rule.Backoff != nil:
		backoff, source = *rule.Backoff, ruleName
	case ownDelay != nil:
		backoff, source = config.Backoff{Constant: ownDelay, JitterPercent: backoff.JitterPercent}, "the job"
	}
	delay, jitter := delayAfter(backoff, c.Job.Failures, c.Random)
	return Decision{Action: config.Retry, Backoff: delay, Jitter: jitter, Reason: source + "'s backoff", ByPolicy: byPolicy}
}
