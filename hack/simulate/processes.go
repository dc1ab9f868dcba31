package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
)

const (
	// countLag is how long a worker takes to read a new count and fork for it.
	countLag = 300 * time.Millisecond
	// refusalLag is how long a refusal takes. A kubelet's showed within 0.1 s.
	refusalLag = 300 * time.Millisecond
)

// elastic is the part of a pod that changes with its number of processes.
type elastic struct {
	// requested is in the pod's spec, and reserved in its status. Both count processes.
	requested, reserved int
	refusal             string
	// requests numbers them, so that an answer to one that has been replaced is dropped.
	requests int
	// told is the count in Redis, and wanted the one that the worker has read.
	told, wanted int
	processes    []*process
}

type process struct {
	pod *pod
	// offered counts its entries among the idle slots.
	jobs, offered int
	finishing     bool
}

func (s setup) bounds() config.Processes { return config.Processes{Min: 1, Max: max(s.processes, 1)} }

// reserved is what the fleet costs. Like the scheduler, it counts the larger of a pod's spec and status.
func (c *cluster) reserved() (processes int) {
	for _, p := range c.pods {
		processes += max(p.requested, p.reserved)
	}
	return processes
}

// reserve resizes a pod. Each request to grow is refused or granted by chance.
func (c *cluster) reserve(p *pod, processes int) {
	c.resizes++
	p.requests++
	p.requested, p.refusal = processes, ""
	request, refused, delay := p.requests, processes > p.reserved && c.rng.Float64() < c.refused, c.resizing
	if refused {
		delay = refusalLag
	}
	c.after(delay, func() {
		switch {
		case request != p.requests:
		case refused:
			p.refusal = "The node has no room."
		default:
			p.reserved = processes
			c.checkRoom(p)
		}
	})
}

func (c *cluster) checkRoom(p *pod) {
	if len(p.processes) > min(p.requested, p.reserved) {
		c.overcommitted++
	}
}

func (c *cluster) tell(p *pod, processes int) {
	if processes != p.told {
		p.told = processes
		c.after(countLag, func() {
			p.wanted = processes
			c.keepToCount(p)
		})
	}
}

// keepToCount has the busiest processes serve, forks any that are missing, and lets the rest finish their jobs.
func (c *cluster) keepToCount(p *pod) {
	if p.draining {
		return
	}
	for len(p.processes) < p.wanted {
		p.processes = append(p.processes, &process{pod: p})
	}
	c.checkRoom(p)
	slices.SortStableFunc(p.processes, func(a, b *process) int { return cmp.Compare(b.jobs, a.jobs) })
	for i, each := range p.processes {
		each.finishing = i >= p.wanted
	}
	for _, each := range slices.Clone(p.processes) {
		c.offerSlots(each)
	}
}

// offerSlots gives a process more jobs, or ends it if it has finished its last.
func (c *cluster) offerSlots(to *process) {
	if to.finishing {
		if to.jobs == 0 {
			to.pod.processes = slices.DeleteFunc(to.pod.processes, func(other *process) bool { return other == to })
		}
		return
	}
	for ; to.jobs+to.offered < c.slots; to.offered++ {
		c.idle = append(c.idle, to)
	}
	c.dispatch()
}

func (p *pod) report(slots int) capacity.Report {
	usable := p.wanted * slots
	for _, each := range p.processes {
		if each.finishing {
			usable += each.jobs
		}
	}
	return capacity.Report{
		Slots:     capacity.Slots{Usable: usable},
		Processes: capacity.Processes{Wanted: p.wanted, Existing: len(p.processes)},
	}
}
