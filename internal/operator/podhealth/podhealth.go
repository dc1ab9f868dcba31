// Package podhealth says from their statuses whether a Queue's pods work, and why not.
package podhealth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

const (
	// unschedulableAfter gives a cluster autoscaler time to add a node.
	unschedulableAfter = 2 * time.Minute
	neverReadyAfter    = 10 * time.Minute
	// crashLoopRestarts recognises a crash loop between its back-offs.
	crashLoopRestarts = 2
)

// The kinds of Problem, as a condition's reasons.
const (
	CrashLooping    = "CrashLooping"
	ImagePullFailed = "ImagePullFailed"
	CannotStart     = "CannotStart"
	Unschedulable   = "Unschedulable"
	NeverReady      = "NeverReady"
	PodsRefused     = "PodsRefused"
)

// Problem is what keeps pods from running. It never quotes a container's output, which could hold a secret.
type Problem struct {
	Reason, Message string
}

func problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Worker describes a pod to the autoscaler.
func Worker(pod *corev1.Pod, now time.Time) autoscaler.Worker {
	worker := autoscaler.Worker{Name: pod.Name, Phase: autoscaler.Starting}
	switch ready, problem := podCondition(pod, corev1.PodReady), podProblem(pod, now); {
	case pod.DeletionTimestamp != nil:
		worker.Phase = autoscaler.Draining
	case ready.Status == corev1.ConditionTrue:
		worker.Phase = autoscaler.Ready
		restarted := slices.ContainsFunc(containerStatuses(pod), func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
		// A pod that became ready much later has more likely recovered than started.
		if took := ready.LastTransitionTime.Sub(pod.CreationTimestamp.Time); !restarted && took <= neverReadyAfter {
			// Both times are in whole seconds, and zero would mean unknown.
			worker.StartTime = max(took, time.Second)
		}
	case problem == nil:
	case problem.Reason == NeverReady:
		worker.Phase = autoscaler.Overdue
	default:
		worker.Phase = autoscaler.Stuck
	}
	return worker
}

// CountReady counts the pods that are ready and not draining.
func CountReady(pods []corev1.Pod, now time.Time) int32 {
	var ready int32
	for i := range pods {
		if Worker(&pods[i], now).Phase == autoscaler.Ready {
			ready++
		}
	}
	return ready
}

// ReadySince returns since when the last of these pods has been ready, if any is.
func ReadySince(pods []corev1.Pod) (since time.Time, ready bool) {
	for i := range pods {
		if c := podCondition(&pods[i], corev1.PodReady); c.Status == corev1.ConditionTrue && pods[i].DeletionTimestamp == nil {
			since, ready = c.LastTransitionTime.Time, true
		}
	}
	return since, ready
}

// Diagnose says what keeps these pods of a Deployment from running, if anything does.
func Diagnose(deployment *appsv1.Deployment, pods []corev1.Pod, now time.Time) *Problem {
	var unschedulable *Problem
	for _, pod := range pods {
		if p := podProblem(&pod, now); p != nil && p.Reason != Unschedulable {
			return p
		} else if unschedulable == nil {
			unschedulable = p
		}
	}
	for _, c := range deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return problemf(PodsRefused, "Pods cannot be created: %s", c.Message)
		}
	}
	return unschedulable
}

func podProblem(pod *corev1.Pod, now time.Time) *Problem {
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
		return problemf(Unschedulable, "Pod %s cannot be scheduled: %s", pod.Name, scheduled.Message)
	}
	since := cmp.Or(podCondition(pod, corev1.PodReady).LastTransitionTime.Time, pod.CreationTimestamp.Time)
	if now.Sub(since) > neverReadyAfter {
		return problemf(NeverReady, "Pod %s has not become ready. See: kubectl describe pod -n %s %s", pod.Name, pod.Namespace, pod.Name)
	}
	return nil
}

func containerProblem(pod *corev1.Pod, c corev1.ContainerStatus) *Problem {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		return problemf(ImagePullFailed, "Pod %s cannot pull image %q.", pod.Name, c.Image)
	case "CreateContainerConfigError", "CreateContainerError":
		p := problemf(CannotStart, "Container %s of pod %s cannot start: %s", c.Name, pod.Name, waiting.Message)
		if strings.Contains(waiting.Message, "runAsNonRoot") {
			p.Message += ". The namespace, or the Queue's template, allows no root: give the image a numeric USER, or set runAsUser in spec.worker.template."
		}
		return p
	}
	last := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	if last != nil && !c.Ready && (waiting.Reason == "CrashLoopBackOff" || c.RestartCount >= crashLoopRestarts) {
		return problemf(CrashLooping, "Container %s of pod %s keeps stopping, last with %s (exit code %d). See: kubectl logs -n %s %s -c %s --previous",
			c.Name, pod.Name, last.Reason, last.ExitCode, pod.Namespace, pod.Name, c.Name)
	}
	return nil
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
