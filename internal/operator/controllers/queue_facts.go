package controllers

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// workersProblem is what keeps pods from being made or run, whatever their workers say.
func (s *queueState) workersProblem(view queueView, now time.Time) *problem {
	if p := cmp.Or(s.deploymentProblem, view.resize.orNil()); p != nil || s.deployment == nil {
		return p
	}
	if found := podhealth.Diagnose(s.deployment, slices.DeleteFunc(s.newestPods(), view.isUnusable), now); found != nil {
		return &problem{reason: found.Reason, message: found.Message}
	}
	if view.disconnected != "" {
		return problemf(string(health.WorkersDisconnected), "Pod %s runs, and its worker has not shown itself in the Queue's Redis: it reaches another, or none. "+
			"See: kubectl logs -n %s %s", view.disconnected, s.queue.Namespace, view.disconnected)
	}
	return nil
}

// fleetProblem is what keeps the declared spec from being in place. It makes Ready false.
func (s *queueState) fleetProblem(view queueView, now time.Time) *problem {
	workers := s.workersProblem(view, now)
	var starting *problem
	if s.deployment != nil {
		pods := s.newestPods()
		ready := podhealth.CountReady(pods, now)
		if ready == 0 && !slices.ContainsFunc(pods, view.isUnusable) && resolve.Scaling(s.queue).MinReplicas > 0 {
			starting = awaitingFirstPod
		}
		if workers != nil && ready > 0 && (workers.reason == podhealth.Unschedulable || workers.reason == podhealth.PodsRefused) {
			workers = nil // A full cluster or quota slows the Queue down, but it works.
		}
	}
	rollout := s.rolloutProblem(now)
	// A halt says that the old revision serves, so it must hide none of that one's troubles.
	if rollout != nil && rollout.reason != string(health.RolloutHalted) && health.State(rollout.reason).Severity() == health.Alarm {
		workers = rollout
	}
	return cmp.Or(s.deploymentProblem, s.redisProblem, s.policy.problem, workers, rollout, starting)
}

// declared is the part of the Queue's health that Redis does not know.
func (s *queueState) declared(view queueView, now time.Time) health.Declared {
	return health.Declared{
		Name: resolve.Name(s.queue), TargetWait: resolve.Scaling(s.queue).TargetWait,
		Fleet: &health.Fleet{Replicas: int(s.replicas()), Problem: s.fleetProblem(view, now).finding()},
	}
}

// newestPods returns the pods of the Deployment's revision.
func (s *queueState) newestPods() []corev1.Pod {
	return podsOfRevision(s.pods, podspec.RevisionOf(&s.deployment.Spec.Template))
}

// expectedInRedis names the pods whose worker should have shown itself there.
func (s *queueState) expectedInRedis(now time.Time) (names []string) {
	// The user's own code can come before the worker, for any length of time.
	spec := s.queue.Spec.Worker
	startsAtOnce := spec.Handler.Go == nil && spec.Entrypoint == nil
	pods := s.pods
	if s.trial != nil {
		pods = slices.Concat(pods, s.trial.pods)
	}
	for i, pod := range pods {
		running := pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 &&
			!slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running == nil })
		// A worker of release 0.1.0 shows itself only once it has booted.
		announcesBoot := startsAtOnce && podspec.LevelOf(&pod) > 1
		if running && (announcesBoot || podhealth.CountReady(pods[i:i+1], now) > 0) {
			names = append(names, pod.Name)
		}
	}
	return names
}
