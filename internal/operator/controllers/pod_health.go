package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

const (
	// unschedulableAfter gives a cluster autoscaler time to add a node.
	unschedulableAfter = 2 * time.Minute
	neverReadyAfter    = 10 * time.Minute
	// crashLoopRestarts recognises a crash loop between its back-offs.
	crashLoopRestarts = 2
)

// listPods returns a Queue's pods that have not ended, oldest first. They share memory with the cache.
func listPods(ctx context.Context, cache client.Reader, q client.Object) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := cache.List(ctx, &list, client.InNamespace(q.GetNamespace()), client.MatchingFields{byQueue: q.GetName()}, client.UnsafeDisableDeepCopy)
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return pods, err
}

func podsOfRevision(pods []corev1.Pod, revision string) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return pod.Annotations[revisionAnnotation] != revision })
}

// workerOf describes a pod to the autoscaler.
func workerOf(pod *corev1.Pod, now time.Time) autoscaler.Worker {
	worker := autoscaler.Worker{Name: pod.Name, Phase: autoscaler.Starting}
	switch ready := podCondition(pod, corev1.PodReady); {
	case pod.DeletionTimestamp != nil:
		worker.Phase = autoscaler.Draining
	case ready.Status == corev1.ConditionTrue:
		worker.Phase = autoscaler.Ready
		if !slices.ContainsFunc(containerStatuses(pod), func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
			// Both times are in whole seconds, and zero would mean unknown.
			worker.StartTime = max(ready.LastTransitionTime.Sub(pod.CreationTimestamp.Time), time.Second)
		}
	case podProblem(pod, now) != nil:
		worker.Phase = autoscaler.Stuck
	}
	return worker
}

func countReady(pods []corev1.Pod, now time.Time) int32 {
	var ready int32
	for i := range pods {
		if workerOf(&pods[i], now).Phase == autoscaler.Ready {
			ready++
		}
	}
	return ready
}

// workersProblem says what keeps the Deployment's newest pods from running, if anything does.
func workersProblem(deployment *appsv1.Deployment, pods []corev1.Pod, now time.Time) *problem {
	var unschedulable *problem
	for _, pod := range podsOfRevision(pods, revisionOf(deployment)) {
		if p := podProblem(&pod, now); p != nil && p.reason != reasonUnschedulable {
			return p
		} else if unschedulable == nil {
			unschedulable = p
		}
	}
	for _, c := range deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return problemf(reasonPodsRefused, "Pods cannot be created: %s", c.Message)
		}
	}
	return unschedulable
}

// podProblem never quotes a container's output, which could hold a secret.
func podProblem(pod *corev1.Pod, now time.Time) *problem {
	if pod.DeletionTimestamp != nil || podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue {
		return nil
	}
	for _, c := range containerStatuses(pod) {
		if p := containerProblem(pod, c); p != nil {
			return p
		}
	}
	scheduled := podCondition(pod, corev1.PodScheduled)
	if scheduled.Status == corev1.ConditionFalse && now.Sub(pod.CreationTimestamp.Time) > unschedulableAfter {
		return problemf(reasonUnschedulable, "Pod %s cannot be scheduled: %s", pod.Name, scheduled.Message)
	}
	since := cmp.Or(podCondition(pod, corev1.PodReady).LastTransitionTime.Time, pod.CreationTimestamp.Time)
	if now.Sub(since) > neverReadyAfter {
		return problemf(reasonNeverReady, "Pod %s has not become ready. See: kubectl describe pod -n %s %s", pod.Name, pod.Namespace, pod.Name)
	}
	return nil
}

func containerProblem(pod *corev1.Pod, c corev1.ContainerStatus) *problem {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		return problemf(reasonImagePullFailed, "Pod %s cannot pull image %q.", pod.Name, c.Image)
	case "CreateContainerConfigError", "CreateContainerError":
		return problemf(reasonCannotStart, "Container %s of pod %s cannot start: %s", c.Name, pod.Name, waiting.Message)
	}
	last := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	if last != nil && !c.Ready && (waiting.Reason == "CrashLoopBackOff" || c.RestartCount >= crashLoopRestarts) {
		return problemf(reasonCrashLooping, "Container %s of pod %s keeps stopping, last with %s (exit code %d). See: kubectl logs -n %s %s -c %s --previous",
			c.Name, pod.Name, last.Reason, last.ExitCode, pod.Namespace, pod.Name, c.Name)
	}
	return nil
}

// refusedAsRoot reports whether the kubelet has turned a container away for runAsNonRoot.
func refusedAsRoot(pod corev1.Pod) bool {
	return slices.ContainsFunc(containerStatuses(&pod), func(c corev1.ContainerStatus) bool {
		waiting := c.State.Waiting
		return waiting != nil && waiting.Reason == "CreateContainerConfigError" &&
			(strings.Contains(waiting.Message, "has runAsNonRoot and image") || strings.Contains(waiting.Message, "breaks non-root policy"))
	})
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
