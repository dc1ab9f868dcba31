package controllers

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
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

// cacheOptions keeps the cache to Drover's own workloads, and to the parts of them that are read.
func cacheOptions(namespaces []string) (cache.Options, error) {
	ours, err := labels.Parse(v1alpha1.QueueLabel)
	if err != nil {
		return cache.Options{}, err
	}
	options := cache.Options{
		DefaultTransform: trim,
		// Reading a whole Secret through the cache would start caching them all.
		ReaderFailOnMissingInformer: true,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:        {Label: ours},
			&appsv1.Deployment{}: {Label: ours},
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
	}
	for _, namespace := range namespaces {
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	return options, nil
}

func trim(cached any) (any, error) {
	switch object := cached.(type) {
	case *metav1.PartialObjectMetadata:
		// kubectl copies a Secret's whole body into an annotation.
		object.Annotations, object.Labels = nil, nil
	case *corev1.Pod:
		object.Spec = corev1.PodSpec{}
	case *v1alpha1.Queue:
		object.Annotations = nil
	}
	if object, ok := cached.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
	return cached, nil
}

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
	return []reconcile.Request{{NamespacedName: sibling(object, object.GetLabels()[v1alpha1.QueueLabel])}}
}

// sibling names another object in the same namespace, which is as far as any reference reaches.
func sibling(object client.Object, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: name}
}
