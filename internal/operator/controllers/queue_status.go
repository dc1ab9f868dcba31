package controllers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// fillStatus updates status, and returns the conditions that are worth an event.
func (s *queueState) fillStatus(status *v1alpha1.QueueStatus, view queueView, now time.Time) []metav1.Condition {
	q := s.queue
	s.redisProblem = cmp.Or(s.redisProblem, view.redis.orNil())
	status.Replicas, status.ReadyReplicas = s.replicas(), podhealth.CountReady(s.pods, now)
	conditions := []metav1.Condition{
		trueUnless(s.policy.problem, v1alpha1.ConditionPolicyResolved, reasonResolved, s.policyInForce()),
		pausedCondition(q.Spec.Paused),
	}
	// Until Redis is heard from, the rest stands, so that a restart rewrites no status.
	if !view.known && s.redisProblem == nil {
		return setConditions(&status.Conditions, q.Generation, append(conditions, s.readyUntilKnown()...)...)
	}

	status.ReplicasReason = s.replicasReason(view)
	workers := cmp.Or(s.deploymentProblem, view.resize.orNil(), view.workers.orNil(), s.podsProblem(view, now))
	conditions = append(conditions,
		trueUnless(s.redisProblem, v1alpha1.ConditionRedisReachable, reasonConnected, "Redis answers."),
		trueUnless(workers, v1alpha1.ConditionWorkersHealthy, reasonHealthy, "No pod is in trouble."),
	)
	// While Redis cannot be read, what it last said stands: unknown is not empty.
	if view.sampled {
		status.Backlog, status.Running, status.OldestWait = int64(view.backlog), int64(view.running), view.oldestWait
		conditions = append(conditions, circuitCondition(view.breakerOpen))
	}
	if view.checked {
		conditions = append(conditions, evictionCondition(view.evictionPolicy))
	}
	conditions = append(conditions, s.readyCondition(workers, view, now))
	news := setConditions(&status.Conditions, q.Generation, conditions...)
	for _, kind := range []string{v1alpha1.ConditionCircuitOpen, v1alpha1.ConditionEvictionSafe} {
		// Tools such as kubectl wait pass over a condition of an earlier generation.
		if kept := meta.FindStatusCondition(status.Conditions, kind); kept != nil {
			kept.ObservedGeneration = q.Generation
		}
	}
	return news
}

// readyUntilKnown returns no condition if the one in the status still holds, as far as is known.
func (s *queueState) readyUntilKnown() []metav1.Condition {
	old := meta.FindStatusCondition(s.queue.Status.Conditions, v1alpha1.ConditionReady)
	if p := cmp.Or(s.deploymentProblem, s.policy.problem); p != nil {
		return []metav1.Condition{condition(v1alpha1.ConditionReady, false, p.reason, p.message)}
	}
	if old != nil && old.ObservedGeneration == s.queue.Generation {
		return nil
	}
	return []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionUnknown, Reason: reasonConnecting, Message: "Waiting for Redis to answer."}}
}

// newestPods returns the pods of the Deployment's revision.
func (s *queueState) newestPods() []corev1.Pod {
	return podsOfRevision(s.pods, podspec.RevisionOf(&s.deployment.Spec.Template))
}

func (s *queueState) podsProblem(view queueView, now time.Time) *problem {
	if s.deployment == nil {
		return nil
	}
	if found := podhealth.Diagnose(s.deployment, slices.DeleteFunc(s.newestPods(), view.isUnusable), now); found != nil {
		return &problem{reason: found.Reason, message: found.Message}
	}
	return nil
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

// readyCondition is what a deployment tool waits for. Scaling, pausing and an open breaker leave it true.
func (s *queueState) readyCondition(workers *problem, view queueView, now time.Time) metav1.Condition {
	if s.deployment != nil {
		pods := s.newestPods()
		ready := podhealth.CountReady(pods, now)
		switch {
		case workers == nil && ready == 0 && !slices.ContainsFunc(pods, view.isUnusable) && resolve.Scaling(s.queue).MinReplicas > 0:
			workers = problemf(reasonWorkersStarting, "Waiting for the first pod of this revision to boot.")
		case workers != nil && ready > 0 && (workers.reason == podhealth.Unschedulable || workers.reason == podhealth.PodsRefused):
			workers = nil // A full cluster or quota slows the Queue down, but it works.
		}
	}
	reason, message := reasonReady, "Jobs are being served."
	if s.queue.Spec.Paused {
		reason, message = reasonPaused, pausedCondition(true).Message
	} else if view.breakerOpen {
		reason, message = reasonCircuitOpen, circuitCondition(true).Message
	}
	return trueUnless(cmp.Or(s.deploymentProblem, s.redisProblem, s.policy.problem, workers), v1alpha1.ConditionReady, reason, message)
}

func pausedCondition(paused bool) metav1.Condition {
	if paused {
		return condition(v1alpha1.ConditionPaused, true, reasonPaused, "spec.paused is set, so workers fetch nothing.")
	}
	return condition(v1alpha1.ConditionPaused, false, reasonFetching, "The Queue is not paused.")
}

func circuitCondition(open bool) metav1.Condition {
	if open {
		return condition(v1alpha1.ConditionCircuitOpen, true, reasonCircuitOpen, "Too many jobs failed. Workers try single jobs until one succeeds.")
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

func (s *queueState) gauges(now time.Time) gauges {
	return gauges{
		scaling:       resolve.Scaling(s.queue),
		replicas:      s.replicas(),
		readyReplicas: podhealth.CountReady(s.pods, now),
		paused:        s.queue.Spec.Paused,
	}
}
