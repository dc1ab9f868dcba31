package controllers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/operator/podhealth"
)

// fillStatus updates status, and returns the conditions that are worth an event.
func (s *queueState) fillStatus(status *v1alpha1.QueueStatus, tracked *trackedQueue, now time.Time) []metav1.Condition {
	q, view := s.queue, tracked.view()
	s.redisProblem = cmp.Or(s.redisProblem, view.redis.orNil())
	status.Replicas, status.ReadyReplicas = s.replicas(), podhealth.CountReady(s.pods, now)
	conditions := []metav1.Condition{trueUnless(s.policy.problem, v1alpha1.ConditionPolicyResolved, reasonResolved, s.policyInForce())}
	// Until Redis is heard from, the rest stands, so that a restart rewrites no status.
	if !view.known && s.redisProblem == nil {
		return setConditions(&status.Conditions, q.Generation, append(conditions, s.conditionsUntilKnown(now)...)...)
	}

	verdict := tracked.judge(s.declared(view, now), s.expectedInRedis(now))
	workers := cmp.Or(s.workersProblem(view, now), problemOf(verdict.Find(health.HandlerAway, health.WorkersTooOld, health.NoUsableSlots, health.WorkersLost)))
	status.ReplicasReason, status.StartingReplicas = s.replicasReason(view), int32(view.starting) //nolint:gosec // It is at most maxReplicas.
	conditions = append(conditions, s.pausedCondition(view),
		trueUnless(s.redisProblem, v1alpha1.ConditionRedisReachable, reasonConnected, "Redis answers."),
		trueUnless(workers, v1alpha1.ConditionWorkersHealthy, reasonHealthy, "No pod is in trouble."),
	)
	// While Redis cannot be read, what it last said stands, with its age: unknown is not empty.
	if view.sampled {
		fillFigures(status, view)
		conditions = append(conditions, circuitCondition(view.breakerOpen))
	}
	if view.refusal != "" {
		conditions = append(conditions, condition(v1alpha1.ConditionResizeRefused, true, reasonResizeRefused, view.refusal))
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionResizeRefused)
	}
	if view.checked {
		conditions = append(conditions, evictionCondition(view.evictionPolicy))
	}
	conditions = append(conditions, verdictConditions(verdict)...)
	if len(verdict.Warnings) == 0 {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionWarning)
	}
	news := setConditions(&status.Conditions, q.Generation, conditions...)
	for _, kind := range []string{v1alpha1.ConditionCircuitOpen, v1alpha1.ConditionEvictionSafe} {
		// Tools such as kubectl wait pass over a condition of an earlier generation.
		if kept := meta.FindStatusCondition(status.Conditions, kind); kept != nil {
			kept.ObservedGeneration = q.Generation
		}
	}
	return news
}

// fillFigures leaves their time alone unless one has changed, so that an idle Queue is never written.
func fillFigures(status *v1alpha1.QueueStatus, view queueView) {
	backlog, held, running := int64(view.backlog), int64(view.held), int64(view.running)
	if status.UpdatedAt == nil || status.Backlog != backlog || status.Held != held || status.Running != running || status.OldestWait != view.oldestWait {
		status.Backlog, status.Held, status.Running, status.OldestWait = backlog, held, running, view.oldestWait
		status.UpdatedAt = &metav1.Time{Time: view.at}
	}
	status.Processes = int64(view.processes)
}

// verdictConditions returns Serving, Ready and, if there is one, Warning.
func verdictConditions(verdict health.Verdict) []metav1.Condition {
	serving := condition(v1alpha1.ConditionServing, verdict.Serving, string(verdict.State), verdict.Cause)
	ready := trueUnless(problemOf(verdict.Blocker), v1alpha1.ConditionReady, serving.Reason, serving.Message)
	if verdict.State.Severity() == health.Unknown {
		serving.Status, ready.Status = metav1.ConditionUnknown, metav1.ConditionUnknown
	}
	if len(verdict.Warnings) == 0 {
		return []metav1.Condition{serving, ready}
	}
	causes := make([]string, len(verdict.Warnings))
	for i, warning := range verdict.Warnings {
		causes[i] = warning.Cause
	}
	return []metav1.Condition{serving, ready, condition(v1alpha1.ConditionWarning, true, string(verdict.Warnings[0].State), strings.Join(causes, " "))}
}

// blockedConditions are those of a Queue of which nothing is known but one problem.
func blockedConditions(p *problem) []metav1.Condition {
	return verdictConditions(health.Judge(health.Facts{RedisProblem: p.finding()}))
}

// conditionsUntilKnown returns none if those in the status still hold, as far as is known.
func (s *queueState) conditionsUntilKnown(now time.Time) []metav1.Condition {
	if p := cmp.Or(s.deploymentProblem, s.policy.problem); p != nil {
		return blockedConditions(p)
	}
	old := meta.FindStatusCondition(s.queue.Status.Conditions, v1alpha1.ConditionReady)
	if old != nil && old.ObservedGeneration == s.queue.Generation && (old.Status != metav1.ConditionTrue || s.rolloutProblem(now) == nil) {
		return nil
	}
	return blockedConditions(problemf(string(health.Connecting), "Waiting for Redis to answer."))
}

func (s *queueState) replicas() int32 {
	if s.deployment == nil {
		return 0
	}
	return ptr.Deref(s.deployment.Spec.Replicas, 0)
}

func (s *queueState) replicasReason(view queueView) string {
	switch {
	case s.deployment == nil:
		return "There is no Deployment yet."
	case s.policy.policy == nil && s.policy.settings(s.queue).Paused:
		return "Jobs are held back until the RetryPolicy exists."
	case view.reason == "" && s.redisProblem != nil:
		return "The fleet is left as it is until the Redis settings can be used."
	}
	return view.reason
}

func (s *queueState) policyInForce() string {
	if ref := s.queue.Spec.RetryPolicyRef; ref != nil {
		return fmt.Sprintf("RetryPolicy %q is in force.", ref.Name)
	}
	return fmt.Sprintf("The %s defaults are in force.", s.queue.Spec.Format)
}

// pausedCondition says what the workers have been told, which may lag spec.paused.
func (s *queueState) pausedCondition(view queueView) metav1.Condition {
	switch {
	case !view.published || view.paused != s.policy.settings(s.queue).Paused:
		lagging := condition(v1alpha1.ConditionPaused, view.paused, v1alpha1.ReasonNotInForce, "The Queue's settings have yet to reach its Redis.")
		if !view.published {
			lagging.Status = metav1.ConditionUnknown
		}
		return lagging
	case s.queue.Spec.Paused:
		return condition(v1alpha1.ConditionPaused, true, string(health.Paused), "spec.paused is set, so workers fetch nothing.")
	default:
		return condition(v1alpha1.ConditionPaused, false, reasonFetching, "The Queue is not paused.")
	}
}

func circuitCondition(open bool) metav1.Condition {
	if open {
		return condition(v1alpha1.ConditionCircuitOpen, true, string(health.CircuitOpen), health.CircuitIsOpen.Cause)
	}
	return condition(v1alpha1.ConditionCircuitOpen, false, reasonCircuitClosed, "No circuit breaker holds jobs back.")
}

func evictionCondition(lossyPolicy string) metav1.Condition {
	if lossyPolicy != "" {
		return condition(v1alpha1.ConditionEvictionSafe, false, reasonMayEvict,
			fmt.Sprintf("Redis has maxmemory-policy %s, so it drops jobs when it is full. Set it to noeviction.", lossyPolicy))
	}
	return condition(v1alpha1.ConditionEvictionSafe, true, reasonNoEviction, "Redis reports no eviction policy that can drop jobs.")
}
