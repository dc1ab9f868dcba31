//go:build e2e

package e2e

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/api/v1alpha1"
)

func batchesExample(t *testing.T, c *cluster) {
	tn := c.example(t, "batches", "queue")
	tn.enqueueFromApp("batches", "./app.rb", `Publication.start("atlas", pages: 12, embargo: 86_400)`)

	for _, step := range []string{"scans:atlas", "index:atlas"} {
		eventually(t, "a page in "+step, func(c *assert.CollectT) { assert.Positive(c, tn.redis.HLen(t.Context(), step).Val()) })
		tn.kubectl("delete", "pods", "--selector="+v1alpha1.QueueLabel, "--force", "--grace-period=0")
	}

	tn.awaitReply(1, "ZCARD", "schedule")
	tn.awaitNoPods()
	require.Zero(t, tn.redis.Exists(t.Context(), "announcements").Val(), "the workflow has called back before its last step")

	release := tn.redis.ZRange(t.Context(), "schedule", 0, 0).Val()[0]
	require.NoError(t, tn.redis.ZAdd(t.Context(), "schedule", redis.Z{Member: release}).Err(), "ending the embargo")
	tn.awaitReply("12", "HGET", "released", "atlas")
	tn.awaitReply(1, "LLEN", "announcements")
	assert.Equal(t, []string{"atlas is out, after 3 steps"}, tn.redis.LRange(t.Context(), "announcements", 0, -1).Val())
	assert.Zero(t, tn.redis.Exists(t.Context(), "retry", "dead").Val(), "a step began before the one that it needs had ended")
}
