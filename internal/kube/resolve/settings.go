package resolve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// Settings returns what q's workers read from Redis. policy is nil if q names none.
func Settings(q *v1alpha1.Queue, policy *v1alpha1.RetryPolicy) config.Settings {
	settings := config.Settings{Paused: q.Spec.Paused, ListPatterns: Queue(q).HasPartialPattern()}
	if q.Spec.Limits != nil {
		settings.Limits = limits(q.Spec.Limits)
	}
	if q.Spec.Fairness != nil {
		settings.Fairness = fairness(q.Spec.Fairness)
	}
	if keep := q.Spec.FinishedJobs.Keep; keep != "Summary" {
		settings.KeepFinished = config.KeepFinished(keep)
	}
	if settings.UsesLanes() {
		settings.SortedLists = Queue(q).Lists
	}
	if policy != nil {
		settings.Policy = Policy(policy)
	}
	return settings
}

// Policy returns p as plain settings.
func Policy(p *v1alpha1.RetryPolicy) config.Policy {
	spec := p.Spec
	policy := config.Policy{Retries: retries(spec.Retries), SweepFailed: spec.SweepFailed}
	for _, rule := range spec.Rules {
		policy.Rules = append(policy.Rules, config.Rule{
			Retries: retries(rule.Retries),
			Classes: rule.Classes,
			Errors:  rule.Errors,
			Action:  config.Action(rule.Action),
			Timeout: rule.Timeout.Value(),
		})
	}
	if on := spec.OnExhausted; on != nil {
		policy.OnExhausted = &config.Enqueue{Class: on.Enqueue.Class, List: string(on.Enqueue.Queue)}
	}
	if dead := spec.DeadJobs; dead != nil {
		policy.DeadJobs = config.DeadJobs{MaxJobs: int(dead.MaxJobs), MaxAge: dead.MaxAge.Value()}
	}
	if b := spec.CircuitBreaker; b != nil {
		policy.Breaker = config.Breaker{
			FailurePercent: int(b.FailurePercent),
			MinJobs:        int(b.MinJobs),
			Window:         b.Window.Value(),
			OpenFor:        b.OpenFor.Value(),
		}
	}
	return policy
}

// CheckPolicy reports a setting of p that cannot apply to q.
func CheckPolicy(q *v1alpha1.Queue, p *v1alpha1.RetryPolicy) error {
	spec := p.Spec
	expires := spec.ExpireAfter != "" || slices.ContainsFunc(spec.Rules, func(r v1alpha1.RetryRule) bool { return r.ExpireAfter != "" })
	jobs := format.For(Queue(q).Keyspace)
	switch {
	case spec.SweepFailed && jobs.Keys().Dead.Kind != format.List:
		return errors.New("sweepFailed applies only to the Resque format")
	case spec.DeadJobs != nil && jobs.Defaults().Retention == format.Retention{}:
		return errors.New("deadJobs applies only to the Sidekiq and Laravel formats; Resque's failed list is never trimmed")
	case q.Spec.Worker.Handler.Native == nil:
		return checkFollowUp(jobs, spec.OnExhausted)
	case spec.DeadJobs != nil:
		return errors.New("deadJobs cannot apply to the native handler, whose stock process trims the dead set itself")
	case !spec.SweepFailed:
		return errors.New("the native handler gets retries only with sweepFailed: true")
	case spec.CircuitBreaker != nil:
		return errors.New("circuitBreaker cannot apply to the native handler, whose stock process does the fetching")
	case slices.ContainsFunc(spec.Rules, func(r v1alpha1.RetryRule) bool { return r.Timeout != "" }):
		return errors.New("a rule's timeout cannot apply to the native handler, whose stock process runs the jobs")
	case expires:
		return errors.New("expireAfter cannot apply to the native handler, whose stock process does the fetching")
	}
	return nil
}

func checkFollowUp(jobs format.Format, followUp *v1alpha1.OnExhausted) error {
	if followUp == nil {
		return nil
	}
	if err := jobs.CheckSpec(format.Spec{List: string(followUp.Enqueue.Queue), Class: followUp.Enqueue.Class, Args: "[]", FollowUp: true}); err != nil {
		return fmt.Errorf("onExhausted: %w", err)
	}
	return nil
}

func retries(r v1alpha1.Retries) config.Retries {
	return config.Retries{
		MaxRetries:  optionalInt(r.MaxRetries),
		RetryFor:    r.RetryFor.Value(),
		Backoff:     backoff(r.Backoff),
		ExpireAfter: r.ExpireAfter.Value(),
	}
}

func backoff(b *v1alpha1.Backoff) *config.Backoff {
	if b == nil {
		return nil
	}
	resolved := &config.Backoff{Max: b.Max.Value(), JitterPercent: optionalInt(b.JitterPercent)}
	if b.Constant != nil {
		resolved.Constant = new(b.Constant.Delay.Value())
	}
	if b.Linear != nil {
		resolved.Linear = new(b.Linear.Step.Value())
	}
	if b.Exponential != nil {
		resolved.Exponential = &config.Exponential{Initial: b.Exponential.Initial.Value(), Factor: b.Exponential.Factor}
	}
	for _, step := range b.Steps {
		resolved.Steps = append(resolved.Steps, step.Value())
	}
	return resolved
}

func optionalInt(n *int32) *int {
	if n == nil {
		return nil
	}
	return new(int(*n))
}
