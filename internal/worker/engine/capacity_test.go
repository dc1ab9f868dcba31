package engine_test

import (
	"context"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestAWorkerTakesOnlyWhatItsHandlerCanRunAndSaysWhy(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 5
	hosts, h := make(chan handler.Host, 1), newHold()
	defer close(h.release)
	r.push("First", 1)
	r.start(func(ctx context.Context, job *handler.Job) error {
		if job.Class == "First" {
			hosts <- job.Host
			return nil
		}
		return h.run(ctx, job)
	})
	host, restarting := <-hosts, capacity.Slots{Usable: 2, Cause: capacity.Restarting, Detail: "three processes are booting"}
	host.SetSlots(restarting)
	r.await(func() bool { return r.capacity().Slots == restarting })
	r.push("A", 5)
	r.await(func() bool { return len(h.started) == 2 })
	r.awaitExchanges(2)
	assert.Len(t, r.waiting(), 3)

	host.SetSlots(capacity.Slots{Usable: 5})
	r.await(func() bool { return len(h.started) == 5 && r.capacity().Slots == capacity.Slots{Usable: 5} })
}

func TestAWorkerThatDoesNotUnderstandASettingTakesNothingAndSaysSo(t *testing.T) {
	r := newRig(t, config.Resque)
	r.server.Client.HSet(r.ctx, r.keys.Own+"queue:shop/mail:settings", "version", "later", "json", `{"limits":{"burst":[]}}`)
	r.push("A", 1)
	r.start(succeed)
	r.await(func() bool { return r.capacity().Cause == capacity.Unsupported })
	assert.Zero(t, r.capacity().Usable)
	assert.Contains(t, r.capacity().Detail, `"burst"`)
	r.awaitExchanges(2)
	assert.Len(t, r.waiting(), 1)

	r.set(config.Settings{})
	r.await(func() bool { return r.stat("processed") == 1 })
}

func TestAQuietWorkerIsNoCapacityAndLeavesOnceIdlePastTheDrainTimeout(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.DrainTimeout = time.Millisecond
	r.push("A", 1)
	h := newHold()
	w := r.start(h.run)
	<-h.started
	r.await(func() bool { return r.server.Client.SCard(r.ctx, "app:processes").Val() == 1 })
	r.server.Client.LPush(r.ctx, "app:"+r.server.Client.SMembers(r.ctx, "app:processes").Val()[0]+"-signals", "TSTP")
	r.await(func() bool { return r.capacity().Cause == capacity.Quiet })
	r.awaitExchanges(2)
	close(h.release)
	require.NoError(t, w.wait())
	assert.Equal(t, 1, r.stat("processed"), "a quiet worker cuts no job")
}

func TestALogThatNobodyReadsStopsNeitherTheLeaseNorTheJobs(t *testing.T) {
	r := newRig(t, config.Resque)
	unread, log := io.Pipe()
	defer unread.Close()
	r.log = slog.New(slog.NewJSONHandler(log, nil))
	r.push("A", 10_000)
	r.start(fail)
	r.await(func() bool { return r.stat("failed") == 10_000 })
	r.awaitExchanges(1)
}

func TestFailingJobsAreTriedSinglyOnARedisFarPastItsMemory(t *testing.T) {
	r := newRig(t, config.Resque)
	r.push("A", 20_000)
	memory := r.server.Client.InfoMap(r.ctx, "memory")
	used, err := strconv.Atoi(memory.Item("Memory", "used_memory"))
	require.NoError(t, err)
	require.NoError(t, r.server.Client.ConfigSet(r.ctx, "maxmemory", strconv.Itoa(used)).Err())

	var mended atomic.Bool
	r.start(func(context.Context, *handler.Job) error {
		if mended.Load() {
			return nil
		}
		return io.ErrUnexpectedEOF
	})
	r.await(func() bool { return r.capacity().Cause == capacity.RedisFull })
	r.awaitExchanges(3)
	assert.Less(t, len(r.members(r.keys.Dead)), 10_000)

	mended.Store(true)
	r.await(func() bool { return r.stat("processed") == 20_000 && r.capacity().Cause == "" })
}

func TestLargeOutcomesThatRedisRefusesStopTheWorkerTakingMore(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.server.Client.Set(r.ctx, r.keys.Retrying.Key, "oops", 0)
	for range 20 {
		r.pushRaw(`{"class":"A","args":["` + strings.Repeat("x", 3<<20) + `"]}`)
	}
	r.start(fail)
	r.await(func() bool { return r.stat("failed") >= 5 })
	r.awaitExchanges(20)
	assert.NotZero(t, r.server.Client.LLen(r.ctx, r.keys.List("mail").Key).Val())
	r.server.Client.Del(r.ctx, r.keys.Retrying.Key)
	r.await(func() bool { return r.server.Client.ZCard(r.ctx, r.keys.Retrying.Key).Val() == 20 })
}
