package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// shownDelays is how many delays a status lists before it skips to the last.
const shownDelays = 12

// retryPolicyReconciler spells out a RetryPolicy in its status. The Queue reconciler puts it in force.
type retryPolicyReconciler struct {
	writer
}

func setupRetryPolicies(mgr manager.Manager, out writer) error {
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.RetryPolicy{}).Complete(retryPolicyReconciler{out})
}

// Reconcile brings one RetryPolicy's status up to date.
func (r retryPolicyReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policy := &v1alpha1.RetryPolicy{}
	if err := r.client.Get(ctx, request.NamespacedName, policy); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	updated := policy.DeepCopy()
	status := &updated.Status
	stock := format.For(config.Keyspace{Format: config.Sidekiq}).Defaults()
	table := retry.Schedule(resolve.Policy(policy), config.Rule{}, stock.Retries)
	status.ObservedGeneration = policy.Generation
	status.Retries, status.Schedule, status.Span = int32(len(table.Delays)), describeDelays(table), text.Duration(table.Span)

	message := fmt.Sprintf("A job that always fails runs %d times over %s.", len(table.Delays)+1, status.Span)
	switch {
	case table.Truncated:
		message = fmt.Sprintf("A job that always fails runs more than %d times.", len(table.Delays)+1)
		status.Span = "over " + status.Span
	case len(table.Delays) == 0:
		message = "A job that fails is not retried."
	case policy.Spec.MaxRetries == nil && policy.Spec.RetryFor == "":
		message += " That is Sidekiq's limit: a Resque job is retried only if maxRetries or retryFor is set. A Laravel job otherwise has its own tries."
	}
	news := setConditions(&status.Conditions, policy.Generation, condition(v1alpha1.ConditionReady, true, reasonReady, message))
	return finish(reconcile.Result{}, r.updateStatus(ctx, policy, updated, news))
}

func describeDelays(table retry.Timetable) string {
	words := make([]string, len(table.Delays))
	for i, delay := range table.Delays {
		words[i] = text.Duration(delay)
	}
	if table.Truncated {
		words = append(words[:min(len(words), shownDelays)], "...")
	} else if len(words) > shownDelays+1 {
		words = slices.Replace(words, shownDelays, len(words)-1, "...")
	}
	return strings.Join(words, ", ")
}
