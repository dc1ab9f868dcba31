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
	eachFormat(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 2)
		s := r.worker()
		r.set(config.Settings{Paused: true})
		assert.Empty(t, r.exchange(s, Request{Want: 1}).Jobs)
		r.set(config.Settings{})
		assert.Equal(t, []int{1}, r.numbers(r.exchange(s, Request{Want: 1}).Jobs))
	})
}

func TestConcurrencyIsSharedAndACrashGivesItsShareBack(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Concurrency: 4}})
		r.fill("high", 1, 20)
		a, b := r.worker(), r.worker()
		assert.Len(t, r.exchange(a, Request{Want: 3}).Jobs, 3)
		last := r.exchange(b, Request{Want: 9}).Jobs
		assert.Equal(t, []int{4}, r.numbers(last))
		assert.Equal(t, []int{5}, r.numbers(r.exchange(b, Request{Want: 9, Acks: tagsOf(last)}).Jobs))

		r.lapse(a)
		r.recoverAll()
		assert.Equal(t, []int{1, 2, 3}, r.numbers(r.exchange(b, Request{Want: 9}).Jobs))
	})
}

func TestARateSpacesStartsEvenly(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 2, Per: 2 * time.Hour}}})
		r.fill("high", 1, 5)
		assert.Len(t, r.exchange(r.worker(), Request{Want: 5}).Jobs, 1)
		reply := r.exchange(r.worker(), Request{Want: 5})
		assert.Empty(t, reply.Jobs)
		assert.InDelta(t, time.Hour, reply.Wait, float64(time.Minute))

		r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 3, Per: time.Hour}}})
		assert.Len(t, r.exchange(r.worker(), Request{Want: 5}).Jobs, 1, "a new rate does not wait out the old one")
	})
}

// breakerRig has a breaker that opens at half of four jobs, and a way to let its hour pass.
type breakerRig struct {
	*rig
	session *Session
}

func withBreaker(r *rig) breakerRig {
	r.set(config.Settings{Policy: config.Policy{Breaker: config.Breaker{FailurePercent: 50, MinJobs: 4, Window: time.Hour, OpenFor: time.Hour}}})
	r.fill("high", 1, 100)
	return breakerRig{r, r.worker()}
}

func (b breakerRig) report(succeeded int, failed ...string) *Reply {
	return b.exchange(b.session, Request{Want: 5, Totals: Totals{Finished: succeeded + len(failed), Failed: len(failed), Troubled: failed}})
}

func (b breakerRig) trial() {
	b.redis.HSet(b.ctx, b.Key(store.GatePart), "open_until", 1)
	require.Len(b.t, b.report(0).Jobs, 1)
	require.Empty(b.t, b.report(0).Jobs, "one trial at a time")
}

func TestTheBreakerOpensThenTriesSingleJobs(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		b := withBreaker(r)
		assert.False(t, b.report(0, "a", "b").BreakerOpen, "too few jobs")
		assert.False(t, b.report(4, "c").BreakerOpen, "3 of 7")
		opened := b.report(0, "d")
		assert.True(t, opened.BreakerOpen)
		assert.Empty(t, opened.Jobs)
		assert.True(t, b.report(1).BreakerOpen, "a straggler is no trial")

		b.trial()
		assert.Empty(t, b.report(0, "e").Jobs)
		b.trial()
		closed := b.report(1)
		assert.False(t, closed.BreakerOpen)
		assert.Len(t, closed.Jobs, 5)
	})
}

func TestOneBadJobNeitherOpensTheBreakerNorHoldsItOpen(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		b := withBreaker(r)
		for range 10 {
			assert.False(t, b.report(0, "bad").BreakerOpen)
		}
		require.True(t, b.report(0, "a", "b", "c").BreakerOpen)
		b.trial()
		assert.True(t, b.report(0, "bad").BreakerOpen)
		b.trial()
		assert.False(t, b.report(0, "bad").BreakerOpen)
	})
}
