package main

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowBoot has the conditions of the published comparison of elastic pods.
func slowBoot(refused float64) setup {
	s := defaults
	s.start, s.maxPods, s.processes, s.refused = 40*time.Second, 5, 10, refused
	return s
}

// compareEach also checks what holds however many resizes are refused.
func compareEach(t *testing.T, s setup, names string, seeds int) (all []comparison) {
	workloads, err := selectWorkloads(names)
	require.NoError(t, err)
	for _, w := range workloads {
		c := compare(s, w, drover{}, seeds)
		assert.Zero(t, c.drover.interrupted+c.drover.unfinished+c.drover.overcommitted, w.name)
		all = append(all, c)
	}
	return all
}

func TestElasticPodsAnswerInSecondsForLess(t *testing.T) {
	all := compareEach(t, slowBoot(0), "standard,herd,spikes,scheduled", 1)
	for _, c := range all {
		assert.LessOrEqual(t, c.drover.p95(), max(defaults.targetWait.Seconds(), c.tuned.p95()/3), c.name)
		assert.LessOrEqual(t, c.costRatio(), 1.15, c.name)
	}
	assert.LessOrEqual(t, meanCostRatio(all), 0.6)
}

// KEDA rarely adds a second pod for these, so a second process has to be as rare.
func TestAFlowThatNearlyFillsOneProcessCostsLittleMore(t *testing.T) {
	for _, flowOf := range []struct{ slots, jobTime float64 }{{9, 1}, {7, 4}} {
		w := workload{jobs: func(r *rand.Rand) []job {
			return flow(r, 1800, constant(flowOf.slots/flowOf.jobTime), varied(r, flowOf.jobTime))
		}}
		c := compare(slowBoot(0), w, drover{}, 3)
		assert.LessOrEqual(t, c.drover.p95(), defaults.targetWait.Seconds(), flowOf)
		assert.LessOrEqual(t, c.costRatio(), 1.15, flowOf)
	}
}

// One seed can hold a long run of refusals, so this has the five of the published figures.
func TestHalfOfTheResizesStillHalveTheWait(t *testing.T) {
	for _, c := range compareEach(t, slowBoot(0.5), "burst,spikes", 5) {
		assert.LessOrEqual(t, c.drover.p95(), c.tuned.p95()/2, c.name)
	}
}

func TestRefusedResizesLeaveThePlainFleet(t *testing.T) {
	s := slowBoot(1)
	s.maxPods = 50
	for _, c := range compareEach(t, s, "burst,herd,scheduled", 1) {
		assert.LessOrEqual(t, c.drover.p95(), c.other.p95()+0.5, c.name)
		assert.LessOrEqual(t, c.drover.processSeconds, 1.05*c.other.processSeconds, c.name)
	}
}
