package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/operator/podhealth"
)

// recoverEndedWorkers acts on a pod's events and not in a reconcile, by which time a pod that was draining may have gone.
func recoverEndedWorkers(work *coordinator.Coordinator) handler.EventHandler {
	type requests = workqueue.TypedRateLimitingInterface[reconcile.Request]
	recoverAllBut := func(known []string, pod client.Object) {
		for _, id := range podhealth.EndedWorkers(pod.(*corev1.Pod)) {
			if !slices.Contains(known, id) {
				work.RecoverWorker(queueOf(pod).String(), id)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ requests) { recoverAllBut(nil, e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ requests) {
			recoverAllBut(podhealth.EndedWorkers(e.ObjectOld.(*corev1.Pod)), e.ObjectNew)
		},
	}
}
