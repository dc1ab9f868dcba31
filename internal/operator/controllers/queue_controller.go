package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

const (
	// recheckDeployment is for causes that no watch reports, such as a quota or somebody else's Deployment.
	recheckDeployment = 30 * time.Second
	// recheckTrial is how often a trial is judged.
	recheckTrial = 500 * time.Millisecond
)

// queueReconciler turns a Queue into a Deployment, and hands it to the coordinator.
type queueReconciler struct {
	writer
	// api reads past the cache.
	api     client.Reader
	tracker *tracker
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
	// revision is the one that the Queue asks for. trial is nil unless that has, or has had, a pod of its own.
	revision string
	trial    *trial
	// promoted is the trial that this reconcile has ended well, if any.
	promoted *v1alpha1.RolloutStatus
	// level is the config.Level that the Queue's settings need of its workers.
	level int
	// awaitsLists means that the revision gets no pod yet, since it might take another Queue's jobs.
	awaitsLists bool

	redisProblem, deploymentProblem *problem
}

func setupQueues(ctx context.Context, mgr manager.Manager, out writer, options Options) error {
	r := &queueReconciler{writer: out, api: mgr.GetAPIReader(), tracker: newTracker(), options: options}
	index := mgr.GetFieldIndexer().IndexField
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return errors.Join(
		metrics.Registry.Register(queueCollector{r.tracker}),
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
			Watches(&corev1.Pod{}, recoverEndedWorkers(options.Coordinator)).
			Watches(&v1alpha1.RetryPolicy{}, referrers(r.client, &v1alpha1.QueueList{}, byPolicy), specChanged).
			WatchesMetadata(&corev1.Secret{}, referrers(r.client, &v1alpha1.QueueList{}, bySecret)).
			WatchesRawSource(&r.tracker.waker).
			Complete(r),
	)
}

// Reconcile brings one Queue's Deployment, autoscaling and status up to date.
func (r *queueReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	q := &v1alpha1.Queue{}
	err := r.client.Get(ctx, request.NamespacedName, q)
	if apierrors.IsNotFound(err) || q.DeletionTimestamp != nil {
		// Garbage collection removes the Deployment, and its pods drain.
		r.disconnect(request.NamespacedName)
		if controllerutil.ContainsFinalizer(q, v1alpha1.LanesName) {
			return finish(reconcile.Result{}, r.finalize(ctx, q))
		}
		r.tracker.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return finish(r.reconcile(ctx, q))
}

func (r *queueReconciler) reconcile(ctx context.Context, q *v1alpha1.Queue) (reconcile.Result, error) {
	tracked := r.tracker.track(client.ObjectKeyFromObject(q))
	s, err := r.apply(ctx, q, tracked)
	updated := q.DeepCopy()
	var result reconcile.Result
	var news []metav1.Condition
	switch {
	case isStale(err):
		return result, err // A status from the same cache would be out of date too.
	case err != nil:
		news = setConditions(&updated.Status.Conditions, q.Generation, blockedConditions(failure(err))...)
	default:
		news = s.fillStatus(&updated.Status, tracked, time.Now())
		s.fillRollout(&updated.Status, r.options.WorkerImage, time.Now())
		r.keepNodes(ctx, s, tracked.view())
		result.RequeueAfter = s.recheck()
	}
	updated.Status.ObservedGeneration = q.Generation
	tracked.setGauges(gaugesOf(updated))
	return result, cmp.Or(r.updateStatus(ctx, q, updated, news), err)
}

// recheck is how soon the Queue needs a look although nothing has asked for one. Zero is never.
func (s *queueState) recheck() time.Duration {
	switch {
	case s.trial != nil && s.trial.Phase == v1alpha1.RolloutTrial:
		return recheckTrial
	case s.deploymentProblem != nil || s.trial.hasPod() || s.unbooted():
		return recheckDeployment
	default:
		return 0
	}
}

// apply brings the Deployment and the work on Redis in line with q.
func (r *queueReconciler) apply(ctx context.Context, q *v1alpha1.Queue, tracked *trackedQueue) (*queueState, error) {
	s, err := r.gather(ctx, q, tracked.credentials)
	if err != nil {
		return nil, err
	}
	tracked.credentials = s.credentials
	view := tracked.view()
	s.level = max(s.level, view.level) // A list that is withheld is a setting too.
	if s.credentials == nil {
		r.disconnect(tracked.key)
		return s, nil
	}
	s.awaitsLists = s.mayTakeOthersJobs(view)
	if s.deploymentProblem == nil {
		s.deploymentProblem, err = splitProblem(r.applyDeployment(ctx, s))
	}
	if err := r.markLanes(ctx, s, tracked); err != nil {
		return nil, err
	}
	// A Deployment that cannot be changed is still scaled as it stands.
	s.redisProblem = redisProblem(r.connect(s, tracked))
	return s, cmp.Or(err, r.returnJobs(ctx, q, tracked))
}

// gather reads everything that q refers to or owns.
func (r *queueReconciler) gather(ctx context.Context, q *v1alpha1.Queue, known *credentials) (s *queueState, err error) {
	s = &queueState{queue: q}
	s.credentials, err = secretReader{cache: r.client, api: r.api}.credentials(ctx, q, known)
	s.redisProblem, err = splitProblem(err)
	if err != nil {
		return nil, err
	}
	s.deployment, err = r.findDeployment(ctx, q, deploymentKey(q))
	s.deploymentProblem, err = splitProblem(err)
	if err != nil {
		return nil, err
	}
	s.policy, err = r.findPolicy(ctx, q, s.deployment)
	if err != nil {
		return nil, err
	}
	s.level = s.policy.settings(q).Level()
	if s.credentials != nil {
		s.revision = r.inputs(s).Revision()
	}
	s.trial, err = r.findTrial(ctx, q)
	if err != nil {
		return nil, err
	}
	s.pods, err = listPods(ctx, r.client, q, "")
	return s, err
}

// connect has the Queue's work done on the Redis that its credentials lead to.
func (r *queueReconciler) connect(s *queueState, tracked *trackedQueue) error {
	q := s.queue
	conn, err := r.options.Conns.Connect(tracked.key.String(), r.options.AllowedHosts.Endpoint(s.credentials.redis, q.Namespace))
	if err != nil {
		r.disconnect(tracked.key)
		return err
	}
	tracked.follow(conn)
	settings := s.policy.settings(q)
	settings.Rollout = s.rolloutSettings()
	r.options.Coordinator.Set(coordinator.Queue{
		Conn: conn, Worker: s.servingWorker(), Scaling: resolve.Scaling(q), Settings: settings,
		Claim: resolve.Claim(q), Generation: q.Generation,
		Fleet:  newFleet(r.writer, q, r.options.PodDeletionCost),
		Report: func(report coordinator.Report) { tracked.record(conn, report) },
	})
	return nil
}

func (r *queueReconciler) disconnect(key types.NamespacedName) {
	r.tracker.track(key).follow(nil)
	r.options.Coordinator.Remove(key.String())
	r.options.Conns.Release(key.String())
}
