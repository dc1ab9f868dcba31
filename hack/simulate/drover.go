package main

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// heartbeat is how often a stock worker publishes its running jobs.
const heartbeat = 10 * time.Second

// drover drives the product's decision function with what its sampler would read, as often as it would.
type drover struct {
	// untimed payloads carry no enqueue time, as in Resque.
	untimed bool
	native  bool

	memory    autoscaler.Memory
	published map[*pod]beat
	// rested is the time until which the Queue is sampled only if a job waits.
	rested time.Duration
}

type beat struct {
	at   time.Duration
	jobs int
}

func (d *drover) attach(c *cluster) {
	c.promptPromotion = true
	d.published = map[*pod]beat{}
	c.every(c.phase(autoscaler.Tick), autoscaler.Tick, func() { d.tick(c) })
}

func (d *drover) tick(c *cluster) {
	if c.now < d.rested && len(c.list) == 0 {
		return
	}
	in := autoscaler.Input{
		Spec: autoscaler.Spec{
			Scaling:      config.Scaling{MinReplicas: c.minPods, MaxReplicas: c.maxPods, TargetWait: c.targetWait},
			Slots:        c.slots,
			Processes:    c.bounds(),
			DrainTimeout: c.grace,
			Native:       d.native,
		},
		Now:    time.Unix(0, 0).Add(c.now),
		Sample: d.sample(c),
		Fleet:  observe(c),
	}
	var decision autoscaler.Decision
	decision, d.memory = autoscaler.Decide(in, d.memory)
	d.rested = c.now + autoscaler.Rest(in, decision)
	costs := autoscaler.RemovalCosts(in, decision)
	for _, p := range c.pods {
		p.cost = costs[p.name]
	}
	c.resize(decision.Replicas)
	for _, size := range decision.Sizes {
		p := c.pods[slices.IndexFunc(c.pods, func(p *pod) bool { return p.name == size.Worker })]
		c.tell(p, size.Run)
		if size.Reserve > 0 {
			c.reserve(p, size.Reserve)
		}
	}
}

func (d *drover) sample(c *cluster) *sampling.Sample {
	sample := &sampling.Sample{Backlog: len(c.list), InFlight: map[string]int{}, Longest: map[string]time.Duration{}}
	if len(c.list) > 0 && !d.untimed {
		sample.OldestAge = c.now - c.jobs[c.list[0]].arrival
	}
	if !d.native {
		sample.Finished, sample.Worked = int64(c.finished), c.worked
	}
	if c.bounds().Elastic() {
		sample.Capacity = map[string]capacity.Report{}
	}
	for _, p := range c.pods {
		if c.bounds().Elastic() && p.ready {
			sample.Capacity[p.name] = p.report(c.slots)
		}
		if jobs := d.inFlight(c, p); jobs > 0 {
			sample.InFlight[p.name] = jobs
			for _, r := range p.jobs {
				sample.Longest[p.name] = max(sample.Longest[p.name], c.now-r.started-d.ageLag())
			}
		}
	}
	// The sets are read once a second, so the far end of the horizon can be missing.
	horizon := c.now.Truncate(time.Second) + autoscaler.Lead(d.memory.Learned.StartTime)
	for i := c.arrived; i < len(c.jobs) && c.jobs[i].scheduled && c.jobs[i].arrival <= horizon; i++ {
		sample.Due = append(sample.Due, sampling.Due{In: c.jobs[i].arrival - c.now, Jobs: 1})
	}
	return sample
}

// ageLag is how late the sampler can learn of a running job's start.
func (d *drover) ageLag() time.Duration {
	if d.native {
		return heartbeat
	}
	return time.Second
}

func (d *drover) inFlight(c *cluster, p *pod) int {
	if !d.native || !p.ready {
		return len(p.jobs)
	}
	last, ok := d.published[p]
	switch {
	case !ok:
		last = beat{at: p.booted}
	case c.now-last.at >= heartbeat:
		last = beat{c.now, len(p.jobs)}
	}
	d.published[p] = last
	return last.jobs
}

func observe(c *cluster) autoscaler.FleetState {
	state := autoscaler.FleetState{Desired: c.replicas, Workers: make([]autoscaler.Worker, len(c.pods))}
	for i, p := range c.pods {
		worker := &state.Workers[i]
		worker.Name = p.name
		if c.bounds().Elastic() {
			worker.Room = autoscaler.Room{Bounds: c.bounds(), Requested: p.requested, Reserved: p.reserved, Refusal: p.refusal}
		}
		switch {
		case p.draining:
			worker.Phase = autoscaler.Draining
		case p.ready:
			// Kubernetes records these times in whole seconds.
			worker.Phase, worker.StartTime = autoscaler.Ready, (p.booted - p.created).Round(time.Second)
		}
	}
	return state
}
