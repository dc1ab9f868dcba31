package upkeep

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

func TestRivalPromotersMoveEachDueJobOnceAndInOrder(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range 3500 {
		r.add(r.keys.Scheduled, float64(n+1), job("mail", n))
	}
	r.add(r.keys.Scheduled, 9e9, job("mail", -1))
	var rivals sync.WaitGroup
	for range 3 {
		rivals.Go(func() { r.settle(r.promoter().step) })
	}
	rivals.Wait()

	promoted := r.list("mail")
	require.Len(t, promoted, 3500)
	for i, payload := range promoted {
		require.Equal(t, fmt.Sprintf("[%d,130775545883395173]", 3499-i), gjson.Get(payload, "args").Raw)
	}
	assert.InDelta(t, time.Now().Unix(), gjson.Get(promoted[0], "enqueued_at").Float(), 600)
	assert.Equal(t, []string{"mail"}, r.redis.SMembers(r.ctx, "queues").Val())
	assert.EqualValues(t, 1, r.redis.ZCard(r.ctx, "schedule").Val())
}

func TestAHeapOfRetriesDoesNotHoldUpAScheduledJob(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range maxRun*maxPromoted + 1 {
		r.add(r.keys.Retrying, 1, job("busy", n))
	}
	r.add(r.keys.Scheduled, 2, job("mail", 0))
	_, err := r.promoter().step(r.ctx)
	require.NoError(t, err)
	assert.Len(t, r.list("mail"), 1)
	assert.LessOrEqual(t, len(r.list("busy")), maxRun*maxPromoted)
}

func TestBadEntriesBlockNoOthers(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.redis.Set(r.ctx, "queue:broken", "oops", 0)
	r.add(r.keys.Retrying, 1, "not json \xff")
	for n := range maxPromoted + 1 {
		r.add(r.keys.Retrying, 2, job("broken", n))
	}
	r.add(r.keys.Retrying, 3, job("mail", 0))
	r.settle(r.promoter().step)

	assert.Len(t, r.list("mail"), 1)
	assert.Equal(t, []string{"not json \xff"}, r.redis.ZRange(r.ctx, "dead", 0, -1).Val())
	assert.EqualValues(t, maxPromoted+1, r.redis.ZCard(r.ctx, "retry").Val())
}

func (r rig) delay(second int, item string) {
	at := strconv.Itoa(second)
	r.redis.RPush(r.ctx, "resque:delayed:"+at, item)
	r.redis.SAdd(r.ctx, "resque:timestamps:"+item, "delayed:"+at)
	r.redis.ZAdd(r.ctx, "resque:delayed_queue_schedule", redis.Z{Score: float64(second), Member: at})
}

func TestDelayedJobsPushedDuringCleanupAllArriveOnce(t *testing.T) {
	r := newRig(t, config.Resque)
	ctx, stop := context.WithCancel(r.ctx)
	var rivals, clients sync.WaitGroup
	for range 3 {
		rivals.Go(func() {
			for p := r.promoter(); ctx.Err() == nil; {
				_, _ = p.step(r.ctx)
			}
		})
	}
	for range 4 {
		clients.Go(func() {
			for n := range 250 {
				r.redis.RPush(r.ctx, "resque:delayed:100", job("mail", n%2))
				r.redis.ZAdd(r.ctx, "resque:delayed_queue_schedule", redis.Z{Score: 100, Member: "100"})
			}
		})
	}
	clients.Wait()
	stop()
	rivals.Wait()
	r.settle(r.promoter().step)

	assert.Len(t, r.list("mail"), 1000)
	assert.Empty(t, r.redis.Keys(r.ctx, "resque:delayed*").Val())
}

func TestABucketWithBadItemsIsEmptied(t *testing.T) {
	r := newRig(t, config.Resque)
	r.redis.Set(r.ctx, "resque:queue:broken", "oops", 0)
	for _, item := range []string{"junk", job("broken", 1), job("broken", 1), job("mail", 2), job("other", 3)} {
		r.delay(100, item)
	}
	r.settle(r.promoter().step)

	require.Len(t, r.list("mail"), 1)
	assert.NotEmpty(t, gjson.Get(r.list("mail")[0], "id").Str)
	assert.Len(t, r.list("other"), 1)
	assert.EqualValues(t, 1, r.redis.LLen(r.ctx, "resque:failed").Val())
	assert.EqualValues(t, 2, r.redis.ZCard(r.ctx, r.keys.Scheduled.Key).Val())
	assert.Empty(t, r.redis.Keys(r.ctx, "resque:[dt]*[ds]:*").Val(), "no bucket and no index is left")
}

func TestStockPromotionStillPromotesDroversOwnRetries(t *testing.T) {
	r := newRig(t, config.Resque)
	r.delay(100, job("theirs", 1))
	r.add(r.keys.Retrying, 1, job("mail", 2))
	p := r.promoter()
	p.ownOnly = true
	r.settle(p.step)
	assert.Len(t, r.list("mail"), 1)
	assert.Empty(t, r.list("theirs"))
}

func TestOneStepTakesOneLargeJobEvenAfterManySmallOnes(t *testing.T) {
	large := func(n int) string {
		return fmt.Sprintf(`{"class":"A","args":[%d,%q],"queue":"large"}`, n, strings.Repeat("x", 1<<20))
	}
	for name, add := range map[config.Format]func(rig, int, string){
		config.Sidekiq: func(r rig, n int, payload string) { r.add(r.keys.Scheduled, float64(n+1), payload) },
		config.Resque:  func(r rig, _ int, payload string) { r.delay(100, payload) },
	} {
		t.Run(string(name), func(t *testing.T) {
			r := newRig(t, name)
			for n := range 100 {
				add(r, n, job("mail", n))
			}
			for n := range 4 {
				add(r, 100+n, large(n))
			}
			for p, promoted := r.promoter(), 0; promoted < 4; {
				_, err := p.step(r.ctx)
				require.NoError(t, err)
				now := len(r.list("large"))
				require.LessOrEqual(t, now, promoted+1)
				promoted = now
			}
			assert.Len(t, r.list("mail"), 100)
		})
	}
}

// robbed is a source from which a stock poller takes the first job of each batch.
type robbed struct {
	source
	rig rig
}

func (s robbed) read(ctx context.Context) (format.Collection, store.Due, error) {
	from, due, err := s.source.read(ctx)
	s.rig.redis.ZPopMin(ctx, from.Key)
	return from, due, err
}

func TestARivalThatTakesOneJobHoldsUpNoOthers(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range 10 {
		r.add(r.keys.Scheduled, float64(n+1), job("mail", n))
	}
	_, err := r.promoter().promote(r.ctx, robbed{sortedSet{r.queue.Keyspace, r.keys.Scheduled}, r})
	require.NoError(t, err)
	assert.Len(t, r.list("mail"), 9)
}

func TestABrokenBucketBlocksNoOther(t *testing.T) {
	r := newRig(t, config.Resque)
	r.delay(100, job("mail", 1))
	r.redis.Set(r.ctx, "resque:delayed:100", "oops", 0)
	r.delay(101, job("mail", 2))
	_, err := r.promoter().step(r.ctx)
	require.ErrorContains(t, err, "WRONGTYPE")
	assert.Len(t, r.list("mail"), 1)
}

func TestALongBucketIsPromotedInOrder(t *testing.T) {
	r := newRig(t, config.Resque)
	const jobs = 2*maxPromoted + 1
	for n := range jobs {
		r.delay(100, job("mail", n))
	}
	r.settle(r.promoter().step)
	promoted := r.list("mail")
	require.Len(t, promoted, jobs)
	for n, payload := range promoted {
		require.EqualValues(t, n, gjson.Get(payload, "args.0").Int())
	}
}

func TestDelayedJobsAreLeftToALiveSchedulerAndElseMarkedForItsHooks(t *testing.T) {
	r := newRig(t, config.Resque)
	const lock = "resque:resque:resque_scheduler_master_lock"
	r.redis.Set(r.ctx, lock, "host:1", 0)
	r.delay(100, job("delayed", 1))
	r.add(r.keys.Retrying, 1, job("retried", 2))
	r.settle(r.promoter().step)
	assert.Empty(t, r.list("delayed"))
	require.Len(t, r.list("retried"), 1)
	assert.NotContains(t, r.list("retried")[0], "was_delayed")

	r.redis.Del(r.ctx, lock)
	r.settle(r.promoter().step)
	require.Len(t, r.list("delayed"), 1)
	assert.True(t, gjson.Get(r.list("delayed")[0], "was_delayed").Bool())
}
