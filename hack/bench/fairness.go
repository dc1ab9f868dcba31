package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// floodKey is the tenant that pushes too much.
const floodKey = 0

func (l *lab) withFairness(weights map[string]int) config.Worker {
	cfg := l.config(config.Sidekiq)
	cfg.Settings.Fairness = config.Fairness{Key: "args.2", Weights: weights}
	return cfg
}

func fairness(l *lab) []figure {
	return slices.Concat(behindAFlood(l), shareOfSlots(l, 1, 1), shareOfSlots(l, 1, 3), shareOfSlots(l, 3, 1))
}

// behindAFlood has a hundred other tenants push single jobs, from the moment at which a million of one's arrive.
func behindAFlood(l *lab) []figure {
	const flood, others, jobTime = 1_000_000, 1500, 50 * time.Millisecond
	l.reset()
	cfg := l.withFairness(nil)
	workers := l.fleet(cfg, 2)
	defer workers.kill()
	// Renaming a list makes all of it arrive at once.
	l.fill(cfg, flood, func(int) format.Spec {
		spec := keyedSleep(jobTime, time.Unix(0, 0), floodKey)
		spec.List = "flood"
		return spec
	})
	list := keysOf(cfg).List(format.DefaultList)
	check(l.redis.Rename(ctx, keysOf(cfg).List("flood").Key, list.Key).Err())
	push := func(n int) { l.fill(cfg, 1, func(int) format.Spec { return keyedSleep(jobTime, time.Now(), 1+n%100) }) }
	push(0)
	standing := await(time.Millisecond, func() bool { return l.size(list) == 0 })
	for n := range others {
		time.Sleep(10 * time.Millisecond)
		push(n)
	}
	pushed := time.Now()
	time.Sleep(time.Second)

	spans := workers.spans()
	light := slices.DeleteFunc(slices.Clone(spans), func(s span) bool { return s.key == floodKey })
	var extra []float64
	for _, s := range light[1:] {
		extra = append(extra, milliseconds(s.start.Sub(firstEndAfter(spans, s.due))))
	}
	return []figure{
		{"a million jobs pushed at once delay another tenant by", light[0].start.Sub(light[0].due).Seconds(), "s"},
		{"behind the standing flood: others' jobs that ran", float64(len(extra)), fmt.Sprint("of ", others)},
		{"  their p99 wait", quantile(startDelays(light[1:]), 0.99), "ms"},
		{"  beyond the wait for a free slot", quantile(extra, 0.99), "ms"},
		{"  slot use", 100 * busyBetween(spans, standing, pushed) / (2 * slots), "%"},
	}
}

func firstEndAfter(spans []span, t time.Time) (first time.Time) {
	for _, s := range spans {
		if s.end.After(t) && (first.IsZero() || s.end.Before(first)) {
			first = s.end
		}
	}
	return first
}

// shareOfSlots gives one worker a tenant of 10 s jobs and one of 50 ms jobs, which both have more than it can do.
func shareOfSlots(l *lab, slowWeight, quickWeight int) []figure {
	const slow, quick, slowTime, measured = 1, 2, 10 * time.Second, 40 * time.Second
	l.reset()
	cfg := l.withFairness(map[string]int{fmt.Sprint(slow): slowWeight, fmt.Sprint(quick): quickWeight})
	l.fill(cfg, 500, func(int) format.Spec { return keyedSleep(slowTime, time.Unix(0, 0), slow) })
	l.fill(cfg, 50_000, func(int) format.Spec { return keyedSleep(50*time.Millisecond, time.Unix(0, 0), quick) })
	workers := l.fleet(cfg, 1)
	defer workers.kill()
	time.Sleep(measured + slowTime)

	spans := workers.spans()
	from, tenants := spans[0].start, byKey(spans)
	slowSlots, quickSlots := busyBetween(tenants[slow], from, from.Add(measured)), busyBetween(tenants[quick], from, from.Add(measured))
	name := fmt.Sprintf("10 s jobs against 50 ms jobs, weights %d to %d", slowWeight, quickWeight)
	return []figure{{name + ": the slow tenant's slot time", 100 * slowSlots / (slowSlots + quickSlots), "%"}}
}
