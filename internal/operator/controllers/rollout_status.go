package controllers

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// maxClassesShown keeps a status small.
const maxClassesShown = 10

var awaitingFirstPod = problemf(string(health.WorkersStarting), "Waiting for the first pod of this revision to boot.")

// rolloutProblem is why the Queue's revision is not the one that serves, or has yet to show that it can.
func (s *queueState) rolloutProblem(now time.Time) *problem {
	t := s.trial
	if t != nil && t.Phase == v1alpha1.RolloutHalted {
		return &problem{reason: string(health.RolloutHalted), message: t.Message}
	}
	if t != nil {
		if found := podhealth.Diagnose(t.deployment, t.pods, now); found != nil && s.unbooted() {
			return &problem{reason: found.Reason, message: found.Message}
		} else if found != nil {
			return problemf(found.Reason, "The old revision serves, since the new one cannot start. %s", found.Message)
		}
	}
	switch {
	case s.unbooted():
		return awaitingFirstPod
	case s.awaitsLists:
		return problemf(string(health.RolloutInProgress), "Revision %s gets a pod once it is known to take no other Queue's jobs.", podspec.ShortRevision(s.revision))
	case t == nil:
		return nil
	case t.Phase == v1alpha1.RolloutStarting:
		return problemf(string(health.RolloutInProgress), "One pod of revision %s is starting beside the old ones.", podspec.ShortRevision(t.Revision))
	default:
		return problemf(string(health.RolloutInProgress), "One pod of revision %s is on trial beside the old ones, for %s.",
			podspec.ShortRevision(t.Revision), text.Duration(s.queue.Spec.Rollout.Trial.Value()))
	}
}

// fillRollout updates what a status says of revisions. workerImage is the operator's.
func (s *queueState) fillRollout(status *v1alpha1.QueueStatus, workerImage string, now time.Time) {
	if s.deployment == nil {
		return
	}
	status.Revision, status.RuntimeImage = s.servingRevision(), podspec.RuntimeImageOf(&s.deployment.Spec.Template)
	shown := *cmp.Or(s.promoted, &v1alpha1.RolloutStatus{Revision: status.Revision})
	if s.trial != nil && !s.unbooted() {
		shown = s.trial.RolloutStatus
	}
	// What is known of a trial stays on show after it, and until Redis is heard from.
	if last := status.Rollout; last != nil && last.Revision == shown.Revision && shown.Outcomes == nil && (shown.Trial == "" || shown.Trial == last.Trial) {
		shown.Trial, shown.TrialStarted, shown.Outcomes = last.Trial, cmp.Or(shown.TrialStarted, last.TrialStarted), last.Outcomes
	}

	revision := podspec.ShortRevision(status.Revision)
	switch p := s.rolloutProblem(now); {
	case p != nil:
		shown.Phase, shown.Message = cmp.Or(shown.Phase, v1alpha1.RolloutStarting), clip(p.message)
	case s.hasOldPods():
		shown.Phase, shown.Message = v1alpha1.RolloutReplacing, fmt.Sprintf("Pods of revision %s are replacing the old ones.", revision)
	default:
		shown.Phase, shown.Message = v1alpha1.RolloutComplete, fmt.Sprintf("Revision %s is fully out.", revision)
		if status.RuntimeImage != "" && status.RuntimeImage != cmp.Or(s.queue.Spec.Worker.RuntimeImage, workerImage) {
			shown.Message += fmt.Sprintf(" Its pods have an earlier operator's drover-worker. To take up %s, run: kubectl rollout restart -n %s deployment/%s",
				workerImage, s.queue.Namespace, s.deployment.Name)
		}
	}
	status.Rollout = &shown

	if shown.Phase == v1alpha1.RolloutHalted {
		setConditions(&status.Conditions, s.queue.Generation, condition(v1alpha1.ConditionStalled, true, string(health.RolloutHalted), shown.Message))
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
	}
}

func outcomesForStatus(outcomes rollout.Outcomes) []v1alpha1.ClassOutcomes {
	all, classes := outcomes.Summary()
	rows := []v1alpha1.ClassOutcomes{classForStatus(all)}
	for _, class := range classes[:min(len(classes), maxClassesShown)] {
		rows = append(rows, classForStatus(class))
	}
	return rows
}

func classForStatus(class rollout.Class) v1alpha1.ClassOutcomes {
	count := func(c rollout.Count) v1alpha1.RunCount {
		return v1alpha1.RunCount{Ran: int64(c.Ran), Failed: int64(c.Failed)}
	}
	return v1alpha1.ClassOutcomes{Class: checkedName(class.Name), Old: count(class.Old), New: count(class.New), Error: checkedName(class.Error)}
}

// className fits the names of classes in Ruby, PHP and Go, and those that handlers give their errors.
var className = regexp.MustCompile(`^[\pL\pN_:.\\/*-]{0,100}$`)

// checkedName lets nothing else from Redis into a status.
func checkedName(name string) string {
	if className.MatchString(name) {
		return name
	}
	return "(unprintable)"
}

// describeFailures names a class and its error. rows are the trial's, in case no one class is the cause.
func describeFailures(cause rollout.Class, rows []v1alpha1.ClassOutcomes) string {
	row := classForStatus(cause)
	if cause.Hangs {
		return fmt.Sprintf("It hangs in %d of %s of %s, where the old one has finished %d of %d.",
			row.New.Failed, text.Count(int(row.New.Ran), "run"), row.Class, row.Old.Ran-row.Old.Failed, row.Old.Ran)
	}
	runs := fmt.Sprintf("of %s, with %s", row.Class, row.Error)
	if row.Class == "" {
		runs = fmt.Sprintf("in all, most often of %s with %s", rows[1].Class, rows[1].Error)
	}
	message := fmt.Sprintf("It failed %d of %s %s, where the old one failed %d of %d.", row.New.Failed, text.Count(int(row.New.Ran), "run"), runs, row.Old.Failed, row.Old.Ran)
	if cause.Error == retry.ClassCrashed {
		message += " A crash counts against one of the jobs that were running, so another class may be its cause."
	}
	return message
}
