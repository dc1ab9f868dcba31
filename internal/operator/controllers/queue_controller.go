package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// recheckDeployment is for causes that no watch reports, such as a quota or somebody else's Deployment.
const recheckDeployment = 30 * time.Second

// queueReconciler turns a Queue into a Deployment, and hands it to the autoscaler.
type queueReconciler struct {
	writer
	// api reads past the cache.
	api     client.Reader
	live    *liveQueues
	options Options
}

// queueState is what one reconcile has found out.
type queueState struct {
	queue *v1alpha1.Queue
	// credentials and deployment are nil if a problem stands in their way.
	credentials *credentials
	deployment  *appsv1.Deployment
	pods        []corev1.Pod
	policy      queuePolicy

	redisProblem, deploymentProblem *problem
}

func setupQueues(ctx context.Context, mgr manager.Manager, out writer, live *liveQueues, options Options) error {
	r := &queueReconciler{writer: out, api: mgr.GetAPIReader(), live: live, options: options}
	index := mgr.GetFieldIndexer().IndexField
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return errors.Join(
		index(ctx, &corev1.Pod{}, byQueue, func(pod client.Object) []string {
			return []string{pod.GetLabels()[v1alpha1.QueueLabel]}
		}),
		index(ctx, &v1alpha1.Queue{}, bySecret, func(q client.Object) []string {
			return secretNames(q.(*v1alpha1.Queue))
		}),
		index(ctx, &v1alpha1.Queue{}, byPolicy, func(q client.Object) []string {
			if ref := q.(*v1alpha1.Queue).Spec.RetryPolicyRef; ref != nil {
				return []string{ref.Name}
			}
			return nil
		}),
		builder.ControllerManagedBy(mgr).
			For(&v1alpha1.Queue{}).
			Watches(&appsv1.Deployment{}, handler.EnqueueRequestsFromMapFunc(labelledQueue)).
			Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(labelledQueue)).
			Watches(&v1alpha1.RetryPolicy{}, referrers(r.client, &v1alpha1.QueueList{}, byPolicy), specChanged).
			WatchesMetadata(&corev1.Secret{}, referrers(r.client, &v1alpha1.QueueList{}, bySecret)).
			WatchesRawSource(&live.waker).
			Complete(r),
	)
}

// Reconcile brings one Queue's Deployment, autoscaling and status up to date.
func (r *queueReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	q := &v1alpha1.Queue{}
	err := r.client.Get(ctx, request.NamespacedName, q)
	if apierrors.IsNotFound(err) || q.DeletionTimestamp != nil {
		// Garbage collection removes the Deployment, and its pods drain.
		r.live.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return finish(r.reconcile(ctx, q))
}

func (r *queueReconciler) reconcile(ctx context.Context, q *v1alpha1.Queue) (reconcile.Result, error) {
	live := r.live.track(q)
	s, err := r.gather(ctx, q, live)
	if err != nil {
		return reconcile.Result{}, err
	}

	// A Deployment that cannot be changed is still scaled as it stands.
	var applyErr error
	if s.credentials != nil && s.deploymentProblem == nil {
		s.deploymentProblem, applyErr = splitProblem(r.applyDeployment(ctx, s))
	}
	if s.credentials == nil {
		live.disconnect()
	} else {
		s.redisProblem = redisProblem(live.connect(s.credentials, r.target(s)))
	}
	if applyErr != nil {
		return reconcile.Result{}, applyErr
	}

	var result reconcile.Result
	if s.deploymentProblem != nil {
		result.RequeueAfter = recheckDeployment
	}
	now := time.Now()
	live.setGauges(s.gauges(now))
	view, known := live.view()
	if !known && s.redisProblem == nil {
		// The first sample wakes us. Waiting for it keeps a restart from rewriting every status.
		return result, nil
	}
	s.redisProblem = cmp.Or(s.redisProblem, view.problem())
	updated := q.DeepCopy()
	news := s.fillStatus(&updated.Status, view, now)
	return result, r.updateStatus(ctx, q, updated, news)
}

// gather reads everything that q refers to or owns.
func (r *queueReconciler) gather(ctx context.Context, q *v1alpha1.Queue, live *liveQueue) (s *queueState, err error) {
	s = &queueState{queue: q}
	s.credentials, err = secretReader{cache: r.client, api: r.api}.credentials(ctx, q, live.credentials)
	if s.redisProblem, err = splitProblem(err); err != nil {
		return nil, err
	}
	s.deployment, err = r.findDeployment(ctx, q)
	if s.deploymentProblem, err = splitProblem(err); err != nil {
		return nil, err
	}
	if s.policy, err = r.findPolicy(ctx, q, s.deployment); err != nil {
		return nil, err
	}
	s.pods, err = listPods(ctx, r.client, q)
	return s, err
}

func (r *queueReconciler) target(s *queueState) autoscaler.Target {
	worker := resolve.Worker(s.queue)
	return autoscaler.Target{
		Spec: autoscaler.Spec{
			Scaling:      resolve.Scaling(s.queue),
			Slots:        worker.Concurrency,
			Settings:     s.policy.settings(s.queue),
			DrainTimeout: worker.DrainTimeout,
			Native:       worker.Handler.Native != nil,
		},
		Queue: worker.Queue,
		Fleet: newFleet(r.writer, s.queue, r.options.PodDeletionCost),
	}
}
