package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

type job struct {
	arrival, duration time.Duration
	// scheduled jobs sit in Redis, in view, until their arrival time.
	scheduled bool
}

type workload struct {
	name string
	// targetWait, if set, replaces the default.
	targetWait time.Duration
	jobs       func(*rand.Rand) []job
}

// standard are the workloads of the published comparison.
var standard = []workload{
	{name: "steady", jobs: func(r *rand.Rand) []job { return flow(r, 1200, constant(50), varied(r, 2)) }},
	{name: "wave", jobs: func(r *rand.Rand) []job { return flow(r, 1800, wave(5, 75, 600), varied(r, 2)) }},
	{name: "burst", jobs: func(r *rand.Rand) []job { return batches(r, 6, 300, 2000, constant(1)) }},
	{name: "sparse", jobs: func(r *rand.Rand) []job { return flow(r, 3600, constant(0.1), varied(r, 2)) }},
	{name: "long", targetWait: 30 * time.Second, jobs: func(r *rand.Rand) []job { return flow(r, 3600, constant(0.2), varied(r, 300)) }},
}

// further are other shapes and scales, to show where the comparison holds and where it does not.
var further = []workload{
	{name: "fast", jobs: func(r *rand.Rand) []job { return flow(r, 300, constant(600), varied(r, 0.05)) }},
	{name: "slow", jobs: func(r *rand.Rand) []job { return flow(r, 1800, constant(4), varied(r, 20)) }},
	{name: "light", jobs: func(r *rand.Rand) []job { return flow(r, 1800, constant(8), varied(r, 1.5)) }},
	{name: "steps", jobs: func(r *rand.Rand) []job { return flow(r, 1800, steps(r, 120, 100), varied(r, 1.5)) }},
	{name: "spikes", jobs: func(r *rand.Rand) []job { return flow(r, 1800, spikes(r, 2, 80), varied(r, 1)) }},
	{name: "cron", jobs: func(r *rand.Rand) []job { return batches(r, 20, 60, 400, varied(r, 0.5)) }},
	{name: "herd", jobs: func(r *rand.Rand) []job { return batches(r, 30, 60, 600, constant(1)) }},
	{name: "mixed", jobs: func(r *rand.Rand) []job {
		return merge(flow(r, 1800, constant(30), varied(r, 0.2)), flow(r, 1800, constant(0.3), varied(r, 90)))
	}},
	{name: "scheduled", jobs: func(r *rand.Rand) []job { return scheduled(batches(r, 6, 300, 1000, varied(r, 1))) }},
	{name: "long-batch", targetWait: 30 * time.Second, jobs: func(r *rand.Rand) []job { return batches(r, 3, 1800, 100, varied(r, 600)) }},
	{name: "rare", jobs: func(r *rand.Rand) []job { return flow(r, 7200, constant(1.0/120), varied(r, 2)) }},
}

// A curve gives a rate or a duration, in seconds, for a moment of the run.
type curve func(at float64) float64

func constant(value float64) curve { return func(float64) float64 { return value } }

func wave(low, high, period float64) curve {
	return func(at float64) float64 { return low + (high-low)*(1-math.Cos(2*math.Pi*at/period))/2 }
}

// steps jumps to a random level at each period.
func steps(r *rand.Rand, period, highest float64) curve {
	var level, until float64
	return func(at float64) float64 {
		if at >= until {
			level, until = highest*r.Float64(), until+period
		}
		return level
	}
}

// spikes is high for about 15 s in every 100.
func spikes(r *rand.Rand, low, high float64) curve {
	level, until := high, 0.0
	return func(at float64) float64 {
		switch {
		case at < until:
		case level == high:
			level, until = low, at+85*r.ExpFloat64()
		default:
			level, until = high, at+15*r.ExpFloat64()
		}
		return level
	}
}

// varied is log-normal, with about nineteen values in twenty between a third of the mean and two and a half times it.
func varied(r *rand.Rand, mean float64) curve {
	const sigma = 0.5
	return func(float64) float64 { return mean * math.Exp(sigma*r.NormFloat64()-sigma*sigma/2) }
}

// flow is a Poisson process.
func flow(r *rand.Rand, length float64, rate, duration curve) []job {
	var jobs []job
	for second := 0.0; second < length; second++ {
		perSecond := rate(second)
		for at := second + r.ExpFloat64()/perSecond; at < second+1; at += r.ExpFloat64() / perSecond {
			jobs = append(jobs, job{arrival: seconds(at), duration: seconds(duration(at))})
		}
	}
	return jobs
}

// batches pushes size jobs at once in each period, a little late by chance.
func batches(r *rand.Rand, count int, period float64, size int, duration curve) []job {
	var jobs []job
	for i := range count {
		at := 30 + period*(float64(i)+r.Float64()/10)
		for range size {
			jobs = append(jobs, job{arrival: seconds(at), duration: seconds(duration(at))})
		}
	}
	return jobs
}

func scheduled(jobs []job) []job {
	for i := range jobs {
		jobs[i].scheduled = true
	}
	return jobs
}

func merge(lists ...[]job) []job {
	jobs := slices.Concat(lists...)
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
	return jobs
}

func seconds(value float64) time.Duration { return time.Duration(value * float64(time.Second)) }
