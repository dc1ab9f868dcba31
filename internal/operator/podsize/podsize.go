// Package podsize reads and changes the number of processes that an elastic pod has resources for.
package podsize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

// initialAnnotation keeps the resources that a pod had before its first resize. Every size is a multiple
// of those and not of the template's, since a LimitRange or a webhook may have added a limit.
const initialAnnotation = "drover.dev/initial-resources"

// sizedPod is an elastic pod.
type sizedPod struct {
	*corev1.Pod
	worker  *corev1.Container
	bounds  config.Processes
	initial corev1.ResourceRequirements
	// recorded means that initial comes from the annotation.
	recorded bool
}

func parse(pod *corev1.Pod) (p sizedPod, elastic bool) {
	p = sizedPod{Pod: pod, bounds: podspec.ProcessesOf(pod), worker: podspec.WorkerContainer(&pod.Spec)}
	if !p.bounds.Elastic() || p.worker == nil {
		return p, false
	}
	if p.recorded = json.Unmarshal([]byte(pod.Annotations[initialAnnotation]), &p.initial) == nil; !p.recorded {
		p.initial = p.worker.Resources
	}
	return p, true
}

// Trim returns the part of a pod's spec that this package reads, which is none unless the pod is elastic.
func Trim(pod *corev1.Pod) corev1.PodSpec {
	p, elastic := parse(pod)
	if !elastic {
		return corev1.PodSpec{}
	}
	worker := corev1.Container{Name: p.worker.Name, Resources: p.worker.Resources, ResizePolicy: p.worker.ResizePolicy}
	return corev1.PodSpec{Containers: []corev1.Container{worker}, Resources: pod.Spec.Resources}
}

// Room describes a pod to the autoscaler.
func Room(pod *corev1.Pod) autoscaler.Room {
	p, elastic := parse(pod)
	if !elastic {
		return autoscaler.Room{}
	}
	room := autoscaler.Room{Bounds: p.bounds, Requested: p.bounds.Min, Reserved: p.bounds.Min}
	switch {
	case p.hasPodResources():
		return room
	case isEmpty(p.initial.Requests) && isEmpty(p.initial.Limits):
		return autoscaler.Room{Bounds: p.bounds, Unmetered: true}
	}
	room.Requested = p.covered(p.worker.Resources)
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == p.worker.Name && status.Resources != nil {
			// The node takes back what it has allocated before it lowers what is in force.
			room.Reserved = min(p.covered(*status.Resources), p.coveredBy(p.initial.Requests, status.AllocatedResources))
		}
	}
	room.Outdated = pod.Status.ObservedGeneration < pod.Generation
	room.Refusal, room.MemoryEach = p.refusal(), p.initial.Limits.Memory().Value()/int64(p.bounds.Min)
	return room
}

func isEmpty(list corev1.ResourceList) bool { return list.Cpu().IsZero() && list.Memory().IsZero() }

func (p sizedPod) hasPodResources() bool {
	return p.Spec.Resources != nil && len(p.Spec.Resources.Requests)+len(p.Spec.Resources.Limits) > 0
}

// covered is the number of processes that every one of some resources is enough for.
func (p sizedPod) covered(has corev1.ResourceRequirements) int {
	return min(p.coveredBy(p.initial.Requests, has.Requests), p.coveredBy(p.initial.Limits, has.Limits))
}

func (p sizedPod) coveredBy(initial, has corev1.ResourceList) int {
	processes := p.bounds.Max
	for _, amounts := range [][2]int64{{initial.Cpu().MilliValue(), has.Cpu().MilliValue()}, {initial.Memory().Value(), has.Memory().Value()}} {
		if amounts[0] > 0 {
			processes = min(processes, int(amounts[1]*int64(p.bounds.Min)/amounts[0]))
		}
	}
	return p.bounds.Clamp(processes)
}

// refusal leaves out what the node has said of an earlier request.
func (p sizedPod) refusal() string {
	for _, c := range p.Status.Conditions {
		stopped := c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress && c.Reason == corev1.PodReasonError
		if stopped && c.Status == corev1.ConditionTrue && c.ObservedGeneration == p.Generation {
			return cmp.Or(c.Message, "no cause given") + " (" + c.Reason + ")"
		}
	}
	return ""
}

// obstacle is why the pod must not be resized, whatever the API server would say.
func (p sizedPod) obstacle() error {
	restarts := func(policy corev1.ContainerResizePolicy) bool { return policy.RestartPolicy == corev1.RestartContainer }
	switch {
	case p.hasPodResources():
		return errors.New("it has resources for the whole pod, which Drover does not resize")
	case slices.ContainsFunc(p.worker.ResizePolicy, restarts):
		return errors.New("its resizePolicy would restart the worker")
	case p.Status.ObservedGeneration == 0:
		// An older node does not say which request it has seen, and could never lower a memory limit again.
		return errors.New("resizing needs Kubernetes 1.34 or newer, on the node too")
	}
	return nil
}

// Reserve resizes a pod in place for a number of processes.
func Reserve(ctx context.Context, c client.Client, pod *corev1.Pod, processes int) error {
	p, elastic := parse(pod)
	if !elastic {
		return errors.New("it is not elastic")
	}
	if err := p.obstacle(); err != nil {
		return err
	}
	target := func() *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	}
	// A resize cannot change an annotation in the same step.
	if !p.recorded {
		annotations := map[string]string{initialAnnotation: string(encode(p.initial))}
		if err := c.Patch(ctx, target(), patchOf("metadata", "annotations", annotations)); err != nil {
			return err
		}
	}
	worker := map[string]any{"name": p.worker.Name, "resources": podspec.ScaleResources(p.initial, p.bounds.Min, processes)}
	return c.SubResource("resize").Patch(ctx, target(), patchOf("spec", "containers", []any{worker}))
}

func patchOf(section, field string, value any) client.Patch {
	return client.RawPatch(types.StrategicMergePatchType, encode(map[string]any{section: map[string]any{field: value}}))
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // Resources and texts always encode.
	return text
}
