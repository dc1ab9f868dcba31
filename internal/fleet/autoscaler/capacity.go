package autoscaler

import (
	"slices"

	"github.com/drover-queue/drover/internal/core/capacity"
)

// slotsOf returns what a worker can run. One that has published nothing counts in full.
func (in Input) slotsOf(name string) capacity.Slots {
	full := capacity.Slots{Usable: in.Slots * max(in.Processes.Min, 1)}
	if in.Sample == nil {
		return full
	}
	report, published := in.Sample.Capacity[name]
	switch {
	case !published && in.NeedsReports && slices.Contains(in.Sample.Unreported, name):
		return capacity.Slots{Cause: capacity.Unsupported}
	case !published:
		return full
	case report.Cause == capacity.Quiet:
		return capacity.Slots{Cause: capacity.Quiet} // The slots of its running jobs are not filled again.
	}
	return report.Slots
}

// podSlots is what a pod can be counted on for, once it has grown.
func (in Input) podSlots() int { return in.Slots * in.podSize }

// jobsOf counts a worker's jobs, without those that it holds beyond its slots. One of an earlier revision may have more of them.
func (in Input) jobsOf(name string) int {
	return min(in.Sample.InFlight[name], max(in.Slots*max(in.Processes.Max, 1), in.slotsOf(name).Usable))
}

// slotsLostToFleet is what a worker in trouble lacks, unless it can make that up with more processes.
func (in Input) slotsLostToFleet(name string) int {
	usable := in.slotsOf(name).Usable
	if usable == 0 {
		return in.podSlots()
	}
	if processes := in.Sample.Capacity[name].Processes.Wanted; processes > 0 && processes < in.podSize {
		return 0
	}
	return max(in.podSlots()-usable, 0)
}

// reportedFleet returns the fleet with the phases that the workers' reports give them.
func (in Input) reportedFleet() FleetState {
	fleet := FleetState{Desired: in.Fleet.Desired, Workers: slices.Clone(in.Fleet.Workers)}
	for i, worker := range fleet.Workers {
		switch {
		case worker.Phase == Stuck || worker.Phase == Draining:
		case in.slotsOf(worker.Name).Usable == 0:
			fleet.Workers[i].Phase = Unusable
		case worker.Phase == Overdue:
			fleet.Workers[i].Phase = Stuck
		}
	}
	return fleet
}

// fleetCapacity adds up the reports of the workers that have booted and are not draining.
type fleetCapacity struct {
	usable int
	// lostPods is the slots that cannot be used, in whole pods. idleLostPods of those have no job.
	lostPods, idleLostPods int
	// suspects are waiting for a worker of their own.
	suspects int
	// sharedCause is any worker's that is Shared.
	sharedCause capacity.Cause
	anyFine     bool
}

func (c fleetCapacity) morePodsAreUseless() bool { return c.sharedCause != "" && !c.anyFine }

func capacityOf(in Input) fleetCapacity {
	var c fleetCapacity
	lostSlots := 0
	for _, worker := range in.Fleet.Workers {
		if worker.Phase != Ready && worker.Phase != Unusable {
			continue
		}
		slots := in.slotsOf(worker.Name)
		c.usable += slots.Usable
		c.suspects += in.Sample.Capacity[worker.Name].Suspects
		if slots.Cause == "" {
			c.anyFine = true
			continue
		}
		lostSlots += in.slotsLostToFleet(worker.Name)
		if in.Sample.InFlight[worker.Name] == 0 {
			c.idleLostPods++
		}
		// Taking the greatest gives the same cause, in whatever order the workers come.
		if slots.Cause.Shared() {
			c.sharedCause = max(c.sharedCause, slots.Cause)
		}
	}
	if !c.morePodsAreUseless() {
		c.lostPods = min(roundUp(float64(lostSlots)/float64(in.podSlots())), in.Fleet.Desired)
	}
	c.idleLostPods = min(c.idleLostPods, c.lostPods)
	return c
}

// addLostPods makes up for the workers that hold a place in the fleet and cannot do its work.
func (w workload) addLostPods(n need) need {
	if w.lostPods == 0 {
		return n
	}
	pods := max(n.count, w.Scaling.MinReplicas) + w.lostPods
	jobsNeedMore := w.backlog > 0 || w.dueSlots() > 0 && n.count > w.unit.serving
	if !jobsNeedMore {
		// A shrink would take a starting pod before an idle one that is lost.
		if w.unit.starting == 0 {
			pods -= w.idleLostPods
		}
		pods = min(pods, w.Fleet.Desired)
	}
	if pods > max(n.count, w.Scaling.MinReplicas) {
		n.count, n.reason = pods, amend(n.reason, "and %s short of usable slots", countIs(w.lostPods, "pod"))
	}
	return n
}

// addSuspects gives each waiting suspect a worker, since one worker runs one suspect at a time.
func (w workload) addSuspects(n need) need {
	if w.suspects == 0 || w.Sample.BreakerOpen {
		return n
	}
	_, busy := occupancy(w.Input)
	pods := busy + w.suspects
	if limit := w.Limits.Concurrency; limit > 0 {
		pods = min(pods, limit)
	}
	pods += w.idleLostPods
	if pods > n.count {
		return w.unit.takes(pods, countIs(w.suspects, "job")+" waiting for a worker each, after several crashes")
	}
	return n
}
