package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// The cache's indexes, each by the name of an object in the same namespace.
const (
	byQueue  = "queue"
	byPolicy = "policy"
	bySecret = "secret"
)

func secretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// referrers reconciles the objects of one kind that refer, through an index, to one that has changed.
func referrers(reader client.Reader, kind client.ObjectList, index string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		list := kind.DeepCopyObject().(client.ObjectList)
		var requests []reconcile.Request
		err := reader.List(ctx, list, client.InNamespace(changed.GetNamespace()),
			client.MatchingFields{index: changed.GetName()}, client.UnsafeDisableDeepCopy)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
				return nil
			})
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "cannot list the objects that refer to a changed one", "index", index)
		}
		return requests
	})
}

// labelledQueue reconciles the Queue that a pod or Deployment belongs to.
func labelledQueue(_ context.Context, object client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: queueOf(object)}}
}

func queueOf(object client.Object) types.NamespacedName {
	return sibling(object, object.GetLabels()[v1alpha1.QueueLabel])
}

// sibling names another object in the same namespace, which is as far as any reference reaches.
func sibling(object client.Object, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: name}
}

// waker is a source through which background work asks for a reconcile, without ever blocking.
type waker struct {
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Start is called before the first reconcile, and so before there is any such work.
func (w *waker) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.queue = queue
	return nil
}

func (w *waker) String() string { return "background work" }

func (w *waker) wake(key types.NamespacedName) { w.queue.Add(reconcile.Request{NamespacedName: key}) }
