package controllers

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Jobs in a Queue's lanes are out of reach of stock workers, so they go back to their lists
// when the Queue is deleted, or moves to another Redis or keyspace.

// lanePlace is where a Queue has lanes. Its JSON, which holds no secret, is the value of the annotation.
type lanePlace struct {
	Keyspace config.Keyspace    `json:"keyspace"`
	Redis    v1alpha1.RedisSpec `json:"redis"`
	// resolved is nil if the Secrets had gone before this process could read them.
	resolved *config.Redis
}

func (p lanePlace) sameAs(other lanePlace) bool {
	if p.resolved == nil || other.resolved == nil {
		return p.Keyspace == other.Keyspace && reflect.DeepEqual(p.Redis, other.Redis)
	}
	return p.Keyspace == other.Keyspace && store.SameDatabase(*p.resolved, *other.resolved)
}

// laneState belongs to the reconciler.
type laneState struct {
	// recalled is set once the annotation has been read. After that, this is the more up to date.
	recalled bool
	// place is nil while the Queue has no lanes.
	place   *lanePlace
	returns []*jobReturn
}

// leave has the jobs returned from the present place, if there is one.
func (l *laneState) leave() {
	if l.place != nil {
		l.returns, l.place = append(l.returns, &jobReturn{from: *l.place}), nil
	}
}

// moveTo calls off any return from the new place.
func (l *laneState) moveTo(place lanePlace) {
	if l.place != nil && !l.place.sameAs(place) {
		l.leave()
	}
	l.place, l.returns = &place, slices.DeleteFunc(l.returns, func(r *jobReturn) bool { return r.from.sameAs(place) })
}

// recallLanes takes up where an earlier operator left off.
func (r *queueReconciler) recallLanes(ctx context.Context, q *v1alpha1.Queue, lanes *laneState) error {
	var place lanePlace
	if !lanes.recalled && json.Unmarshal([]byte(q.Annotations[v1alpha1.LanesName]), &place) == nil {
		if _, err := splitProblem(r.readSecrets(ctx, q, &place)); err != nil {
			return err
		}
		lanes.place = &place
	}
	lanes.recalled = true
	return nil
}

// readSecrets brings the place's credentials up to date, unless its Secrets now lead elsewhere.
func (r *queueReconciler) readSecrets(ctx context.Context, q *v1alpha1.Queue, place *lanePlace) error {
	then := &v1alpha1.Queue{ObjectMeta: q.ObjectMeta, Spec: v1alpha1.QueueSpec{Redis: place.Redis}}
	read, err := secretReader{cache: r.client, api: r.api}.credentials(ctx, then, nil)
	if err == nil && (place.resolved == nil || store.SameDatabase(*place.resolved, read.redis)) {
		place.resolved = &read.redis
	}
	return err
}

// markLanes comes before the settings are published, so that no job is in the lanes of a Queue that lacks the finalizer.
func (r *queueReconciler) markLanes(ctx context.Context, s *queueState, tracked *trackedQueue) error {
	q, lanes := s.queue, &tracked.lanes
	if err := r.recallLanes(ctx, q, lanes); err != nil {
		return err
	}
	wanted := s.policy.settings(q).UsesLanes()
	here := lanePlace{Keyspace: s.servingWorker().Queue.Keyspace, Redis: q.Spec.Redis, resolved: &s.credentials.redis}
	switch {
	case wanted || len(lanes.returns) > 0 || lanes.place != nil && (!lanes.place.sameAs(here) || !tracked.view().withoutLanes):
		lanes.moveTo(here)
	default:
		lanes.place = nil
	}
	// The annotation names the old place until its jobs are back.
	if len(lanes.returns) > 0 {
		return r.recordLanes(ctx, q, &lanes.returns[0].from)
	}
	return r.recordLanes(ctx, q, lanes.place)
}

// recordLanes sets the finalizer and the annotation, or removes them if the place is nil.
func (r *queueReconciler) recordLanes(ctx context.Context, q *v1alpha1.Queue, place *lanePlace) error {
	marked := q.DeepCopy()
	if place == nil {
		controllerutil.RemoveFinalizer(marked, v1alpha1.LanesName)
		delete(marked.Annotations, v1alpha1.LanesName)
	} else {
		controllerutil.AddFinalizer(marked, v1alpha1.LanesName)
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, v1alpha1.LanesName, store.ToJSON(place))
	}
	if equality.Semantic.DeepEqual(q.ObjectMeta, marked.ObjectMeta) {
		return nil
	}
	// The cache drops other annotations, so a patch made by comparing would remove them all with the last of ours.
	var annotation *string
	if place != nil {
		annotation = new(marked.Annotations[v1alpha1.LanesName])
	}
	patch := store.ToJSON(map[string]any{"metadata": map[string]any{
		"resourceVersion": q.ResourceVersion, "finalizers": marked.Finalizers, "annotations": map[string]*string{v1alpha1.LanesName: annotation},
	}})
	err := r.client.Patch(ctx, marked, client.RawPatch(types.MergePatchType, []byte(patch)))
	q.ResourceVersion = marked.ResourceVersion // The status is written next.
	return client.IgnoreNotFound(err)
}

// finalize lets a Queue that is being deleted go once its jobs are back, and says why until then.
func (r *queueReconciler) finalize(ctx context.Context, q *v1alpha1.Queue) error {
	tracked := r.tracker.track(client.ObjectKeyFromObject(q))
	lanes, followed := &tracked.lanes, tracked.lanes.recalled
	if err := r.recallLanes(ctx, q, lanes); err != nil {
		return err
	}
	if !followed {
		// The last operator may have stopped halfway through a move.
		lanes.moveTo(lanePlace{Keyspace: resolve.Queue(q).Keyspace, Redis: q.Spec.Redis})
	}
	lanes.leave()
	if err := r.returnJobs(ctx, q, tracked); err != nil {
		return err
	}
	if len(lanes.returns) == 0 {
		return r.recordLanes(ctx, q, nil)
	}
	updated := q.DeepCopy()
	if why := lanes.returns[0].problem; why != nil {
		setConditions(&updated.Status.Conditions, q.Generation, blockedConditions(
			problemf(why.reason, "The Queue will be deleted once its jobs are back in their lists. %s", why.message))...)
		updated.Status.ObservedGeneration = q.Generation
	}
	return r.updateStatus(ctx, q, updated, nil)
}
