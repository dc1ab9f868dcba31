package podsize

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

// grown started with two processes, and has asked for five.
const grown = `
metadata:
  generation: 2
  annotations: {drover.dev/processes: 2-8, drover.dev/initial-resources: '{"requests": {"cpu": "101m"}, "limits": {"memory": "200"}}'}
spec: {containers: [{name: worker, image: app, resources: {requests: {cpu: 253m}, limits: {memory: 500}}}]}
`

func cached(t *testing.T, text string) *corev1.Pod {
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &pod))
	pod.Spec = Trim(&pod)
	return &pod
}

func TestAPodHasRoomForWhatAllOfItsResourcesCover(t *testing.T) {
	const before = `containerStatuses: [{name: worker, allocatedResources: {cpu: 101m}, resources: {requests: {cpu: 101m}, limits: {memory: 200}}}]`
	for status, want := range map[string]autoscaler.Room{
		`observedGeneration: 1, ` + before: {Reserved: 2, Outdated: true},
		`observedGeneration: 2, containerStatuses: [{name: worker, allocatedResources: {cpu: 253m}, resources: {requests: {cpu: 253m}, limits: {memory: 200}}}]`: {Reserved: 2},
		`observedGeneration: 2, containerStatuses: [{name: worker, allocatedResources: {cpu: 253m}, resources: {requests: {cpu: 253m}, limits: {memory: 500}}}]`: {Reserved: 5},
		`observedGeneration: 2, containerStatuses: [{name: worker, allocatedResources: {cpu: 152m}, resources: {requests: {cpu: 253m}, limits: {memory: 500}}}]`: {Reserved: 3},
		`observedGeneration: 2, conditions: [{type: PodResizePending, status: "True", reason: Deferred, message: full, observedGeneration: 2}], ` + before:       {Reserved: 2, Refusal: "full (Deferred)"},
		`observedGeneration: 2, conditions: [{type: PodResizePending, status: "True", reason: Deferred, message: full, observedGeneration: 1}], ` + before:       {Reserved: 2},
		`observedGeneration: 2, conditions: [{type: PodResizeInProgress, status: "True", observedGeneration: 2}], ` + before:                                     {Reserved: 2},
	} {
		want.Bounds, want.Requested, want.MemoryEach = config.Processes{Min: 2, Max: 8}, 5, 100
		assert.Equal(t, want, Room(cached(t, grown+"status: {"+status+"}")), status)
	}
}

func TestPodsThatAreNotResized(t *testing.T) {
	const elastic = "metadata: {annotations: {drover.dev/processes: 1-4}}\n"
	assert.Zero(t, cached(t, `spec: {containers: [{name: worker}]}`).Spec, "the cache keeps nothing of a plain pod")
	assert.True(t, Room(cached(t, elastic+`spec: {containers: [{name: worker}]}`)).Unmetered)
	for spec, cause := range map[string]string{
		`containers: [{name: worker}], resources: {limits: {memory: 1Gi}}`:                                                                          "whole pod",
		`containers: [{name: worker, resources: {limits: {memory: 1Gi}}, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]`: "resizePolicy",
		`containers: [{name: worker, resources: {limits: {memory: 1Gi}}}]`:                                                                          "1.34",
	} {
		pod := cached(t, elastic+"spec: {"+spec+"}")
		assert.Equal(t, 1, Room(pod).Reserved, spec)
		assert.ErrorContains(t, Reserve(t.Context(), nil, pod, 2), cause)
	}
}
