//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	rubyWorker = `
  worker: {image: APP, concurrency: 10, handler: {ruby: {require: ./jobs.rb}}}`
	fromZero = `
  scaling: {minReplicas: 0, maxReplicas: 4}`
	// Only the Ruby and PHP handlers point an app at the Queue's Redis by themselves.
	redisEnv = `
    env: [{name: REDIS_URL, valueFrom: {secretKeyRef: {name: drover-redis, key: url}}}]`
	onePod = `
  scaling: {minReplicas: 1, maxReplicas: 1}`
)

// The chart's own Secret serves this one.
func scalesFromZeroAndBack(t *testing.T, c *cluster) {
	tn := c.tenantIn(t, home, 0)
	tn.applyQueue(rubyWorker + fromZero)
	tn.awaitNoPods()

	tn.push(1000, "Nap", "0.4")
	eventually(t, "several pods", func(c *assert.CollectT) { assert.GreaterOrEqual(c, len(tn.pods(c)), 3) })
	tn.awaitEachRanOnce(1000)
	tn.awaitNoPods()

	assert.Equal(t, "[1000, 0, 0]", tn.ruby(`stats = Sidekiq::Stats.new; p [stats.processed, stats.failed, stats.enqueued]`))
}

func runsJobScheduledAtZero(t *testing.T, c *cluster) {
	tn := c.tenant(t, "scheduled")
	tn.applyQueue(fromZero + `
  worker:
    image: APP
    handler: {exec: {command: [ruby, run.rb]}}` + redisEnv)
	tn.scheduleAtZero(15)
}

// scheduleAtZero has a job run some seconds from now, and returns how many seconds late it started.
func (t tenant) scheduleAtZero(seconds int) float64 {
	t.Helper()
	t.awaitNoPods()
	due := number(t.T, t.ruby(fmt.Sprintf(`due = Time.now + %d; Nap.perform_at(due, 0, 0); puts due.to_f`, seconds)))
	t.awaitEachRanOnce(1)
	late := number(t.T, t.awaitLedger("started_at", 1)["0"]) - due
	assert.GreaterOrEqual(t, late, 0.0)
	return late
}

func losesNothingWithAKilledPod(t *testing.T, c *cluster) {
	tn := c.tenant(t, "killed")
	tn.applyQueue(rubyWorker + onePod)
	tn.push(10, "Hold", "")
	tn.awaitLedger("started", 10)

	tn.kubectl("delete", "pod", tn.pods(t)[0].Name, "--force", "--grace-period=0")
	eventually(t, "each job to start again", func(c *assert.CollectT) {
		starts, err := tn.redis.HVals(t.Context(), "started").Result()
		require.NoError(c, err)
		assert.NotContains(c, starts, "1")
	})
	tn.release()
	tn.awaitLedger("done", 10)
}

func retriesIntoTheDeadSetAndBack(t *testing.T, c *cluster) {
	tn := c.tenant(t, "retries")
	tn.cluster.apply(t, tn.namespace, `
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata: {name: twice}
spec: {maxRetries: 2, backoff: {linear: {step: 1s}}}`)
	tn.applyQueue(rubyWorker + fromZero + `
  retryPolicyRef: {name: twice}`)

	id := tn.ruby(`puts Charge.perform_async(0)`)
	tn.awaitReply(1, "ZCARD", "dead")
	assert.Equal(t, "3", tn.awaitLedger("started", 1)["0"])
	assert.Equal(t, "card declined", tn.ruby(`puts Sidekiq::DeadSet.new.first["error_message"]`))

	assert.Contains(t, tn.kubectl("drover", "jobs", "dead", "--error", "declined"), id)
	assert.Contains(t, tn.kubectl("drover", "explain", id), "card declined")
	tn.release()
	tn.kubectl("drover", "retry", id)
	tn.awaitLedger("done", 1)
	assert.Zero(t, tn.redis.ZCard(t.Context(), "dead").Val())
}

// The endpoint exits at once on SIGTERM, so its jobs end only if it outlives the worker's drain.
func drainsIntoAnHTTPSidecar(t *testing.T, c *cluster) {
	tn := c.tenant(t, "http")
	tn.applyQueue(onePod + `
  worker:
    image: APP
    handler: {http: {url: "http://127.0.0.1:8000/jobs"}}
    template:
      spec:
        initContainers: [{name: app, command: [ruby, server.rb]}]` + redisEnv)
	tn.push(3, "Hold", "")
	tn.awaitLedger("started", 3)

	draining := tn.pods(t)[0].Name
	tn.kubectl("delete", "pod", draining, "--wait=false")
	eventually(t, "a replacement", func(c *assert.CollectT) { assert.Len(c, tn.pods(c), 2) })
	tn.kubectl("rollout", "status", "deployment/default-worker", "--timeout="+patience.String())
	tn.release()
	tn.awaitEachRanOnce(3)
	tn.kubectl("wait", "--for=delete", "pod/"+draining, "--timeout="+patience.String())
}

func runsAnImageThatNeedsRoot(t *testing.T, c *cluster) {
	tn := c.tenant(t, "root")
	c.kubectl(t, "label", "namespace", tn.namespace, "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
	tn.applyQueue(fromZero + `
  worker: {image: "docker.io/library/redis:7", handler: {exec: {command: [touch, /only-root-can]}}}`)

	tn.push(1, "Nap", "")
	tn.awaitReply("1", "GET", "stat:processed")
	assert.Equal(t, "0", tn.ruby(`p Sidekiq::Stats.new.failed`))
	assert.Equal(t, "1", tn.kubectl("get", "deployment", "default-worker", `--output=jsonpath={.metadata.annotations.deployment\.kubernetes\.io/revision}`), "it starts at the first try")
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return n
}
