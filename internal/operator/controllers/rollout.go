package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// needsTrial reports whether the Queue has a new revision, and an old one that can serve while it is tried.
func (s *queueState) needsTrial() bool {
	spec := s.queue.Spec
	return s.deployment != nil && !s.hasServed() && !s.unbooted() && podspec.LevelOf(&s.deployment.Spec.Template) >= s.level &&
		spec.Rollout.Trial.Value() > 0 && spec.Worker.Strategy.Type != appsv1.RecreateDeploymentStrategyType
}

// mayTakeOthersJobs reports whether a revision that has no pod changes the lists, and no setting would keep it from one that is taken.
func (s *queueState) mayTakeOthersJobs(view queueView) bool {
	if s.trial != nil && s.trial.Revision == s.revision {
		return false
	}
	serving, next := s.servingWorker().Queue, resolve.Worker(s.queue)
	sameName := func(a, b config.List) bool { return a.Name == b.Name }
	if serving.Keyspace != next.Queue.Keyspace || slices.EqualFunc(serving.Lists, next.Queue.Lists, sameName) {
		return false
	}
	// A stock process reads no settings.
	return view.generation != s.queue.Generation || view.withholds && next.Handler.Native != nil
}

func (s *queueState) unbooted() bool {
	return s.deployment != nil && s.deployment.Annotations[unbootedAnnotation] != ""
}

// tryRevision takes a new revision one step further. The Deployment keeps the old one until the last.
func (r *queueReconciler) tryRevision(ctx context.Context, s *queueState, in podspec.Inputs) error {
	if err := r.updateDeployment(ctx, s, s.deployment.DeepCopy()); err != nil {
		return err
	}
	if err := r.ensureTrial(ctx, s, in); err != nil {
		return err
	}
	t, now := s.trial, time.Now()
	readySince, ready := podhealth.ReadySince(t.pods)
	trouble := podhealth.Diagnose(t.deployment, t.pods, now)
	switch {
	case s.queue.Annotations[v1alpha1.PromoteAnnotation] == t.Trial:
		return r.promote(ctx, s, in, "was promoted by hand")
	case t.Phase == v1alpha1.RolloutHalted:
		return nil
	case t.Phase == v1alpha1.RolloutTrial && trouble != nil && trouble.Reason == podhealth.CrashLooping:
		return r.halt(ctx, s, "Its pod booted, and then kept stopping.")
	case !ready:
		return nil
	case podhealth.CountReady(s.pods, now) == 0 && podhealth.Diagnose(s.deployment, s.pods, now) != nil:
		return r.promote(ctx, s, in, "has booted, and no old pod works")
	case t.Phase == v1alpha1.RolloutStarting:
		record := t.trialRecord
		record.Phase, record.TrialStarted = v1alpha1.RolloutTrial, &metav1.Time{Time: now}
		return r.saveTrial(ctx, s, t.deployment.DeepCopy(), record)
	}
	// A pod that has had to start again is given the whole time again.
	return r.judgeTrial(ctx, s, in, slices.MaxFunc([]time.Time{t.TrialStarted.Time, readySince}, time.Time.Compare))
}

func (r *queueReconciler) judgeTrial(ctx context.Context, s *queueState, in podspec.Inputs, since time.Time) error {
	t := s.trial
	reading, found := r.options.Coordinator.Trial(client.ObjectKeyFromObject(s.queue).String(), t.Trial)
	if !found {
		return nil
	}
	// No job ran while Redis was away, so that must not use up the trial. A record keeps whole seconds.
	if resumed := reading.Resumed.Truncate(time.Second); resumed.After(t.TrialStarted.Time) {
		record := t.trialRecord
		record.TrialStarted = &metav1.Time{Time: resumed}
		return r.saveTrial(ctx, s, t.deployment.DeepCopy(), record)
	}
	decision := rollout.Decide(rollout.Input{
		Trial: s.queue.Spec.Rollout.Trial.Value(), Elapsed: reading.At.Sub(since), Earlier: reading.Earlier, Latest: reading.Latest,
	})
	t.Outcomes = outcomesForStatus(reading.Latest)
	switch decision.Verdict {
	case rollout.Halt:
		return r.halt(ctx, s, describeFailures(decision.Cause, t.Outcomes))
	case rollout.Promote:
		return r.promote(ctx, s, in, "has passed its trial, in which it ran "+text.Count(int(t.Outcomes[0].New.Ran), "job"))
	default:
		return nil
	}
}

func (r *queueReconciler) halt(ctx context.Context, s *queueState, cause string) error {
	record := s.trial.trialRecord
	record.Phase, record.HaltedRelease = v1alpha1.RolloutHalted, releaseDigest(s.queue)
	record.Message = fmt.Sprintf("Revision %s is halted, and the old one serves. %s Deploy another, or override with: drover rollout promote -n %s %s",
		podspec.ShortRevision(s.revision), cause, s.queue.Namespace, s.queue.Name)
	return r.saveTrial(ctx, s, s.trial.deployment.DeepCopy(), record)
}

func (r *queueReconciler) promote(ctx context.Context, s *queueState, in podspec.Inputs, why string) error {
	_, ready := podhealth.ReadySince(s.trial.pods)
	if err := r.replacePods(ctx, s, in, ready || s.trial.TrialStarted != nil); err != nil {
		return err
	}
	r.event(s.queue, corev1.EventTypeNormal, "RolloutPromoted", "Promote"+s.trial.Trial,
		fmt.Sprintf("Revision %s %s. It now replaces the old pods.", podspec.ShortRevision(s.revision), why))
	s.promoted = &s.trial.RolloutStatus
	return r.endTrial(ctx, s)
}

// proveBoot notes when the Deployment's revision first has a ready pod. If no pod is wanted, it starts one that takes no job.
func (r *queueReconciler) proveBoot(ctx context.Context, s *queueState, in podspec.Inputs) error {
	if !s.unbooted() {
		return r.endTrial(ctx, s)
	}
	pods := s.newestPods()
	if s.trial != nil {
		pods = append(pods, podsOfRevision(s.trial.pods, s.revision)...)
	}
	if _, ready := podhealth.ReadySince(pods); ready {
		desired := s.deployment.DeepCopy()
		delete(desired.Annotations, unbootedAnnotation)
		if err := r.updateDeployment(ctx, s, desired); err != nil {
			return err
		}
	} else if s.replicas() == 0 && resolve.Scaling(s.queue).MinReplicas == 0 {
		return r.ensureTrial(ctx, s, in)
	}
	return r.endTrial(ctx, s)
}

// rolloutSettings tell the workers that there are two revisions, for as long as there are.
func (s *queueState) rolloutSettings() config.Rollout {
	switch t := s.trial; {
	case t != nil && t.Phase == v1alpha1.RolloutTrial:
		return config.Rollout{Revision: t.Revision, Trial: t.Trial, Length: s.queue.Spec.Rollout.Trial.Value(), Began: t.TrialStarted.Unix()}
	case t != nil && t.Revision != s.servingRevision():
		return config.Rollout{Revision: t.Revision}
	case s.hasOldPods():
		return config.Rollout{Revision: s.servingRevision()}
	default:
		return config.Rollout{}
	}
}

func (s *queueState) hasOldPods() bool {
	return slices.ContainsFunc(s.pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && podspec.RevisionOf(&pod) != s.servingRevision()
	})
}
