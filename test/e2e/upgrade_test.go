//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// TestUpgrade starts from release 0.1.0, whose chart and images hack/e2e has built. Run it with `make e2e-measure`.
func TestUpgrade(t *testing.T) {
	c := connect(t)
	c.installReleasedChart(t)
	tn := c.tenant(t, "released")
	c.kubectl(t, "label", "namespace", tn.namespace, "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
	tn.applyQueue(rubyWorker + threePods)
	root := c.tenant(t, "released-root")
	c.kubectl(t, "label", "namespace", root.namespace, "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
	root.applyQueue(onePod + `
  worker: {image: "docker.io/library/redis:7", handler: {exec: {command: ["true"]}}, template: {spec: {containers: [
    {name: sidecar, image: "docker.io/library/redis:7", command: [redis-server, --save, ""]}]}}}`)
	podNames := func() string {
		return c.kubectl(t, "get", "pods,replicasets", "--all-namespaces", "--selector=drover.dev/queue", "--output=name") +
			c.kubectl(t, "get", "pod", "--namespace", home, "drover-redis-0", "--output=jsonpath={.metadata.uid}")
	}
	eventually(t, "the pods to settle", func(c *assert.CollectT) {
		unready := func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }
		assert.Equal(c, []int{3, 1}, []int{len(slices.DeleteFunc(tn.pods(c), unready)), len(root.pods(c))})
	})
	before := podNames()

	c.helm(t, repo+"/charts/drover")
	for _, tenant := range []tenant{tn, root} {
		tenant.awaitPhase("Complete")
		tenant.requireDeployPasses()
	}
	assert.Equal(t, before, podNames())
	assert.Equal(t, c.redisPassword, c.readPassword(t))

	// The first release after the upgrade is judged beside workers that count nothing by class.
	tn.requireHalt(func() { tn.push(backlog, "Nap", "0.2") }, "Nap.* with NoMethodError")
	root.kubectl("rollout", "restart", "deployment/default-worker")
	eventually(t, "the restart to take up the new worker", func(c *assert.CollectT) {
		pods := root.pods(c)
		require.Len(c, pods, 1)
		assert.False(c, strings.Contains(pods[0].Spec.InitContainers[0].Image, "released"))
	})

	// The changelog's step for the chart's Redis.
	require.NoError(t, tn.redis.RPush(t.Context(), "queue:unserved", "job").Err())
	c.kubectl(t, "delete", "statefulset", "drover-redis", "--namespace", home, "--cascade=orphan")
	c.helm(t, repo+"/charts/drover")
	c.kubectl(t, "rollout", "status", "statefulset/drover-redis", "--namespace", home, "--timeout="+patience.String())
	redis := func(args ...string) string {
		return c.kubectl(t, append([]string{"exec", "--namespace", home, "drover-redis-0", "--", "redis-cli", "-n", fmt.Sprint(tn.redis.Options().DB)}, args...)...)
	}
	assert.Contains(t, redis("INFO", "persistence"), "aof_rewrites:1")
	assert.Contains(t, redis("LPOP", "queue:unserved"), "job")
}

// TestUpgradeUnderLoad upgrades from the last release with jobs in every state, and then replaces its workers.
func TestUpgradeUnderLoad(t *testing.T) {
	const each, all = 100, 3300
	c := connect(t)
	c.installReleasedChart(t)
	tn := c.tenant(t, "released-load")
	c.kubectl(t, "label", "namespace", tn.namespace, "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
	c.apply(t, tn.namespace, `
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata: {name: hourly}
spec: {backoff: {constant: {delay: 1h}}}`)
	tn.applyQueue(rubyWorker + threePods + `
  retryPolicyRef: {name: hourly}`)
	tn.ruby(fmt.Sprintf(`%[1]d.times { |n| Charge.perform_async(n); Charge.set(retry: 0).perform_async(%[1]d + n); Nap.perform_in(40 + n / 4, 2 * %[1]d + n, 0) }`, each))
	stored := func(sets ...string) {
		for _, set := range sets {
			tn.awaitReply(each, "ZCARD", set)
		}
	}
	stored("retry", "dead", "schedule")
	tn.ruby(fmt.Sprintf(`Sidekiq::Client.push_bulk("class" => Nap, "args" => (%d...%d).map { |id| [id, 0.7] })`, 3*each, all))

	c.kubectl(t, "apply", "--kustomize", repo+"/config/crd") // The changelog has some people do this first.
	c.helm(t, repo+"/charts/drover")
	require.Positive(t, tn.redis.LLen(t.Context(), "queue:default").Val(), "the upgrade came under load")
	tn.awaitPhase("Complete")
	tn.kubectl("rollout", "restart", "deployment/default-worker")
	eventually(t, "today's workers to take over", func(c *assert.CollectT) {
		for _, pod := range tn.pods(c) {
			assert.NotContains(c, pod.Spec.InitContainers[0].Image, "released")
		}
	})

	stored("retry", "dead")
	tn.release()
	tn.kubectl("drover", "retry", "retrying", "--all")
	tn.kubectl("drover", "retry", "dead", "--all")
	for id, ends := range tn.awaitLedger("done", all) {
		require.Equal(t, "1", ends, "ends of job %s", id)
	}
}

func (c *cluster) installReleasedChart(t *testing.T) {
	t.Helper()
	c.installChart(t, repo+"/bin/released/charts/drover",
		"--set", "operator.image="+image("drover-operator-released"), "--set", "worker.image="+image("drover-worker-released"))
}
