package main

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// measured is the two-core cluster on which KEDA 2.20.2 was run with Sidekiq: one
// pod started in under a second and twenty in four, and jobs got 25 s to end.
var measured = setup{
	slots: 10, maxPods: 20, targetWait: 5 * time.Second,
	start: 800 * time.Millisecond, crowding: 170 * time.Millisecond, grace: 25 * time.Second, stop: defaults.stop,
}

func push(count int, duration time.Duration) []job {
	return slices.Repeat([]job{{duration: duration}}, count)
}

// phased fixes a KEDA's first poll and first HPA tick. Its listLength is 10, as in the measured runs.
func phased(contender scaler, poll, hpa float64) *keda {
	k := contender.(*keda)
	k.listLength, k.phases = 10, &[2]time.Duration{seconds(poll), seconds(hpa)}
	return k
}

// watch runs a contender for a fixed time.
func watch(s setup, jobs []job, contender scaler, length time.Duration) *cluster {
	c := newCluster(s, jobs, 1)
	contender.attach(c)
	c.runWhile(func() bool { return c.now < length })
	return c
}

func sizes(changes []change) []int {
	var all []int
	for _, c := range changes {
		all = append(all, c.replicas)
	}
	return all
}

// withBehavior is default KEDA with an empty `behavior`, which brings the HPA's documented policies.
func withBehavior() scaler {
	k := defaultKEDA(defaults).(*keda)
	k.upPods, k.upPercent = 4, 100
	return k
}

func TestHPARecommendation(t *testing.T) {
	for waiting, want := range map[int]int{21: 4, 23: 5, 17: 4, 14: 3, 0: 0} {
		assert.Equal(t, want, defaultKEDA(defaults).(*keda).recommend(waiting, 4), "%d waiting", waiting)
	}
}

func TestKEDAClimbsFromZero(t *testing.T) {
	s := setup{slots: 5, maxPods: 100, grace: time.Hour}
	stock := watch(s, push(10_000, time.Hour), defaultKEDA(s), 3*time.Minute).changes
	require.Equal(t, []int{1, 4, 8, 16, 32, 64, 100}, sizes(stock))
	assert.InDelta(t, 15, stock[0].at.Seconds(), 15)
	assert.InDelta(t, 97.5, stock[6].at.Seconds(), 22.5)
	assert.Equal(t, []int{1, 5, 10, 20, 40, 80, 100}, sizes(watch(s, push(10_000, time.Hour), withBehavior(), 3*time.Minute).changes))
}

func TestOneLargeSampleKeepsTheDefaultHPADoubling(t *testing.T) {
	s := setup{slots: 5, minPods: 1, maxPods: 100, start: time.Second}
	run := func(contender scaler) []change {
		k := contender.(*keda)
		k.phases = &[2]time.Duration{0, time.Millisecond}
		return watch(s, push(505, 10*time.Millisecond), k, 10*time.Minute).changes
	}
	stock := run(defaultKEDA(s))
	require.Equal(t, []int{4, 8, 16, 32, 64, 100, 1}, sizes(stock))
	assert.InDelta(t, 300, stock[6].at.Seconds(), 0.01)
	assert.Equal(t, []int{5, 1}, sizes(run(withBehavior())))
}

func TestKEDARemovesThePodOfALongJob(t *testing.T) {
	changes := watch(measured, push(1, 20*time.Minute), defaultKEDA(measured), 7*time.Minute).changes
	assert.Zero(t, changes[1].replicas)
	assert.InDelta(t, 315, (changes[1].at - changes[0].at).Seconds(), 15)
}

func TestDefaultKEDAMatchesItsMeasuredRuns(t *testing.T) {
	for name, run := range map[string]struct {
		jobs                int
		poll, hpa           float64
		sizes               []int
		times               []float64
		p95, processSeconds float64
	}{
		"poll at 15 s": {2000, 15, 16, []int{1, 4, 8, 16, 20, 0}, []float64{15, 16, 31, 46, 61, 345}, 47.2, 6155},
		"poll at 28 s": {2000, 28, 12.9, []int{1, 4, 8, 16, 20, 0}, []float64{28, 43, 58, 73, 88, 358}, 73.3, 5885},
		"200 jobs":     {200, 3, 3.1, []int{1, 4, 8, 16, 20, 0}, []float64{3, 3, 18, 33, 48, 303}, 8.5, 5567},
	} {
		t.Run(name, func(t *testing.T) {
			got := simulate(measured, push(run.jobs, time.Second), phased(defaultKEDA(measured), run.poll, run.hpa), 1)
			// When both loops act in the same second, the measurement shows only the outcome.
			got.changes = slices.DeleteFunc(got.changes, func(c change) bool {
				return c.replicas > 0 && c.at > seconds(run.times[5]-1)
			})
			require.Equal(t, run.sizes, sizes(got.changes))
			for i, at := range run.times {
				assert.InDelta(t, at, got.changes[i].at.Seconds(), 0.5)
			}
			assert.InEpsilon(t, run.p95, got.p95(), 0.06)
			assert.InEpsilon(t, run.processSeconds, got.processSeconds, 0.02)
		})
	}
}

func TestTunedKEDAMatchesItsMeasuredRuns(t *testing.T) {
	// The HPA's tick came from 2 s to 15 s after the push.
	for hpa, p95 := range map[float64]float64{2.5: 15.2, 14.9: 27.0} {
		got := simulate(measured, push(2000, time.Second), phased(tunedKEDA(measured), 0.5, hpa), 1)
		require.Equal(t, []int{1, 20, 1, 0}, sizes(got.changes))
		assert.Equal(t, 30*time.Second, got.changes[2].at-got.changes[1].at)
		assert.InDelta(t, 51.5, got.changes[3].at.Seconds(), 7)
		assert.InEpsilon(t, p95, got.p95(), 0.08)
		assert.InEpsilon(t, 676, got.processSeconds, 0.03)
	}
}

func TestTunedKEDANeverFinishesA90SecondJob(t *testing.T) {
	c := watch(measured, push(1, 90*time.Second), tunedKEDA(measured), 697*time.Second)
	assert.Zero(t, c.finished)
	assert.InDelta(t, 13, c.interrupted, 1)
}

func TestKEDANeverRunsAJobScheduledAtZero(t *testing.T) {
	c := watch(measured, []job{{arrival: 20 * time.Second, scheduled: true}}, tunedKEDA(measured), 695*time.Second)
	assert.Zero(t, c.finished)
	assert.Zero(t, c.podStarts)
}

func TestARunRepeats(t *testing.T) {
	run := func() result {
		return simulate(defaults, standard[2].jobs(rand.New(rand.NewPCG(1, 0))), &drover{}, 1)
	}
	assert.Equal(t, run(), run())
}
