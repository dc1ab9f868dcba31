package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/fleet/recurring"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// recurringJobReconciler keeps a ticker running for each RecurringJob. Its
// status says which tick is owed next, and Redis refuses one that has been enqueued.
type recurringJobReconciler struct {
	writer
	work  *coordinator.Coordinator
	waker waker

	mu      sync.Mutex
	tickers map[types.NamespacedName]*ticker
}

// tickerSpec is what a ticker is started with. Any change restarts it.
type tickerSpec struct {
	config.Recurring
	uid   types.UID
	queue types.NamespacedName
}

type ticker struct {
	spec  tickerSpec
	stop  func()
	state recurring.State
}

func setupRecurringJobs(ctx context.Context, mgr manager.Manager, out writer, work *coordinator.Coordinator) error {
	r := &recurringJobReconciler{writer: out, work: work, tickers: map[types.NamespacedName]*ticker{}}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.RecurringJob{}, byQueue, func(job client.Object) []string {
			return []string{job.(*v1alpha1.RecurringJob).Spec.QueueRef.Name}
		}),
		builder.ControllerManagedBy(mgr).
			For(&v1alpha1.RecurringJob{}).
			Watches(&v1alpha1.Queue{}, referrers(r.client, &v1alpha1.RecurringJobList{}, byQueue),
				builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesRawSource(&r.waker).
			Complete(r),
	)
}

// Reconcile brings one RecurringJob's ticker and status up to date.
func (r *recurringJobReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	job := &v1alpha1.RecurringJob{}
	err := r.client.Get(ctx, request.NamespacedName, job)
	if apierrors.IsNotFound(err) || job.DeletionTimestamp != nil {
		r.stop(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return finish(reconcile.Result{}, r.reconcile(ctx, job))
}

func (r *recurringJobReconciler) reconcile(ctx context.Context, job *v1alpha1.RecurringJob) error {
	updated := job.DeepCopy()
	status := &updated.Status
	status.ObservedGeneration = job.Generation
	state, err := r.schedule(ctx, job)
	trouble, err := splitProblem(err)
	var ready metav1.Condition
	switch {
	case err != nil:
		ready = failedCondition(err)
	case job.Spec.Suspend:
		ready = trueUnless(trouble, v1alpha1.ConditionReady, reasonSuspended, "spec.suspend is set, so no tick is enqueued.")
	default:
		ready = trueUnless(trouble, v1alpha1.ConditionReady, reasonScheduled, "Each tick is enqueued once.")
	}
	if err == nil {
		status.LastScheduleTime, status.NextScheduleTime = cmp.Or(optionalTime(state.Last), status.LastScheduleTime), optionalTime(state.Next)
	}
	return cmp.Or(r.updateStatus(ctx, job, updated, setConditions(&status.Conditions, job.Generation, ready)), err)
}

// schedule starts or stops the job's ticker, and returns its state.
func (r *recurringJobReconciler) schedule(ctx context.Context, job *v1alpha1.RecurringJob) (recurring.State, error) {
	spec, err := r.resolve(ctx, job)
	if trouble, _ := splitProblem(err); trouble != nil {
		r.stop(client.ObjectKeyFromObject(job))
	}
	if err != nil {
		return recurring.State{}, err
	}
	state, err := r.ensure(job, spec)
	switch {
	case errors.Is(state.Err, coordinator.ErrNoQueue):
		err = problemf(reasonQueueNotReady, "Queue %q is not connected to Redis. See its conditions.", spec.queue.Name)
	case state.Err != nil:
		err = redisProblem(state.Err)
	}
	return state, err
}

func (r *recurringJobReconciler) resolve(ctx context.Context, job *v1alpha1.RecurringJob) (spec tickerSpec, err error) {
	if _, err := recurring.Parse(job.Spec.Schedule, job.Spec.TimeZone); err != nil {
		return spec, problemf(reasonInvalidSchedule, "%v", err)
	}
	spec.uid, spec.queue = job.UID, sibling(job, job.Spec.QueueRef.Name)
	var q v1alpha1.Queue
	if err := r.client.Get(ctx, spec.queue, &q); apierrors.IsNotFound(err) {
		return spec, problemf(reasonQueueNotFound, "Queue %q does not exist.", spec.queue.Name)
	} else if err != nil {
		return spec, err
	}
	spec.Recurring, err = resolve.Recurring(job, &q)
	if err != nil {
		return spec, problemf(reasonInvalidSpec, "%v", err)
	}
	return spec, nil
}

// ensure starts or restarts the job's ticker, and returns its state.
func (r *recurringJobReconciler) ensure(job *v1alpha1.RecurringJob, spec tickerSpec) (recurring.State, error) {
	key := client.ObjectKeyFromObject(job)
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.tickers[key]; old != nil && old.spec == spec {
		return old.state, nil
	} else if old != nil {
		old.stop()
	}
	t := &ticker{spec: spec}
	run := recurring.Job{
		Recurring: spec.Recurring,
		Since:     owedSince(job),
		Resumed:   job.Status.NextScheduleTime == nil && job.Status.ObservedGeneration > 0,
		Report: func(state recurring.State) {
			if !state.Skipped.IsZero() {
				r.event(job, corev1.EventTypeWarning, "MissedSchedule", "Skip",
					fmt.Sprintf("The tick of %s is past startingDeadlineSeconds, and is skipped.", state.Skipped.Format(time.RFC3339)))
			}
			r.mu.Lock()
			t.state = state
			r.mu.Unlock()
			r.waker.wake(key)
		},
	}
	first, stop, err := r.work.StartRecurring(spec.queue.String(), run)
	if err != nil {
		return first, err
	}
	t.state, t.stop, r.tickers[key] = first, stop, t
	return first, nil
}

func (r *recurringJobReconciler) stop(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tickers[key]; t != nil {
		t.stop()
		delete(r.tickers, key)
	}
}

// owedSince returns the time after which the job's ticks have yet to be enqueued.
func owedSince(job *v1alpha1.RecurringJob) time.Time {
	next, now := job.Status.NextScheduleTime, time.Now()
	switch {
	case next == nil:
		return cmp.Or(job.Status.LastScheduleTime, &job.CreationTimestamp).Time
	case next.After(now):
		return now // Nothing is owed, so an edited schedule does not reach into the past.
	}
	return next.Add(-time.Second)
}

func optionalTime(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t}
}
