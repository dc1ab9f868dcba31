package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// What the operator remembers on a Deployment.
const (
	// appliedAnnotation is the digest of the spec as last written, and of the strategy that was asked for.
	appliedAnnotation = "drover.dev/applied"
	// runtimeImageAnnotation lets drift be repaired without taking up a newer operator's image.
	runtimeImageAnnotation = "drover.dev/runtime-image"
	// rootImageAnnotation names the user's image, if that cannot run as non-root.
	rootImageAnnotation = "drover.dev/root-image"
	// policyAnnotation is the retry policy last in force, for when its RetryPolicy goes missing.
	policyAnnotation = "drover.dev/retry-policy"

	// restartAnnotation is how `kubectl rollout restart` works, so it is not drift.
	restartAnnotation = "kubectl.kubernetes.io/restartedAt"
)

func deploymentKey(q client.Object) types.NamespacedName { return sibling(q, q.GetName()+"-worker") }

// findDeployment returns q's Deployment, or nil if it has none yet.
func (r *queueReconciler) findDeployment(ctx context.Context, q *v1alpha1.Queue) (*appsv1.Deployment, error) {
	var deployment appsv1.Deployment
	err := r.client.Get(ctx, deploymentKey(q), &deployment)
	if apierrors.IsNotFound(err) {
		// The cache lags, and leaves out a Deployment that lacks our label.
		err = r.api.Get(ctx, deploymentKey(q), &deployment)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	owner := metav1.GetControllerOf(&deployment)
	orphan := owner == nil && deployment.Labels[v1alpha1.QueueLabel] == q.Name
	if !orphan && !metav1.IsControlledBy(&deployment, q) {
		return nil, problemf(reasonDeploymentConflict, "Deployment %q exists and does not belong to this Queue. Remove it, or rename the Queue.", deployment.Name)
	}
	return &deployment, nil
}

// applyDeployment creates or repairs the Deployment, and leaves its replicas to the autoscaler.
func (r *queueReconciler) applyDeployment(ctx context.Context, s *queueState) error {
	q := s.queue
	if err := resolve.Check(q); err != nil {
		return problemf(reasonInvalidSpec, "%v", err)
	}
	current := s.deployment
	if current == nil {
		// It starts empty, so the autoscaler has published the settings before any pod exists.
		key := deploymentKey(q)
		current = &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Spec:       appsv1.DeploymentSpec{Replicas: new(int32(0))},
		}
	}
	wasRoot := current.Annotations[rootImageAnnotation] != "" && current.Annotations[rootImageAnnotation] == q.Spec.Worker.Image
	in := podspec.Inputs{
		Queue: q, Redis: s.credentials.redis, Fingerprint: s.credentials.fingerprint,
		RuntimeImage: r.options.WorkerImage, Level: config.Level, RootImage: wasRoot,
	}
	if !wasRoot && q.Spec.Worker.Image != "" {
		in.RootImage = slices.ContainsFunc(podsOfRevision(s.pods, in.Revision()), podhealth.RefusedAsRoot)
	}

	desired := current.DeepCopy()
	setMetadata(desired, in, s.policy)
	level := podspec.LevelOf(&current.Spec.Template)
	keepPods := podspec.RevisionOf(&current.Spec.Template) == in.Revision() && level >= s.level
	if keepPods {
		// Drift is then repaired with what the pods were built from, which rolls none of them.
		in.RuntimeImage, in.Level = cmp.Or(current.Annotations[runtimeImageAnnotation], in.RuntimeImage), level
	}
	if !keepPods || current.Annotations[appliedAnnotation] != appliedDigest(current, q) {
		if err := r.rebuildSpec(ctx, desired, in); err != nil {
			return err
		}
	}
	if equality.Semantic.DeepEqual(current, desired) {
		return nil
	}
	if err := saveDeployment(ctx, r.client, desired); err != nil {
		return err
	}
	s.deployment = desired
	if in.RootImage && !wasRoot {
		r.event(q, corev1.EventTypeWarning, "RootImage", "AllowRoot", fmt.Sprintf(
			"Image %q has no numeric non-root USER, so its pods meet the baseline Pod Security level and not the restricted one.", q.Spec.Worker.Image))
	}
	return nil
}

func setMetadata(deployment *appsv1.Deployment, in podspec.Inputs, policy queuePolicy) {
	deployment.Labels = labels.Merge(deployment.Labels, podspec.Labels(in.Queue))
	if metav1.GetControllerOf(deployment) == nil {
		owner := metav1.NewControllerRef(in.Queue, v1alpha1.GroupVersion.WithKind("Queue"))
		owner.BlockOwnerDeletion = nil // Setting it would need the right to edit the Queue's finalizers.
		deployment.OwnerReferences = append(deployment.OwnerReferences, *owner)
	}
	delete(deployment.Annotations, rootImageAnnotation)
	if in.RootImage {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, rootImageAnnotation, in.Queue.Spec.Worker.Image)
	}
	policy.remember(deployment)
}

func (r *queueReconciler) rebuildSpec(ctx context.Context, deployment *appsv1.Deployment, in podspec.Inputs) error {
	template, err := in.Template()
	if err != nil {
		return problemf(reasonInvalidSpec, "%v", err)
	}
	if restartedAt, found := deployment.Spec.Template.Annotations[restartAnnotation]; found {
		template.Annotations[restartAnnotation] = restartedAt
	}
	deployment.Spec = appsv1.DeploymentSpec{
		Replicas:             deployment.Spec.Replicas,
		Selector:             &metav1.LabelSelector{MatchLabels: podspec.Selector(in.Queue)},
		Template:             template,
		Strategy:             in.Queue.Spec.Worker.Strategy,
		RevisionHistoryLimit: new(int32(2)),
	}
	// A dry run shows the spec as defaults and admission will leave it, which is what drift is measured from.
	stored := deployment.DeepCopy()
	if err := saveDeployment(ctx, client.NewDryRunClient(r.client), stored); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, runtimeImageAnnotation, in.RuntimeImage)
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, appliedAnnotation, appliedDigest(stored, in.Queue))
	return nil
}

func saveDeployment(ctx context.Context, c client.Client, deployment *appsv1.Deployment) error {
	if deployment.ResourceVersion == "" {
		return explainRefusal(c.Create(ctx, deployment))
	}
	return explainRefusal(c.Update(ctx, deployment))
}

// explainRefusal turns an error that trying again will not cure into a problem.
func explainRefusal(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return problemf(reasonDeploymentRefused, "%v", err)
	}
	return err
}

func appliedDigest(deployment *appsv1.Deployment, q *v1alpha1.Queue) string {
	spec := deployment.Spec
	spec.Replicas = nil
	spec.Template.Annotations = maps.Clone(spec.Template.Annotations)
	delete(spec.Template.Annotations, restartAnnotation)
	return podspec.Digest(spec, q.Spec.Worker.Strategy)
}
