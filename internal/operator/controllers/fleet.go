package controllers

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podsize"
)

const (
	resizeTimeout = 10 * time.Second
	// reserveTimeout is short, since new pods are waiting to hear whether they are needed.
	reserveTimeout = 5 * time.Second
	markingTimeout = 2 * time.Second
	markingAtOnce  = 8
)

// fleet is a Queue's Deployment and pods, as the autoscaler sees them.
type fleet struct {
	writer
	// queue carries only the Queue's identity.
	queue        *v1alpha1.Queue
	deletionCost bool
}

func newFleet(out writer, q *v1alpha1.Queue, deletionCost bool) fleet {
	identity := &v1alpha1.Queue{ObjectMeta: metav1.ObjectMeta{Namespace: q.Namespace, Name: q.Name, UID: q.UID}}
	return fleet{writer: out, queue: identity, deletionCost: deletionCost}
}

// Observe answers from the cache.
func (f fleet) Observe(ctx context.Context) (autoscaler.FleetState, error) {
	var deployment appsv1.Deployment
	if err := f.client.Get(ctx, deploymentKey(f.queue), &deployment, client.UnsafeDisableDeepCopy); err != nil {
		return autoscaler.FleetState{}, err
	}
	if !metav1.IsControlledBy(&deployment, f.queue) {
		return autoscaler.FleetState{}, fmt.Errorf("deployment %s does not belong to this Queue", deployment.Name)
	}
	pods, err := listPods(ctx, f.client, f.queue, "")
	if err != nil {
		return autoscaler.FleetState{}, err
	}
	state, now := autoscaler.FleetState{Desired: int(ptr.Deref(deployment.Spec.Replicas, 0))}, time.Now()
	for i := range pods {
		worker := podhealth.Worker(&pods[i], now)
		worker.Room = podsize.Room(&pods[i])
		state.Workers = append(state.Workers, worker)
	}
	return state, nil
}

// Resize sets the Deployment's replicas and records why.
func (f fleet) Resize(ctx context.Context, resize autoscaler.Resize) error {
	ctx, cancel := context.WithTimeout(ctx, resizeTimeout)
	defer cancel()
	if f.deletionCost && 0 < resize.To && resize.To < resize.From {
		f.markBusyPods(ctx, resize.Costs)
	}
	byHand := f.scaledByHand(ctx)
	if err := f.patch(ctx, &appsv1.Deployment{}, deploymentKey(f.queue),
		`{"metadata":{"annotations":{%q:"%d"}},"spec":{"replicas":%[2]d}}`, replicasAnnotation, resize.To); err != nil {
		return explainRefusal(err)
	}
	if byHand {
		f.event(f.queue, corev1.EventTypeWarning, "ChangeReverted", "RevertReplicas", fmt.Sprintf(
			"Something else set the Deployment's replicas to %d, which was reverted. To hold a number, set the Queue's scaling.minReplicas and maxReplicas.", resize.From))
	}
	reason := "ScaledUp"
	if resize.To < resize.From {
		reason = "ScaledDown"
	}
	f.event(f.queue, corev1.EventTypeNormal, reason, fmt.Sprintf("ScaleFrom%dTo%d", resize.From, resize.To),
		fmt.Sprintf("Scaled from %d to %d. %s", resize.From, resize.To, resize.Reason))
	return nil
}

// Reserve resizes one pod in place.
func (f fleet) Reserve(ctx context.Context, worker string, processes int) error {
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()
	var pod corev1.Pod
	err := f.client.Get(ctx, sibling(f.queue, worker), &pod, client.UnsafeDisableDeepCopy)
	if err == nil {
		err = podsize.Reserve(ctx, f.client, &pod, processes)
	}
	return client.IgnoreNotFound(err)
}

func (f fleet) scaledByHand(ctx context.Context) bool {
	var deployment appsv1.Deployment
	err := f.client.Get(ctx, deploymentKey(f.queue), &deployment, client.UnsafeDisableDeepCopy)
	asked, known := deployment.Annotations[replicasAnnotation]
	return err == nil && known && asked != strconv.Itoa(int(ptr.Deref(deployment.Spec.Replicas, 0)))
}

// markBusyPods makes idle pods the ones to go. It is only a hint, since any pod
// drains safely, so a failure does not stop the resize.
func (f fleet) markBusyPods(ctx context.Context, costs map[string]int) {
	ctx, cancel := context.WithTimeout(ctx, markingTimeout)
	defer cancel()
	pods, _ := listPods(ctx, f.client, f.queue, "")
	var patches errgroup.Group
	patches.SetLimit(markingAtOnce)
	for _, pod := range pods {
		cost := strconv.Itoa(costs[pod.Name])
		if pod.DeletionTimestamp != nil || cost == cmp.Or(pod.Annotations[corev1.PodDeletionCost], "0") {
			continue
		}
		patches.Go(func() error {
			return f.patch(ctx, &corev1.Pod{}, client.ObjectKeyFromObject(&pod), `{"metadata":{"annotations":{%q:%q}}}`, corev1.PodDeletionCost, cost)
		})
	}
	if err := client.IgnoreNotFound(patches.Wait()); err != nil {
		f.event(f.queue, corev1.EventTypeWarning, "MarkingFailed", "MarkBusyPods", "A busy pod may be drained before an idle one: "+err.Error())
	}
}

func (w writer) patch(ctx context.Context, object client.Object, key types.NamespacedName, format string, args ...any) error {
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return w.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}
