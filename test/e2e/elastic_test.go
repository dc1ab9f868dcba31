//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// elasticWorker takes the most processes in a pod, the resources of one, and the seconds that the app takes to boot.
const elasticWorker = `
  worker:
    image: APP
    concurrency: 10
    handler: {ruby: {require: ./jobs.rb, processes: {min: 1, max: %d}}}
    resources: %s
    env: [{name: BOOT_SECONDS, value: "%d"}]`

func (t tenant) queue(check require.TestingT) (q v1alpha1.Queue) {
	require.NoError(check, t.cluster.Get(t.Context(), client.ObjectKey{Namespace: t.namespace, Name: "default"}, &q))
	return q
}

// awaitMemoryLimit waits until each worker pod has asked for a limit, and has it.
func (t tenant) awaitMemoryLimit(want string) {
	t.Helper()
	eventually(t.T, "a memory limit of "+want, func(c *assert.CollectT) {
		for _, pod := range t.pods(c) {
			require.True(c, len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Resources != nil)
			assert.Equal(c, want, pod.Spec.Containers[0].Resources.Limits.Memory().String())
			assert.Equal(c, want, pod.Status.ContainerStatuses[0].Resources.Limits.Memory().String())
		}
	})
}

func growsAPodInPlace(t *testing.T, c *cluster) {
	tn := c.tenant(t, "elastic")
	tn.applyQueue(fmt.Sprintf(elasticWorker, 3, "{requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 200Mi}}", 0) + onePod)
	pods := tn.restarts()

	tn.push(30, "Hold", "")
	tn.awaitLedger("started", 30)
	assert.Equal(t, "600Mi", tn.pods(t)[0].Status.ContainerStatuses[0].Resources.Limits.Memory().String(), "the resources come first")
	eventually(t, "the status to show the processes", func(c *assert.CollectT) { assert.EqualValues(c, 3, tn.queue(c).Status.Processes) })

	tn.release()
	tn.awaitEachRanOnce(30)
	tn.awaitMemoryLimit("200Mi")
	assert.Equal(t, pods, tn.restarts())
}

func measureElasticBurst(t *testing.T, c *cluster) {
	tn := c.tenant(t, "elastic")
	tn.applyQueue(fmt.Sprintf(elasticWorker, 20, "{requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 500m, memory: 128Mi}}", 30) + onePod)
	pods := tn.restarts()

	_, waits := tn.runBurst(2000)
	t.Logf("p95 wait %.1f s", waits[len(waits)*95/100])
	assert.Less(t, waits[len(waits)*95/100], 15.0)
	tn.awaitMemoryLimit("128Mi")
	assert.Equal(t, pods, tn.restarts())
}

// A process asks for more than half of a node's memory, so no pod can have two.
func addsPodsWhereTheNodeHasNoRoom(t *testing.T, c *cluster) {
	var nodes corev1.NodeList
	require.NoError(t, c.List(t.Context(), &nodes))
	most := int64(0)
	for _, node := range nodes.Items {
		most = max(most, node.Status.Allocatable.Memory().Value())
	}
	tn := c.tenant(t, "no-room")
	tn.applyQueue(fmt.Sprintf(elasticWorker, 20, fmt.Sprintf("{requests: {memory: %dMi}}", most>>21+1), 0) + `
  scaling: {minReplicas: 1, maxReplicas: 3}`)
	first := tn.pods(t)[0]

	tn.push(200, "Hold", "")
	eventually(t, "new pods, and the cause", func(c *assert.CollectT) {
		assert.Len(c, tn.pods(c), 3)
		refused := meta.FindStatusCondition(tn.queue(c).Status.Conditions, v1alpha1.ConditionResizeRefused)
		require.NotNil(c, refused)
		assert.Contains(c, refused.Message, "Infeasible")
	})
	tn.release()
	tn.awaitEachRanOnce(200)
	eventually(t, "the request to be withdrawn", func(check *assert.CollectT) {
		var pod corev1.Pod
		require.NoError(check, c.Get(t.Context(), client.ObjectKeyFromObject(&first), &pod))
		assert.Equal(check, first.Spec.Containers[0].Resources, pod.Spec.Containers[0].Resources)
	})
}
