package main

import (
	"math"
	"slices"
	"time"
)

const (
	hpaPeriod    = 15 * time.Second
	hpaTolerance = 0.1
	// A Sidekiq process first promotes due jobs this long after it boots, and the fleet then does so this often.
	sidekiqFirstPoll = 10 * time.Second
	sidekiqPoll      = 5 * time.Second
)

// keda models KEDA's Redis list scaler and the HPA that it creates. KEDA moves
// the fleet to and from zero, and the HPA does the rest on a clock of its own.
type keda struct {
	listLength                 int
	poll, cooldown, downWindow time.Duration
	// upPods and upPercent are the scale-up policies of the HPA's `behavior`. Without one, both are zero.
	upPods, upPercent int
	// phases, if set, fixes the times of the first poll and the first HPA tick.
	phases *[2]time.Duration

	active     bool
	lastActive time.Duration
	history    []change
}

func defaultKEDA(setup) scaler {
	return &keda{listLength: 5, poll: 30 * time.Second, cooldown: 300 * time.Second, downWindow: 300 * time.Second}
}

func tunedKEDA(s setup) scaler {
	return &keda{listLength: s.slots, poll: time.Second, cooldown: 30 * time.Second, downWindow: 30 * time.Second, upPods: 100}
}

func (k *keda) attach(c *cluster) {
	phases := [2]time.Duration{c.phase(k.poll), c.phase(hpaPeriod)}
	if k.phases != nil {
		phases = *k.phases
	}
	k.history = []change{{c.now, c.replicas}}
	c.every(phases[0], k.poll, func() { k.activate(c) })
	c.every(phases[1], hpaPeriod, func() { k.scale(c) })
	c.every(c.phase(sidekiqPoll), sidekiqPoll, func() {
		if slices.ContainsFunc(c.pods, func(p *pod) bool { return p.ready && !p.draining && c.now-p.booted >= sidekiqFirstPoll }) {
			c.promote()
		}
	})
}

func (k *keda) activate(c *cluster) {
	switch {
	case len(c.list) > 0:
		k.active, k.lastActive = true, c.now
		c.resize(max(c.replicas, 1))
	case c.minPods == 0 && (!k.active || c.now-k.lastActive >= k.cooldown):
		c.resize(0)
	}
}

func (k *keda) scale(c *cluster) {
	current := c.replicas
	if current == 0 {
		return
	}
	recommended := k.recommend(len(c.list), current)
	k.history = slices.DeleteFunc(k.history, func(r change) bool { return c.now-r.at >= k.downWindow })
	k.history = append(k.history, change{c.now, recommended})
	highest := 0
	for _, r := range k.history {
		highest = max(highest, r.replicas)
	}

	target := min(highest, max(2*current, 4))
	if k.upPods > 0 {
		// A policy's period is one tick, so no earlier change counts against it.
		limit := max(current+k.upPods, int(math.Ceil(float64(current)*(1+float64(k.upPercent)/100))))
		target = min(max(current, recommended), highest, limit)
	}
	c.resize(min(max(target, c.minPods, 1), c.maxPods))
}

func (k *keda) recommend(waiting, pods int) int {
	if math.Abs(float64(waiting)/float64(k.listLength*pods)-1) <= hpaTolerance {
		return pods
	}
	return (waiting + k.listLength - 1) / k.listLength
}
