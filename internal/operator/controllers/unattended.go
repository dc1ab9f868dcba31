package controllers

import (
	"context"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
)

const unattendedAtOnce = 8

// MarkUnattended says in the status of a namespace's Queues, or of all if it is empty, that no operator keeps it up to date.
func MarkUnattended(ctx context.Context, api client.Client, namespace string) error {
	var queues v1alpha1.QueueList
	if err := api.List(ctx, &queues, client.InNamespace(namespace)); err != nil {
		return err
	}
	var updates errgroup.Group
	updates.SetLimit(unattendedAtOnce)
	for _, q := range queues.Items {
		down := metav1.Condition{
			Type: v1alpha1.ConditionServing, Status: metav1.ConditionUnknown, ObservedGeneration: q.Status.ObservedGeneration,
			Reason: string(health.OperatorDown), Message: health.OperatorIsDown.Cause,
		}
		meta.SetStatusCondition(&q.Status.Conditions, down)
		// What was in place still is, so Ready keeps its status.
		if ready := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status == metav1.ConditionTrue {
			ready.Reason, ready.Message = down.Reason, down.Message
		}
		updates.Go(func() error {
			// After a conflict, somebody else is at work.
			if err := api.Status().Update(ctx, &q); !isStale(err) {
				return client.IgnoreNotFound(err)
			}
			return nil
		})
	}
	return updates.Wait()
}
