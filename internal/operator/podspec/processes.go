package podspec

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// processesAnnotation has the bounds of an elastic pod's processes, as "1-8". The operator's cache keeps no pod's configuration.
const processesAnnotation = "drover.dev/processes"

// ProcessesOf returns the bounds of a pod's processes, which are zero unless it is elastic.
func ProcessesOf(pod metav1.Object) (bounds config.Processes) {
	text, elastic := pod.GetAnnotations()[processesAnnotation]
	if !elastic {
		return bounds
	}
	if _, err := fmt.Sscanf(text, "%d-%d", &bounds.Min, &bounds.Max); err != nil || bounds.Min < 1 || bounds.Max > mostProcesses || !bounds.Elastic() {
		return config.Processes{}
	}
	return bounds
}

// mostProcesses is the schema's limit.
const mostProcesses = 100

// WorkerContainer returns the container that runs a pod's worker, or nil.
func WorkerContainer(pod *corev1.PodSpec) *corev1.Container {
	return named(pod.Containers, workerContainer)
}

// fitProcesses gives the worker the resources of the processes that it starts with.
func (in Inputs) fitProcesses(template *corev1.PodTemplateSpec) {
	bounds := resolve.Worker(in.Queue).Processes()
	if bounds.Elastic() {
		template.Annotations[processesAnnotation] = fmt.Sprintf("%d-%d", bounds.Min, bounds.Max)
	}
	if worker := WorkerContainer(&template.Spec); worker != nil && bounds.Min > 1 {
		worker.Resources = ScaleResources(worker.Resources, 1, bounds.Min)
	}
}

// ScaleResources turns the resources of some processes into those of another number.
// It scales requests and limits alike, which keeps a pod's quality-of-service class.
func ScaleResources(resources corev1.ResourceRequirements, from, to int) corev1.ResourceRequirements {
	scaled := *resources.DeepCopy()
	divideUp := func(amount int64) int64 { return (amount*int64(to) + int64(from) - 1) / int64(from) }
	// Kubernetes resizes no other kind in place.
	for _, list := range []corev1.ResourceList{scaled.Requests, scaled.Limits} {
		if cpu, set := list[corev1.ResourceCPU]; set {
			list[corev1.ResourceCPU] = *resource.NewMilliQuantity(divideUp(cpu.MilliValue()), cpu.Format)
		}
		if memory, set := list[corev1.ResourceMemory]; set {
			list[corev1.ResourceMemory] = *resource.NewQuantity(divideUp(memory.Value()), memory.Format)
		}
	}
	return scaled
}
