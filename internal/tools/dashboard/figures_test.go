package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/health"
)

// counted returns a point a second for each count of finished attempts, of which half failed. -1 is an outage.
func counted(finished ...int64) (t trend) {
	for i, n := range finished {
		t = t.with(point{at: time.Unix(int64(i), 0), known: n >= 0, finished: n, failed: n / 2})
	}
	return t
}

func TestRatesSurviveAnOutageAndLostCounters(t *testing.T) {
	series := counted(100, 110, -1, 500, 510, 0, 10).series()
	assert.Equal(t, []any{nil, 10.0, nil, nil, 10.0, 10.0, 10.0}, series["throughput"])
	assert.Equal(t, 5.0, series["failures"][6])
	assert.Len(t, counted(make([]int64, 2000)...), 901)
}

func TestNoLineCrossesTheTimeThatTheDashboardWasSuspended(t *testing.T) {
	series := counted(0, 10).with(point{at: time.Unix(60, 0), known: true, finished: 900}).series()
	assert.Equal(t, []any{0.0, 0.0, nil, 0.0}, series["backlog"])
	assert.Equal(t, []any{nil, 10.0, nil, nil}, series["throughput"])
}

func TestChartsStartWithWhatRedisRecorded(t *testing.T) {
	var v vitals
	v.Now, v.Backlog, v.Failed, v.Finished = time.Unix(30, 0), 3, 50, 50
	v.History = health.History{
		{At: 20_000, Figures: health.Figures{Backlog: 3, Finished: 50, Failed: 50}},
		{At: 10_000, Figures: health.Figures{Backlog: 53}},
	}
	var h history
	h.observe(v.Now, v, nil)
	series := h.trend().series()
	assert.Equal(t, []any{53.0, 53.0, 3.0, 3.0, 3.0}, series["backlog"])
	assert.Equal(t, []any{nil, 0.0, 10.0, 0.0, nil}, series["failures"])
	assert.Equal(t, []any{nil, nil, nil, nil}, series["wait"][:4])
}
