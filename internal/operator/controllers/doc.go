// Package controllers has the operator's reconcilers. They talk only to the API
// server. All Redis traffic runs beside them, in package coordinator, so a Redis
// that hangs holds up no reconcile and no Queue on another.
package controllers

// +kubebuilder:rbac:groups=drover.dev,resources=queues;retrypolicies;recurringjobs,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=queues,verbs=patch
// +kubebuilder:rbac:groups=drover.dev,resources=queues/status;retrypolicies/status;recurringjobs/status,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch;create
// +kubebuilder:rbac:groups="",resources=pods/resize,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
