package inspect_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

func (r *rig) applyAll(bulk inspect.Bulk) inspect.Tally {
	r.Helper()
	tally, err := r.ApplyAll(r.Context(), bulk)
	require.NoError(r, err)
	return tally
}

func TestBulkActionsTouchOnlyTheQueuesJobs(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for state, collection := range map[format.State]format.Collection{
			format.Scheduled: r.keys.Scheduled, format.Retrying: r.keys.Retrying, format.Dead: r.keys.Dead,
		} {
			r.fill(state, 700, 300)
			assert.Equal(r, 700, r.applyAll(inspect.Bulk{Action: inspect.Delete, Filter: in(state), DryRun: true}).Done)
			assert.Equal(r, 1400, r.size(collection))

			var reports []inspect.Tally
			tally := r.applyAll(inspect.Bulk{Action: inspect.Retry, Filter: in(state), Report: func(t inspect.Tally) { reports = append(reports, t) }})
			assert.Equal(r, inspect.Tally{Done: 700, Progress: inspect.Progress{Read: 1400, Total: 1400}}, tally)
			assert.Greater(r, len(reports), 2)
			assert.Equal(r, 700, r.size(collection))
			assert.Empty(r, r.list(in(state)))
			assert.ElementsMatch(r, numbered(700), argsOf(r.list(in(format.Waiting))))

			assert.Equal(r, 700, r.applyAll(inspect.Bulk{Action: inspect.Delete, Filter: in(format.Waiting)}).Done)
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
			assert.Equal(r, 400, r.applyAll(inspect.Bulk{Action: inspect.Retry, Filter: in(c.from...), Report: failAll}).Done, c)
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
			rivals.Go(func() {
				tally, err := r.ApplyAll(r.Context(), inspect.Bulk{Action: inspect.Retry, Filter: in(format.Dead)})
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
	require.NoError(t, r.Apply(t.Context(), inspect.Delete, r.list(in(format.Dead))[5]))
	assert.Equal(t, 799, r.applyAll(inspect.Bulk{Action: inspect.Retry, Filter: in(format.Dead)}).Done)
	assert.Equal(t, 799, r.size(r.keys.List(ours)))
}

func TestAJobThatCannotBeStoredStays(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Dead, 3, 1)
		r.write(format.Write{"SET", r.keys.List(ours).Key, "not a list"})
		_, err := r.ApplyAll(r.Context(), inspect.Bulk{Action: inspect.Retry, Filter: in(format.Dead)})
		require.ErrorContains(r, err, "WRONGTYPE")
		jobs := r.list(in(format.Dead))
		require.Len(r, jobs, 3)

		require.NoError(r, r.Apply(r.Context(), inspect.Delete, jobs[0]))
		assert.ErrorIs(r, r.Apply(r.Context(), inspect.Delete, jobs[0]), inspect.ErrGone)
	})
}

func TestAJobOfNoQueueIsDeletedOnlyByName(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.write(r.keys.Dead.Add(epoch, "junk"))
	assert.Equal(t, 1, r.applyAll(inspect.Bulk{Action: inspect.Delete, Filter: in(format.Dead)}).Skipped)
	named := inspect.Filter{States: []format.State{format.Dead}, Error: "unreadable"}
	assert.Equal(t, 1, r.applyAll(inspect.Bulk{Action: inspect.Retry, Filter: named}).Skipped)
	assert.Equal(t, 1, r.applyAll(inspect.Bulk{Action: inspect.Delete, Filter: named}).Done)
}

func TestBulkActionsNeedAFittingState(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.fill(format.Dead, 1, 1)
	for _, filter := range []inspect.Filter{{}, in(format.Dead, format.Waiting), in(format.Running)} {
		_, err := r.ApplyAll(t.Context(), inspect.Bulk{Action: inspect.Retry, Filter: filter})
		assert.Error(t, err)
	}
	assert.Len(t, r.list(in(format.Dead)), 1)
}

func TestRunningDelayedJobsLeavesNoIndexBehind(t *testing.T) {
	r := newRig(t, config.Resque)
	for n := range 250 {
		r.delay(n/200, fmt.Sprintf(`{"class":"Job","args":[%d],"queue":"mail"}`, n))
	}
	assert.Equal(t, 250, r.applyAll(inspect.Bulk{Action: inspect.Retry, Filter: in(format.Scheduled)}).Done)
	assert.ElementsMatch(t, []string{"resque:queues", "resque:queue:mail"}, r.redis.Keys(t.Context(), "*").Val())
	assert.NotEmpty(t, r.list(in(format.Waiting))[0].ID, "php-resque's worker needs an id")
}

func TestBulkSparesJobsThatCameAfterTheQuestion(t *testing.T) {
	eachFormat(t, func(r *rig) {
		future := int(time.Since(epoch).Seconds()) + 3600
		for _, state := range []format.State{format.Waiting, format.Retrying, format.Dead} {
			r.write(slices.Concat(
				r.put(state, ours, "Asked", "[]", 1), r.put(state, ours, "New", "[]", 3), r.put(state, ours, "WrongClock", "[]", future),
			)...)
			assert.Equal(r, 2, r.applyAll(inspect.Bulk{Action: inspect.Delete, Filter: in(state), AsOf: at(2)}).Done)
			assert.Equal(r, "New", r.list(in(state))[0].Class)
		}
	})
}
