package main

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// setup is what every contender shares.
type setup struct {
	slots, minPods, maxPods int
	// A pod is ready after start, plus crowding for each other pod created with it.
	start, crowding time.Duration
	// A removed pod's jobs get grace, and the pod is gone stop after the last has ended.
	grace, stop time.Duration
	targetWait  time.Duration
	// A pod starts with one process, and can grow to processes. A resize takes resizing, and a share of those that grow are refused.
	processes int
	resizing  time.Duration
	refused   float64
}

// scaler is a contender. It sets its own timers on the cluster.
type scaler interface{ attach(*cluster) }

type pod struct {
	name            string
	created, booted time.Duration
	ready, draining bool
	// jobs has the runs under way, by serial number.
	jobs map[int]attempt
	// cost orders the ready pods for removal, lowest first.
	cost int
	elastic
}

type attempt struct {
	index   int
	started time.Duration
}

// cluster is a discrete-event model of one Redis list and one Deployment.
type cluster struct {
	setup
	rng    *rand.Rand
	now    time.Duration
	events eventQueue
	serial int

	jobs []job
	// arrived is the number of jobs whose time has come; overdue are the scheduled ones among them not yet promoted.
	arrived int
	overdue []int
	list    []int
	// promptPromotion is true if something outside the fleet promotes due jobs.
	promptPromotion bool

	pods []*pod
	// idle has an entry for each free slot, longest idle first, as Redis serves blocked clients.
	idle     []*process
	replicas int

	finished int
	worked   time.Duration
	result
}

// overtime is how long past its last arrival a run may go on.
const overtime = 2 * time.Hour

// simulate runs a workload until its jobs are done and the fleet is back at its minimum.
func simulate(s setup, jobs []job, contender scaler, seed uint64) result {
	c := newCluster(s, jobs, seed)
	contender.attach(c)
	end := jobs[len(jobs)-1].arrival + overtime
	c.runWhile(func() bool { return c.now < end && (c.finished < len(jobs) || c.reserved() > s.minPods) })
	return c.close()
}

func newCluster(s setup, jobs []job, seed uint64) *cluster {
	c := &cluster{setup: s, jobs: jobs, rng: rand.New(rand.NewPCG(seed, 1))}
	c.waits = slices.Repeat([]time.Duration{-1}, len(jobs))
	c.now = -s.start - time.Duration(s.minPods)*s.crowding // The minimum fleet is ready from the outset.
	c.resize(s.minPods)
	c.now, c.changes = 0, nil
	c.awaitArrival()
	c.every(0, time.Second, func() { c.timeline = append(c.timeline, point{len(c.list), c.reserved()}) })
	return c
}

func (c *cluster) runWhile(more func() bool) {
	for more() {
		next := heap.Pop(&c.events).(event)
		c.processSeconds += float64(c.reserved()) * (next.at - c.now).Seconds()
		c.now = next.at
		next.run()
	}
}

// close charges each job that never finished with the whole of its wait so far.
func (c *cluster) close() result {
	for i, wait := range c.waits {
		if wait < 0 {
			c.waits[i] = c.now - c.jobs[i].arrival
		}
	}
	c.unfinished = len(c.jobs) - c.finished
	return c.result
}

func (c *cluster) after(delay time.Duration, run func()) {
	c.serial++
	heap.Push(&c.events, event{c.now + delay, c.serial, run})
}

func (c *cluster) every(first, period time.Duration, run func()) {
	c.after(first, func() {
		run()
		c.every(period, period, run)
	})
}

// phase is a random offset for a timer.
func (c *cluster) phase(period time.Duration) time.Duration {
	return time.Duration(c.rng.Int64N(int64(period)))
}

func (c *cluster) awaitArrival() {
	if c.arrived == len(c.jobs) {
		return
	}
	c.after(c.jobs[c.arrived].arrival-c.now, func() {
		for ; c.arrived < len(c.jobs) && c.jobs[c.arrived].arrival <= c.now; c.arrived++ {
			if c.jobs[c.arrived].scheduled && !c.promptPromotion {
				c.overdue = append(c.overdue, c.arrived)
			} else {
				c.list = append(c.list, c.arrived)
			}
		}
		c.dispatch()
		c.awaitArrival()
	})
}

func (c *cluster) promote() {
	c.list, c.overdue = append(c.list, c.overdue...), nil
	c.dispatch()
}

func (c *cluster) dispatch() {
	for len(c.list) > 0 && len(c.idle) > 0 {
		free := c.idle[0]
		c.idle = c.idle[1:]
		free.offered--
		if !free.pod.draining && !free.finishing {
			c.startJob(free, c.list[0])
			c.list = c.list[1:]
		}
	}
}

func (c *cluster) startJob(runner *process, index int) {
	c.serial++
	runner.jobs++
	p, run, started, j := runner.pod, c.serial, c.now, c.jobs[index]
	p.jobs[run] = attempt{index, started}
	c.after(j.duration, func() {
		if _, running := p.jobs[run]; !running {
			return
		}
		delete(p.jobs, run)
		runner.jobs--
		c.waits[index] = started - j.arrival
		c.finished, c.worked = c.finished+1, c.worked+j.duration
		if p.draining {
			c.exitIfIdle(p)
			return
		}
		c.offerSlots(runner)
	})
}

// resize does what a ReplicaSet does: it removes unready pods first, then the cheapest, then the newest.
func (c *cluster) resize(replicas int) {
	if replicas == c.replicas {
		return
	}
	added := replicas - c.replicas
	for range added {
		c.create(c.start + time.Duration(added-1)*c.crowding)
	}
	live := slices.DeleteFunc(slices.Clone(c.pods), func(p *pod) bool { return p.draining })
	slices.SortStableFunc(live, func(a, b *pod) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.created, a.created))
	})
	for _, p := range live[:len(live)-replicas] {
		c.drain(p)
	}
	c.replicas = replicas
	c.changes = append(c.changes, change{c.now, replicas})
}

func (p *pod) rank() int {
	if !p.ready {
		return -1
	}
	return p.cost
}

func (c *cluster) create(startTime time.Duration) {
	c.podStarts++
	p := &pod{name: strconv.Itoa(c.podStarts), created: c.now, jobs: map[int]attempt{}, elastic: elastic{requested: 1, reserved: 1, wanted: 1}}
	c.pods = append(c.pods, p)
	c.after(startTime, func() {
		p.ready, p.booted = true, c.now
		c.keepToCount(p)
	})
}

func (c *cluster) drain(p *pod) {
	p.draining = true
	c.exitIfIdle(p)
	c.after(c.grace, func() {
		if len(p.jobs) == 0 {
			return
		}
		var cut []int
		for _, running := range p.jobs {
			cut = append(cut, running.index)
		}
		slices.Sort(cut)
		clear(p.jobs)
		c.list, c.interrupted = append(cut, c.list...), c.interrupted+len(cut)
		c.exitIfIdle(p)
		c.dispatch()
	})
}

func (c *cluster) exitIfIdle(p *pod) {
	if len(p.jobs) == 0 {
		c.after(c.stop, func() { c.pods = slices.DeleteFunc(c.pods, func(other *pod) bool { return other == p }) })
	}
}
