package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2" //nolint:depguard // One test is of the scripts as `drover dev` runs them.
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	return rigOn(t, conn, server.Client, name)
}

func rigOn(t *testing.T, conn *store.Conn, client *redis.Client, name config.Format) rig {
	queue := conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: name}, Name: "shop/mail", Lists: []config.List{{Name: "mail"}}})
	return rig{t, t.Context(), client, queue, queue.Format.Keys()}
}

// settle steps until there is nothing more to do at once.
func (r rig) settle(step step) {
	for pause := time.Duration(0); pause <= 0; {
		pause, _ = step(r.ctx)
	}
}

func (r rig) promoter() *promoter {
	return &promoter{space: r.queue.Keyspace, metrics: NewMetrics(nil)}
}

// another returns the rig for a second Queue on the same Redis.
func (r rig) another(list string) rig {
	r.queue = r.queue.Conn.Queue(config.Queue{Keyspace: r.queue.Config.Keyspace, Name: "shop/" + list, Lists: []config.List{{Name: list}}})
	return r
}

func (r rig) publish(policy config.Policy) {
	require.NoError(r.t, r.queue.Publish(r.ctx, config.Settings{Policy: policy}))
}

// start runs all the upkeep of the Queue, until the test ends or stop is called.
func (r rig) start(opts Options) (stop func()) {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { Run(ctx, r.queue.Keyspace, opts) })
	running.Go(func() { RunQueue(ctx, r.queue, config.Handler{}, func() bool { return true }, opts) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r rig) eventually(what string, holds func() bool) {
	require.Eventually(r.t, holds, time.Minute, time.Millisecond, what)
}

func (r rig) add(set format.Collection, score float64, member string) {
	require.NoError(r.t, r.redis.ZAdd(r.ctx, set.Key, redis.Z{Score: score, Member: member}).Err())
}

func (r rig) list(name string) []string {
	return r.redis.LRange(r.ctx, r.keys.List(name).Key, 0, -1).Val()
}

func job(list string, n int) string {
	return fmt.Sprintf(`{"class":"A","args":[%d,130775545883395173],"queue":%q}`, n, list)
}

func TestADutyPassesToWhoeverIsLeft(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	stopFirst := r.start(Options{})
	r.eventually("every duty is claimed", func() bool { return len(r.redis.Keys(r.ctx, "*duty*").Val()) == 3 })
	r.start(Options{})
	stopFirst()
	r.add(r.keys.Scheduled, 1, job("mail", 1))
	r.eventually("the job is promoted", func() bool { return len(r.list("mail")) == 1 })
}

func TestDutiesGoOnWhileAFullRedisEvictsTheirClaims(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.redis.Set(r.ctx, "queue:broken", "oops", 0)
	r.add(r.keys.Scheduled, 1, job("broken", 1))
	r.add(r.keys.Scheduled, 2, job("mail", 1))
	require.NoError(t, r.redis.Do(r.ctx, "CONFIG", "SET", "maxmemory-policy", "volatile-lru").Err())
	require.NoError(t, r.redis.Do(r.ctx, "CONFIG", "SET", "maxmemory", 1).Err())
	r.start(Options{})
	r.start(Options{})
	r.eventually("one job is promoted and the other postponed", func() bool {
		return len(r.list("mail")) == 1 && r.redis.ZScore(r.ctx, "schedule", job("broken", 1)).Val() > 1
	})
}

// inMemory returns a rig on the Redis of `drover dev`, whose Lua is another implementation.
func inMemory(t *testing.T, name config.Format) rig {
	conn, err := store.Dial(config.Redis{URL: "redis://" + miniredis.RunT(t).Addr()}, store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return rigOn(t, conn, conn.Client, name)
}

func TestEveryDutyWorksOnTheInMemoryRedis(t *testing.T) {
	t.Parallel()
	r := inMemory(t, config.Sidekiq)
	r.add(r.keys.Scheduled, 1, job("mail", 1))
	r.add(r.keys.Scheduled, 9e9, job("mail", 2))
	r.settle(r.promoter().step)
	spec := format.Spec{List: "mail", Class: "A", Args: "[]"}
	for range 2 {
		_, err := r.queue.EnqueueUnique(r.ctx, "key", time.Hour, spec)
		require.NoError(t, err)
		require.NoError(t, r.queue.EnqueueTick(r.ctx, "digest", time.Unix(1767225600, 0), spec))
	}
	assert.Len(t, r.list("mail"), 3)
	for _, step := range []step{forgetStep(r.queue.Keyspace), recoverStep(r.queue.Keyspace, Options{})} {
		_, err := step(r.ctx)
		require.NoError(t, err)
	}
	r.die(2, 200*day)
	r.die(1, day)
	r.share(config.Handler{}, nil)
	assert.Equal(t, 1, r.trim())

	r = inMemory(t, config.Resque)
	r.delay(100, job("mail", 1))
	r.settle(r.promoter().step)
	assert.Len(t, r.list("mail"), 1)
	r.fail("mail", 1, 2)
	r.publish(sweeping)
	r.fail("other", 3, 3)
	r.fail("mail", 4, 4)
	r.sweep()
	assert.Equal(t, []int{4}, r.retried())
}
