//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func cancelsJobs(t *testing.T, c *cluster) {
	tn := c.tenant(t, "cancel")
	tn.applyQueue(rubyWorker + fromZero)
	stuck, neighbour := tn.ruby(`puts Hold.perform_async(0)`), tn.ruby(`puts Hold.perform_async(1)`)
	later := tn.ruby(`puts Hold.perform_in(3600, 2)`)
	tn.awaitLedger("started", 2)

	pod := tn.pods(t)[0].Name
	tn.kubectl("delete", "pod", pod, "--wait=false")
	eventually(t, "the pod to drain", func(c *assert.CollectT) { assert.Contains(c, tn.kubectl("logs", pod), "worker stops fetching") })
	assert.Contains(t, tn.kubectl("drover", "cancel", "--yes", stuck), "(Hold on "+pod+") was stopped and cancelled")
	user := tn.kubectl("auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
	assert.Contains(t, tn.kubectl("drover", "explain", stuck), "Drover::Cancelled: cancelled by "+user)
	assert.Contains(t, tn.kubectl("drover", "jobs", "running"), neighbour)
	tn.release()
	tn.awaitLedger("done", 1)

	// Its death hooks are all the work that there is, and a pod has to start for them.
	tn.awaitNoPods()
	tn.kubectl("drover", "cancel", "--yes", later)
	tn.awaitReply(2, "ZCARD", "dead")
	eventually(t, "a pod for the hooks", func(c *assert.CollectT) { assert.NotEmpty(c, tn.pods(c)) })
	tn.awaitReply(0, "EXISTS", "drover:v1:sidekiq:queue:"+tn.namespace+"/default:hooks")
	require.Equal(t, map[string]string{"0": "1", "1": "1"}, tn.awaitLedger("started", 2))
}
