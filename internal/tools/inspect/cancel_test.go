package inspect_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

var (
	byKim    = store.Cancellation{By: "kim"}
	noReport = func(inspect.Tally) {}
)

// app notes its runs and its hooks. A job of the class Stuck waits until it is stopped or released.
type app struct {
	mu      sync.Mutex
	notes   []string
	release chan struct{}
	stop    func()
}

func (a *app) note(note string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.notes = append(a.notes, note)
}

func (a *app) noted() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.notes)
}

func (a *app) Run(ctx context.Context, job *handler.Job) error {
	a.note("run " + job.Args)
	if job.Class != "Stuck" {
		return nil
	}
	select {
	case <-a.release:
		return nil
	case <-ctx.Done():
		return errors.New("an error of my own")
	}
}

func (a *app) RunFailureHooks(_ context.Context, job *handler.Job) error {
	a.note("hooks " + job.Args + " " + job.Report.Failure.Error())
	return nil
}

func (r *rig) startApp(slots int) *app {
	ctx, stop := context.WithCancel(r.Context())
	a := &app{release: make(chan struct{}), stop: stop}
	cfg := config.Worker{Queue: r.queue.Config, Redis: config.Redis{URL: "redis://" + r.redis.Options().Addr}, Concurrency: slots, DrainTimeout: time.Minute}
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r, engine.Run(ctx, cfg, handler.NewPool(a, slots, 0), noLog)) })
	r.Cleanup(running.Wait)
	return a
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	require.Eventually(r, holds, time.Minute, 5*time.Millisecond, what)
}

func (r *rig) awaitNotes(a *app, count int) {
	r.Helper()
	r.eventually("notes", func() bool { return len(a.noted()) >= count })
}

func (r *rig) matching(filter inspect.Filter) (jobs []inspect.FoundJob) {
	for job, err := range r.Jobs(r.Context(), filter) {
		require.NoError(r, err)
		jobs = append(jobs, job)
	}
	return jobs
}

func (r *rig) countToCancel(filter inspect.Filter) *inspect.Bulk {
	filter.States = inspect.Cancel.States()
	bulk, err := r.CountFor(r.Context(), inspect.Cancel, filter, noReport)
	require.NoError(r, err)
	return bulk
}

func (r *rig) cancel(bulk *inspect.Bulk) inspect.Tally {
	tally, err := r.Cancelling(byKim).ApplyAll(r.Context(), bulk, noLog, noReport)
	assert.NoError(r, err)
	return tally
}

// onlyCancelled requires that so many jobs are left, all of them dead as cancelled.
func (r *rig) onlyCancelled(count int) []inspect.FoundJob {
	r.Helper()
	jobs := r.matching(inspect.Filter{States: append(inspect.Cancel.States(), format.Dead)})
	require.Len(r, jobs, count)
	for _, job := range jobs {
		assert.Equal(r, format.Dead, job.State)
		assert.Equal(r, "Drover::Cancelled: cancelled by kim", job.Failure.Error())
	}
	return jobs
}

func (r *rig) counter(name string) string {
	return r.redis.HGet(r.Context(), r.queue.Key(store.CountersPart), name).Val()
}

func (r *rig) owesNoHooks() bool { return len(r.redis.Keys(r.Context(), "*:hooks*").Val()) == 0 }

func TestStoredJobsAreDeadAtOnceAndGetTheirHooksLater(t *testing.T) {
	eachFormat(t, func(r *rig) {
		policy := config.Policy{OnExhausted: &config.Enqueue{Class: "Page"}}
		require.NoError(r, r.queue.Publish(r.Context(), config.Settings{Paused: true, Policy: policy}))
		const never = 1 << 31
		r.write(slices.Concat(r.put(format.Waiting, ours, "Job", "[1]", 0), r.put(format.Scheduled, ours, "Job", "[2]", never),
			r.put(format.Retrying, ours, "Job", "[3]", never), r.put(format.Waiting, theirs, "Job", "[4]", 0))...)

		assert.Equal(r, 3, r.cancel(r.countToCancel(inspect.Filter{})).Done)
		dead := r.onlyCancelled(3)
		assert.Equal(r, "3", r.counter("cancelled"))
		assert.Equal(r, []string{r.keys.List(theirs).Key}, r.redis.Keys(r.Context(), r.keys.List("*").Key).Val(), "no stock worker finds them")

		a := r.startApp(2)
		r.eventually("a few exchanges", func() bool {
			workers, _ := r.Workers(r.Context())
			if len(workers) == 0 {
				return false
			}
			number, _ := r.redis.HGet(r.Context(), r.queue.RecordKey(workers[0].ID), "exchange").Int()
			return number > 3
		})
		assert.Empty(r, a.noted(), "a paused Queue runs none of the app's code")
		require.NoError(r, r.queue.Publish(r.Context(), config.Settings{Policy: policy}))
		r.eventually("the hooks have run", r.owesNoHooks)
		const why = " Drover::Cancelled: cancelled by kim"
		assert.ElementsMatch(r, []string{"hooks [1]" + why, "hooks [2]" + why, "hooks [3]" + why}, a.noted())
		r.onlyCancelled(3)

		require.NoError(r, r.Apply(r.Context(), inspect.Retry, dead[0], noLog))
		r.awaitNotes(a, 4)
		assert.Equal(r, "run "+dead[0].Args, a.noted()[3])
	})
}

func TestHeldJobsAreCancelledWithTheOneThatHoldsThem(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	settings := config.Settings{SortedLists: r.queue.Config.Lists, Limits: config.Limits{Rules: []config.LimitRule{{Classes: []string{"Stuck"}, Concurrency: 1}}}}
	require.NoError(r, r.queue.Publish(r.Context(), settings))
	const stuck = 500
	_, err := r.queue.Enqueue(r.Context(), slices.Repeat([]format.Spec{{List: ours, Class: "Stuck", Args: "[0]"}}, stuck)...)
	require.NoError(r, err)
	a := r.startApp(2)
	r.eventually("all but one are held", func() bool { return len(r.matching(inspect.Filter{States: []format.State{inspect.Held}})) == stuck-1 })

	assert.Equal(r, stuck, r.cancel(r.countToCancel(inspect.Filter{Class: "Stuck"})).Done)
	r.eventually("the hooks have run", r.owesNoHooks)
	r.onlyCancelled(stuck)
	assert.Len(r, slices.DeleteFunc(a.noted(), func(note string) bool { return note == "run [0]" }), stuck)

	close(a.release)
	r.write(r.put(format.Waiting, ours, "Stuck", "[1]", 0)...)
	r.eventually("the rule's permit is free", func() bool { return slices.Contains(a.noted(), "run [1]") })
}

func TestARunningJobStopsOnADrainingWorkerWithNoFreeSlot(t *testing.T) {
	eachFormat(t, func(r *rig) {
		breaker := config.Breaker{FailurePercent: 1, MinJobs: 1, Window: time.Hour, OpenFor: time.Hour}
		policy := config.Policy{Rules: []config.Rule{{Classes: []string{"*"}, Action: config.Discard}}, Breaker: breaker}
		require.NoError(r, r.queue.Publish(r.Context(), config.Settings{Policy: policy}))
		r.write(slices.Concat(r.put(format.Waiting, ours, "Stuck", `["victim"]`, 0), r.put(format.Waiting, ours, "Stuck", `["neighbour"]`, 0))...)
		a := r.startApp(2)
		r.awaitNotes(a, 2)
		a.stop()

		tally := r.cancel(r.countToCancel(inspect.Filter{Text: "victim"}))
		require.Len(r, tally.Stops, 1)
		assert.Equal(r, inspect.Stopped, tally.Stops[0].Fate)
		assert.Equal(r, 1, tally.Done)
		assert.Empty(r, r.counter("failed"))
		assert.Equal(r, "1", r.counter("cancelled"))
		assert.False(r, r.redis.HExists(r.Context(), r.queue.Key(store.GatePart), "open_until").Val())

		close(a.release)
		r.eventually("the neighbour finishes", func() bool { return r.counter("finished") == "1" })
		r.onlyCancelled(1)
		assert.Equal(r, []string{`hooks ["victim"] Drover::Cancelled: cancelled by kim`}, a.noted()[2:])
		assert.True(r, r.owesNoHooks())
	})
}

// taker is a worker that the test drives, with one job in flight.
type taker struct {
	*rig
	session *exchange.Session
	tag     string
	job     format.Job
}

func (r *rig) takeOne(args string) *taker {
	require.NoError(r, r.queue.Publish(r.Context(), config.Settings{}))
	r.write(r.put(format.Waiting, ours, "Job", args, 0)...)
	w := &taker{rig: r, session: exchange.NewSession(r.queue, format.Process{Name: "pod", Concurrency: 1})}
	w.exchange(exchange.Request{})
	taken := w.exchange(exchange.Request{Want: 1}).Jobs[0]
	w.tag, w.job = taken.Tag, format.Job{Payload: taken.Payload, List: taken.List}
	require.NoError(r, r.queue.Format.Parse(&w.job, ""))
	return w
}

func (w *taker) exchange(request exchange.Request) *exchange.Reply {
	request.Capacity = capacity.Report{Slots: capacity.Slots{Usable: 1}}
	reply, err := w.session.Exchange(w.Context(), &request)
	require.NoError(w, err)
	return reply
}

func (w *taker) end(kind outcome.Kind, action config.Action) {
	end := outcome.Outcome{Kind: kind, Job: &w.job, Report: &format.Report{Decision: retry.Decision{Action: action}, Failed: epoch}}
	reply := w.exchange(exchange.Request{Outcomes: []exchange.Outcome{{Tag: w.tag, Ending: end.Ending(), Change: end.Change(w.queue.Format)}}})
	require.Empty(w, reply.Refused)
	w.exchange(exchange.Request{Outcomes: reply.Replaced})
}

// cancelDuring has the job end after the request is stored, and before the worker has heard of it.
func (w *taker) cancelDuring(end func()) inspect.Tally {
	job := w.matching(inspect.Filter{States: inspect.Cancel.States()})[0]
	tally := make(chan inspect.Tally, 1)
	go func() { tally <- w.cancel(job.BulkOfOne(inspect.Cancel)) }()
	w.eventually("the request", func() bool {
		return w.redis.HExists(w.Context(), w.queue.RecordKey(w.session.Process().ID), "cancels").Val()
	})
	end()
	return <-tally
}

func (w *taker) lapse() {
	w.redis.ZAdd(w.Context(), w.queue.LeasesKey(), redis.Z{Score: 1, Member: w.queue.Config.Name + " " + w.session.Process().ID})
}

func (w *taker) recover() {
	w.lapse()
	w.redis.HSet(w.Context(), w.queue.ReachKey(), "seen", time.Now().UnixMilli(), "since", 1)
	recovered, err := w.queue.Recover(w.Context())
	require.NoError(w, err)
	require.Len(w, recovered, 1)
}

func TestACancellationHoldsHoweverTheJobLeavesItsWorker(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(*taker)
		want inspect.Fate
	}{
		"retried":     {func(w *taker) { w.end(outcome.Failed, config.Retry) }, inspect.Stopped},
		"returned":    {func(w *taker) { w.end(outcome.Returned, "") }, inspect.Stopped},
		"interrupted": {func(w *taker) { w.end(outcome.Interrupted, "") }, inspect.Stopped},
		"yielded":     {func(w *taker) { w.end(outcome.Yielded, "") }, inspect.Stopped},
		"crashed":     {func(w *taker) { w.end(outcome.Crashed, "") }, inspect.Stopped},
		"postponed":   {func(w *taker) { w.end(outcome.Postponed, "") }, inspect.Stopped},
		"recovered":   {(*taker).recover, inspect.Stopped},
		"left behind": {func(w *taker) { require.NoError(w, w.session.Leave(w.Context())) }, inspect.Stopped},
		"succeeded":   {func(w *taker) { w.exchange(exchange.Request{Acks: []string{w.tag}}) }, inspect.SucceededFirst},
		"discarded":   {func(w *taker) { w.end(outcome.Failed, config.Discard) }, inspect.FailedFirst},
	} {
		t.Run(name, func(t *testing.T) {
			w := newRig(t, config.Sidekiq).takeOne("[]")
			tally := w.cancelDuring(func() { c.end(w) })
			require.Len(t, tally.Stops, 1)
			assert.Equal(t, c.want, tally.Stops[0].Fate)
			assert.Zero(t, tally.Gone)
			w.onlyCancelled(tally.Done)
			assert.EqualValues(t, tally.Done, w.redis.ZCard(t.Context(), w.queue.Key(store.HooksPart)).Val())
			assert.False(t, w.redis.HExists(t.Context(), w.queue.RecordKey(w.session.Process().ID), "cancels").Val())
		})
	}
}

func TestACancellationFollowsTheRetryThatActiveJobEnqueued(t *testing.T) {
	const args = `[{"job_class":"Sync","job_id":"the-same"}]`
	w := newRig(t, config.Sidekiq).takeOne(args)
	tally := w.cancelDuring(func() {
		w.write(w.put(format.Scheduled, ours, "Job", args, 0)...)
		w.end(outcome.Rescued, "")
	})
	assert.Equal(t, 1, tally.Done)
	w.onlyCancelled(1)
}

func TestAnOrphanIsCancelledAsItIsRecovered(t *testing.T) {
	w := newRig(t, config.Resque).takeOne("[]")
	w.lapse()
	assert.Equal(t, inspect.Unanswered, w.cancel(w.countToCancel(inspect.Filter{})).Stops[0].Fate)
	w.recover()
	w.onlyCancelled(1)
}

func TestAWorkerOfTheFirstReleaseCannotBeAsked(t *testing.T) {
	w := newRig(t, config.Sidekiq).takeOne("[]")
	w.redis.Del(t.Context(), w.queue.Key(store.CapacityPart))
	bulk := w.countToCancel(inspect.Filter{})
	assert.Zero(t, bulk.Jobs())
	assert.Equal(t, 1, bulk.OutOfReach)
}

func TestHooksThatKillEveryWorkerAreGivenUp(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.write(r.put(format.Waiting, ours, "Job", "[]", 0)...)
	r.cancel(r.countToCancel(inspect.Filter{}))
	claim := func() []store.OwedHooks {
		claimed, err := r.queue.ClaimHooks(t.Context(), store.HookNews{Want: 5})
		require.NoError(t, err)
		return claimed
	}
	for range 3 {
		claimed := claim()
		require.Len(t, claimed, 1)
		require.Empty(t, claim(), "the claim holds")
		r.redis.ZAdd(t.Context(), r.queue.Key(store.HooksPart), redis.Z{Score: 1, Member: claimed[0].Claim})
	}
	last := claim()
	require.Len(t, last, 1)
	assert.True(t, last[0].GivenUp, "which the worker logs")
	assert.True(t, r.owesNoHooks())
}

func TestARetryWaivesTheHooksOfThatJobAlone(t *testing.T) {
	eachFormat(t, func(r *rig) {
		require.NoError(r, r.queue.Publish(r.Context(), config.Settings{}))
		const never = 1 << 31
		r.write(slices.Concat(r.put(format.Waiting, ours, "Job", "[1]", 0), r.put(format.Scheduled, ours, "Job", "[2]", never),
			r.put(format.Retrying, ours, "Job", "[3]", never), r.put(format.Waiting, ours, "Job", "[4]", 0))...)
		r.cancel(r.countToCancel(inspect.Filter{}))
		for _, job := range r.onlyCancelled(4) {
			action := inspect.Retry
			if job.Args == "[4]" {
				action = inspect.Delete
			}
			require.NoError(r, r.Apply(r.Context(), action, job, noLog))
		}
		a := r.startApp(2)
		r.awaitNotes(a, 4)
		r.eventually("the hooks have run", r.owesNoHooks)
		assert.ElementsMatch(r, []string{"run [1]", "run [2]", "run [3]", "hooks [4] Drover::Cancelled: cancelled by kim"}, a.noted())
	})
}

func TestCancellingABacklogLeavesRedisRoom(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	const jobs, limit = 20_000, 12 << 20
	_, err := r.queue.Enqueue(r.Context(), slices.Repeat([]format.Spec{{List: ours, Class: "Job", Args: "[0]"}}, jobs)...)
	require.NoError(r, err)
	require.NoError(r, r.redis.ConfigSet(r.Context(), "maxmemory", strconv.Itoa(limit)).Err())

	tally, err := r.Cancelling(byKim).ApplyAll(r.Context(), r.countToCancel(inspect.Filter{}), noLog, noReport)
	require.ErrorContains(r, err, "three quarters of maxmemory")
	assert.Positive(r, tally.Done)
	assert.Equal(r, []int{tally.Done, jobs - tally.Done}, []int{r.size(r.keys.Dead), r.size(r.keys.List(ours))})
	_, err = r.queue.Enqueue(r.Context(), format.Spec{List: ours, Class: "Other", Args: "[]"})
	require.NoError(r, err, "the app can still enqueue")
	assert.Equal(r, 1, r.cancel(r.countToCancel(inspect.Filter{Class: "Other"})).Done)
}
