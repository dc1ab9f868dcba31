package autoscaler

import (
	"cmp"
	"time"
)

// minStraggle is well past the age of a heartbeat, which is how a job's age is known.
const minStraggle = 3 * time.Second

// stragglers names the serving workers with a job far older than the mean. The
// mean says nothing of when such a job will end, so it might outlast a drain.
func stragglers(in Input, jobTime time.Duration) []string {
	limit := max(drainMargin*cmp.Or(jobTime, assumedJobTime), minStraggle)
	var names []string
	for _, worker := range in.Fleet.Workers {
		if worker.Phase != Draining && in.Sample.Longest[worker.Name] > limit {
			names = append(names, worker.Name)
		}
	}
	return names
}

// RemovalCosts ranks workers for a shrink, lowest first: idle ones that cannot use their slots,
// then the others by the jobs that they hold, with stragglers last.
func RemovalCosts(in Input, decision Decision) map[string]int {
	if in.Sample == nil {
		return nil
	}
	costs := map[string]int{}
	for name := range in.Sample.InFlight {
		costs[name] = in.jobsOf(name)
	}
	for _, worker := range in.Fleet.Workers {
		if costs[worker.Name] == 0 && in.slotsOf(worker.Name).Cause != "" {
			costs[worker.Name] = -1
		}
	}
	for _, name := range stragglers(in, decision.JobTime) {
		costs[name] += in.Slots * max(in.Processes.Max, 1)
	}
	return costs
}
