package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// counted returns a point a second for each count of finished attempts, of which half failed. -1 is an outage.
func counted(finished ...int64) trend {
	var h history
	for i, n := range finished {
		h.add(point{at: time.Unix(int64(i), 0), known: n >= 0, finished: n, failed: n / 2})
	}
	return h.trend()
}

func TestRatesSurviveAnOutageAndLostCounters(t *testing.T) {
	series := counted(100, 110, -1, 500, 510, 0, 10).series()
	assert.Equal(t, []any{nil, 10.0, nil, 10.0, 10.0, 10.0, 10.0}, series["throughput"])
	assert.Equal(t, 5.0, series["failures"][6])
	assert.Len(t, counted(make([]int64, 2*historyPoints)...), historyPoints)
}

func TestHealthNamesWhatIsMostPressing(t *testing.T) {
	working := func(sample sampling.Sample) result[vitals] {
		return result[vitals]{At: time.Now(), Value: vitals{Activity: inspect.Activity{Sample: sample, Workers: make([]store.Worker, 1)}}}
	}
	unserved := func(wait time.Duration) result[vitals] {
		return result[vitals]{At: time.Now(), Value: vitals{Activity: inspect.Activity{Sample: sampling.Sample{Backlog: 1, OldestAge: wait}}}}
	}
	late := sampling.Sample{Backlog: 1, OldestAge: time.Minute}
	for want, view := range map[string]queueView{
		"Connecting":   {},
		"No Redis":     {Queue: Queue{Paused: true}, Vitals: result[vitals]{Err: assert.AnError}},
		"Paused":       {Queue: Queue{Paused: true}, Vitals: working(late)},
		"Not ready":    {Queue: Queue{Fleet: &Fleet{Problem: "crash loop"}}, Vitals: unserved(0)},
		"Breaker open": {Vitals: working(sampling.Sample{BreakerOpen: true}), trend: counted(0, 10)},
		"Starting":     {Queue: Queue{Fleet: &Fleet{}}, Vitals: unserved(time.Second)},
		"No workers":   {Queue: Queue{Fleet: &Fleet{}}, Vitals: unserved(time.Minute)},
		"Failing":      {Vitals: working(late), trend: counted(0, 10)},
		"Behind":       {Vitals: working(late)},
		"Idle":         {Vitals: working(sampling.Sample{})},
		"Healthy":      {Vitals: working(sampling.Sample{}), trend: counted(0, 4)},
	} {
		view.Scaling.TargetWait = 5 * time.Second
		assert.Equal(t, want, view.Health().Label)
	}
}
