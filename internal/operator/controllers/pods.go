package controllers

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// listPods returns the pods of a trial, or with none those of the Queue's own Deployment,
// that have not ended, oldest first. They share memory with the cache.
func listPods(ctx context.Context, cache client.Reader, q client.Object, trial string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := cache.List(ctx, &list, client.InNamespace(q.GetNamespace()), client.MatchingFields{byQueue: q.GetName()}, client.UnsafeDisableDeepCopy)
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.Labels[v1alpha1.TrialLabel] != trial || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return pods, err
}

func podsOfRevision(pods []corev1.Pod, revision string) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return podspec.RevisionOf(&pod) != revision })
}
