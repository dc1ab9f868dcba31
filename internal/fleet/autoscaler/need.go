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

// workload is a Queue's work as the sizing rules see it. Times are in seconds.
type workload struct {
	Input
	meter
	fleetCapacity
	arrivalRate, jobTime, startTime, target float64
	// measuredJobTime is zero while jobTime is only assumed.
	measuredJobTime time.Duration
	// waited is how long the oldest job has waited.
	waited float64
	lead   time.Duration
}

func (m meter) workload(in Input, learned sampling.Learned) workload {
	w := workload{
		Input:           in,
		meter:           m,
		fleetCapacity:   capacityOf(in),
		jobTime:         m.jobTime(learned.JobTime),
		target:          targetShare * in.Scaling.TargetWait.Seconds(),
		measuredJobTime: learned.JobTime,
		startTime:       cmp.Or(learned.StartTime, assumedStartTime).Seconds(),
		waited:          cmp.Or(in.Sample.OldestAge.Seconds(), float64(m.backlogAge)),
		lead:            Lead(learned.StartTime),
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
func (w workload) need() Decision {
	need := Decision{Reason: "No jobs are waiting, running or about to fall due."}
	if w.Sample.Held > 0 {
		need.Reason = "Every waiting job is held by a limit rule, so no pod could start one."
	}
	consider := func(pods int, reason func() string) {
		if pods > need.Replicas {
			need = Decision{Replicas: pods, Reason: sentence(reason(), pods)}
		}
	}

	flow := w.arrivalRate * w.jobTime
	if w.backlog == 0 {
		flow = min(flow, w.busy) // All the work is in view, and one slow job can swing the mean.
	}
	consider(w.backlogPods(), w.describeBacklog)
	consider(w.pods(flow*flowMargin), func() string {
		return fmt.Sprintf("Jobs arrive at %s a second and %s", figure(w.arrivalRate), w.describeJobTime())
	})
	consider(min(w.busyPods(), max(w.servingPods(), 1)), func() string {
		return fmt.Sprintf("About %s in use", countIs(max(int(math.Round(w.busy)), 1), "slot"))
	})
	if due := w.dueSlots(); due > 0 {
		// Scheduled work that is routine is already part of the load.
		load := max(flow, w.busy)
		consider(w.pods(max(due, load+due-w.routineDue)), func() string {
			return fmt.Sprintf("%s due within %s", countIs(w.dueJobs(), "job"), seconds(w.lead.Seconds()))
		})
	}
	return need
}

// busyPods is the number of pods that the jobs of the last moments would fill.
func (w workload) busyPods() int {
	if w.running == 0 && !w.finishing && w.busy < 1 {
		return 0
	}
	return max(w.pods(w.busy*flowMargin), 1)
}

// backlogPods is the fewest pods that start every waiting job in time.
func (w workload) backlogPods() int {
	if w.backlog+w.running == 0 {
		return 0
	}
	left := max(w.target-w.waited, 0)
	if w.backlog == 0 {
		return min(w.podsToStartAll(left), max(w.servingPods(), 1))
	}
	// Pods that exist are kept for the real deadline. New ones are bought only for a deadline they can meet.
	keep := min(w.podsToStartAll(left), w.servingPods())
	return max(keep, w.podsToStartAll(max(left, w.startTime*(1+minWorkShare))))
}

// podsToStartAll is the fewest pods with which every job has started when the
// deadline comes. A slot starts one job as soon as it is ready, and another each job time.
func (w workload) podsToStartAll(deadline float64) int {
	// Jobs that have yet to arrive count if their own target falls before the deadline.
	jobs := float64(w.backlog+w.running) + w.arrivalRate*max(deadline-w.target, 0)
	startsPerPod := func(readyIn float64) float64 {
		if w.stalled > deadline && w.stalled > w.startTime {
			return float64(w.Slots) // No slot has come free for that long, so count on none.
		}
		return float64(w.Slots) * (1 + max(deadline-readyIn, 0)/w.jobTime)
	}

	pods := 0.0
	for _, group := range []struct{ size, readyIn float64 }{
		{float64(max(w.servingPods()-w.starting, 0)), 0},
		{float64(w.starting), max(w.startTime-float64(w.startingAge), 0)},
		{math.Inf(1), w.startTime},
	} {
		starts := startsPerPod(group.readyIn)
		used := min(jobs/starts, group.size)
		pods, jobs = pods+used, max(jobs-used*starts, 0)
	}
	return roundUp(pods)
}

// dueSlots is the number of slots that start every job about to fall due within the target wait.
func (w workload) dueSlots() float64 {
	var slots, jobs, first float64
	for _, due := range w.Sample.Due {
		switch {
		case due.In > w.lead:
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
		if due.In <= w.lead {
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

// servingPods is the fleet without its lost pods, which are added to the need afterwards.
func (w workload) servingPods() int { return w.Fleet.Desired - w.lostPods }

func (w workload) pods(slots float64) int { return roundUp(slots / float64(w.Slots)) }

// roundUp forgives rounding error, but never turns some work into no pods.
func roundUp(pods float64) int {
	if pods <= 0 {
		return 0
	}
	return max(int(math.Ceil(min(pods, math.MaxInt32)-1e-6)), 1)
}
