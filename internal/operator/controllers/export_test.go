package controllers

import (
	"context"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

func NewFleet(c client.Client, q *v1alpha1.Queue, deletionCost bool) autoscaler.Fleet {
	return newFleet(writer{client: c, events: &events.FakeRecorder{}}, q, deletionCost)
}

// ApplyDeployment does that part of a reconcile, as if the Queue's settings needed the level.
func ApplyDeployment(ctx context.Context, c client.Client, q *v1alpha1.Queue, workerImage string, level int) error {
	r := &queueReconciler{writer: writer{client: c, events: &events.FakeRecorder{}}, api: c, options: Options{WorkerImage: workerImage}}
	s, err := r.gather(ctx, q, nil)
	if err != nil {
		return err
	}
	s.level = level
	return r.applyDeployment(ctx, s)
}
