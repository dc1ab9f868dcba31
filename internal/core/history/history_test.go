package history

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/health"
)

var start = time.Unix(1_800_000_000, 0)

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

func point(seconds, backlog int, finished int64) health.Point {
	return health.Point{At: at(seconds).UnixMilli(), Figures: health.Figures{Backlog: backlog, Finished: finished}}
}

func factsAt(seconds, backlog int, finished int64, newestFirst ...health.Point) health.Facts {
	return health.Facts{Work: health.Work{Now: at(seconds), Backlog: backlog, Finished: finished, History: newestFirst}}
}

// minutes returns a figure for each minute since the start, with -1 for a gap.
func minutes(facts health.Facts, figure func(Step) *float64) (values []float64) {
	for _, step := range NewPast(facts, Day{}).Steps(facts.Now.Sub(start), time.Minute) {
		value := -1.0
		if known := figure(step); known != nil {
			value = *known
		}
		values = append(values, value)
	}
	return values
}

func backlog(s Step) *float64    { return s.Backlog }
func throughput(s Step) *float64 { return s.Throughput }

func TestStandingStillIsNotAGap(t *testing.T) {
	facts := factsAt(300, 0, 600, point(200, 0, 600), point(195, 7, 0), point(0, 0, 0))
	assert.Equal(t, []float64{0, 0, 0, 7, 0}, minutes(facts, backlog))
	assert.InDeltaSlice(t, []float64{0, 0, 0, 10, 0}, minutes(facts, throughput), 1e-9)

	facts.History[1].Gap = true
	assert.Equal(t, []float64{-1, -1, -1, 7, 0}, minutes(facts, backlog))
}

func TestThePresentFollowsAGapOnlyIfNobodyWatches(t *testing.T) {
	facts := factsAt(180, 9, 0, point(0, 0, 0))
	assert.Equal(t, []float64{-1, -1, -1}, minutes(facts, backlog))
	facts.Keyspace.Attended = map[string]bool{facts.Name: true}
	assert.Equal(t, []float64{0, 0, 9}, minutes(facts, backlog))
}

func TestLostTotalsGiveNoNegativeRate(t *testing.T) {
	assert.Equal(t, []float64{0, 0}, minutes(factsAt(120, 0, 5, point(70, 0, 5), point(0, 0, 9000)), throughput))
}

func TestTheWaitOfAStuckQueueGrowsWithNoPoints(t *testing.T) {
	stuck := point(0, 3, 0)
	stuck.Oldest = stuck.At
	facts := factsAt(180, 3, 0, stuck)
	facts.OldestAge = 3 * time.Minute
	assert.Equal(t, []float64{60, 120, 180}, minutes(facts, func(s Step) *float64 { return s.WaitSeconds }))
}

func TestAMinuteKeepsItsPeak(t *testing.T) {
	minute, begun := MinuteOf(point(110, 1, 50), health.History{point(65, 900, 10), point(55, 5000, 0)})
	assert.True(t, begun)
	assert.Equal(t, []int{1, 900}, []int{minute.Backlog, minute.Peak.Backlog})
}

func TestARiseIsDatedAndTiedToADeploy(t *testing.T) {
	day := Day{
		Minutes: []Minute{{Point: point(700, 400, 0)}, {Point: point(600, 2, 0)}, {Point: point(0, 900, 0)}},
		Deploys: []Deploy{{at(5000), "later"}, {at(580), "before"}},
	}
	facts := factsAt(7900, 1000, 0, point(7000, 1000, 0))
	rise := NewPast(facts, day).Rise()
	require.NotNil(t, rise)
	assert.Equal(t, "The backlog began to build up 2h ago, 2m after a deploy.", rise.Describe(facts.Now))
	assert.Equal(t, "The backlog began to build up 15m ago or earlier.", NewPast(facts, Day{}).Rise().Describe(facts.Now))
	assert.Nil(t, NewPast(factsAt(7900, 0, 0, point(7000, 0, 0)), day).Rise())
}

func TestASteadyRateIsLevelHoweverLateItsPointsAre(t *testing.T) {
	const rate, hour = 10, 3600
	var day Day
	var points health.History
	for n, seconds := 0, 0; seconds < hour; n, seconds = n+1, seconds+[]int{5, 6, 11, 5, 25}[n%5] {
		next := point(seconds, 0, int64(rate*seconds))
		minute, begun := MinuteOf(next, points)
		if begun {
			day.Minutes = day.Minutes[1:]
		}
		day.Minutes, points = slices.Insert(day.Minutes, 0, minute), slices.Insert(points, 0, next)
	}
	steps := NewPast(factsAt(hour, 0, rate*hour, points[:80]...), day).Steps(55*time.Minute, 30*time.Second)
	require.Len(t, steps, 110)
	for _, step := range steps {
		require.InDelta(t, rate, *step.Throughput, 1e-6, step.End)
	}
}
