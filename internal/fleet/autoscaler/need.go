package autoscaler

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/drover-queue/drover/internal/redis/sampling"
)

const (
	// flowMargin is the margin over the slots that a steady flow fills.
	flowMargin = 1.1
	// targetShare is the share of the target wait to plan for, since job times vary.
	targetShare = 0.8
	// minWorkShare is the least that a new pod should have to work, as a share of
	// its start time. More pods than that would cost much and gain little.
	minWorkShare = 0.2
	// unpromotedAfter is how long a job can be overdue before it is plain that more pods will not promote it.
	unpromotedAfter = 30 * time.Second
	// drainMargin is how many mean job times must fit in the drain timeout for a busy pod to be removed.
	drainMargin = 5
)

// unit is what a fleet is sized in: pods or, where they fork their app, also processes.
type unit struct {
	noun  string
	slots int
	// serving counts those that have been asked for, without the lost ones, which are added to the need afterwards.
	serving int
	// starting is how many of them have yet to take jobs, and startedAgo how long they have had.
	starting              int
	startTime, startedAgo float64
	lead                  time.Duration
}

// need is a number of units and its grounds.
type need struct {
	count  int
	reason string
}

// workload is a Queue's work as the sizing rules see it. Times are in seconds.
type workload struct {
	Input
	meter
	fleetCapacity
	unit                         unit
	arrivalRate, jobTime, target float64
	// measuredJobTime is zero while jobTime is only assumed.
	measuredJobTime time.Duration
	// waited is how long the oldest job has waited.
	waited float64
}

// workload is sized in pods.
func (m meter) workload(in Input, learned sampling.Learned) workload {
	w := workload{
		Input:           in,
		meter:           m,
		fleetCapacity:   capacityOf(in),
		jobTime:         m.jobTime(learned.JobTime),
		target:          targetShare * in.Scaling.TargetWait.Seconds(),
		measuredJobTime: learned.JobTime,
		waited:          cmp.Or(in.Sample.OldestAge.Seconds(), float64(m.backlogAge)),
	}
	w.unit = unit{
		noun: "pod", slots: in.podSlots(), serving: in.Fleet.Desired - w.lostPods, starting: m.starting,
		startTime: cmp.Or(learned.StartTime, assumedStartTime).Seconds(), startedAgo: float64(m.startingAge), lead: Lead(learned.StartTime),
	}
	if !in.Native {
		w.arrivalRate = m.arrivals.sustained()
	}
	return w
}

// Lead is how long before a job falls due that its pod is started, given the measured start time or zero.
func Lead(startTime time.Duration) time.Duration {
	return cmp.Or(startTime, assumedStartTime)*3/2 + 3*time.Second
}

// need is the largest of the fleets that the flow, the backlog and the jobs about to fall due call for.
func (w workload) need() need {
	most := need{reason: "No jobs are waiting, running or about to fall due."}
	if w.Sample.Held > 0 {
		most.reason = "Every waiting job is held by a limit rule, so no " + w.unit.noun + " could start one."
	}
	consider := func(count int, grounds func() string) {
		if count > most.count {
			most = w.unit.takes(count, grounds())
		}
	}

	flow := w.arrivalRate * w.jobTime
	if w.backlog == 0 {
		flow = min(flow, w.busy) // All the work is in view, and one slow job can swing the mean.
	}
	flowSlots := flow * flowMargin
	if w.Sample.Held > 0 {
		// A job that a rule lets go looks like an arrival, but the rule would fill no spare slot.
		flowSlots = min(flowSlots, float64(w.running+w.backlog))
	}
	consider(w.backlogUnits(), w.describeBacklog)
	consider(w.units(flowSlots), func() string {
		return fmt.Sprintf("Jobs arrive at %s a second and %s", figure(w.arrivalRate), w.describeJobTime())
	})
	consider(min(w.busyUnits(), max(w.unit.serving, 1)), func() string {
		return fmt.Sprintf("About %s in use", countIs(max(int(math.Round(w.busy)), 1), "slot"))
	})
	if due := w.dueSlots(); due > 0 {
		// Scheduled work that is routine is already part of the load.
		load := max(flow, w.busy)
		consider(w.units(max(due, load+due-w.routineDue)), func() string {
			return fmt.Sprintf("%s due within %s", countIs(w.dueJobs(), "job"), seconds(w.unit.lead.Seconds()))
		})
	}
	return most
}

// busyUnits is the number of units that the jobs of the last moments would fill.
func (w workload) busyUnits() int {
	if w.running == 0 && !w.finishing && w.busy < 1 {
		return 0
	}
	return max(w.units(w.busy*flowMargin), 1)
}

// backlogUnits is the fewest units that start every waiting job in time.
func (w workload) backlogUnits() int {
	if w.backlog+w.running == 0 {
		return 0
	}
	left := max(w.target-w.waited, 0)
	if w.backlog == 0 {
		return min(w.unitsToStartAll(left), max(w.unit.serving, 1))
	}
	// Units that exist are kept for the real deadline. New ones are bought only for a deadline they can meet.
	keep := min(w.unitsToStartAll(left), w.unit.serving)
	return max(keep, w.unitsToStartAll(max(left, w.unit.startTime*(1+minWorkShare))))
}

// unitsToStartAll is the fewest units with which every job has started when the
// deadline comes. A slot starts one job as soon as it is ready, and another each job time.
func (w workload) unitsToStartAll(deadline float64) int {
	// Jobs that have yet to arrive count if their own target falls before the deadline.
	jobs := float64(w.backlog+w.running) + w.arrivalRate*max(deadline-w.target, 0)
	startsPerUnit := func(readyIn float64) float64 {
		if w.stalled > deadline && w.stalled > w.unit.startTime {
			return float64(w.unit.slots) // No slot has come free for that long, so count on none.
		}
		return float64(w.unit.slots) * (1 + max(deadline-readyIn, 0)/w.jobTime)
	}

	units := 0.0
	for _, group := range []struct{ size, readyIn float64 }{
		{float64(max(w.unit.serving-w.unit.starting, 0)), 0},
		{float64(w.unit.starting), max(w.unit.startTime-w.unit.startedAgo, 0)},
		{math.Inf(1), w.unit.startTime},
	} {
		starts := startsPerUnit(group.readyIn)
		used := min(jobs/starts, group.size)
		units, jobs = units+used, max(jobs-used*starts, 0)
	}
	return roundUp(units)
}

// dueSlots is the number of slots that start every job about to fall due within the target wait.
func (w workload) dueSlots() float64 {
	var slots, jobs, first float64
	for _, due := range w.Sample.Due {
		switch {
		case due.In > w.unit.lead:
			return slots
		case due.In < -unpromotedAfter:
			slots = 1 // One stock worker is enough to promote them.
			continue
		}
		in := max(due.In.Seconds(), 0)
		if jobs == 0 {
			first = in
		}
		jobs += float64(due.Jobs)
		slots = max(slots, jobs/(1+(in-first+w.target)/w.jobTime))
	}
	return slots
}

func (w workload) dueJobs() int {
	jobs := 0
	for _, due := range w.Sample.Due {
		if due.In <= w.unit.lead {
			jobs += due.Jobs
		}
	}
	return jobs
}

// undrainable is the number of pods to keep for the sake of their jobs. Removing
// a busy pod saves something only if it would otherwise take more jobs, and is
// safe only if its jobs will end within the drain timeout.
func (w workload) undrainable() int {
	_, busy := occupancy(w.Input)
	refilling := w.sinceArrival < max(w.jobTime/drainMargin, 1)
	if refilling && w.jobTime*drainMargin < w.DrainTimeout.Seconds() {
		return max(min(busy, 1), len(stragglers(w.Input, w.measuredJobTime)))
	}
	return busy
}

func (w workload) units(slots float64) int { return roundUp(slots / float64(w.unit.slots)) }

// roundUp forgives rounding error, but never turns some work into none.
func roundUp(units float64) int {
	if units <= 0 {
		return 0
	}
	return max(int(math.Ceil(min(units, math.MaxInt32)-1e-6)), 1)
}
