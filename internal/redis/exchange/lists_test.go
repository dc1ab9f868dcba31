package exchange

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

// starts takes that many jobs, and counts those that start by list. Those for which skip holds give their permits back.
func (r *rig) starts(total, want int, skip func(list string, n int) bool) map[string]int {
	s, starts, request := r.worker(), map[string]int{}, Request{Want: want}
	for started := 0; started < total; {
		jobs := r.exchange(s, request).Jobs
		request = Request{Want: want, Acks: tagsOf(jobs), Permits: Permits{Unused: map[string]int{}}}
		for _, job := range jobs {
			if skip != nil && skip(job.List, r.number(job.Payload)) {
				request.Permits.Unused[job.List]++
			} else {
				starts[job.List]++
				started++
			}
		}
	}
	return starts
}

func weighted(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, config.Sidekiq)
	r.Config.Lists = []config.List{{Name: "high", Weight: 9}, {Name: "low"}}
	r.fill("high", 0, 2000)
	r.fill("low", 0, 2000)
	return r
}

func TestWeightsHoldWhateverIsWantedAndAllowed(t *testing.T) {
	for _, c := range []struct{ want, limit int }{{1, 0}, {2, 0}, {500, 0}, {5, 1}, {25, 3}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r := weighted(t)
			r.set(config.Settings{Limits: config.Limits{Concurrency: c.limit}})
			assert.InDelta(t, 100, r.starts(1000, c.want, nil)["low"], 5)
		})
	}
}

func TestAJobThatDoesNotStartSpendsNoWeight(t *testing.T) {
	expired := func(list string, n int) bool { return list == "low" && n%4 > 0 }
	assert.InDelta(t, 100, weighted(t).starts(1000, 3, expired)["low"], 10)
}

func TestWeightsHoldWhenJobsAreTakenSingly(t *testing.T) {
	for _, list := range []string{"high", "low"} {
		t.Run(list, func(t *testing.T) {
			everyOther := func(from string, n int) bool { return from == list && n%2 > 0 }
			assert.InDelta(t, 100, weighted(t).starts(1000, 1, everyOther)["low"], 5)
		})
	}
}

func TestAStarHasItsWeightOnceAndSharesItOut(t *testing.T) {
	r := weighted(t)
	r.Config.Lists = []config.List{{Name: "high", Weight: 9}, {Name: "*"}}
	for n := range 50 {
		r.fill(fmt.Sprint("tenant", n), 0, 100)
	}
	starts := r.starts(1000, 1, nil)
	assert.InDelta(t, 900, starts["high"], 5)
	assert.Greater(t, len(starts), 25, "lists that were served")
}

func TestAListThatIsOwedGetsNoLastingPriority(t *testing.T) {
	r := weighted(t)
	r.set(config.Settings{Limits: config.Limits{Rate: config.Rate{Jobs: 1e6, Per: time.Second}}})
	s := r.worker()
	assert.Equal(t, "low", r.exchange(s, Request{Want: 1, Permits: Permits{Unused: map[string]int{"low": 1000}}}).Jobs[0].List)
	lists := map[string]int{}
	for range 10 {
		lists[r.exchange(s, Request{Want: 1}).Jobs[0].List]++
	}
	assert.GreaterOrEqual(t, lists["high"], 8)
}

func TestEachPatternHasItsOwnListsAndWeight(t *testing.T) {
	r := weighted(t)
	r.Config.Lists = []config.List{{Name: "eu_*", Weight: 9}, {Name: "*w"}}
	r.fill("eu_west", 0, 1000)
	r.fill("eu_new", 0, 1000)
	starts := r.starts(1000, 1, nil)
	assert.InDelta(t, 900, starts["eu_west"]+starts["eu_new"], 5)
	assert.InDelta(t, 100, starts["low"], 5)
	assert.Zero(t, starts["high"])
}

func TestAWithheldListIsLeftAlone(t *testing.T) {
	for name, lists := range map[string][]config.List{
		"in order": {{Name: "high"}, {Name: "low"}}, "weighted": {{Name: "high", Weight: 9}, {Name: "low"}}, "all": {{Name: "*"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := weighted(t)
			r.Config.Lists = lists
			require.NoError(t, r.Publish(t.Context(), config.Settings{Withheld: []string{"high"}}))
			starts := r.starts(20, 1, nil)
			assert.Zero(t, starts["high"])
			assert.NotZero(t, starts["low"])
		})
	}
}
