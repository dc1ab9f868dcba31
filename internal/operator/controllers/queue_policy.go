package controllers

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// maxRememberedPolicy leaves room within the 256 KiB that an object's annotations may take.
const maxRememberedPolicy = 128 << 10

// queuePolicy is the retry policy that a Queue's workers are to follow.
type queuePolicy struct {
	// policy is nil if the RetryPolicy is missing and no earlier one is known.
	policy  *config.Policy
	problem *problem
}

// findPolicy keeps the last policy in force when the RetryPolicy is missing. deployment may be nil.
func (r *queueReconciler) findPolicy(ctx context.Context, q *v1alpha1.Queue, deployment *appsv1.Deployment) (queuePolicy, error) {
	ref := q.Spec.RetryPolicyRef
	if ref == nil {
		return queuePolicy{policy: &config.Policy{}}, nil
	}
	var object v1alpha1.RetryPolicy
	err := r.client.Get(ctx, sibling(q, ref.Name), &object)
	if apierrors.IsNotFound(err) {
		found := queuePolicy{policy: rememberedPolicy(deployment)}
		outcome := "The last policy stays in force."
		if found.policy == nil {
			outcome = "Drover fetches and retries nothing until it does."
		}
		found.problem = problemf(reasonPolicyNotFound, "RetryPolicy %q does not exist. %s", ref.Name, outcome)
		return found, nil
	}
	if err != nil {
		return queuePolicy{}, err
	}
	found := queuePolicy{policy: new(resolve.Policy(&object))}
	if err := resolve.CheckPolicy(q, &object); err != nil {
		found.problem = problemf(reasonPolicyNotApplicable, "RetryPolicy %q: %v.", ref.Name, err)
	}
	return found, nil
}

// settings holds the jobs back while the policy is unknown. Running them under
// the format's default could retry a job that must run once, or drop one that should be retried.
func (p queuePolicy) settings(q *v1alpha1.Queue) config.Settings {
	settings := resolve.Settings(q, nil)
	if p.policy != nil {
		settings.Policy = *p.policy
	} else if q.Spec.Worker.Handler.Native == nil {
		settings.Paused = true
	}
	return settings
}

// remember keeps the policy where it outlives both the operator and the data in Redis.
func (p queuePolicy) remember(deployment *appsv1.Deployment) {
	delete(deployment.Annotations, policyAnnotation)
	if text, err := json.Marshal(p.policy); err == nil && p.policy != nil && len(text) <= maxRememberedPolicy {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, policyAnnotation, string(text))
	}
}

func rememberedPolicy(deployment *appsv1.Deployment) *config.Policy {
	var policy config.Policy
	if deployment == nil || json.Unmarshal([]byte(deployment.Annotations[policyAnnotation]), &policy) != nil {
		return nil
	}
	return &policy
}
