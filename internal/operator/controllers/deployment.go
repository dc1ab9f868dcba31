package controllers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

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
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// What the operator remembers on a Deployment.
const (
	// appliedAnnotation is the digest of the spec as last written, and of the strategy that was asked for.
	appliedAnnotation = "drover.dev/applied"
	// runtimeImageAnnotation and restrictedAnnotation let drift be repaired with what the pods were built from.
	runtimeImageAnnotation = "drover.dev/runtime-image"
	restrictedAnnotation   = "drover.dev/restricted"
	// rootImageAnnotation names the user's image, if release 0.1.0 found that it runs as root.
	rootImageAnnotation = "drover.dev/root-image"
	// policyAnnotation is the retry policy last in force, for when its RetryPolicy goes missing.
	policyAnnotation = "drover.dev/retry-policy"
	// labelsAnnotation names the labels that came from the Queue.
	labelsAnnotation = "drover.dev/queue-labels"
	// replicasAnnotation is the number that the autoscaler last asked for.
	replicasAnnotation = "drover.dev/replicas"
	// unbootedAnnotation is there until a pod of the template's revision has been ready.
	unbootedAnnotation = "drover.dev/unbooted"
)

func deploymentKey(q client.Object) types.NamespacedName { return sibling(q, q.GetName()+"-worker") }

// findDeployment returns one of q's Deployments, or nil if there is none.
func (r *queueReconciler) findDeployment(ctx context.Context, q *v1alpha1.Queue, key types.NamespacedName) (*appsv1.Deployment, error) {
	var deployment appsv1.Deployment
	err := r.client.Get(ctx, key, &deployment)
	if apierrors.IsNotFound(err) {
		// The cache lags, and leaves out a Deployment that lacks our label.
		err = r.api.Get(ctx, key, &deployment)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if !belongsTo(&deployment, q) {
		return nil, problemf(reasonDeploymentConflict, "Deployment %q exists and does not belong to this Queue. Remove it, or rename the Queue.", deployment.Name)
	}
	return &deployment, nil
}

func belongsTo(deployment *appsv1.Deployment, q *v1alpha1.Queue) bool {
	orphan := metav1.GetControllerOf(deployment) == nil && deployment.Labels[v1alpha1.QueueLabel] == q.Name
	return orphan || metav1.IsControlledBy(deployment, q)
}

// applyDeployment brings the pods in line with the Queue, and leaves their number to the autoscaler.
func (r *queueReconciler) applyDeployment(ctx context.Context, s *queueState) error {
	q := s.queue
	if err := r.restoreServing(ctx, s); err != nil {
		return err
	}
	if err := resolve.Check(q); err != nil {
		return cmp.Or(r.endTrial(ctx, s), error(problemf(reasonInvalidSpec, "%v", err)))
	}
	in := r.inputs(s)
	var err error
	switch {
	case s.awaitsLists:
		return r.endTrial(ctx, s)
	case s.needsTrial():
		return r.tryRevision(ctx, s, in)
	case s.servingRevision() == s.revision && podspec.LevelOf(&s.deployment.Spec.Template) >= s.level:
		err = r.repairDeployment(ctx, s, in)
	default:
		err = r.replacePods(ctx, s, in, s.hasServed())
	}
	if err != nil {
		return err
	}
	return r.proveBoot(ctx, s, in)
}

// inputs are those of the Queue's pods, as this operator builds them.
func (r *queueReconciler) inputs(s *queueState) podspec.Inputs {
	image := s.queue.Spec.Worker.Image
	return podspec.Inputs{
		Queue: s.queue, Redis: s.credentials.redis, Fingerprint: s.credentials.fingerprint, RuntimeImage: r.options.WorkerImage, Level: config.Level,
		RootImage: s.deployment != nil && image != "" && s.deployment.Annotations[rootImageAnnotation] == image,
	}
}

// servingRevision is that of the Deployment, and empty if there is none.
func (s *queueState) servingRevision() string {
	if s.deployment == nil {
		return ""
	}
	return podspec.RevisionOf(&s.deployment.Spec.Template)
}

// hasServed reports whether the Queue's revision has been the Deployment's, though `kubectl rollout undo` may have changed that.
func (s *queueState) hasServed() bool {
	return s.servingRevision() == s.revision || s.queue.Status.Revision == s.revision
}

// replacePods gives the Deployment a new template, or creates it. booted means that the revision has shown that it can.
func (r *queueReconciler) replacePods(ctx context.Context, s *queueState, in podspec.Inputs, booted bool) error {
	// It starts empty, so the autoscaler has published the settings before any pod exists.
	desired := emptyDeployment(deploymentKey(s.queue))
	if s.deployment != nil {
		desired = s.deployment.DeepCopy()
	}
	undone := s.deployment != nil && s.servingRevision() != s.revision && s.hasServed()
	if !booted {
		metav1.SetMetaDataAnnotation(&desired.ObjectMeta, unbootedAnnotation, "true")
	}
	if !in.RootImage {
		delete(desired.Annotations, rootImageAnnotation)
	}
	setMetadata(desired, s.queue)
	desired.Spec.Template = corev1.PodTemplateSpec{} // What restarted the old pods means nothing to the new.
	var err error
	in.Restricted, err = r.mustRestrict(ctx, in)
	if err != nil {
		return err
	}
	if _, err := r.rebuildSpec(ctx, desired, in); err != nil {
		return err
	}
	if err := r.updateDeployment(ctx, s, desired); err != nil {
		return err
	}
	if undone {
		r.announceRevert(s)
	}
	return nil
}

func emptyDeployment(key types.NamespacedName) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Annotations: map[string]string{replicasAnnotation: "0"}},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(0))},
	}
}

// updateDeployment saves the Deployment that serves, with its metadata brought up to date, if it has changed.
func (r *queueReconciler) updateDeployment(ctx context.Context, s *queueState, desired *appsv1.Deployment) error {
	setMetadata(desired, s.queue)
	s.policy.remember(desired)
	metav1.SetMetaDataAnnotation(&desired.ObjectMeta, restartSeenAnnotation, desired.Spec.Template.Annotations[restartAnnotation])
	if equality.Semantic.DeepEqual(s.deployment, desired) {
		return nil
	}
	if err := saveDeployment(ctx, r.client, desired); err != nil {
		return err
	}
	s.deployment = desired
	return nil
}

func setMetadata(deployment *appsv1.Deployment, q *v1alpha1.Queue) {
	for name := range strings.SplitSeq(deployment.Annotations[labelsAnnotation], ",") {
		delete(deployment.Labels, name)
	}
	inherited := maps.Clone(q.Labels)
	delete(inherited, "applyset.kubernetes.io/part-of") // kubectl would prune the Deployment.
	deployment.Labels = labels.Merge(labels.Merge(deployment.Labels, inherited), podspec.Labels(q))
	delete(deployment.Annotations, labelsAnnotation)
	if len(inherited) > 0 {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, labelsAnnotation, strings.Join(slices.Sorted(maps.Keys(inherited)), ","))
	}
	if metav1.GetControllerOf(deployment) == nil {
		owner := metav1.NewControllerRef(q, v1alpha1.GroupVersion.WithKind("Queue"))
		owner.BlockOwnerDeletion = nil // Setting it would need the right to edit the Queue's finalizers.
		deployment.OwnerReferences = append(deployment.OwnerReferences, *owner)
	}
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

// servingWorker configures the workers that the autoscaler has to go by. Those of
// an older revision than the Queue's may have other lists, and other slots.
func (s *queueState) servingWorker() config.Worker {
	declared := resolve.Worker(s.queue)
	if s.deployment == nil || s.servingRevision() == s.revision {
		return declared
	}
	serving, found := podspec.WorkerOf(&s.deployment.Spec.Template)
	// The pod on trial needs its settings, which are published in one keyspace only.
	if !found || serving.Queue.Keyspace != declared.Queue.Keyspace && s.trial.hasPod() {
		return declared
	}
	return serving
}
