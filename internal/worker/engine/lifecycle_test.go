package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestAStopLetsRunningJobsFinishAndTakesNoMore(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.push("A", 5)
		h := newHold()
		w := r.start(h.run)
		<-h.started
		<-h.started
		w.signal()
		r.await(func() bool { return strings.Contains(r.record("process"), `"quiet":true`) })
		close(h.release)
		require.NoError(t, w.wait())
		assert.Len(t, r.waiting(), 3)
		assert.Equal(t, 2, r.stat("processed"))
	})
}

func TestJobsPastTheDrainTimeoutGoBackUnchangedAndOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.cfg.DrainTimeout = 10 * time.Millisecond
		r.push("A", 5)
		before := r.waiting()
		h := newHold()
		w := r.start(h.run)
		<-h.started
		<-h.started
		require.NoError(t, w.stop())
		assert.ElementsMatch(t, before[:2], r.waiting()[:2])
		assert.Equal(t, before[2:], r.waiting()[2:])
		assert.Empty(t, append(r.members(r.keys.Retrying), r.members(r.keys.Dead)...))
	})
}

func TestAJobThatIgnoresTheStopGoesBackToo(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.DrainTimeout = 0
	r.push("A", 1)
	before, started := r.waiting(), make(chan struct{})
	w := r.start(func(context.Context, *handler.Job) error { close(started); <-r.ctx.Done(); return nil })
	<-started
	require.NoError(t, w.stop())
	assert.Equal(t, before, r.waiting())
}

func TestSidekiqsButtonsQuietAndStopAWorker(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	w := r.start(succeed)
	redis := r.server.Client
	r.await(func() bool { return redis.SCard(r.ctx, "app:processes").Val() == 1 })
	id := "app:" + redis.SMembers(r.ctx, "app:processes").Val()[0]

	redis.LPush(r.ctx, id+"-signals", "USR1")
	r.await(func() bool { return redis.HGet(r.ctx, id, "quiet").Val() == "true" })
	r.push("A", 1)
	redis.LPush(r.ctx, id+"-signals", "TERM")
	require.NoError(t, w.wait())
	assert.Len(t, r.waiting(), 1)
}

func TestAWorkerOutlivesARestartOfRedis(t *testing.T) {
	r := newRig(t, config.Resque, "--appendonly", "yes", "--appendfsync", "always")
	r.push("A", 1)
	h := newHold()
	r.start(h.run)
	<-h.started
	r.server.Kill()
	close(h.release)
	require.NoError(t, r.server.Restart())
	r.await(func() bool { return r.stat("processed") == 1 })
	r.pushRaw(`{"class":"A","args":["after"]}`)
	assert.Equal(t, `["after"]`, <-h.started, "the first job is not repeated")
}

func TestRunningJobsSurviveRedisLosingEverythingAndStillCountTowardsTheLimit(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Concurrency: 2}, Policy: retries(0)})
		h := newHold()
		holdThenFail := func(ctx context.Context, job *handler.Job) error { return errors.Join(h.run(ctx, job), fail(ctx, job)) }
		r.cfg.Concurrency = 1
		r.push("Before", 2)
		for range 3 {
			r.start(holdThenFail)
		}
		r.await(func() bool { return len(h.started) == 2 })
		r.server.Client.FlushAll(r.ctx)
		r.push("After", 2)
		r.await(func() bool {
			heldUntil, err := r.server.Client.HGet(r.ctx, r.gate(), "held_until").Float64()
			return err == nil && time.Since(time.UnixMilli(int64(heldUntil))) > 200*time.Millisecond
		})
		assert.Len(t, h.started, 2)
		close(h.release)
		r.awaitDead(4)
	})
}

func TestAnOutcomeWaitsForItsKeyToBeMended(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.server.Client.Set(r.ctx, r.keys.Retrying.Key, "oops", 0)
	r.push("A", 10)
	r.start(fail)
	r.await(func() bool { return r.stat("failed") == 10 })
	r.server.Client.Del(r.ctx, r.keys.Retrying.Key)
	r.await(func() bool { return len(r.members(r.keys.Retrying)) == 10 })
}
