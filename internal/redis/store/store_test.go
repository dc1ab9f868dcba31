package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

type rig struct {
	*Queue
	t     *testing.T
	ctx   context.Context
	redis *redis.Client
}

func newRig(t *testing.T) rig {
	t.Parallel()
	server := testredis.Start(t)
	conn, err := Dial(server.Config(), Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return rig{conn.Queue(config.Queue{Name: "shop/mail"}), t, t.Context(), server.Client}
}

// evict fills Redis for a moment, so that every key with an expiry goes.
func (r rig) evict() {
	require.NoError(r.t, r.redis.ConfigSet(r.ctx, "maxmemory-policy", "volatile-lru").Err())
	require.NoError(r.t, r.redis.ConfigSet(r.ctx, "maxmemory", "1").Err())
	require.Eventually(r.t, func() bool { return strings.Contains(r.redis.Info(r.ctx, "keyspace").Val(), "expires=0") }, time.Minute, time.Millisecond)
	require.NoError(r.t, r.redis.ConfigSet(r.ctx, "maxmemory", "0").Err())
}

var spec = format.Spec{List: "mail", Class: "A", Args: "[]"}

func (r rig) unique(key string, period time.Duration) (pushed bool) {
	id, err := r.EnqueueUnique(r.ctx, key, period, spec)
	require.NoError(r.t, err)
	return id != ""
}

func (r rig) tick(at time.Time) (waiting int) {
	require.NoError(r.t, r.EnqueueTick(r.ctx, "shop/digest", at, spec))
	return int(r.redis.LLen(r.ctx, "queue:mail").Val())
}

func TestEvictionLetsInNoDuplicate(t *testing.T) {
	r, now := newRig(t), time.Now()
	require.Equal(t, 1, r.tick(now))
	require.True(t, r.unique("user:42", time.Hour))
	r.evict()
	assert.False(t, r.unique("user:42", time.Hour))
	assert.Equal(t, 2, r.tick(now))
	assert.Equal(t, 3, r.tick(now.Add(time.Second)))
}

func TestReleaseOneSharesTheMarkers(t *testing.T) {
	r := newRig(t)
	r.redis.Set(r.ctx, r.Keys.Own+"unique:theirs", 0, time.Hour)
	r.redis.Set(r.ctx, r.Keys.Own+"tick:shop/digest", 2000, time.Hour)
	assert.False(t, r.unique("theirs", time.Hour))
	assert.Zero(t, r.tick(time.UnixMilli(2000)))

	r.tick(time.UnixMilli(3000))
	r.unique("ours", time.Hour)
	assert.Equal(t, []any{"0", "3000"}, r.redis.MGet(r.ctx, r.Keys.Own+"unique:ours", r.Keys.Own+"tick:shop/digest").Val())
}

func TestLapsedUniqueKeysAreFreeAndDoNotPileUp(t *testing.T) {
	r := newRig(t)
	require.True(t, r.unique("brief", time.Millisecond))
	require.Eventually(t, func() bool { return r.unique("brief", time.Hour) }, time.Minute, time.Millisecond)

	for n := range 5 {
		r.redis.ZAdd(r.ctx, r.uniqueKeys(), redis.Z{Score: 1, Member: n})
	}
	r.unique("next", time.Hour)
	forgotten, err := r.ForgetLapsedKeys(r.ctx)
	require.NoError(t, err)
	assert.Equal(t, 3, forgotten, "the enqueue has cleared two")
	assert.ElementsMatch(t, []string{"brief", "next"}, r.redis.ZRange(r.ctx, r.uniqueKeys(), 0, -1).Val())
}

func large(n int) string {
	return fmt.Sprintf(`{"class":"A","args":[%d,%q]}`, n, strings.Repeat("x", maxChunkBytes))
}

// lapse leaves a dead worker with these jobs, on a Redis that has long been in reach.
func (r rig) lapse(payloads ...string) {
	for i, payload := range payloads {
		r.redis.HSet(r.ctx, r.InFlight("pod").Key, fmt.Sprint(i+1, " 1 mail"), payload)
	}
	r.redis.HSet(r.ctx, r.ReachKey(), "seen", time.Now().UnixMilli(), "since", 1)
	_, err := r.Recover(r.ctx)
	require.NoError(r.t, err)
	r.redis.ZAdd(r.ctx, r.LeasesKey(), redis.Z{Score: 1, Member: "shop/mail pod"})
}

func TestEvictionDoesNotStopRecovery(t *testing.T) {
	r := newRig(t)
	r.lapse(`{"class":"A"}`)
	// Release 0.1.0 does this at each pass.
	r.redis.PExpire(r.ctx, r.ReachKey(), Lease)
	r.evict()
	recovered, err := r.Recover(r.ctx)
	require.NoError(t, err)
	assert.Equal(t, []Recovery{{Worker: "pod", Queue: "shop/mail", Jobs: 1}}, recovered)
}

// largest records the most bytes in the arguments, and in the reply, of any one call.
type largest struct{ sent, received int }

func (*largest) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*largest) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(context.Context, []redis.Cmder) error { return errors.New("a pipeline has no bound") }
}

func (l *largest) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		sent := 0
		for _, arg := range cmd.Args() {
			if text, ok := arg.(*string); ok {
				sent += len(*text)
			}
		}
		l.sent, l.received = max(l.sent, sent), max(l.received, len(cmd.String()))
		return err
	}
}

func (r rig) watch() *largest {
	require.NoError(r.t, r.Client.Ping(r.ctx).Err()) // Opening a connection takes a pipeline.
	l := &largest{}
	r.Client.AddHook(l)
	return l
}

func TestRecoveryMovesLargeJobsOneAtATimeAndInOrder(t *testing.T) {
	r := newRig(t)
	r.lapse(large(1), large(2), "", large(3), `{"class":"A","args":[4]}`)
	calls := r.watch()
	_, err := r.Recover(r.ctx)
	require.NoError(t, err)

	var order []string
	for _, payload := range r.redis.LRange(r.ctx, "queue:mail", 0, -1).Val() {
		_, args, _ := strings.Cut(payload, `"args":[`)
		order = append(order, args[:min(1, len(args))])
	}
	assert.Equal(t, []string{"4", "3", "", "2", "1"}, order)
	assert.Less(t, max(calls.sent, calls.received), 2*maxChunkBytes)
}

func TestStockWorkReadsLargeJobsOneAtATime(t *testing.T) {
	r := newRig(t)
	r.redis.HSet(r.ctx, "busy:work", "a", large(1), "b", large(2), "c", large(3))
	calls := r.watch()
	work, err := r.StockWork(r.ctx, r.Format.(format.StockRegistry), []string{"idle", "busy"})
	require.NoError(t, err)
	assert.Len(t, work["busy"], 3)
	assert.Contains(t, work, "idle")
	assert.Less(t, calls.received, 2*maxChunkBytes)
}

func TestOneCallTrimsOneLargeJob(t *testing.T) {
	r := newRig(t)
	r.redis.ZAdd(r.ctx, "dead", redis.Z{Score: 1, Member: "small"}, redis.Z{Score: 2, Member: large(1)}, redis.Z{Score: 3, Member: large(2)})
	deleted, err := r.TrimDeadSet(r.ctx, time.Now(), 0)
	require.NoError(t, err)
	assert.Equal(t, 2, deleted)
}
