package podspec

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// meshAnnotations have Istio and Linkerd inject their proxies as native sidecars. They do nothing without a mesh.
var meshAnnotations = []string{"sidecar.istio.io/nativeSidecar", "config.alpha.linkerd.io/proxy-enable-native-sidecar"}

// orderSidecars makes native sidecars of the user's other containers. Those start before the worker, and stop only after its drain.
func (in Inputs) orderSidecars(template *corev1.PodTemplateSpec) {
	for _, name := range meshAnnotations {
		template.Annotations[name] = cmp.Or(template.Annotations[name], "true")
	}
	pod := &template.Spec
	for _, container := range pod.Containers {
		if container.Name != workerContainer {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			pod.InitContainers = append(pod.InitContainers, container)
		}
	}
	pod.Containers = slices.DeleteFunc(pod.Containers, func(c corev1.Container) bool { return c.Name != workerContainer })

	// A pinned drover-worker may be too old to run a sidecar.
	if in.Queue.Spec.Worker.RuntimeImage == "" && boundSidecars(pod) && named(pod.InitContainers, installContainer) == nil {
		in.install(pod)
	}
	// The http handler's app needs the user's sidecars as the worker needs the app.
	rank := map[string]int{installContainer: -1}
	if in.Queue.Spec.Worker.Handler.HTTP != nil {
		rank[appContainer] = 1
	}
	slices.SortStableFunc(pod.InitContainers, func(a, b corev1.Container) int { return cmp.Compare(rank[a.Name], rank[b.Name]) })
}

// boundSidecars has drover-worker end any sidecar that ignores its stop signal. It can for those that state their command.
func boundSidecars(pod *corev1.PodSpec) (some bool) {
	for i := range pod.InitContainers {
		sidecar := &pod.InitContainers[i]
		if sidecar.RestartPolicy == nil || len(sidecar.Command) == 0 {
			continue
		}
		sidecar.Command = append([]string{runtimeProgram, "sidecar"}, sidecar.Command...)
		if !slices.ContainsFunc(sidecar.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == runtimeDir }) {
			sidecar.VolumeMounts = append(sidecar.VolumeMounts, runtimeMount)
		}
		some = true
	}
	return some
}
