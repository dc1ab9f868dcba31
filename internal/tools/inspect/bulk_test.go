package inspect_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

func (r *rig) count(action inspect.Action, filter inspect.Filter) *inspect.Bulk {
	r.Helper()
	bulk, err := r.CountFor(r.Context(), action, filter, ignore)
	require.NoError(r, err)
	return bulk
}

func (r *rig) carryOut(bulk *inspect.Bulk, report func(inspect.Tally)) inspect.Tally {
	r.Helper()
	tally, err := r.ApplyAll(r.Context(), bulk, noLog, report)
	require.NoError(r, err)
	return tally
}

// applyAll counts jobs, acts on them, and returns how many there were.
func (r *rig) applyAll(action inspect.Action, filter inspect.Filter) int {
	r.Helper()
	return r.carryOut(r.count(action, filter), ignore).Done
}

func ignore(inspect.Tally) {}

var noLog = slog.New(slog.DiscardHandler)

func TestBulkActionsTouchOnlyTheQueuesJobs(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for state, collection := range map[format.State]format.Collection{
			format.Scheduled: r.keys.Scheduled, format.Retrying: r.keys.Retrying, format.Dead: r.keys.Dead,
		} {
			r.fill(state, 700, 300)
			assert.Equal(r, 700, r.count(inspect.Delete, in(state)).Jobs())
			assert.Equal(r, 1400, r.size(collection))

			var reports []inspect.Tally
			tally := r.carryOut(r.count(inspect.Retry, in(state)), func(t inspect.Tally) { reports = append(reports, t) })
			assert.Equal(r, inspect.Tally{Done: 700, Progress: inspect.Progress{Read: 1400, Total: 1400}}, tally)
			assert.Greater(r, len(reports), 2)
			assert.Equal(r, 700, r.size(collection))
			assert.Empty(r, r.list(in(state)))
			assert.ElementsMatch(r, numbered(700), argsOf(r.list(in(format.Waiting))))

			assert.Equal(r, 700, r.applyAll(inspect.Delete, in(format.Waiting)))
			assert.Zero(r, r.size(r.keys.List(ours)))
		}
	})
}

func TestBulkRetryEndsAlthoughJobsFailAgain(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for _, c := range []struct {
			from []format.State
			to   format.State
		}{
			{[]format.State{format.Dead}, format.Dead},
			{[]format.State{format.Retrying}, format.Retrying},
			{[]format.State{format.Retrying, format.Dead}, format.Dead},
			{[]format.State{format.Dead, format.Retrying}, format.Retrying},
		} {
			r.write(format.Write{"FLUSHDB"})
			r.fill(c.from[0], 400, 1)
			failAll := func(tally inspect.Tally) {
				require.LessOrEqual(r, tally.Done, 400)
				writes := []format.Write{{"DEL", r.keys.List(ours).Key}}
				for _, job := range r.list(in(format.Waiting)) {
					writes = append(writes, r.failure(job.Job, c.to, time.Now())...)
				}
				r.write(writes...)
			}
			assert.Equal(r, 400, r.carryOut(r.count(inspect.Retry, in(c.from...)), failAll).Done, c)
			assert.Len(r, r.list(in(c.to)), 400)
		}
	})
}

func TestRivalBulkRetriesPushEachJobOnce(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Dead, 1000, 400)
		var rivals sync.WaitGroup
		var done [3]int
		for n := range done {
			bulk := r.count(inspect.Retry, in(format.Dead))
			rivals.Go(func() {
				tally, err := r.ApplyAll(r.Context(), bulk, noLog, ignore)
				assert.NoError(r, err)
				done[n] = tally.Done
			})
		}
		rivals.Wait()
		assert.Equal(r, 1000, done[0]+done[1]+done[2])
		assert.ElementsMatch(r, numbered(1000), argsOf(r.list(in(format.Waiting))))
	})
}

func TestEqualPayloadsAreEachActedOn(t *testing.T) {
	r := newRig(t, config.Resque)
	for _, payload := range []string{`{"class":"A"}`, `{"class":"A","id":"same"}`} {
		record := `{"payload":` + payload + `,"queue":"mail","exception":"Boom"}`
		r.write(append(format.Write{"RPUSH", r.keys.Dead.Key}, slices.Repeat([]string{record}, 400)...))
	}
	require.NoError(t, r.Apply(t.Context(), inspect.Delete, r.list(in(format.Dead))[5], noLog))
	assert.Equal(t, 799, r.applyAll(inspect.Retry, in(format.Dead)))
	assert.Equal(t, 799, r.size(r.keys.List(ours)))
}

func TestAJobThatCannotBeStoredStays(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Dead, 3, 1)
		r.write(format.Write{"SET", r.keys.List(ours).Key, "not a list"})
		_, err := r.ApplyAll(r.Context(), r.count(inspect.Retry, in(format.Dead)), noLog, ignore)
		require.ErrorContains(r, err, "WRONGTYPE")
		jobs := r.list(in(format.Dead))
		require.Len(r, jobs, 3)

		require.NoError(r, r.Apply(r.Context(), inspect.Delete, jobs[0], noLog))
		assert.ErrorIs(r, r.Apply(r.Context(), inspect.Delete, jobs[0], noLog), inspect.ErrGone)
	})
}

func TestAJobOfNoQueueIsDeletedOnlyByName(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.write(r.keys.Dead.Add(epoch, "junk"))
	assert.Equal(t, 1, r.count(inspect.Delete, in(format.Dead)).Skipped)
	named := inspect.Filter{States: []format.State{format.Dead}, Error: "unreadable"}
	assert.Equal(t, 1, r.count(inspect.Retry, named).Skipped)
	assert.Equal(t, 1, r.applyAll(inspect.Delete, named))
}

func TestBulkActionsNeedAFittingState(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.fill(format.Dead, 1, 1)
	for _, filter := range []inspect.Filter{{}, in(format.Dead, format.Waiting), in(format.Running)} {
		_, err := r.CountFor(t.Context(), inspect.Retry, filter, ignore)
		assert.Error(t, err)
	}
	assert.Len(t, r.list(in(format.Dead)), 1)
}

func TestRunningDelayedJobsLeavesNoIndexBehind(t *testing.T) {
	r := newRig(t, config.Resque)
	for n := range 250 {
		r.delay(n/200, fmt.Sprintf(`{"class":"Job","args":[%d],"queue":"mail"}`, n))
	}
	assert.Equal(t, 250, r.applyAll(inspect.Retry, in(format.Scheduled)))
	assert.ElementsMatch(t, []string{"resque:queues", "resque:queue:mail"}, r.redis.Keys(t.Context(), "*").Val())
	assert.NotEmpty(t, r.list(in(format.Waiting))[0].ID, "php-resque's worker needs an id")
	assert.Contains(t, r.list(in(format.Waiting))[0].Payload, `"was_delayed":true`, "the runners owe it the scheduler's hooks")
}

func TestFailuresThatResqueKeepsByListAreDeadJobs(t *testing.T) {
	r := newRig(t, config.Resque)
	for n, key := range []string{"failed", "mail_failed", "mail_failed", "other_failed"} {
		list := map[bool]string{true: theirs, false: ours}[key == "other_failed"]
		r.write(format.Write{"SADD", "resque:failed_queues", key},
			format.Write{"RPUSH", "resque:" + key, fmt.Sprintf(`{"payload":{"class":"Job","args":[%d]},"queue":%q}`, n, list)})
	}
	counts, err := r.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, inspect.Count{Jobs: 3}, counts.Dead)
	dead := r.list(in(format.Dead))
	require.Equal(t, []string{"[0]", "[2]", "[1]"}, argsOf(dead))

	for n, job := range dead {
		for page, err := range r.Page(t.Context(), in(format.Dead), job.At, len(dead)) {
			require.NoError(t, err)
			assert.True(t, !page.Complete || len(page.Jobs) == len(dead)-n, "the page from job %d has %d", n, len(page.Jobs))
		}
	}
	require.NoError(t, r.Apply(t.Context(), inspect.Delete, dead[1], noLog))
	assert.Equal(t, 2, r.applyAll(inspect.Retry, in(format.Dead)))
	assert.ElementsMatch(t, []string{"[0]", "[1]"}, argsOf(r.list(in(format.Waiting))))
	assert.Equal(t, []string{"resque:other_failed"}, r.redis.Keys(t.Context(), "*failed").Val())
}

func TestABulkSparesWhatArrivesAfterTheCount(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for _, state := range stored {
			for _, action := range []inspect.Action{inspect.Delete, inspect.Retry} {
				if action.Refusal(state) != nil {
					continue
				}
				r.write(format.Write{"FLUSHDB"})
				r.fill(state, 150, 50)
				bulk := r.count(action, in(state))
				// By their times, these came before, among and after the others.
				for _, seconds := range []int{-100, 1, 1e9} {
					r.write(r.put(state, ours, "Late", "[]", seconds)...)
				}
				assert.Equal(r, 150, r.carryOut(bulk, ignore).Done, "%s %s", action, state)
				assert.Equal(r, []string{"[]", "[]", "[]"}, argsOf(r.list(in(state))), "%s %s", action, state)
			}
		}
	})
}

func TestABulkTakesNoMoreEqualCopiesThanItCounted(t *testing.T) {
	r := newRig(t, config.Resque)
	const job = `{"class":"A","args":[],"queue":"mail"}`
	add := func(seconds int) {
		r.write(r.keys.Push(ours, job)...)
		r.write(format.Write{"RPUSH", r.keys.Dead.Key, `{"payload":` + job + `,"queue":"mail","exception":"Boom"}`})
		r.delay(seconds, job)
	}
	add(10)
	add(10)
	bulk := r.count(inspect.Delete, in(stored...))
	add(10)
	add(5)
	assert.Equal(t, 6, r.carryOut(bulk, ignore).Done)
	assert.Zero(t, r.carryOut(bulk, ignore).Done, "a Bulk is used up")
	for _, state := range []format.State{format.Waiting, format.Scheduled, format.Dead} {
		assert.Len(t, r.list(in(state)), 2, state)
	}
	assert.WithinDuration(t, epoch.Add(5*time.Second), r.list(in(format.Scheduled))[0].Due, 0, "the copy for another time was not counted")
}

func TestABulkSparesAJobThatHasFailedAgainOrBeenRescheduled(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Dead, 2, 1)
		r.fill(format.Scheduled, 1, 1)
		bulk := r.count(inspect.Delete, in(format.Dead, format.Scheduled))

		again := r.list(in(format.Dead))[0]
		require.NoError(r, r.Apply(r.Context(), inspect.Retry, again, noLog))
		r.write(r.failure(r.list(in(format.Waiting))[0].Job, format.Dead, again.FailedAt)...)
		r.write(r.keys.Scheduled.Add(epoch.Add(time.Hour), r.list(in(format.Scheduled))[0].Member))

		tally := r.carryOut(bulk, ignore)
		assert.Equal(r, []int{1, 2}, []int{tally.Done, tally.Gone})
		assert.Equal(r, []string{again.Args}, argsOf(r.list(in(format.Dead))))
	})
}

func TestDeletionsAreCountedAndLoggedEvenIfTheActionStops(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range 150 {
		r.write(r.put(format.Dead, ours, fmt.Sprint("C", n), "[]", -n)...)
	}
	var log bytes.Buffer
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	tally, err := r.ApplyAll(ctx, r.count(inspect.Delete, in(format.Dead)), slog.New(slog.NewTextHandler(&log, nil)), func(inspect.Tally) { stop() })
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 150-tally.Done, r.size(r.keys.Dead))
	assert.Contains(t, log.String(), fmt.Sprintf("jobs=%d state=dead queue=shop/mail lists=mail classes=C0,C1,C2,C3,C4,C5,C6,C7,C8,C9,…\n", tally.Done))
	counter := r.keys.CountDeleted(format.ByHand, 0)
	assert.Equal(t, strconv.Itoa(tally.Done), r.redis.HGet(t.Context(), counter[1], counter[2]).Val())
}
