package sidekiq_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// example runs a manifest of examples/ with the system's Ruby, as its image does.
type example struct {
	t      *testing.T
	dir    string
	redis  *testredis.Server
	worker *server
}

func startExample(t *testing.T, name, file string) example {
	e := example{t: t, dir: filepath.Join("..", "..", "examples", name), redis: testredis.Start(t)}
	set, err := manifest.Load(t.Context(), manifest.Source{Paths: []string{filepath.Join(e.dir, file)}})
	require.NoError(t, err)
	queue := set.Queues[0]
	policy, err := set.PolicyOf(queue)
	require.NoError(t, err)

	cfg := resolve.Worker(queue)
	cfg.Redis, cfg.Listen, cfg.Settings = e.redis.Config(), "", new(resolve.Settings(queue, policy))
	e.worker = startWorker(t, e.dir, cfg)
	return e
}

func (e example) ruby(app, code string) {
	cmd := process.Command(e.t.Context(), []string{"ruby", "-r", app, "-e", code})
	cmd.Dir, cmd.Env = e.dir, append(os.Environ(), "REDIS_URL="+e.redis.URL())
	out, err := cmd.CombinedOutput()
	require.NoError(e.t, err, string(out))
}

func (e example) awaitField(key, field, want string) {
	require.Eventually(e.t, func() bool { return e.redis.Client.HGet(e.t.Context(), key, field).Val() == want }, patience, interval)
}

func (e example) awaitDead() string {
	dead := func() []string { return e.redis.Client.ZRange(e.t.Context(), "dead", 0, -1).Val() }
	require.Eventually(e.t, func() bool { return len(dead()) == 1 }, patience, interval)
	return dead()[0]
}

func TestSidekiqExample(t *testing.T) {
	t.Parallel()
	e := startExample(t, "sidekiq", "queue.yaml")
	defer e.worker.stop()
	e.ruby("./app.rb", `PlaceOrder.perform_async(1); ChargeCard.perform_async(2)`)
	e.awaitField("receipts", "1", "sent")
	e.awaitField("cancelled", "2", "the card was declined")
	assert.Contains(t, e.awaitDead(), `"retry_count":2`)
}

func TestSidekiqExampleUnderTheNativeHandler(t *testing.T) {
	t.Parallel()
	e := startExample(t, "sidekiq", "native.yaml")
	defer e.worker.stop()
	e.ruby("./app.rb", `PlaceOrder.perform_in(0.1, 1)`)
	e.awaitField("receipts", "1", "sent")
}

func TestActiveJobExample(t *testing.T) {
	t.Parallel()
	e := startExample(t, "activejob", "queue.yaml")
	defer e.worker.stop()
	e.ruby("./config/environment.rb", `SendDigestJob.perform_later("ada", edition: :weekly); ImportFeedJob.perform_later("news")`)
	e.awaitField("digests", "ada", "weekly")
	dead := e.awaitDead()
	assert.Contains(t, dead, `"retry_count":2`)
	assert.Contains(t, dead, "news did not answer")
}
