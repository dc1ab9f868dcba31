package manager

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/podsize"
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
		spec := podsize.Trim(object)
		spec.HostPID, spec.ShareProcessNamespace = object.Spec.HostPID, object.Spec.ShareProcessNamespace // For podhealth.EndedWorkers.
		object.Spec = spec
	case *v1alpha1.Queue:
		maps.DeleteFunc(object.Annotations, func(name, _ string) bool { return name != v1alpha1.PromoteAnnotation && name != v1alpha1.LanesName })
	}
	if object, ok := cached.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
	return cached, nil
}
