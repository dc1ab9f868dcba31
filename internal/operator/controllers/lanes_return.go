package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

const (
	returnEvery = 3 * time.Second
	// returnPatience ends the wait for a Redis that has gone for good, as it does with its namespace.
	returnPatience = 15 * time.Minute

	reasonReturnDelayed   = "ReturnDelayed"
	reasonJobsNotReturned = "JobsNotReturned"
)

// jobReturn is the tries at returning a Queue's jobs from a place that it has left.
type jobReturn struct {
	from  lanePlace
	began time.Time
	// result gets that of the try under way. It is nil between two.
	result chan error
	// problem is why the last one failed.
	problem *problem
	ended   bool
}

// returnJobs moves each return on a step. The coordinator must have stopped working in their places.
func (r *queueReconciler) returnJobs(ctx context.Context, q *v1alpha1.Queue, tracked *trackedQueue) (err error) {
	lanes := &tracked.lanes
	for _, ret := range lanes.returns {
		err = errors.Join(err, r.advance(ctx, q, ret))
	}
	before := len(lanes.returns)
	lanes.returns = slices.DeleteFunc(lanes.returns, func(ret *jobReturn) bool { return ret.ended })
	if len(lanes.returns) < before {
		r.tracker.waker.wake(tracked.key) // The annotation is out of date.
	}
	return err
}

func (r *queueReconciler) advance(ctx context.Context, q *v1alpha1.Queue, ret *jobReturn) error {
	if ret.result != nil {
		select {
		case err := <-ret.result:
			r.noteTry(q, ret, redisProblem(err))
		default:
			return nil
		}
	}
	if ret.ended {
		return nil
	}
	noSecret, err := splitProblem(r.readSecrets(ctx, q, &ret.from))
	switch {
	case err != nil:
		return err
	// Credentials that are still remembered get one try.
	case noSecret != nil && (ret.from.resolved == nil || ret.problem != nil):
		r.giveUp(ctx, q, ret, "A Secret that leads to their Redis has gone.")
	case ret.problem != nil && time.Since(ret.began) > returnPatience:
		r.giveUp(ctx, q, ret, ret.problem.message)
	default:
		r.try(ctx, q, ret)
	}
	return nil
}

func (r *queueReconciler) noteTry(q *v1alpha1.Queue, ret *jobReturn, found *problem) {
	if found != nil && ret.problem == nil {
		r.event(q, corev1.EventTypeWarning, reasonReturnDelayed, "ReturnJobs",
			"The jobs that were sorted for fairness or rules cannot go back to their lists yet. "+found.message)
	}
	ret.result, ret.problem, ret.ended = nil, found, found == nil
}

func (r *queueReconciler) try(ctx context.Context, q *v1alpha1.Queue, ret *jobReturn) {
	key, user := client.ObjectKeyFromObject(q), format.NewID()
	conn, err := r.options.Conns.Connect(user, r.options.AllowedHosts.Endpoint(*ret.from.resolved, q.Namespace))
	if err != nil {
		r.giveUp(ctx, q, ret, redisProblem(err).message)
		return
	}
	delay, result := returnEvery, make(chan error, 1)
	if ret.began.IsZero() {
		delay, ret.began = 0, time.Now()
	}
	ret.result = result
	r.options.Coordinator.ReturnJobs(conn.Queue(config.Queue{Keyspace: ret.from.Keyspace, Name: key.String()}), delay, func(err error) {
		r.options.Conns.Release(user)
		result <- err
		r.tracker.waker.wake(key)
	})
}

// giveUp also logs, since a namespace that is being deleted takes no events.
func (r *queueReconciler) giveUp(ctx context.Context, q *v1alpha1.Queue, ret *jobReturn, why string) {
	message := fmt.Sprintf("Any jobs that were sorted for fairness or rules stay in Redis, outside their lists. %s "+
		"To get them back, run `drover pause %s --return-jobs -n %s -f MANIFEST --redis URL` with the manifest and the Redis that the Queue had.",
		why, q.Name, q.Namespace)
	r.event(q, corev1.EventTypeWarning, reasonJobsNotReturned, "ReturnJobs", message)
	log.FromContext(ctx).Error(nil, message)
	ret.ended = true
}
