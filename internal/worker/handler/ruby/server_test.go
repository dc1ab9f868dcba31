package ruby_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// withEnv starts Ruby through env, with these arguments.
func (h *harness) withEnv(args ...string) {
	h.cfg.Handler.Ruby.Command = append(append([]string{"env"}, args...), h.cfg.Handler.Ruby.Command...)
}

func TestAnAppThatNamesAnotherRedisIsRefused(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		other := testredis.Start(t, "--requirepass", "secret")
		otherURL := "redis://:secret@" + other.Addr
		bootWith := func(options string) error {
			h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", "Sidekiq.configure_server { |config| config.redis = {"+options+"} }")
			return h.boot()
		}

		err := bootWith(fmt.Sprintf("url: %q", otherURL))
		require.ErrorContains(t, err, "the app names database 0 of "+other.Addr+", which is not the Queue's Redis")
		assert.NotContains(t, err.Error(), "secret")
		require.ErrorContains(t, bootWith(fmt.Sprintf("url: %q, db: 3", "redis://"+h.redis.Addr)), "database 3 of")

		alias := "redis://" + strings.Replace(h.redis.Addr, "127.0.0.1", "localhost", 1)
		require.NoError(t, bootWith(fmt.Sprintf("url: %q", alias)), "one server has two names")
		assert.Empty(t, h.redis.Client.Keys(t.Context(), "drover:probe:*").Val())

		h.withEnv("REDIS_URL=redis://" + h.redis.Addr + "/5")
		require.NoError(t, bootWith(""), "the variable may be for a cache")
		require.NoError(t, h.redis.Client.SAdd(t.Context(), "queues", "default").Err())
		require.NoError(t, h.redis.Client.Move(t.Context(), "queues", 5).Err())
		require.ErrorContains(t, bootWith(""), "database 5 of "+h.redis.Addr+" in REDIS_URL")
	})
}

func TestRedisURLIsLeftToTheApp(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.withEnv("-u", "REDIS_URL")
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `raise "it is set" if ENV["REDIS_URL"]`)
	assert.NoError(t, h.boot())
}

func TestAnAppsOwnPromotionIsNotBypassed(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", "Sidekiq::Scheduled::Enq.prepend(Module.new { def enqueue_jobs(*) = super })")
	require.ErrorContains(t, h.boot(), "Set redis.promotion to None")
	h.cfg.Queue.StockPromotion = true
	assert.NoError(t, h.boot())
}

func TestAMemoryKillersGraceOutranksTheDrainTimeout(t *testing.T) {
	t.Parallel()
	short := start(t)
	long := short.submit("Waits", `["a"]`)
	short.awaitNote("waiting a")
	short.run("Bloats", "[1, 0]")
	assert.Equal(t, outcomes{outcome.Interrupted}, short.await(long))

	generous := start(t, func(cfg *config.Worker) { cfg.DrainTimeout = time.Nanosecond })
	long = generous.submit("Waits", `["a"]`)
	generous.awaitNote("waiting a")
	generous.run("Bloats", "[3600, 0]")
	generous.awaitNote("quiet")
	generous.release("a")
	assert.Equal(t, outcomes{outcome.Succeeded}, generous.await(long))
}

func TestJobsFollowTheAppsVersionOfSidekiq(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `
class Late
  def call(_, job, _) = raise("#{Sidekiq::VERSION} #{job["enqueued_at"]}")
end
class Job; include Sidekiq::Job; end
Sidekiq.configure_server { |config| config.server_middleware { |chain| chain.add Late } }`)
		require.NoError(t, h.boot())
		for _, stored := range []string{"1700000000500", "1700000000.5"} {
			job := h.job("Job", "[]")
			job.Payload = `{"class":"Job","args":[],"jid":"a","retry":true,"enqueued_at":` + stored + `}`
			h.Submit([]*handler.Job{job})
			h.await(job)

			version, seen, _ := strings.Cut(job.Report.Failure.Message, " ")
			want, retryFor := "1700000000.5", retry.WindowAndCount
			if version >= "8" {
				want = "1700000000500"
			}
			if version >= "8.1" {
				retryFor = retry.WindowAlone
			}
			assert.Equal(t, want, seen)
			assert.Equal(t, retryFor, job.Report.Failure.RetryFor)
		}
	})
}
