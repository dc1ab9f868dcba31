package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// The reasons that conditions give. Others come from store.Diagnose, podhealth and health.
const (
	reasonReady               = "Ready"
	reasonConnected           = "Connected"
	reasonResolved            = "Resolved"
	reasonHealthy             = "Healthy"
	reasonFetching            = "Fetching"
	reasonCircuitClosed       = "CircuitClosed"
	reasonNoEviction          = "NoEviction"
	reasonMayEvict            = "MayEvict"
	reasonResizeRefused       = "ResizeRefused"
	reasonInvalidSpec         = "InvalidSpec"
	reasonSecretNotFound      = "SecretNotFound"
	reasonPolicyNotFound      = "PolicyNotFound"
	reasonPolicyNotApplicable = "PolicyNotApplicable"
	reasonDeploymentConflict  = "DeploymentConflict"
	reasonDeploymentRefused   = "DeploymentRefused"
	reasonReconcileFailed     = "ReconcileFailed"
	reasonScheduled           = "Scheduled"
	reasonSuspended           = "Suspended"
	reasonInvalidSchedule     = "InvalidSchedule"
	reasonQueueNotFound       = "QueueNotFound"
	reasonQueueNotReady       = "QueueNotReady"
)

// maxMessage keeps a message within the 1,024 bytes that an event may carry.
const maxMessage = 1000

// problem is a failure that the user can act on. Its message is safe to publish.
type problem struct {
	reason, message string
}

func (p *problem) Error() string { return p.message }

// orNil is for a problem that is held by value, so that it can be compared.
func (p problem) orNil() *problem {
	if p == (problem{}) {
		return nil
	}
	return &p
}

// finding is nil for no problem.
func (p *problem) finding() *health.Finding {
	if p == nil {
		return nil
	}
	return &health.Finding{State: health.State(p.reason), Cause: clip(p.message)}
}

func problemOf(found *health.Finding) *problem {
	if found == nil {
		return nil
	}
	return &problem{reason: string(found.State), message: found.Cause}
}

func problemf(reason, format string, args ...any) *problem {
	return &problem{reason: reason, message: fmt.Sprintf(format, args...)}
}

// splitProblem separates what goes in a condition from an error that calls for a retry.
func splitProblem(err error) (*problem, error) {
	if p, ok := errors.AsType[*problem](err); ok {
		return p, nil
	}
	return nil, err
}

// redisProblem describes a Redis failure without quoting the server or the URL.
func redisProblem(err error) *problem {
	if err == nil {
		return nil
	}
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	return problemOf(sampling.FindingOf(store.Diagnose(err)))
}

func condition(kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: clip(message)}
}

// trueUnless returns a condition that is false if there is a problem.
func trueUnless(p *problem, kind, reason, message string) metav1.Condition {
	if p != nil {
		return condition(kind, false, p.reason, p.message)
	}
	return condition(kind, true, reason, message)
}

// clip keeps a message within maxMessage bytes, though a character can take several.
func clip(message string) string {
	if len(message) > maxMessage && utf8.RuneCountInString(message) < len(message) {
		return text.Clip(message, maxMessage/utf8.UTFMax)
	}
	return text.Clip(message, maxMessage)
}

// setConditions applies conditions, and returns those worth an event: any that
// changed, unless it is the first sight of a healthy one.
func setConditions(list *[]metav1.Condition, generation int64, conditions ...metav1.Condition) (news []metav1.Condition) {
	for _, c := range conditions {
		old := meta.FindStatusCondition(*list, c.Type)
		known := old != nil && old.Status != metav1.ConditionUnknown && c.Status != metav1.ConditionUnknown
		if !known && isAbnormal(c) || known && (old.Status != c.Status || old.Reason != c.Reason) && (!isRoutine(*old) || !isRoutine(c)) {
			news = append(news, c)
		}
		c.ObservedGeneration = generation
		meta.SetStatusCondition(list, c)
	}
	return slices.DeleteFunc(news, func(c metav1.Condition) bool { return c.Reason == v1alpha1.ReasonNotInForce })
}

// isRoutine reports whether a condition only follows a Queue through a burst, which the events of scaling tell of.
func isRoutine(c metav1.Condition) bool {
	return (c.Type == v1alpha1.ConditionServing || c.Type == v1alpha1.ConditionReady && c.Status == metav1.ConditionTrue) &&
		slices.Contains([]health.State{health.Ready, health.Behind, health.Held, health.WorkersStarting}, health.State(c.Reason))
}

func isAbnormal(c metav1.Condition) bool {
	if slices.Contains([]string{v1alpha1.ConditionWarning, v1alpha1.ConditionPaused, v1alpha1.ConditionCircuitOpen, v1alpha1.ConditionResizeRefused}, c.Type) {
		return c.Status == metav1.ConditionTrue
	}
	// Serving is true under a halt.
	return c.Status == metav1.ConditionFalse || c.Reason == string(health.RolloutHalted)
}

// writer publishes statuses and events.
type writer struct {
	client client.Client
	events events.EventRecorder
}

// updateStatus writes after's status if it differs from before's, and only then announces the news.
func (w writer) updateStatus(ctx context.Context, before, after client.Object, news []metav1.Condition) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	if err := w.client.Status().Update(ctx, after); err != nil {
		return client.IgnoreNotFound(err)
	}
	announced := map[string]bool{}
	// Ready and Serving repeat the reasons of other conditions.
	for _, c := range news {
		if announced[c.Reason] {
			continue
		}
		announced[c.Reason] = true
		kind := corev1.EventTypeNormal
		if isAbnormal(c) && health.State(c.Reason).Severity() == health.Alarm {
			kind = corev1.EventTypeWarning
		}
		w.event(after, kind, c.Reason, "Set"+c.Type, c.Message)
	}
	return nil
}

// event records an event. Those with the same reason and action may be merged, keeping the first message.
func (w writer) event(object client.Object, kind, reason, action, message string) {
	w.events.Eventf(object, nil, kind, reason, action, "%s", clip(message))
}

// isStale reports whether an error only means that the cache was behind.
func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// failure is the problem of an object whose reconcile has ended in an error.
func failure(err error) *problem {
	return problemf(reasonReconcileFailed, "A call to the Kubernetes API failed, and will be tried again: %v", err)
}

// failedCondition is the Ready of such an object.
func failedCondition(err error) metav1.Condition {
	return trueUnless(failure(err), v1alpha1.ConditionReady, "", "")
}

// finish retries quietly if the cache was behind.
func finish(result reconcile.Result, err error) (reconcile.Result, error) {
	if isStale(err) {
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}
