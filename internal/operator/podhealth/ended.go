package podhealth

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// seenToExit are the reasons of a container whose exit the runtime has seen. With any other, it may only have lost track of it.
var seenToExit = []string{"OOMKilled", "Error", "Completed"}

// EndedWorkers returns the ids of a pod's workers that have certainly ended, and all of their jobs with them.
// A pod's phase, conditions and deletion say nothing of that, since the control plane sets those for a node that it cannot reach.
func EndedWorkers(pod *corev1.Pod) (ids []string) {
	// The kernel ends a container's other processes with its first only if they have a namespace of their own.
	if pod.Spec.HostPID || ptr.Deref(pod.Spec.ShareProcessNamespace, false) {
		return nil
	}
	for _, container := range pod.Status.ContainerStatuses {
		for _, end := range []*corev1.ContainerStateTerminated{container.State.Terminated, container.LastTerminationState.Terminated} {
			if end == nil || !slices.Contains(seenToExit, end.Reason) {
				continue
			}
			if id := store.WorkerIn(end.Message); format.WorkerName(id) == pod.Name {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
