package exchange

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/store"
)

func TestAHeldJobKeepsItsPlaceAndDelaysNoOtherKey(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Classes: []string{"Sync*"}, Key: "args.1", Concurrency: 1}))
		r.pushKeys("high", "SyncLedger", 0, "a", "a", "a", "b")
		r.pushKeys("high", "Mail", 4, "a", "a")
		s := r.worker()
		first := r.take(s, 3)
		require.Equal(t, []int{0, 3, 4}, r.numbers(first))
		assert.Equal(t, []int{1, 5}, r.numbers(r.take(s, 9, first...)))
	})
}

func TestAJobTakesAllItsPermitsOrNone(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Key: "args.1", Rate: perHour(1)}, config.LimitRule{Classes: []string{"Export"}, Concurrency: 2}))
		r.pushKeys("high", "Export", 0, "a", "b", "c")
		r.pushKeys("high", "Mail", 3, "c", "a")
		assert.Equal(t, []int{0, 1, 3}, r.numbers(r.take(r.worker(), 9)), "the export that has no slot leaves c's token")
	})
}

func TestARateLetsAKeyStartWhenItsTimeComes(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Key: "args.1", Rate: config.Rate{Jobs: 10, Per: time.Second}}))
		r.pushKeys("high", "A", 0, "a", "a", "a", "a")
		s, before := r.worker(), time.Now()
		var started []int
		for len(started) < 4 {
			reply := r.exchange(s, Request{Want: 9, Capacity: canWork})
			started = append(started, r.numbers(reply.Jobs)...)
			require.True(t, len(started) == 4 || reply.Within > 0 || reply.Wait > 0, "the worker is told when to ask again")
			time.Sleep(reply.Within)
		}
		assert.Equal(t, []int{0, 1, 2, 3}, started)
		assert.GreaterOrEqual(t, time.Since(before), 300*time.Millisecond)
	})
}

func TestAJobThatDoesNotStartGivesItsTokenBack(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Key: "args.1", Rate: perHour(1)}))
		r.pushKeys("high", "A", 0, "a", "a", "a")
		s := r.worker()
		expired := r.take(s, 9)
		r.sortAll(s, Request{Acks: tagsOf(expired), Lanes: LaneNews{Unstarted: map[lane.Ticket]time.Duration{lane.TicketOf(expired[0].Tag): 0}}})
		ran := r.take(s, 9)
		require.Equal(t, []int{1}, r.numbers(ran))
		assert.Empty(t, r.take(s, 9, ran...))
	})
}

func TestALooserRateAppliesAtOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Rate: perHour(1)}))
		r.pushKeys("high", "A", 0, "a", "a")
		s := r.worker()
		require.Len(t, r.take(s, 9), 1)
		r.set(rules(config.LimitRule{Rate: perHour(3_600_000)}))
		assert.Eventually(t, func() bool { return len(r.take(s, 9)) == 1 }, time.Minute, time.Millisecond)
	})
}

func TestAnEarlierListHasASharedPermitFirst(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Concurrency: 2}))
		r.pushKeys("low", "A", 0, "a", "a", "a")
		s := r.worker()
		running := r.take(s, 9)
		r.pushKeys("high", "A", 3, "a")
		require.Empty(t, r.take(s, 9))
		assert.Equal(t, []int{3}, r.numbers(r.take(s, 9, running[0])))
	})
}

func TestHeldJobsReturnToTheirListsInOrder(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(rules(oneAtATime))
		keys := slices.Repeat([]string{"a", "b", "c"}, 700)
		r.pushKeys("high", "A", 0, keys...)
		r.pushKeys("low", "A", 5000, "a", "d", "d")
		s := r.worker()
		running := r.take(s, 9)
		require.Equal(t, []int{0, 1, 2, 5001}, r.numbers(running))
		r.pushKeys("high", "A", len(keys), "a")

		r.set(config.Settings{})
		r.exchange(s, Request{Outcomes: []Outcome{r.returned(running[2])}})
		want := make([]int, len(keys)-1)
		for i := range want {
			want[i] = 2 + i
		}
		assert.Equal(t, want, r.waiting("high"))
		assert.Equal(t, []int{5000, 5002}, r.waiting("low"))
		assert.Empty(t, r.redis.Keys(r.ctx, r.Lanes().Key+"*").Val())
	})
}

func TestJobsOfAListThatTheQueueHasDroppedGoBack(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		settings := rules(oneAtATime)
		r.set(settings)
		r.pushKeys("low", "A", 0, "a", "a")
		s := r.worker()
		r.sortAll(s, Request{})
		require.Empty(t, r.waiting("low"))
		settings.SortedLists = []config.List{{Name: "high"}}
		r.set(settings)
		assert.Empty(t, r.take(s, 9))
		assert.Equal(t, []int{0, 1}, r.waiting("low"))
	})
}

func TestANewRuleCountsTheJobsThatAreRunning(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.pushKeys("high", "A", 0, "a", "a", "b")
		busy, idle := r.worker(), r.worker()
		running := r.exchange(busy, Request{Want: 1}).Jobs
		r.set(rules(oneAtATime))
		r.redis.HSet(r.ctx, r.Lanes().Key, "hold_until", r.redis.Time(r.ctx).Val().Add(store.RejoinTime).UnixMilli())
		r.sortAll(busy, Request{Permits: Permits{Count: 1}})
		assert.Equal(t, []int{2}, r.numbers(r.take(idle, 9)))
		assert.Equal(t, []int{1}, r.numbers(r.take(busy, 9, running...)))
	})
}

func TestPermitsComeBackFromAWorkerThatDiedBeforeItHeardOfNewRules(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(oneAtATime))
		r.pushKeys("high", "A", 0, "a", "a")
		dead, other := r.worker(), r.worker()
		require.Len(t, r.take(dead, 9), 1)
		r.set(rules(oneAtATime, config.LimitRule{Classes: []string{"B"}, Concurrency: 5}))
		require.Empty(t, r.take(other, 9))

		r.lapse(dead)
		r.recoverAll()
		r.tidy()
		assert.Len(t, r.take(other, 9), 1)
	})
}

func TestAnotherWorkerSortsWhatOneHasStagedAndLeft(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(oneAtATime))
		r.pushKeys("high", "A", 0, "a", "a", "b")
		frozen, other := r.worker(), r.worker()
		require.Empty(t, r.exchange(frozen, Request{Capacity: canWork}).Jobs)
		var running []store.Taken
		require.Eventually(t, func() bool { running = r.take(other, 9); return len(running) > 0 }, time.Minute, 10*time.Millisecond)
		assert.Equal(t, []int{0, 2}, r.numbers(running))
		assert.Empty(t, r.take(frozen, 9))
		assert.Equal(t, []int{1}, r.numbers(r.take(other, 9, running...)))
	})
}

// Release 0.1.0 knows nothing of lanes: it pushes the jobs to their lists, and removes the worker.
func TestPermitsComeBackWhoeverRecoversTheWorker(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(oneAtATime))
		r.pushKeys("high", "A", 0, "a", "a")
		dead, other := r.worker(), r.worker()
		r.sortAll(other, Request{})
		job, id := r.take(dead, 9)[0], dead.Process().ID
		_, _, err := r.Move(r.ctx, r.InFlight(id), []store.Move{{Members: []string{job.Tag}, Change: outcome.Change{Store: r.Keys.PushFront(job.List, job.Payload)}}})
		require.NoError(t, err)
		r.redis.HDel(r.ctx, r.Key(store.RunningPart), id)
		require.Empty(t, r.take(other, 9))
		r.tidy()
		assert.Len(t, r.take(other, 9), 1)
	})
}

func TestJobsAreSortedAgainWhenTheIndexIsLost(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		settings := rules(oneAtATime)
		r.set(settings)
		r.pushKeys("high", "A", 0, "a", "a", "b")
		s := r.worker()
		r.sortAll(s, Request{})
		r.redis.Del(r.ctx, r.Lanes().ReadyKey())
		sorter := lanes.NewSorter(lane.NewLayout(settings, r.Config), r.Config)
		require.ErrorIs(t, r.Lanes().Tidy(r.ctx, sorter, lanes.Sorting{}, store.RejoinTime), lanes.ErrDamaged)
		var running []store.Taken
		require.Eventually(t, func() bool { running = r.take(s, 9); return len(running) > 0 }, time.Minute, 10*time.Millisecond)
		assert.Equal(t, []int{0, 2}, r.numbers(running))
	})
}

func TestAnUnreadableJobPassesThroughTheLanes(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Rate: perHour(1)}))
		r.redis.LPush(r.ctx, r.Keys.List("high").Key, "junk", "junk", "")
		assert.Len(t, r.take(r.worker(), 9), 3)
	})
}

func TestLargeJobsMoveInBoundedSteps(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(rules(config.LimitRule{Concurrency: 100}))
		spec := format.Spec{List: "high", Class: "A", Args: `[0,"` + strings.Repeat("x", 600_000) + `"]`}
		_, err := r.Enqueue(r.ctx, slices.Repeat([]format.Spec{spec}, 6)...)
		require.NoError(t, err)
		s := r.worker()
		r.exchange(s, Request{Capacity: canWork})
		assert.Len(t, r.waiting("high"), 4)
		assert.Len(t, r.take(s, 9), 2)
	})
}

func TestListsShareAPermitByTheirWeights(t *testing.T) {
	t.Parallel()
	for _, concurrency := range []int{1, 2} {
		r := newRig(t, config.Sidekiq)
		r.Config.Lists = []config.List{{Name: "high", Weight: 3}, {Name: "low"}}
		r.set(rules(config.LimitRule{Concurrency: concurrency}))
		r.fill("low", 0, 300)
		s := r.worker()
		running := r.take(s, 9)
		r.fill("high", 0, 300)
		starts := map[string]int{}
		for range 300 {
			running = append(running[1:], r.take(s, 9, running[0])...)
			starts[running[len(running)-1].List]++
		}
		assert.InDelta(t, 225, starts["high"], 45)
	}
}

func TestADeletedJobHoldsUpNoOther(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(rules(oneAtATime, config.LimitRule{Classes: []string{"Slow"}, Rate: perHour(1)}))
		r.pushKeys("high", "Slow", 0, "a", "a", "a")
		r.pushKeys("high", "Mail", 3, "a")
		s := r.worker()
		require.Empty(t, r.take(s, 9, r.take(s, 9)...))
		for _, job := range r.heldJobs()[:2] {
			r.deleteHeld(job)
		}
		assert.Equal(t, []int{3}, r.numbers(r.take(s, 9)))
	})
}
