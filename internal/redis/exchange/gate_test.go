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
