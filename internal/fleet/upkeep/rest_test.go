package upkeep

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestTheOperatorPromotesAtRestAndTakesTheDutiesOnceThereIsAWorker(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	duties := func() int { return len(r.redis.Keys(r.ctx, "*duty*").Val()) }
	r.start(Options{Preferred: true})
	r.add(r.keys.Scheduled, 1, job("mail", 1))
	r.eventually("the job is promoted", func() bool { return len(r.list("mail")) == 1 })
	assert.Zero(t, duties())

	require.NoError(t, r.redis.ZAdd(r.ctx, r.queue.LeasesKey(), redis.Z{Score: 9e15, Member: "shop/mail pod:1:a"}).Err())
	r.eventually("every duty is claimed", func() bool { return duties() == 3 })
	require.NoError(t, r.redis.Del(r.ctx, r.queue.LeasesKey()).Err())
	r.eventually("the duties are given up", func() bool { return duties() == 0 })
}
