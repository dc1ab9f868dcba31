package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// WatchedQueues are kept up to date by the API server.
type WatchedQueues []cache.Store

// WatchQueues watches the Queues of some namespaces, or of all if none is named, until ctx ends. It returns once it has read them.
func (c *Client) WatchQueues(ctx context.Context, namespaces []string) (WatchedQueues, error) {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	var watched WatchedQueues
	var synced []cache.InformerSynced
	for _, namespace := range namespaces {
		api := c.api.Resource(queues).Namespace(namespace)
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ObjectType: &unstructured.Unstructured{}, Handler: cache.ResourceEventHandlerFuncs{}, Transform: toQueue,
			ListerWatcher: &cache.ListWatch{
				ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
					return api.List(ctx, options)
				},
				WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
					return api.Watch(ctx, options)
				},
			},
		})
		go informer.RunWithContext(ctx)
		watched, synced = append(watched, store), append(synced, informer.HasSynced)
	}
	cache.WaitForCacheSync(ctx.Done(), synced...)
	return watched, ctx.Err()
}

// toQueue may be given what it has returned before.
func toQueue(object any) (any, error) {
	fields, raw := object.(*unstructured.Unstructured)
	if !raw {
		return object, nil
	}
	fields.SetManagedFields(nil)
	q := &v1alpha1.Queue{}
	// One tenant's Queue that cannot be read whole must not end the watch on everybody's.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields.Object, q)
	return q, nil
}

// List returns objects that must not be changed.
func (w WatchedQueues) List() (all []*v1alpha1.Queue) {
	for _, store := range w {
		for _, object := range store.List() {
			all = append(all, object.(*v1alpha1.Queue))
		}
	}
	return all
}
