package exchange

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

func TestPauseHoldsFromTheNextExchange(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 2)
		s := r.worker()
		r.set(config.Settings{Paused: true})
		for range 2 {
			reply := r.exchange(s, Request{Want: 1, Ask: "suspect"})
			assert.Empty(t, reply.Jobs)
			assert.False(t, reply.Granted)
		}
		r.set(config.Settings{})
		r.exchange(s, Request{})
		assert.Equal(t, []int{1}, r.numbers(r.exchange(s, Request{Want: 1}).Jobs))
	})
}

func TestConcurrencyIsSharedAndACrashGivesItsShareBack(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Concurrency: 4}})
		r.fill("high", 1, 20)
		a, b := r.worker(), r.worker()
		assert.Len(t, r.exchange(a, Request{Want: 3}).Jobs, 3)
		last := r.exchange(b, Request{Want: 9}).Jobs
		assert.Equal(t, []int{4}, r.numbers(last))
		assert.Equal(t, []int{5}, r.numbers(r.exchange(b, Request{Want: 9, Acks: tagsOf(last)}).Jobs))

		r.lapse(a)
		r.recoverAll()
		assert.Equal(t, []int{1, 2, 3}, r.numbers(r.exchange(b, Request{Want: 9, Permits: Permits{Count: 1}}).Jobs))
	})
}

func TestALookAheadTakesNoPlaceAndNeedsAPlaceForEachSlot(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Concurrency: 10}})
		r.fill("high", 1, 200)
		a, b, c := r.worker(), r.worker(), r.worker()
		take := func(s *Session, permits int) int {
			return len(r.exchange(s, Request{Want: 50, Slots: 4, Permits: Permits{Count: permits}}).Jobs)
		}
		assert.Equal(t, 50, take(a, 0))
		assert.Equal(t, 50, take(b, 0))
		assert.Equal(t, 2, take(c, 0), "it could run any more that it had")
		assert.ElementsMatch(t, []string{"4", "4", "2"}, r.redis.HVals(r.ctx, r.Key(store.RunningPart)).Val(), "which is what release 0.1.0 adds up")

		r.exchange(b, Request{Slots: 4, Permits: Permits{Count: 3}})
		assert.Equal(t, 1, take(c, 2), "a slot that empties frees its place")

		r.lapse(a)
		r.recoverAll()
		r.redis.HSet(r.ctx, r.Key(store.RunningPart), "old:1:a", 4)
		assert.Zero(t, take(c, 3), "a worker of that release has taken the dead one's places")
		r.redis.HSet(r.ctx, r.Key(store.RunningPart), "old:1:a", 3)
		assert.Equal(t, 50, take(c, 3))

		r.set(config.Settings{Limits: config.Limits{Concurrency: 9}})
		take(c, 53)
		assert.Zero(t, take(c, 53), "no look-ahead is refilled while the fleet is over a lowered limit")
	})
}

func TestALookAheadComesOutOfWhatARateHasSaved(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 100, Per: 1050 * time.Millisecond}}})
		r.fill("high", 1, 500)
		gate, s := r.Key(store.GatePart), r.worker()
		// At this distance the fleet may save 100 tokens.
		afterALull := func(lookedAhead bool, request Request) *Reply {
			s.clock.trips = [4]time.Duration{time.Second, time.Second, time.Second, time.Second}
			r.redis.HSet(r.ctx, gate, "next_start", 1, "ahead_until", 1)
			if lookedAhead {
				r.redis.HSet(r.ctx, gate, "ahead_until", r.redis.Time(r.ctx).Val().Add(2*time.Second).UnixMilli())
			}
			request.Want = 200
			return r.exchange(s, request)
		}
		assert.Len(t, afterALull(false, Request{Slots: 200}).Jobs, 101)
		assert.Equal(t, "1", r.redis.HGet(r.ctx, gate, "ahead_until").Val())

		reply := afterALull(false, Request{Slots: 2})
		assert.Len(t, reply.Jobs, 52)
		assert.Equal(t, 50, reply.MostAhead)
		assert.Equal(t, Work, reply.Role, "it has no free slot, so another worker is to watch")
		assert.NotEqual(t, "1", r.redis.HGet(r.ctx, gate, "ahead_until").Val())
		assert.Len(t, afterALull(true, Request{Slots: 200}).Jobs, 51, "or these and the 50 could start in one burst")
		assert.Len(t, afterALull(true, Request{Slots: 2}).Jobs, 26, "25 are left for free slots")
		assert.Len(t, afterALull(true, Request{Slots: 2, Permits: Permits{Count: 42}}).Jobs, 10)

		r.worker()
		assert.Equal(t, 25, afterALull(false, Request{Slots: 2}).MostAhead, "two workers share the 50")
	})
}

func TestARateThatBindsAllowsNoLookAhead(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 1, Per: time.Hour}}})
		r.fill("high", 1, 5)
		reply := r.exchange(r.worker(), Request{Want: 5, Slots: 1, Permits: Permits{Count: 1}})
		assert.Empty(t, reply.Jobs)
		assert.Zero(t, reply.MostAhead)
		assert.Len(t, r.exchange(r.worker(), Request{Want: 5, Slots: 1}).Jobs, 1, "the token has waited for a free slot")
	})
}

func TestAJobInFlightNeedsAPermitToStartAndALostReplyKeepsIt(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Concurrency: 1}})
		r.fill("high", 1, 3)
		s := r.worker()
		suspect := r.exchange(s, Request{Want: 1}).Jobs[0].Tag
		named := func() string { return r.redis.HGet(r.ctx, r.RecordKey(s.Process().ID), "suspect").Val() }
		assert.Len(t, r.exchange(s, Request{Want: 1}).Jobs, 1, "the first job has given its permit back")
		assert.False(t, r.exchange(s, Request{Ask: suspect, Permits: Permits{Count: 1}}).Granted)
		assert.Empty(t, named())

		ask := Request{Ask: suspect, Want: 1}
		r.faults.loseReply = true
		_, err := s.Exchange(r.ctx, &ask)
		require.Error(t, err)
		reply := r.exchange(s, ask)
		assert.True(t, reply.Granted)
		assert.Empty(t, reply.Jobs)
		assert.Equal(t, suspect, named())
	})
}

func TestARateSpacesStartsEvenly(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 2, Per: 2 * time.Hour}}})
		r.fill("high", 1, 5)
		s := r.worker()
		assert.Len(t, r.exchange(s, Request{Want: 5}).Jobs, 1)
		reply := r.exchange(r.worker(), Request{Want: 5})
		assert.Empty(t, reply.Jobs)
		assert.InDelta(t, time.Hour, reply.Wait, float64(time.Minute))

		r.exchange(s, Request{Permits: Permits{Tokens: 1}})
		assert.Len(t, r.exchange(r.worker(), Request{Want: 5}).Jobs, 1, "a token that is given back serves any worker")
		assert.Len(t, r.exchange(s, Request{Want: 5, Permits: Permits{Tokens: 9}}).Jobs, 1, "tokens are not saved up")

		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 3, Per: time.Hour}}})
		assert.Len(t, r.exchange(r.worker(), Request{Want: 5}).Jobs, 1, "a new rate does not wait out the old one")
	})
}

func TestADistantWorkerLosesNoTokensToItsRoundTripAndAStallMakesNoBurst(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 50, Per: time.Second}}})
		r.fill("high", 1, 100)
		s := r.worker()
		afterALull := func(trips ...time.Duration) int {
			copy(s.clock.trips[:], trips)
			r.redis.HSet(r.ctx, r.Key(store.GatePart), "next_start", 1)
			return len(r.exchange(s, Request{Want: 50}).Jobs)
		}
		const far = 100 * time.Millisecond
		assert.Equal(t, 8, afterALull(far, far, far, far))
		assert.Equal(t, 3, afterALull(5*time.Second, 0, 0, 0))
	})
}
