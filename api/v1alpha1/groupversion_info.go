// Package v1alpha1 holds Drover's kinds: Queue, RetryPolicy and RecurringJob.
// +kubebuilder:object:generate=true
// +groupName=drover.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "drover.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Queue{}, &QueueList{},
		&RetryPolicy{}, &RetryPolicyList{},
		&RecurringJob{}, &RecurringJobList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
