package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/core/health"
)

const (
	// evictionGrace is the most that the cluster autoscaler gives a pod to drain, by default.
	evictionGrace = 10 * time.Minute
	// longJob is how long a job runs before it is taken for one that could outlast that.
	longJob = time.Minute

	safeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// withLongJobs names the workers that have one.
func withLongJobs(work health.Work) (names []string) {
	for _, worker := range work.Workers {
		if worker.Longest > longJob {
			names = append(names, worker.Name)
		}
	}
	slices.Sort(names)
	return names
}

// keepNodes has the cluster autoscaler leave the node of a pod with a long job, until that has ended.
func (r *queueReconciler) keepNodes(ctx context.Context, s *queueState, view queueView) {
	if s.deployment == nil || !view.sampled {
		return
	}
	if _, usersOwn := s.deployment.Spec.Template.Annotations[safeToEvictAnnotation]; usersOwn {
		return
	}
	for _, pod := range s.pods {
		keep := slices.Contains(view.longJobs, pod.Name) && s.queue.Spec.Worker.DrainTimeout.Value() > evictionGrace
		if pod.DeletionTimestamp != nil || keep == (pod.Annotations[safeToEvictAnnotation] == "false") {
			continue
		}
		value := "null"
		if keep {
			value = `"false"`
		}
		err := r.patch(ctx, &corev1.Pod{}, client.ObjectKeyFromObject(&pod), `{"metadata":{"annotations":{%q:%s}}}`, safeToEvictAnnotation, value)
		if client.IgnoreNotFound(err) != nil {
			r.event(s.queue, corev1.EventTypeWarning, "MarkingFailed", "MarkLongJob", "A node may be removed under a long job: "+err.Error())
		}
	}
}
