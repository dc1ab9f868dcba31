package exchange

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/store"
)

func fair(weights map[string]int, limits ...config.LimitRule) config.Settings {
	settings := rules(limits...)
	settings.Fairness = config.Fairness{Key: "args.1", Weights: weights}
	return settings
}

// simulate runs a worker on a clock of its own, until so much time has passed. It returns each key's slot time.
func (r *rig) simulate(slots int, length time.Duration, jobTime map[string]time.Duration, everyStep func()) map[string]time.Duration {
	type run struct {
		store.Taken
		ends time.Duration
	}
	s, used := r.worker(), map[string]time.Duration{}
	r.sortAll(s, Request{})
	var running []run
	for now, request := time.Duration(0), (Request{}); now < length; {
		everyStep()
		r.sortAll(s, request)
		for _, job := range r.exchange(s, Request{Want: slots - len(running), Capacity: canWork}).Jobs {
			running = append(running, run{job, now + cmp.Or(jobTime[keyOf(job)], time.Second)})
		}
		step := slices.MinFunc(running, func(a, b run) int { return cmp.Compare(a.ends, b.ends) }).ends - now
		now, request = now+step, Request{Lanes: LaneNews{SlotTime: map[string]time.Duration{}}}
		running = slices.DeleteFunc(running, func(job run) bool {
			used[keyOf(job.Taken)] += step
			request.Lanes.SlotTime[lane.TicketOf(job.Tag).Share()] += step
			if job.ends == now {
				request.Acks = append(request.Acks, job.Tag)
			}
			return job.ends == now
		})
	}
	return used
}

func TestSlotTimeFollowsTheWeights(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		slots, slowWeight, quickWeight int
		limits                         []config.LimitRule
	}{
		"equal": {10, 1, 1, nil}, "the slow key has more": {10, 3, 1, nil}, "the quick key has more": {10, 1, 3, nil}, "one slot": {1, 1, 2, nil},
		"under a rule that does not bind": {10, 1, 3, []config.LimitRule{{Concurrency: 50}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, config.Sidekiq)
			r.set(fair(map[string]int{"slow": c.slowWeight, "quick": c.quickWeight}, c.limits...))
			r.pushKeys("high", "A", 0, slices.Repeat([]string{"slow"}, 200)...)
			r.pushKeys("high", "A", 0, slices.Repeat([]string{"quick"}, 2500)...)
			used := r.simulate(c.slots, 2*time.Minute, map[string]time.Duration{"slow": 10 * time.Second, "quick": 500 * time.Millisecond}, func() {})
			assert.InEpsilon(t, float64(c.slowWeight)/float64(c.slowWeight+c.quickWeight), float64(used["slow"])/float64(used["slow"]+used["quick"]), 0.1)
		})
	}
}

func TestARuleThatAllKeysShareGoesRoundThemByWeight(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.Sidekiq)
	r.set(fair(map[string]int{"c": 2}, config.LimitRule{Concurrency: 2}))
	for _, key := range []string{"a", "b", "c"} {
		r.pushKeys("high", "A", 0, slices.Repeat([]string{key}, 200)...)
	}
	used := r.simulate(10, 100*time.Second, map[string]time.Duration{"a": 1001 * time.Millisecond}, func() {})
	assert.InEpsilon(t, 50*time.Second, used["a"], 0.15)
	assert.InEpsilon(t, 100*time.Second, used["c"], 0.15)
}

func TestTheNextFreeSlotGoesToAKeyThatHasNone(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(fair(nil))
		r.pushKeys("high", "A", 0, slices.Repeat([]string{"flood"}, 50)...)
		s := r.worker()
		running := r.take(s, 5)
		require.Equal(t, []int{0, 1, 2, 3, 4}, r.numbers(running), "a lone key has every slot")
		r.pushKeys("high", "A", 100, "other")
		require.Empty(t, r.exchange(s, Request{Acks: tagsOf(running[:1]), Want: 1, Capacity: canWork}).Jobs, "the slot waits for the sorting")
		assert.Equal(t, []int{100}, r.numbers(r.exchange(s, Request{Want: 1, Capacity: canWork}).Jobs))
	})
}

func TestKeysWithOneJobEachDoNotStarveOneWithMany(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.Sidekiq)
	r.set(fair(nil))
	r.pushKeys("high", "A", 0, slices.Repeat([]string{"flood"}, 100)...)
	r.pushKeys("high", "A", 0, "first", "second", "third")
	n := 0
	used := r.simulate(1, 100*time.Second, nil, func() {
		n++
		r.pushKeys("high", "A", 0, strconv.Itoa(n))
	})
	assert.Greater(t, used["flood"], 4*time.Second)
	assert.Equal(t, time.Second, used["10"])
}

func TestAKeyThatWasAloneIsInNoDebt(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.Sidekiq)
	r.set(fair(nil))
	r.pushKeys("high", "A", 0, "long")
	s := r.worker()
	long := r.take(s, 1)[0]
	r.sortAll(s, Request{Lanes: LaneNews{SlotTime: map[string]time.Duration{lane.TicketOf(long.Tag).Share(): time.Hour}}})
	r.pushKeys("high", "A", 0, slices.Repeat([]string{"new", "long"}, 100)...)
	used := r.simulate(10, 10*time.Second, nil, func() {})
	assert.Greater(t, used["long"], 35*time.Second)
}

func TestAKeyWithManyLanesGetsNoMoreOfASharedRule(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(fair(nil, config.LimitRule{Key: "args.0", Concurrency: 5}, config.LimitRule{Concurrency: 2}))
		r.pushKeys("high", "A", 1, slices.Repeat([]string{"many"}, 40)...)
		for range 20 {
			r.pushKeys("high", "A", 0, "one")
		}
		used := r.simulate(10, 10*time.Second, map[string]time.Duration{"one": 1001 * time.Millisecond}, func() {})
		assert.InEpsilon(t, used["many"], used["one"], 0.3)
	})
}
