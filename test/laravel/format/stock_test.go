package format_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func fail(context.Context, *handler.Job) error { return errors.New("planned") }

func TestAStockProducersJobsRunAndLeaveNothingBehind(t *testing.T) {
	r := newRig(t)
	r.app.Eval(t, `dispatch(new Script('a')); Queue::push('Mailer@send', [1, 'x'], '{low}'); Queue::later(1, 'Later', ['to' => 5], '{low}');`)
	r.cfg.Concurrency = 1
	r.work(succeed)
	r.until("all have run", func() bool { return len(r.ran()) == 3 })
	runs := r.ran()
	assert.Equal(t, []string{`App\Jobs\Script`, "a"}, []string{runs[0].Class, gjson.Get(runs[0].Args, "0.name").Str})
	assert.Equal(t, []string{"Mailer", `[1,"x"]`, "{low}"}, []string{runs[1].Class, runs[1].Args, runs[1].List})
	assert.Equal(t, []string{"Later", `[{"to":5}]`, "{low}"}, []string{runs[2].Class, runs[2].Args, runs[2].List})
	r.until("they are on record", func() bool { return len(r.jobs(inspect.Finished)) == 3 })
	assert.Equal(t, []string{runs[2].ID, "Later"}, []string{r.jobs(inspect.Finished)[0].ID, r.jobs(inspect.Finished)[0].Class})
	assert.Empty(t, r.stockKeys())
}

func TestAStockWorkerRunsWhatDroverEnqueues(t *testing.T) {
	r := newRig(t)
	require.NoError(t, os.WriteFile(filepath.Join(r.app.Dir, "app/Jobs/Plain.php"), []byte(`<?php namespace App\Jobs;
		class Plain { function send($job, $data) { note('sent ' . json_encode($data)); $job->delete(); } }`), 0o600))
	_, err := r.queue.Enqueue(t.Context(),
		format.Spec{List: "default", Class: `App\Jobs\Script`, Args: `[{"name":"é","code":"throw new \\Exception('no');"}]`, MaxRetries: new(1)},
		format.Spec{List: "default", Class: `App\Jobs\Plain@send`, Args: `[1,{"a":2}]`})
	require.NoError(t, err)
	r.assertWaiting(2)
	r.workOff()
	assert.Equal(t, []string{"é run 1", `sent [1,{"a":2}]`, "é run 2", "é failed Exception: no"}, r.app.Notes())
	assert.Empty(t, r.stockKeys())

	_, err = r.queue.Enqueue(t.Context(), format.Spec{List: "default", Class: `App\Jobs\Script`, Args: `["a"]`})
	assert.ErrorContains(t, err, "constructor")
}

// Laravel's Horizon issue 996.
func TestADelayedJobWakesAQueueFromZero(t *testing.T) {
	r := newRig(t)
	fleet := &emptyFleet{}
	work := coordinator.New(coordinator.Options{Log: r.log})
	t.Cleanup(work.Close)
	var asleep atomic.Bool
	work.Set(coordinator.Queue{
		Conn: r.queue.Conn, Worker: r.cfg, Scaling: config.Scaling{MaxReplicas: 1, TargetWait: 5 * time.Second}, Fleet: fleet,
		Report: func(coordinator.Report) { asleep.Store(true) },
	})
	r.until("a first decision", asleep.Load)
	assert.Zero(t, fleet.desired.Load())

	r.app.Eval(t, `Queue::later(12, new Script('a'), '', '{low}');`)
	due := format.ScoreTime(r.queue.Client.ZRangeWithScores(t.Context(), r.queue.Keys.ScheduledOf("{low}").Key, 0, 0).Val()[0].Score)
	r.until("a pod is asked for", func() bool { return fleet.desired.Load() == 1 })
	r.until("the job is in its list, with no worker at all", func() bool { return r.sample().Backlog == 1 })
	assert.False(t, r.jobs(format.Waiting)[0].EnqueuedAt.Before(due))
	assert.Contains(t, *fleet.reason.Load(), "due within")
}

// emptyFleet is one whose pods never start.
type emptyFleet struct {
	desired atomic.Int64
	reason  atomic.Pointer[string]
}

func (f *emptyFleet) Observe(context.Context) (autoscaler.FleetState, error) {
	return autoscaler.FleetState{Desired: int(f.desired.Load())}, nil
}

func (*emptyFleet) Reserve(context.Context, string, int) error { return nil }

func (f *emptyFleet) Resize(_ context.Context, resize autoscaler.Resize) error {
	f.reason.CompareAndSwap(nil, &resize.Reason)
	f.desired.Store(int64(resize.To))
	return nil
}

// Horizon issue 128, and pull request 18919 of the framework.
func TestAJobThatDroverHoldsOutlastsRetryAfter(t *testing.T) {
	r := newRig(t, "RETRY_AFTER=1")
	r.app.Eval(t, `dispatch(new Script('long', '', ['tries' => 5]));`)
	done := make(chan struct{})
	r.cfg.Concurrency = 1
	stop := r.work(func(context.Context, *handler.Job) error { <-done; return nil })
	r.until("the job starts", func() bool { return len(r.ran()) == 1 })
	r.stockWorker()
	r.app.Eval(t, `Queue::later(4, new Script('later'));`)
	r.untilNoted("later run 1")
	close(done)
	stop()
	assert.Equal(t, []string{"later run 1"}, r.app.Notes())
	assert.Len(t, r.ran(), 1)
}

func TestAStockWorkersJobIsCountedAndComesBackWithoutIt(t *testing.T) {
	r := newRig(t, "RETRY_AFTER=3600")
	r.cfg.Settings.Policy.Backoff = &config.Backoff{Constant: new(48 * time.Hour)}
	r.app.Eval(t, `dispatch(new Script('a', 'sleep(600);', ['tries' => 5]));`)
	stop := r.work(fail)
	r.until("a retry", func() bool { return len(r.jobs(format.Retrying)) == 1 })
	stop()
	require.NoError(t, inspect.New(r.queue).Apply(t.Context(), inspect.Retry, r.jobs(format.Retrying)[0], r.log))

	kill := r.stockWorker()
	r.untilNoted("a run 2")
	assert.Equal(t, 1, r.sample().Work().Running())
	running := r.jobs(format.Running)
	require.Len(t, running, 1)
	assert.Equal(t, []any{"default", 1}, []any{running[0].List, running[0].Failures})
	kill()

	r.work(succeed)
	reserved := r.queue.Keys.ReservedOf("default")
	require.NoError(t, r.queue.Apply(t.Context(), []format.Write{reserved.Add(time.Now(), running[0].Member)}), "an hour passes")
	r.until("the job runs again", func() bool { return len(r.ran()) == 2 })
	again := r.ran()[1]
	last, found := again.LastAttempt()
	assert.Equal(t, []any{running[0].ID, 2, true, 48 * time.Hour}, []any{again.ID, again.Failures, found, last.Backoff}, "cjson has rewritten %s", again.Payload)
	assert.Empty(t, r.stockKeys())
}

// Issue 36250 of the framework.
func TestWaitingForALimitSpendsNoAttempt(t *testing.T) {
	r := newRig(t)
	r.cfg.Settings.Fairness = config.Fairness{Key: "class"}
	r.cfg.Settings.Limits.Rules = []config.LimitRule{{Key: "args.0.name", Rate: config.Rate{Jobs: 1, Per: time.Hour}}}
	r.app.Eval(t, `foreach (['a', 'a', 'a', 'b', 'b'] as $name) dispatch(new Script($name, '', ['tries' => 1]));`)
	stop := r.work(succeed)
	r.until("one of each name has run", func() bool { return len(r.ran()) == 2 && r.sample().Held == 3 })
	r.assertWaiting(0)
	stop()

	require.NoError(t, r.queue.Publish(t.Context(), config.Settings{}))
	r.assertWaiting(3)
	r.workOff()
	assert.ElementsMatch(t, []string{"a run 1", "a run 1", "b run 1"}, r.app.Notes())
}

func TestJobsAreCancelledWhereverTheyWait(t *testing.T) {
	r := newRig(t)
	r.app.Eval(t, `dispatch(new Script('reserved')); Queue::pop(); dispatch(new Script('waiting')); Queue::later(3600, new Script('scheduled'), '', '{low}');`)
	inspector := inspect.New(r.queue).Cancelling(store.Cancellation{By: "test", NoHooks: true})
	require.ErrorIs(t, r.jobs(format.Running)[0].Refusal(inspect.Cancel), inspect.ErrOutOfReach)
	for _, state := range []format.State{format.Waiting, format.Scheduled} {
		require.NoError(t, inspector.Apply(t.Context(), inspect.Cancel, r.jobs(state)[0], r.log))
	}
	assert.Equal(t, []string{r.queue.Keys.ReservedOf("default").Key}, r.stockKeys())

	for _, job := range r.jobs(format.Dead) {
		assert.Equal(t, retry.ClassCancelled, job.Failure.Class)
		require.NoError(t, inspector.Apply(t.Context(), inspect.Retry, job, r.log))
	}
	r.workOff()
	assert.Equal(t, []string{"waiting run 1", "scheduled run 1"}, r.app.Notes())
}

func TestTheToolsTellJobsApartAndAStockWorkerFindsThem(t *testing.T) {
	r := newRig(t)
	r.cfg.Settings.Policy = config.Policy{
		Retries:     config.Retries{MaxRetries: new(1), Backoff: &config.Backoff{Constant: new(time.Hour)}},
		OnExhausted: &config.Enqueue{Class: "Alert@send", List: "alerts"},
	}
	r.app.Eval(t, `dispatch(new Script('retrying')); dispatch(new Script('dead', '', ['tries' => 1]));
		Queue::later(3600, new Script('scheduled')); Queue::later(3600, new Script('other'), '', '{low}'); Queue::pushRaw('junk');`)
	stop := r.work(fail)
	r.until("three have failed", func() bool { return len(r.jobs(format.Dead)) == 2 && len(r.jobs(format.Retrying)) == 1 })
	stop()
	inspector := inspect.New(r.queue)
	counts, err := inspector.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1, 2}, []int{counts.Scheduled.Jobs, counts.Retrying.Jobs, counts.Dead.Jobs})
	assert.EqualValues(t, 1, r.queue.Client.LLen(t.Context(), r.queue.Keys.List("alerts").Key+":notify").Val())

	r.app.Eval(t, `dispatch(new Script('deleted'));`)
	for _, state := range []format.State{format.Scheduled, format.Retrying, format.Dead} {
		for _, job := range r.jobs(state) {
			if !job.Unreadable {
				require.NoError(t, inspector.Apply(t.Context(), inspect.Retry, job, r.log))
			}
		}
	}
	r.assertWaiting(4)
	require.NoError(t, inspector.Apply(t.Context(), inspect.Delete, r.jobs(format.Waiting)[0], r.log))
	r.assertWaiting(3)
	r.workOff()
	assert.Equal(t, []string{"scheduled run 1", "retrying run 2", "dead run 1", "other run 1"}, r.app.Notes())
}
