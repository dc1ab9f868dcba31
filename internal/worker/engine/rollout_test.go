package engine_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
)

var trial = config.Rollout{Revision: "new", Trial: "new-2", Length: time.Minute}

// startRevision starts a worker and waits for it, since it reads its revision from the environment.
func (r *rig) startRevision(revision, trial string, run runFunc) running {
	r.t.Setenv(config.EnvRevision, revision)
	r.t.Setenv(config.EnvTrial, trial)
	workers := func() int64 { return r.server.Client.HLen(r.ctx, r.queue.Key(store.CapacityPart)).Val() }
	before, w := workers(), r.start(run)
	r.await(func() bool { return workers() > before })
	return w
}

func (r *rig) trialOutcomes() (rollout.Class, []rollout.Class) {
	outcomes, err := r.queue.ReadTrial(r.ctx, trial)
	require.NoError(r.t, err)
	outcomes.Totals = nil
	return outcomes.Summary()
}

func counting(runs *atomic.Int64, err error) runFunc {
	return func(context.Context, *handler.Job) error {
		runs.Add(1)
		return err
	}
}

var errBroken = &retry.Failure{Class: "NoMethodError", Message: "undefined method"}

func TestABadPodOnTrialFailsFewJobsAndOpensNoBreaker(t *testing.T) {
	r := newSoleRig(t, config.Resque)
	r.cfg.Concurrency = 25
	r.set(config.Settings{Rollout: trial, Policy: config.Policy{Breaker: config.Breaker{FailurePercent: 1, MinJobs: 1, Window: time.Hour, OpenFor: time.Hour}}})
	var old, bad atomic.Int64
	r.push("Send", 3000)
	r.startRevision("new", trial.Trial, counting(&bad, errBroken))
	r.await(func() bool { return bad.Load() >= 2 })
	r.startRevision("old", "", counting(&old, nil))

	r.await(func() bool {
		all, _ := r.trialOutcomes()
		return all.Old.Ran+all.New.Ran == 3000
	})
	assert.LessOrEqual(t, bad.Load(), int64(10))
	_, classes := r.trialOutcomes()
	require.Len(t, classes, 1)
	failed := int(bad.Load())
	assert.Equal(t, rollout.Pair{Old: rollout.Count{Ran: 3000 - failed}, New: rollout.Count{Ran: failed, Failed: failed}}, classes[0].Pair)
	assert.Equal(t, []string{"Send", "NoMethodError"}, []string{classes[0].Name, classes[0].Error})
	r.awaitDead(failed)
}

func TestAPodOnTrialTakesJobsOnlyDuringItAndNoRetry(t *testing.T) {
	r := newSoleRig(t, config.Sidekiq)
	r.set(config.Settings{Rollout: config.Rollout{Revision: "new"}})
	var runs atomic.Int64
	r.startRevision("new", trial.Trial, counting(&runs, errBroken))
	troubled := []string{
		`{"class":"Send","args":[],"jid":"a","retry_count":24}`,
		`{"class":"Wrapper","args":[{"job_class":"Send","executions":1}],"jid":"b"}`,
	}
	r.pushRaw(`{"class":"Send","args":[],"jid":"c","retry":false}`)
	r.awaitExchanges(1)
	assert.Len(t, r.waiting(), 1)

	r.set(config.Settings{Rollout: trial})
	assert.Equal(t, "c", r.awaitDead(1)[0].ID, "it would have been discarded")
	for _, payload := range troubled {
		r.pushRaw(payload)
		r.awaitExchanges(6)
		r.await(func() bool { return r.server.Client.RPop(r.ctx, r.keys.List("mail").Key).Val() == payload })
	}
	assert.EqualValues(t, 1, runs.Load())
}

func TestBothRevisionsGetAQuietQueuesJobs(t *testing.T) {
	for _, order := range [][]string{{"", trial.Trial}, {trial.Trial, ""}} {
		r := newSoleRig(t, config.Sidekiq)
		r.set(config.Settings{Rollout: trial})
		ran, runs := make(chan string), map[string]int{}
		for _, id := range order {
			r.startRevision("any", id, func(context.Context, *handler.Job) error {
				ran <- id
				return nil
			})
		}
		for pushed := 0; runs[""] < 5 || runs[trial.Trial] < 5; pushed++ {
			require.Less(t, pushed, 200, "runs by trial: %v", runs)
			r.push("Send", 1)
			runs[<-ran]++
			r.await(func() bool {
				all, _ := r.trialOutcomes()
				return all.Old.Ran+all.New.Ran == pushed+1
			})
		}
	}
}

func TestAPodOnTrialGetsAPlaceUnderALimitThatTheOldOnesFill(t *testing.T) {
	r := newSoleRig(t, config.Sidekiq)
	r.cfg.Concurrency = 4
	r.set(config.Settings{Rollout: trial, Limits: config.Limits{Concurrency: 2}})
	r.push("Send", 100_000)
	var old, tried, running atomic.Int64
	working := func(runs *atomic.Int64) runFunc {
		return func(context.Context, *handler.Job) error {
			assert.LessOrEqual(t, running.Add(1), int64(2))
			time.Sleep(5 * time.Millisecond)
			running.Add(-1)
			runs.Add(1)
			return nil
		}
	}
	r.startRevision("old", "", working(&old))
	r.await(func() bool { return old.Load() > 0 })
	r.startRevision("new", trial.Trial, working(&tried))
	r.await(func() bool { return tried.Load() >= 20 })
	before := old.Load()
	r.await(func() bool { return old.Load() >= before+20 })
}

func TestAnUnknownClassWaitsForTheRevisionThatKnowsIt(t *testing.T) {
	for _, name := range []config.Format{config.Sidekiq, config.Resque} {
		r := newSoleRig(t, name)
		r.set(config.Settings{Rollout: config.Rollout{Revision: "new"}, Policy: retries(0)})
		var refused, ran atomic.Int64
		unknown := &retry.Failure{Class: retry.ClassUnknownClass}
		old := r.startRevision("old", "", counting(&refused, unknown))
		r.pushRaw(`{"class":"Fresh","args":[]}`, `{"class":"Fresh","args":[]}`, `{"class":"Typo","args":[]}`)
		r.await(func() bool { return refused.Load() >= 3 })
		require.NoError(t, old.stop())
		assert.Zero(t, r.stat("failed"))

		r.startRevision("new", "", func(_ context.Context, job *handler.Job) error {
			if job.Class == "Typo" {
				return unknown
			}
			assert.Equal(t, 1, job.Attempt())
			ran.Add(1)
			return nil
		})
		r.await(func() bool { return ran.Load() == 2 })
		assert.Equal(t, "Typo", r.awaitDead(1)[0].Class, "the newest revision has the last word")
	}
}

func TestNothingIsCountedByClassWithoutATrial(t *testing.T) {
	r := newSoleRig(t, config.Resque)
	r.startRevision("old", "", func(context.Context, *handler.Job) error { return errors.New("boom") })
	r.push("Send", 1)
	r.awaitDead(1)
	assert.Zero(t, r.server.Client.Exists(r.ctx, r.queue.Key("trial")).Val())
}

func TestAnUnknownClassKeepsItsPlaceInAnOrderedKey(t *testing.T) {
	r := newSoleRig(t, config.Sidekiq)
	r.set(config.Settings{
		Rollout: config.Rollout{Revision: "new"}, SortedLists: r.cfg.Queue.Lists, Limits: config.Limits{Rules: []config.LimitRule{{Concurrency: 1}}},
	})
	r.push("Fresh", 1)
	r.push("Known", 1)
	var refused atomic.Int64
	old := r.startRevision("old", "", func(_ context.Context, job *handler.Job) error {
		assert.Equal(t, "Fresh", job.Class)
		refused.Add(1)
		return &retry.Failure{Class: retry.ClassUnknownClass}
	})
	r.await(func() bool { return refused.Load() >= 2 })
	require.NoError(t, old.stop())

	ran := make(chan string, 2)
	r.startRevision("new", "", func(_ context.Context, job *handler.Job) error {
		ran <- job.Class
		return nil
	})
	assert.Equal(t, []string{"Fresh", "Known"}, []string{<-ran, <-ran})
}

func TestALongJobCountsAsUnfinishedUntilItEnds(t *testing.T) {
	r := newSoleRig(t, config.Sidekiq)
	short := trial
	short.Length = time.Second
	r.set(config.Settings{Rollout: short})
	finish := make(chan struct{})
	r.startRevision("new", trial.Trial, func(context.Context, *handler.Job) error {
		<-finish
		return nil
	})
	awaitUnfinished := func(want int) {
		r.await(func() bool {
			outcomes, err := r.queue.ReadTrial(r.ctx, short)
			return err == nil && outcomes.Runs[rollout.Run{New: true, Class: "Send", Unfinished: true}] == want
		})
	}
	r.push("Send", 2)
	awaitUnfinished(2)
	close(finish)
	awaitUnfinished(0)
	all, _ := r.trialOutcomes()
	assert.Equal(t, rollout.Count{Ran: 2}, all.New)
}
