package engine_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// The limits here take hours to let another job through, so a permit that is wasted fails the test.

var expiring = config.Retries{ExpireAfter: time.Hour, MaxRetries: new(0)}

func (r *rig) oldJob(class string) string {
	return r.queue.Format.New(format.Spec{List: "mail", Class: class, Args: "[]"}, time.Now().Add(-2*time.Hour)).Payload
}

// pushNonStarters pushes one job of each kind that is taken and not run, and returns how many.
func (r *rig) pushNonStarters() int {
	r.pushRaw(r.oldJob("Expired"), "junk", r.oldJob("Expired"), `{"class":"Culprit","drover":{"crashes":5,"suspect_crashes":2}}`)
	return 4
}

func (r *rig) gate() string { return r.keys.Own + "queue:shop/mail:gate" }

func (r *rig) breakerOpen() bool { return r.server.Client.HExists(r.ctx, r.gate(), "open_until").Val() }

func withBreaker(policy config.Policy) config.Settings {
	policy.Breaker = config.Breaker{FailurePercent: 60, MinJobs: 10, Window: time.Hour, OpenFor: time.Hour}
	return config.Settings{Policy: policy}
}

func TestJobsThatDoNotStartSpendNoToken(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Policy: config.Policy{Retries: expiring}, Limits: config.Limits{Rate: config.Rate{Jobs: 1, Per: time.Hour}}})
		unrun := r.pushNonStarters()
		r.pushRaw(`{"class":"Suspect","args":["suspect"],"drover":{"crashes":3}}`)
		r.push("A", 1)
		h := newHold()
		close(h.release)
		r.start(h.run)
		r.awaitDead(unrun)
		r.await(func() bool { return r.stat("processed") == unrun+1 })
		assert.Len(t, h.started, 1)
	})
}

func TestJobsThatDoNotStartSpendNoTrial(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(withBreaker(config.Policy{Retries: expiring}))
		r.server.Client.HSet(r.ctx, r.gate(), "open_until", time.Now().Add(time.Hour).UnixMilli())
		unrun := r.pushNonStarters()
		r.push("A", 10)
		r.start(succeed)
		r.await(func() bool { return r.stat("processed") == unrun+10 })
		assert.False(t, r.breakerOpen())
	})
}

func TestAWaitingSuspectAndARefusedOutcomeHoldNoPlaceUnderTheLimit(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 5
	r.set(config.Settings{Limits: config.Limits{Concurrency: 2}})
	r.server.Client.Set(r.ctx, r.keys.Retrying.Key, "oops", 0)
	r.push("Fails", 2)
	r.pushRaw(`{"class":"S","args":[1],"drover":{"crashes":3}}`, `{"class":"S","args":[2],"drover":{"crashes":3}}`, `{"class":"A","args":[3]}`)
	h := newHold()
	r.start(func(ctx context.Context, job *handler.Job) error {
		if job.Class == "Fails" {
			return fail(ctx, job)
		}
		return h.run(ctx, job)
	})
	r.await(func() bool { return len(h.started) == 2 })
	assert.Contains(t, []string{<-h.started, <-h.started}, "[3]")
	r.server.Client.Del(r.ctx, r.keys.Retrying.Key)
	close(h.release)
}

func TestFollowUpsTellTheBreakerNothing(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.cfg.Concurrency, r.cfg.Queue.Lists = 1, []config.List{{Name: "alerts"}, {Name: "mail"}}
		policy := retries(0)
		policy.OnExhausted = &config.Enqueue{Class: "Alert", List: "alerts"}
		r.set(withBreaker(policy))
		r.push("A", 100)
		var failures atomic.Int64
		r.start(func(ctx context.Context, job *handler.Job) error {
			if job.Class == "Alert" {
				return nil
			}
			failures.Add(1)
			return fail(ctx, job)
		})
		r.await(r.breakerOpen)
		opened := failures.Load()
		assert.Less(t, opened, int64(20))

		r.server.Client.HSet(r.ctx, r.gate(), "open_until", 1)
		r.await(func() bool {
			return r.server.Client.HGet(r.ctx, r.gate(), "failed_list").Val() == r.keys.List("mail").Key
		})
		assert.Equal(t, opened+1, failures.Load(), "the trials go on past the follow-ups, to one of the app's jobs")
		assert.True(t, r.breakerOpen())
	})
}

func TestAnOutageOnABusyQueueOpensTheBreakerBeforeTheLookAheadIsSpent(t *testing.T) {
	r := newRig(t, config.Resque)
	r.set(withBreaker(config.Policy{}))
	r.push("Works", 20_000)
	r.push("Fails", 1000)
	r.start(func(ctx context.Context, job *handler.Job) error {
		if job.Class == "Works" {
			return nil
		}
		// Each failure takes until Redis has answered, as a refused connection would.
		return errors.Join(r.server.Client.Ping(ctx).Err(), fail(ctx, job))
	})
	r.await(func() bool { return r.breakerOpen() && len(r.members(r.keys.Dead))+len(r.waiting()) == 1000 })
	assert.Less(t, len(r.members(r.keys.Dead)), 400)
}

func TestAFollowUpWaitsForItsListToBeMended(t *testing.T) {
	eachFormat(t, func(_ *testing.T, r *rig) {
		policy := retries(0)
		policy.OnExhausted = &config.Enqueue{Class: "Alert", List: "alerts"}
		r.set(config.Settings{Policy: policy})
		alerts := r.keys.List("alerts")
		r.server.Client.Set(r.ctx, alerts.Key, "oops", 0)
		r.push("A", 1)
		r.start(fail)
		r.awaitDead(1)
		r.server.Client.Del(r.ctx, alerts.Key)
		r.await(func() bool { return len(r.members(alerts)) == 1 })
	})
}

func TestAJobThatStartedInTimeDoesNotExpire(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.cfg.DrainTimeout = 0
		r.set(config.Settings{Policy: config.Policy{Retries: config.Retries{ExpireAfter: 3 * time.Hour}}})
		r.pushRaw(r.oldJob("Drained"))
		h := newHold()
		w := r.start(h.run)
		<-h.started
		require.NoError(t, w.stop())

		r.set(config.Settings{Policy: config.Policy{Retries: expiring}})
		for class, role := range map[string]format.CrashRole{"Killed": format.AmongOthers, "Expired": format.InHooks} {
			job := format.Job{Payload: r.oldJob(class)}
			r.pushRaw(job.Crashed(role))
		}
		r.start(succeed)
		r.await(func() bool { return r.stat("processed") == 3 })
		dead := r.awaitDead(1)[0]
		assert.Equal(t, "Expired "+retry.ClassExpired, fmt.Sprint(dead.Class, " ", dead.Failure.Class))
	})
}

func TestAnExpiredJobIsListedAsUnrunUntilItsOutcomeIsStored(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.set(config.Settings{Policy: config.Policy{Retries: expiring}})
	r.server.Client.Set(r.ctx, r.keys.Dead.Key, "oops", 0)
	r.pushRaw(r.oldJob("Expired"))
	r.start(succeed)
	r.await(func() bool { return r.stat("failed") == 1 })
	r.awaitExchanges(2)
	assert.Contains(t, r.record("unrun"), "mail", "or a crash would now let it run")

	r.server.Client.Del(r.ctx, r.keys.Dead.Key)
	r.awaitDead(1)
	r.await(func() bool { return r.record("unrun") == "null" })
}

func TestAJobWhoseHooksKeepKillingWorkersEndsWithoutThem(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.set(config.Settings{Limits: config.Limits{Concurrency: 1}})
	r.pushMarked(1, `"crashes":5,"suspect_crashes":2,"hook_crashes":2`)
	r.push("A", 1)
	hooks := withHooks{succeed, make(chan string, 1)}
	r.startRunner(hooks)
	r.awaitDead(1)
	r.await(func() bool { return r.stat("processed") == 2 })
	assert.Empty(t, hooks.ran)
	r.pushMarked(1, `"crashes":5,"suspect_crashes":2,"hook_crashes":1`)
	assert.Equal(t, "Marked", <-hooks.ran)
}

type withHooks struct {
	runFunc
	ran chan string
}

func (w withHooks) RunFailureHooks(_ context.Context, job *handler.Job) error {
	w.ran <- job.Class
	return nil
}
