//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var exampleImage = regexp.MustCompile(`registry\.example/\S+`)

// example applies one of an example's manifests, changed only in its image, in a tenant of its own.
func (c *cluster) example(t *testing.T, dir, manifest string) tenant {
	t.Helper()
	text, err := os.ReadFile(repo + "/examples/" + dir + "/" + manifest + ".yaml")
	require.NoError(t, err)
	tn := c.tenant(t, dir+"-"+manifest)
	tn.apply(exampleImage.ReplaceAllString(string(text), image("drover-example-"+dir)))
	return tn
}

// enqueueFromApp runs a script in the example's own image.
func (t tenant) enqueueFromApp(dir, app, script string) {
	t.Helper()
	t.cluster.startPod(t.T, t.namespace, "producer", image("drover-example-"+dir), "[sleep, infinity]")
	t.cluster.kubectl(t.T, "exec", "--namespace", t.namespace, "producer", "--", "ruby", "-r", app, "-e", script)
}

func sidekiqExample(manifest string) scenario {
	return func(t *testing.T, c *cluster) {
		tn := c.example(t, "sidekiq", manifest)
		// With no retries left, the job dies without waiting out stock Sidekiq's backoff.
		tn.enqueueFromApp("sidekiq", "./app.rb", `PlaceOrder.perform_async(1); ChargeCard.set(retry: 0).perform_async(2)`)
		tn.awaitReply("sent", "HGET", "receipts", 1)
		tn.awaitReply("the card was declined", "HGET", "cancelled", 2)
		tn.awaitReply(1, "ZCARD", "dead")
		tn.awaitNoPods()
	}
}

func activeJobExample(t *testing.T, c *cluster) {
	tn := c.example(t, "activejob", "queue")
	tn.enqueueFromApp("activejob", "./config/environment.rb",
		`SendDigestJob.perform_later("ada", edition: :weekly); ImportFeedJob.perform_later("news")`)
	tn.awaitReply("weekly", "HGET", "digests", "ada")
	tn.awaitReply(1, "ZCARD", "dead")
}

func phpExample(manifest, list string) scenario {
	return func(t *testing.T, c *cluster) {
		tn := c.example(t, "php-resque", manifest)
		require.NoError(t, tn.redis.RPush(t.Context(), "resque:queue:"+list,
			`{"class":"SendReceipt","args":[{"order":1}]}`, `{"class":"ChargeCard","args":[{"order":2}]}`).Err())
		tn.awaitReply("1", "LINDEX", "resque:shop:receipts", 0)
		tn.awaitReply("4", "GET", "resque:shop:charges:2")
		tn.awaitNoPods()
		assert.Equal(t, "4", tn.redis.Get(t.Context(), "resque:shop:charges:2").Val(), "runs under maxRetries: 3")
		assert.EqualValues(t, 1, tn.redis.LLen(t.Context(), "resque:failed").Val())
	}
}
