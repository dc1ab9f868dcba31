// Package controllers reconciles Drover's kinds.
package controllers

// +kubebuilder:rbac:groups=drover.dev,resources=queues;retrypolicies;recurringjobs,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=queues/status;retrypolicies/status;recurringjobs/status,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;update;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
