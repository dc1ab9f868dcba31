package main

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

var variants = map[string]drover{"sidekiq": {}, "resque": {untimed: true}, "native": {untimed: true, native: true}}

func TestDroverHalvesTheWaitOnFewerPods(t *testing.T) {
	fromZero := defaults
	fromZero.minPods = 0
	for _, s := range []setup{defaults, fromZero} {
		var all []comparison
		for _, w := range standard {
			c := compare(s, w, drover{}, 2)
			assert.LessOrEqual(t, c.drover.p95(), c.tuned.p95()/2, w.name)
			assert.LessOrEqual(t, c.costRatio(), 1.3, w.name)
			assert.Zero(t, c.drover.interrupted+c.drover.unfinished, w.name)
			all = append(all, c)
		}
		assert.LessOrEqual(t, meanCostRatio(all), 0.7)
	}
}

func TestTheMeasuredBurst(t *testing.T) {
	for _, ours := range []drover{{}, {untimed: true}} {
		got := simulate(measured, push(2000, time.Second), &ours, 1)
		assert.Equal(t, 20, got.changes[0].replicas)
		assert.LessOrEqual(t, got.changes[0].at, autoscaler.Tick)
		assert.Less(t, got.p95(), 14.0)
		assert.Less(t, got.processSeconds, 450.0)
	}
}

func TestLongJobsRunOnceEvenWithAShortGrace(t *testing.T) {
	jobs := merge(push(1, 90*time.Second), flow(rand.New(rand.NewPCG(1, 0)), 900, wave(0.01, 0.5, 600), constant(90)))
	for name, ours := range variants {
		got := simulate(measured, jobs, &ours, 1)
		assert.Zero(t, got.interrupted+got.unfinished, name)
	}
}

func TestAShrinkSparesRareLongJobsAmongShortOnes(t *testing.T) {
	// The long jobs start on different pods at the peak, and the load falls away while they run.
	jobs := flow(rand.New(rand.NewPCG(1, 0)), 600, wave(5, 150, 600), constant(1))
	for n := range 4 {
		jobs = merge(jobs, []job{{arrival: time.Duration(290+n) * time.Second, duration: 10 * time.Minute}})
	}
	got := simulate(measured, jobs, &drover{}, 1)
	assert.Zero(t, got.interrupted+got.unfinished)
}

func TestAScheduledJobFindsItsPodReady(t *testing.T) {
	for _, start := range []time.Duration{time.Second, 5 * time.Second, 30 * time.Second} {
		s := measured
		s.start = start
		// The first job teaches the start time.
		got := simulate(s, []job{{duration: time.Second}, {arrival: time.Hour, duration: time.Second, scheduled: true}}, &drover{}, 1)
		assert.Zero(t, got.waits[1], "start %s", start)
		assert.Less(t, got.processSeconds, 30+4*start.Seconds(), "start %s", start)
	}
}

func TestUnmeasuredExtremesGetASensibleFleet(t *testing.T) {
	s := defaults
	s.minPods = 0
	for name, ours := range variants {
		long := simulate(s, push(100, 10*time.Minute), new(ours), 1)
		assert.Less(t, long.p95(), 30.0, name)
		assert.Less(t, long.processSeconds, 1.25*100*600/10, name)
	}
	tiny := simulate(s, push(200_000, time.Millisecond), &drover{}, 1)
	assert.Less(t, tiny.p95(), 7.0)
	assert.Less(t, tiny.processSeconds, 700.0)
}

func TestARestartInMidBurstCostsNoWait(t *testing.T) {
	run := func(restart bool) result {
		c, ours := newCluster(measured, push(6000, time.Second), 1), &drover{}
		ours.attach(c)
		if restart {
			c.after(12*time.Second, func() { ours.memory = autoscaler.Memory{} })
		}
		c.runWhile(func() bool { return c.now < 2*time.Minute })
		require.Zero(t, c.replicas)
		return c.close()
	}
	restarted := run(true)
	assert.Equal(t, 20, restarted.podStarts)
	assert.Equal(t, slices.Max(run(false).waits), slices.Max(restarted.waits))
}
