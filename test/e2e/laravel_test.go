//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func laravelExample(t *testing.T, c *cluster) {
	const prefix = "shop_database_"
	tn := c.example(t, "laravel", "queue")
	c.startPod(t, tn.namespace, "producer", image("drover-example-laravel"), "[sleep, infinity]")
	artisan := func(args ...string) {
		c.kubectl(t, append([]string{"exec", "--namespace", tn.namespace, "producer", "--", "php", "artisan"}, args...)...)
	}

	tn.awaitNoPods()
	artisan("order", "2", "--delay=5")
	tn.awaitReply("the card was declined", "HGET", prefix+"cancelled", 2)
	assert.Equal(t, "3", tn.redis.HGet(t.Context(), prefix+"charges", "2").Val(), "runs under $tries = 3")

	artisan("report", "1000")
	tn.awaitReply("1", "HGET", prefix+"report", "starts")
	for _, pod := range tn.pods(t) {
		tn.kubectl("delete", "pod", pod.Name, "--force", "--grace-period=0")
	}
	killed := time.Now()
	tn.awaitReply("2", "HGET", prefix+"report", "starts")
	t.Logf("the killed pod's job ran again after %s", time.Since(killed))
	tn.redis.HSet(t.Context(), prefix+"report", "pages", 1000)
	tn.awaitReply("done", "HGET", prefix+"report", "state")
}
