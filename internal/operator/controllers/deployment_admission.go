package controllers

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/operator/podhealth"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// mustRestrict asks whether the cluster admits only pods that cannot run as root. Nothing says which user an
// image has until its pod is refused, so pods allow root wherever they may. If neither kind is admitted, for
// the same reason, in.Restricted stands.
func (r *queueReconciler) mustRestrict(ctx context.Context, in podspec.Inputs) (bool, error) {
	if in.Queue.Spec.Worker.Image == "" {
		return true, nil
	}
	open, err := r.refusalOf(ctx, in, false)
	if open == nil {
		return false, err
	}
	restricted, err := r.refusalOf(ctx, in, true)
	return restricted == nil || *restricted != *open || in.Restricted, err
}

// refusalOf creates a pod in a dry run, which passes through Pod Security and any other admission.
func (r *queueReconciler) refusalOf(ctx context.Context, in podspec.Inputs, restricted bool) (*problem, error) {
	in.Restricted = restricted
	template, err := buildTemplate(in)
	if err != nil {
		return nil, err
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = in.Queue.Namespace, deploymentKey(in.Queue).Name+"-dry-run"
	return splitProblem(explainRefusal(r.client.Create(ctx, pod, client.DryRunAll)))
}

// misfits reports whether a Deployment has no pod that works, and the cluster's answer is no longer in.Restricted.
func (r *queueReconciler) misfits(ctx context.Context, in podspec.Inputs, deployment *appsv1.Deployment, pods []corev1.Pod) (bool, error) {
	now := time.Now()
	found := podhealth.Diagnose(deployment, pods, now)
	if found == nil || found.Reason != podhealth.PodsRefused && found.Reason != podhealth.CannotStart || podhealth.CountReady(pods, now) > 0 {
		return false, nil
	}
	restricted, err := r.mustRestrict(ctx, in)
	return restricted != in.Restricted, err
}
