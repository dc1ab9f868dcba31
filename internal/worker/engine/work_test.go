package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func succeed(context.Context, *handler.Job) error { return nil }

func fail(context.Context, *handler.Job) error { return errors.New("boom") }

func TestAFleetRunsEveryJobOnceAndLeavesNothingBehind(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		const jobs = 5000
		var seen sync.Map
		var runs atomic.Int64
		var workers []running
		for range 3 {
			workers = append(workers, r.start(func(_ context.Context, job *handler.Job) error {
				_, repeated := seen.LoadOrStore(job.Args, nil)
				assert.False(t, repeated)
				runs.Add(1)
				return nil
			}))
		}
		r.push("A", jobs)
		r.await(func() bool { return runs.Load() == jobs })
		for _, w := range workers {
			require.NoError(t, w.stop())
		}
		assert.Equal(t, jobs, r.stat("processed"))
		assert.Empty(t, r.waiting())
		for _, pattern := range []string{"*worker*", "*leases", "*processes", "*running"} {
			assert.Empty(t, r.server.Client.Keys(r.ctx, pattern).Val())
		}
	})
}

func TestAFailingJobIsRetriedIntoTheDeadSetWithItsHistory(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		policy := retries(2)
		policy.Backoff = &config.Backoff{Linear: new(30 * time.Millisecond)}
		policy.OnExhausted = &config.Enqueue{Class: "Alert", List: "alerts"}
		r.set(config.Settings{Policy: policy})
		r.pushRaw(`{"class":"A","args":[130775545883395173]}`)
		var ids sync.Map
		w := r.start(func(ctx context.Context, job *handler.Job) error {
			ids.Store(job.Attempt(), job.ID)
			return fail(ctx, job)
		})

		dead := r.awaitDead(1)[0]
		assert.Equal(t, "[130775545883395173]", dead.Args)
		assert.Equal(t, "boom", dead.Failure.Message)
		history := dead.Trail().History
		require.Len(t, history, 3)
		for i, attempt := range history {
			id, _ := ids.Load(attempt.Number)
			assert.Equal(t, dead.ID, id, "a job without an id keeps the one that it is given")
			if i > 0 {
				assert.Equal(t, time.Duration(i)*30*time.Millisecond, attempt.Due.Sub(history[i-1].Failed))
			}
		}
		require.NoError(t, w.stop())
		assert.Len(t, r.members(r.keys.List("alerts")), 1)
		assert.Equal(t, []int{3, 3}, []int{r.stat("processed"), r.stat("failed")})
	})
}

func TestAScheduledJobRunsNoEarlierThanItsTime(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		ran := make(chan time.Time, 1)
		r.start(func(context.Context, *handler.Job) error { ran <- time.Now(); return nil })
		at := time.Now().Add(300 * time.Millisecond).Truncate(time.Microsecond)
		_, err := r.queue.Enqueue(r.ctx, format.Spec{List: "mail", Class: "A", Args: "[]", At: at})
		require.NoError(t, err)
		assert.False(t, (<-ran).Before(at))
	})
}

func TestUnreadablePayloadsAreKeptIntactAndStopNothing(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	bad := []string{"", "not json \xff", `{"args":[]}`, strings.Repeat("[", 100_000)}
	r.pushRaw(bad...)
	r.push("A", 1)
	h := newHold()
	close(h.release)
	r.start(h.run)
	assert.Equal(t, "[0]", <-h.started)
	r.awaitDead(len(bad))
	assert.ElementsMatch(t, bad, r.members(r.keys.Dead))
}

func TestATimeoutIsAnOrdinaryFailure(t *testing.T) {
	r := newRig(t, config.Resque)
	r.cfg.JobTimeout, r.cfg.Concurrency = 20*time.Millisecond, 1
	r.push("A", 2)
	r.start(newHold().run)
	assert.Equal(t, retry.ClassTimeout, r.awaitDead(2)[1].Failure.Class)
}

func TestAJobThatIgnoresItsTimeoutFailsAndEndsTheWorker(t *testing.T) {
	r := newRig(t, config.Resque)
	r.cfg.JobTimeout = time.Millisecond
	r.push("Stuck", 1)
	w := r.start(func(context.Context, *handler.Job) error { <-r.ctx.Done(); return nil })
	require.ErrorContains(t, w.wait(), `"Stuck" job ignored its timeout`)
	assert.Equal(t, retry.ClassTimeout, r.awaitDead(1)[0].Failure.Class)
}

func TestAJobThatWaitedTooLongIsNotRun(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Policy: config.Policy{Retries: config.Retries{ExpireAfter: time.Hour}}})
		r.pushRaw(r.queue.Format.New(format.Spec{List: "mail", Class: "Old", Args: "[9]"}, time.Now().Add(-2*time.Hour)).Payload)
		r.push("New", 1)
		h := newHold()
		close(h.release)
		r.start(h.run)
		assert.Equal(t, retry.ClassExpired, r.awaitDead(1)[0].Failure.Class)
		assert.Equal(t, "[0]", <-h.started)
		assert.Empty(t, h.started)
	})
}

func TestLookAheadGoesBackInOrderWhenTheSlotsTurnSlow(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.push("Quick", 2000)
		r.push("Slow", 2)
		r.push("After", 500)
		after := r.waiting()[2002:]
		h := newHold()
		r.start(func(ctx context.Context, job *handler.Job) error {
			if job.Class == "Quick" {
				return nil
			}
			return h.run(ctx, job)
		})
		<-h.started
		<-h.started
		require.Eventually(t, func() bool { return slices.Equal(after, r.waiting()) }, time.Minute, time.Millisecond)
		close(h.release)
	})
}

func TestAChangedPolicyAndPauseReachARunningWorker(t *testing.T) {
	r := newRig(t, config.Resque)
	r.set(config.Settings{Paused: true})
	r.push("A", 1)
	r.start(fail)
	r.await(func() bool { return r.server.Client.Exists(r.ctx, r.keys.Own+"queue:shop/mail:watcher").Val() == 1 })
	assert.Len(t, r.waiting(), 1)
	r.set(config.Settings{Policy: retries(1)})
	assert.Equal(t, 1, r.awaitDead(1)[0].Failures)
}

func TestTenWorkersNeverPassTheConcurrencyLimit(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.set(config.Settings{Limits: config.Limits{Concurrency: 4}})
	r.push("A", 200)
	h := newHold()
	var busy atomic.Int64
	for range 10 {
		r.start(func(ctx context.Context, job *handler.Job) error {
			assert.LessOrEqual(t, busy.Add(1), int64(4))
			defer busy.Add(-1)
			return h.run(ctx, job)
		})
	}
	for left := 200; left > 0; left-- {
		r.await(func() bool { return len(h.started) >= min(200, 204-left) })
		h.release <- struct{}{}
	}
}

func TestAnOpenBreakerSavesTheBacklogsAttempts(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	policy := retries(25)
	policy.Breaker = config.Breaker{FailurePercent: 50, MinJobs: 10, Window: time.Hour, OpenFor: 50 * time.Millisecond}
	r.set(config.Settings{Policy: policy})
	r.push("A", 2000)
	var failures, done atomic.Int64
	for range 2 {
		r.start(func(ctx context.Context, job *handler.Job) error {
			// The dependency comes back only after the breaker's trials have failed several times.
			if failures.Add(1) <= 20 {
				return fail(ctx, job)
			}
			done.Add(1)
			return nil
		})
	}
	r.await(func() bool {
		return r.server.Client.HGet(r.ctx, r.gate(), "failed_list").Val() != "" || done.Load() > 0
	})
	assert.Zero(t, done.Load(), "the breaker should have opened before the twentieth failure")
	r.await(func() bool { return done.Load() == 2000 })
}

func TestJobTextCannotForgeALogLine(t *testing.T) {
	r := newRig(t, config.Resque)
	var log bytes.Buffer
	r.log = slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	r.push("A\n{\"msg\":\"forged\"}\x1b[2J", 1)
	w := r.start(fail)
	r.awaitDead(1)
	require.NoError(t, w.stop())
	var line struct{ Msg, Outcome string }
	require.NoError(t, json.Unmarshal(log.Bytes(), &line))
	assert.Equal(t, []string{"job failed", "dead"}, []string{line.Msg, line.Outcome})
}

func TestProbesIgnoreRedisAndMetricsCountJobs(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	var err error
	r.cfg.Listen, err = testredis.FreeAddr()
	require.NoError(t, err)
	get := func(path string) (int, string) {
		response, err := http.Get("http://" + r.cfg.Listen + path)
		if err != nil {
			return 0, ""
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(body)
	}
	r.push("A", 3)
	r.start(succeed)
	r.await(func() bool {
		_, body := get("/metrics")
		return strings.Contains(body, `drover_jobs_total{namespace="shop",outcome="succeeded",queue="mail"} 3`)
	})
	r.server.Kill()
	for _, path := range []string{"/healthz", "/readyz"} {
		status, _ := get(path)
		assert.Equal(t, http.StatusOK, status, path)
	}
	require.NoError(t, r.server.Restart())
}
