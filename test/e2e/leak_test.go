//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// measureLeaks has jobs leak fifty times what their one pod can hold.
func measureLeaks(t *testing.T, c *cluster) {
	for name, fields := range map[string]string{"plain": "", "maxmemory": ", maxMemory: 700Mi", "forked": ", processes: {max: 1}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			survivesALeak(t, c.tenant(t, "leak-"+name), fields)
		})
	}
}

func survivesALeak(t *testing.T, tn tenant, rubyFields string) {
	const jobs = 10_000
	tn.applyQueue(onePod + `
  worker:
    image: APP
    concurrency: 10
    resources: {requests: {memory: 100Mi}, limits: {memory: 1Gi}}
    handler: {ruby: {require: ./jobs.rb` + rubyFields + `}}`)
	began := time.Now()
	tn.ruby(fmt.Sprintf(`Sidekiq::Client.push_bulk("class" => Leak, "args" => Array.new(%d) { |id| [id] })`, jobs))
	require.Eventually(t, func() bool { return tn.redis.HLen(t.Context(), "done").Val() == jobs }, 15*time.Minute, time.Second)
	tn.awaitEachRanOnce(jobs)

	pods := tn.pods(t)
	require.Len(t, pods, 1)
	assert.Zero(t, pods[0].Status.ContainerStatuses[0].RestartCount)
	// On cgroup v1 the kernel kills only the largest process, and the container goes on.
	assert.NotContains(t, tn.cluster.kubectl(t, "logs", "--namespace", tn.namespace, pods[0].Name), "runner died")
	t.Logf("%d jobs in %s", jobs, time.Since(began).Round(time.Second))
}
