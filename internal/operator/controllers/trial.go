package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// trialAnnotation holds a trialRecord. With the counts in Redis, it is all that there is to know of a trial.
const trialAnnotation = "drover.dev/trial"

// trial is the Deployment of a new revision's one pod.
type trial struct {
	trialRecord
	deployment *appsv1.Deployment
	pods       []corev1.Pod
}

type trialRecord struct {
	v1alpha1.RolloutStatus
	// HaltedRelease is the Queue's releaseDigest at the halt, which lasts until that changes.
	HaltedRelease string `json:"haltedRelease,omitempty"`
}

// releaseDigest changes with what a deploy changes. A pause, a scaling change or a rotated Secret is no reason
// to try a halted release again, and a trial that ran no job would then pass it.
func releaseDigest(q *v1alpha1.Queue) string {
	return podspec.Digest(podspec.Inputs{Queue: q}.Revision(), q.Spec.Rollout)
}

func trialKey(q client.Object) types.NamespacedName {
	return sibling(q, deploymentKey(q).Name+"-trial")
}

func (t *trial) hasPod() bool { return t != nil && t.Phase != v1alpha1.RolloutHalted }

// findTrial returns nil if the cache has none.
func (r *queueReconciler) findTrial(ctx context.Context, q *v1alpha1.Queue) (*trial, error) {
	var deployment appsv1.Deployment
	if err := r.client.Get(ctx, trialKey(q), &deployment); err != nil || !belongsTo(&deployment, q) {
		return nil, client.IgnoreNotFound(err)
	}
	return r.trialOf(ctx, q, &deployment)
}

func (r *queueReconciler) trialOf(ctx context.Context, q *v1alpha1.Queue, deployment *appsv1.Deployment) (t *trial, err error) {
	t = &trial{deployment: deployment}
	_ = json.Unmarshal([]byte(deployment.Annotations[trialAnnotation]), &t.trialRecord) // A damaged one is of no revision, and is replaced.
	t.pods, err = listPods(ctx, r.client, q, t.Trial)
	return t, err
}

// ensureTrial gives the Queue's revision a pod of its own, unless it has one or has been halted.
func (r *queueReconciler) ensureTrial(ctx context.Context, s *queueState, in podspec.Inputs) error {
	q := s.queue
	if s.trial == nil {
		deployment, err := r.findDeployment(ctx, q, trialKey(q))
		if err != nil {
			return err
		}
		if deployment == nil {
			return r.startTrial(ctx, s, in, emptyDeployment(trialKey(q)))
		}
		s.trial, err = r.trialOf(ctx, q, deployment)
		if err != nil {
			return err
		}
	}
	t := s.trial
	if t.Phase == v1alpha1.RolloutHalted && t.HaltedRelease == releaseDigest(q) {
		return r.stayHalted(ctx, s)
	}
	if t.Revision != s.revision {
		t.Phase = v1alpha1.RolloutStarting // Its pod takes no more jobs, even if the next one is refused.
	}
	in.Restricted = t.deployment.Annotations[restrictedAnnotation] == "true"
	misfit, err := r.misfits(ctx, in, t.deployment, t.pods)
	if err != nil {
		return err
	}
	if misfit || t.Revision != s.revision || t.Phase == v1alpha1.RolloutHalted {
		return r.startTrial(ctx, s, in, t.deployment.DeepCopy())
	}
	return r.saveTrial(ctx, s, t.deployment.DeepCopy(), t.trialRecord)
}

// stayHalted restarts the old pods if a Secret has changed, since they read it only as they start.
func (r *queueReconciler) stayHalted(ctx context.Context, s *queueState) error {
	record := s.trial.trialRecord
	if record.Revision != s.revision {
		restarted := s.deployment.DeepCopy()
		metav1.SetMetaDataAnnotation(&restarted.Spec.Template.ObjectMeta, restartAnnotation, time.Now().Format(time.RFC3339))
		if err := r.updateDeployment(ctx, s, restarted); err != nil {
			return err
		}
		record.Revision = s.revision
	}
	return r.saveTrial(ctx, s, s.trial.deployment.DeepCopy(), record)
}

func (r *queueReconciler) startTrial(ctx context.Context, s *queueState, in podspec.Inputs, deployment *appsv1.Deployment) (err error) {
	in.Restricted, err = r.mustRestrict(ctx, in)
	if err != nil {
		return err
	}
	template, err := buildTemplate(in)
	if err != nil {
		return err
	}
	if err := rememberServing(deployment, s.deployment); err != nil {
		return err
	}
	record := s.firstRecord()
	podspec.MarkOnTrial(&template, record.Trial)
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, restrictedAnnotation, strconv.FormatBool(in.Restricted))
	deployment.Spec = appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{
			MatchLabels:      podspec.Selector(s.queue),
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.TrialLabel, Operator: metav1.LabelSelectorOpExists}},
		},
		Template: template,
		// An earlier trial's pod goes at once, and the new one does not wait for it to drain.
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))},
		},
		RevisionHistoryLimit: new(int32(0)),
	}
	return r.saveTrial(ctx, s, deployment, record)
}

// firstRecord is that of a new trial, unless somebody has deleted the Deployment of a halted one.
func (s *queueState) firstRecord() trialRecord {
	q := s.queue
	stalled := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionStalled)
	if last := q.Status.Rollout; s.trial == nil && last != nil && last.Revision == s.revision && stalled != nil && stalled.ObservedGeneration == q.Generation {
		return trialRecord{RolloutStatus: *last, HaltedRelease: releaseDigest(q)}
	}
	id := fmt.Sprintf("%s-%d", podspec.ShortRevision(s.revision), q.Generation)
	return trialRecord{RolloutStatus: v1alpha1.RolloutStatus{Revision: s.revision, Trial: id, Phase: v1alpha1.RolloutStarting}}
}

// saveTrial stores a record on the Deployment, if either has changed.
func (r *queueReconciler) saveTrial(ctx context.Context, s *queueState, deployment *appsv1.Deployment, record trialRecord) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, trialAnnotation, string(text))
	setMetadata(deployment, s.queue)
	deployment.Spec.Replicas = new(int32(1))
	if record.Phase == v1alpha1.RolloutHalted {
		deployment.Spec.Replicas = new(int32(0))
	}
	if s.trial != nil && equality.Semantic.DeepEqual(s.trial.deployment, deployment) {
		return nil
	}
	if err := saveDeployment(ctx, r.client, deployment); err != nil {
		return err
	}
	s.trial, err = r.trialOf(ctx, s.queue, deployment)
	return err
}

// endTrial removes the trial's Deployment, if there is one. Its pod drains.
func (r *queueReconciler) endTrial(ctx context.Context, s *queueState) error {
	if s.trial == nil {
		return nil
	}
	if err := r.client.Delete(ctx, s.trial.deployment, client.Preconditions{UID: &s.trial.deployment.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	s.trial = nil
	return nil
}
