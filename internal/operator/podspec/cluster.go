package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const evictableVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// followPodUser suits Drover's settings to the user that the Queue's template gives the whole pod.
func (in Inputs) followPodUser(pod *corev1.PodSpec) {
	wanted := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{})
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for _, container := range containers {
			security := container.SecurityContext
			if security == nil || !slices.Contains([]string{installContainer, workerContainer, appContainer}, container.Name) {
				continue
			}
			ours := container.Name == installContainer || container.Name == workerContainer && in.Queue.Spec.Worker.Handler.HTTP != nil
			if ours && security.RunAsUser == nil && ptr.Equal(wanted.RunAsUser, new(int64(0))) {
				security.RunAsUser = new(int64(runtimeUser))
			}
			if security.Capabilities == nil && ptr.Deref(wanted.RunAsNonRoot, false) {
				security.Capabilities = dropAll()
			}
		}
	}
}

// letNodeBeRemoved tells the cluster autoscaler that nothing is lost with Drover's volume. It keeps any node with an emptyDir otherwise.
func letNodeBeRemoved(template *corev1.PodTemplateSpec) {
	if named(template.Spec.InitContainers, installContainer) != nil {
		template.Annotations[evictableVolumesAnnotation] = strings.TrimPrefix(template.Annotations[evictableVolumesAnnotation]+","+runtimeVolume, ",")
	}
}
