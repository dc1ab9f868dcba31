package upkeep

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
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
	"github.com/drover-queue/drover/internal/testing/testredis"
)

type rig struct {
	t     *testing.T
	ctx   context.Context
	redis *redis.Client
	queue *store.Queue
	keys  *format.Keys
}

func newRig(t *testing.T, name config.Format) rig {
	t.Parallel()
	server := testredis.Start(t)
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	queue := conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: name}, Name: "shop/mail", Lists: []config.List{{Name: "mail"}}})
	return rig{t, t.Context(), server.Client, queue, queue.Format.Keys()}
}

// settle steps until there is nothing more to do at once.
func (r rig) settle(step func(context.Context) (time.Duration, error)) {
	for pause := time.Duration(0); pause <= 0; {
		pause, _ = step(r.ctx)
	}
}

func (r rig) promoter() *promoter { return newPromoter(r.queue.Keyspace, Options{}) }

func (r rig) add(set format.Collection, score float64, member string) {
	require.NoError(r.t, r.redis.ZAdd(r.ctx, set.Key, redis.Z{Score: score, Member: member}).Err())
}

func (r rig) list(name string) []string {
	return r.redis.LRange(r.ctx, r.keys.List(name).Key, 0, -1).Val()
}

func job(list string, n int) string {
	return fmt.Sprintf(`{"class":"A","args":[%d,130775545883395173],"queue":%q}`, n, list)
}

func TestRivalPromotersMoveEachDueJobOnceAndInOrder(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range 2000 {
		r.add(r.keys.Scheduled, float64(n+1), job("mail", n))
	}
	r.add(r.keys.Scheduled, 9e9, job("mail", -1))
	var rivals sync.WaitGroup
	for range 3 {
		rivals.Go(func() { r.settle(r.promoter().step) })
	}
	rivals.Wait()

	promoted := r.list("mail")
	require.Len(t, promoted, 2000)
	for i, payload := range promoted {
		require.Equal(t, fmt.Sprintf("[%d,130775545883395173]", 1999-i), gjson.Get(payload, "args").Raw)
	}
	assert.InDelta(t, time.Now().Unix(), gjson.Get(promoted[0], "enqueued_at").Float(), 600)
	assert.Equal(t, []string{"mail"}, r.redis.SMembers(r.ctx, "queues").Val())
	assert.EqualValues(t, 1, r.redis.ZCard(r.ctx, "schedule").Val())
}

func TestAHeapOfRetriesDoesNotHoldUpAScheduledJob(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range 1000 {
		r.add(r.keys.Retrying, 1, job("busy", n))
	}
	r.add(r.keys.Scheduled, 2, job("mail", 0))
	_, err := r.promoter().step(r.ctx)
	require.NoError(t, err)
	assert.Len(t, r.list("mail"), 1)
	assert.Less(t, len(r.list("busy")), 1000)
}

func TestBadEntriesBlockNoOthers(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.redis.Set(r.ctx, "queue:broken", "oops", 0)
	r.add(r.keys.Retrying, 1, "not json \xff")
	for n := range 600 {
		r.add(r.keys.Retrying, 2, job("broken", n))
	}
	r.add(r.keys.Retrying, 3, job("mail", 0))
	r.settle(r.promoter().step)

	assert.Len(t, r.list("mail"), 1)
	assert.Equal(t, []string{"not json \xff"}, r.redis.ZRange(r.ctx, "dead", 0, -1).Val())
	assert.EqualValues(t, 600, r.redis.ZCard(r.ctx, "retry").Val())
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
	r.settle(newPromoter(r.queue.Keyspace, Options{StockPromotion: true}).step)
	assert.Len(t, r.list("mail"), 1)
	assert.Empty(t, r.list("theirs"))
}

func TestADutyPassesToWhoeverIsLeft(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	opts := Options{Log: slog.New(slog.DiscardHandler)}
	var stops []func()
	for range 2 {
		ctx, cancel := context.WithCancel(r.ctx)
		var running sync.WaitGroup
		running.Go(func() { Run(ctx, r.queue.Keyspace, opts) })
		stops = append(stops, func() { cancel(); running.Wait() })
		require.Eventually(t, func() bool { return len(r.redis.Keys(r.ctx, "*duty*").Val()) == 2 }, time.Minute, time.Millisecond)
	}
	stops[0]()
	defer stops[1]()
	r.add(r.keys.Scheduled, 1, job("mail", 1))
	require.Eventually(t, func() bool { return len(r.list("mail")) == 1 }, time.Minute, time.Millisecond)
}

func record(list string, attempts int, extra string) string {
	return fmt.Sprintf(`{"failed_at":"2026-03-05T07:04:00+00:00","payload":{"class":"A","args":[[]],"attempts":%d},`+
		`"exception":"Boom","error":"no","backtrace":[],"worker":"pod:7:mail","queue":%q%s}`, attempts, list, extra)
}

func (r rig) sweeper(policy config.Policy) *sweeper {
	policy.MaxRetries = new(3)
	return newSweeper(r.queue, func() *config.Policy { return &policy })
}

func TestASweepRetriesOnlyThisQueuesOpenRecords(t *testing.T) {
	r := newRig(t, config.Resque)
	kept := []string{"", "junk", `{"payload":null,"queue":"mail"}`, record("other", 0, ""), record("mail", 3, ""), record("mail", 0, `,"retried_at":"x"`)}
	for _, stays := range kept {
		r.redis.RPush(r.ctx, "resque:failed", stays, record("mail", 1, ""))
	}
	var rivals sync.WaitGroup
	for range 2 {
		rivals.Go(func() { r.settle(r.sweeper(config.Policy{}).step) })
	}
	rivals.Wait()

	assert.Equal(t, kept, r.redis.LRange(r.ctx, "resque:failed", 0, -1).Val())
	retries := r.redis.ZRange(r.ctx, r.keys.Retrying.Key, 0, -1).Val()
	require.Len(t, retries, len(kept), "identical records stay separate jobs")
	assert.Equal(t, `[2,[[]],"mail"]`, gjson.Get(retries[0], "[attempts,args,queue]").Raw)
}

func TestASweepPushesAFollowUpOnce(t *testing.T) {
	r := newRig(t, config.Resque)
	r.redis.RPush(r.ctx, "resque:failed", record("mail", 3, ""))
	for range 2 {
		r.settle(r.sweeper(config.Policy{OnExhausted: &config.Enqueue{Class: "Alert", List: "alerts"}}).step)
	}
	assert.Len(t, r.list("alerts"), 1)
	assert.EqualValues(t, 1, r.redis.LLen(r.ctx, "resque:failed").Val())
}

func TestASweepResumesWhereItWasEvenAfterOthersRemoveRecords(t *testing.T) {
	r := newRig(t, config.Resque)
	for n := range 3000 {
		r.redis.RPush(r.ctx, "resque:failed", record("other", n, ""))
	}
	s := r.sweeper(config.Policy{})
	r.settle(s.step)
	r.redis.RPop(r.ctx, "resque:failed")
	r.redis.RPush(r.ctx, "resque:failed", record("mail", 0, ""))

	start, _, err := s.readOn(r.ctx)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, start, 3000-maxBatch)
	r.settle(s.step)
	assert.EqualValues(t, 1, r.redis.ZCard(r.ctx, r.keys.Retrying.Key).Val())
}
