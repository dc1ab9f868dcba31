package exchange

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// breakerRig has a breaker that opens at half of four jobs, and a way to let its hour pass.
type breakerRig struct {
	*rig
	session *Session
}

func eachBreaker(t *testing.T, test func(*testing.T, breakerRig)) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{Policy: config.Policy{Breaker: config.Breaker{FailurePercent: 50, MinJobs: 4, Window: time.Hour, OpenFor: time.Hour}}})
		r.fill("high", 1, 1000)
		test(t, breakerRig{r, r.worker()})
	})
}

func (b breakerRig) report(succeeded int, failed ...string) *Reply {
	return b.exchange(b.session, Request{Want: 5, Permits: Permits{Succeeded: succeeded, Failed: failed}})
}

func (b breakerRig) open() { require.True(b.t, b.report(0, "w", "x", "y", "z").BreakerOpen) }

func (b breakerRig) trial() store.Taken {
	b.redis.HSet(b.ctx, b.Key(store.GatePart), "open_until", 1)
	reply := b.report(0)
	require.Equal(b.t, []string{reply.Trial}, tagsOf(reply.Jobs))
	require.Empty(b.t, b.report(0).Jobs, "one trial at a time")
	return reply.Jobs[0]
}

func (b breakerRig) endTrial(result TrialResult, list string) *Reply {
	return b.exchange(b.session, Request{Want: 5, Permits: Permits{Trial: result, TrialList: list}})
}

func TestTheBreakerOpensThenTriesSingleJobs(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		assert.False(t, b.report(0, "a", "b").BreakerOpen, "too few jobs")
		assert.False(t, b.report(4, "c").BreakerOpen, "3 of 7")
		opened := b.report(0, "d")
		assert.True(t, opened.BreakerOpen)
		assert.Empty(t, opened.Jobs)

		b.trial()
		assert.True(t, b.report(1).BreakerOpen, "a job from before it opened is no trial")
		assert.Empty(t, b.endTrial(Failed, "high").Jobs)
		b.trial()
		assert.Len(t, b.endTrial(Void, "high").Jobs, 1, "a trial that says nothing is followed by another at once")
		closed := b.endTrial(Passed, "high")
		assert.False(t, closed.BreakerOpen)
		assert.Len(t, closed.Jobs, 5)
	})
}

func TestOneBadJobNeitherOpensTheBreakerNorClosesItNorHoldsItOpen(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		for range 100 {
			assert.False(t, b.report(0, "bad").BreakerOpen)
		}
		b.open()
		for range 3 {
			assert.True(t, b.endTrial(Failed, b.trial().List).BreakerOpen)
		}
		b.fill("low", 1, 5)
		assert.Equal(t, "low", b.trial().List, "although strict order puts the other list first")
		b.endTrial(Failed, "low")
		assert.Equal(t, "high", b.trial().List)
	})
}

func TestPastSuccessesDoNotHideAnOutageAndSteadyFailuresAreNone(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		b.report(100_000)
		for n := range 100 {
			require.False(t, b.report(3, fmt.Sprint("a", n), fmt.Sprint("b", n)).BreakerOpen)
		}
		failures := 1
		for ; !b.report(0, fmt.Sprint(failures)).BreakerOpen; failures++ {
			require.Less(t, failures, 100)
		}
		assert.Equal(t, 40, failures)
	})
}

func TestTheBreakersWindowCannotBeEvicted(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		b.report(9, "a")
		for _, part := range []string{store.SuccessesPart, store.FailingPart} {
			assert.EqualValues(t, -1, b.redis.PTTL(b.ctx, b.Key(part)).Val())
		}
	})
}

func TestANewWorkerTriesOneJobAtOnce(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		b.open()
		b.session = b.worker()
		assert.Len(t, b.report(0).Jobs, 1)
		assert.Empty(t, b.report(0).Jobs)
		assert.Len(t, b.endTrial(Void, "high").Jobs, 1)
		assert.Empty(t, b.endTrial(Failed, "high").Jobs)
		assert.Empty(t, b.report(0).Jobs)
	})
}

func TestATrialWhoseReplyIsLostIsStillKnown(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		b.open()
		s := b.worker()
		b.faults.loseReply = true
		_, err := s.Exchange(b.ctx, &Request{Want: 5})
		require.Error(t, err)
		reply := b.exchange(s, Request{Want: 5})
		assert.Equal(t, []string{reply.Trial}, tagsOf(reply.Jobs))
	})
}

func TestTheBreakerCanBeClosedByHand(t *testing.T) {
	eachBreaker(t, func(t *testing.T, b breakerRig) {
		b.open()
		for _, want := range []bool{true, false} {
			wasOpen, err := b.CloseBreaker(b.ctx)
			require.NoError(t, err)
			assert.Equal(t, want, wasOpen)
		}
		assert.Len(t, b.report(0, "a").Jobs, 5, "it judges afresh")
	})
}
