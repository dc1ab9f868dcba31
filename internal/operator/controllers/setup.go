package controllers

import (
	"context"
	"errors"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/kube/dialpolicy"
	"github.com/drover-queue/drover/internal/redis/pool"
)

// Options are what the reconcilers work with.
type Options struct {
	// WorkerImage supplies drover-worker to pods.
	WorkerImage string
	// PodDeletionCost marks busy pods before a fleet shrinks.
	PodDeletionCost bool
	AllowedHosts    dialpolicy.AllowList
	Conns           *pool.Pool
	Coordinator     *coordinator.Coordinator
	Events          events.EventRecorder
}

// Setup adds the reconcilers of all the kinds to a manager.
func Setup(ctx context.Context, mgr manager.Manager, options Options) error {
	out := writer{client: mgr.GetClient(), events: options.Events}
	return errors.Join(
		setupQueues(ctx, mgr, out, options),
		setupRetryPolicies(mgr, out),
		setupRecurringJobs(ctx, mgr, out, options.Coordinator),
	)
}
