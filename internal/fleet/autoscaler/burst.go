package autoscaler

import (
	"time"

	"github.com/drover-queue/drover/internal/redis/sampling"
)

const (
	// coldCost is what a process costs as a pod of its own, in start times: one to boot, and half as long again before it is let go.
	coldCost = 1.5
	// gapMargin is how much later than the last time a burst may come again.
	gapMargin = 1.2
	// longestSpare bounds the time for which one burst keeps a pod.
	longestSpare = 2 * time.Hour
)

// podsToHold is the fleet that holds all of a burst's processes.
func (w workload) podsToHold(burst sampling.Burst) int {
	return min(roundUp(float64(burst.Processes)/float64(w.podSize)), w.Scaling.MaxReplicas)
}

// sparePods is how many pods beyond minReplicas a burst still calls for at a time. Each process
// that is forked saves the cost of a pod, and that saving is what the spare pods may spend.
func (w workload) sparePods(burst sampling.Burst, at time.Time) int {
	pods := w.podsToHold(burst)
	spare, since := pods-w.Scaling.MinReplicas, max(float64(at.Unix()-burst.At), 1)
	if spare <= 0 || since > longestSpare.Seconds() {
		return 0
	}
	forks := max(min(burst.Processes, pods*w.podSize)-pods*w.Processes.Min, 0)
	podSeconds := coldCost * w.unit.startTime * float64(forks) / float64(w.Processes.Min)
	if gap := float64(burst.Gap); since <= gap*gapMargin && podSeconds >= gap {
		return min(spare, int(podSeconds/gap))
	}
	// With no telling when the next will come, the pod that helps most stays longest, the second half as long, and so on.
	shares := 0.0
	for place := range spare {
		shares += 1 / float64(place+1)
	}
	return min(spare, int(podSeconds/shares/since))
}

// rememberBurst returns the burst to keep pods for: the present need, unless an earlier one still calls for more.
func (w workload) rememberBurst(known sampling.Burst, processes int) sampling.Burst {
	present := sampling.Burst{Processes: min(processes, w.Scaling.MaxReplicas*w.Processes.Max), At: w.Now.Unix()}
	known.At = min(known.At, present.At) // Another operator's clock may have been ahead.
	if w.sparePods(present, w.Now) == 0 {
		return known
	}
	switch pods, gap := w.podsToHold(present), present.At-known.At; {
	case float64(gap) <= w.unit.startTime: // It is the same burst.
		if pods >= w.podsToHold(known) {
			known.Processes, known.At = max(known.Processes, present.Processes), present.At
		}
		return known
	case pods < w.Scaling.MinReplicas+w.sparePods(known, w.Now):
		return known
	case known.Processes > 0:
		present.Gap = gap
	}
	return present
}

// podsForBurst is the fleet to have in place for a burst like the one remembered.
func (w workload) podsForBurst(burst sampling.Burst) int {
	if w.Paused || w.Sample.BreakerOpen {
		return 0
	}
	pods := min(w.Scaling.MinReplicas+w.sparePods(burst, w.Now), w.Fleet.Desired)
	if w.Fleet.Count(Stuck) > 0 || w.morePodsAreUseless() {
		return pods
	}
	// A pod is started only if, once it has booted, it would stay for as long again.
	later := w.Now.Add(time.Duration(2 * w.unit.startTime * float64(time.Second)))
	return max(pods, w.Scaling.MinReplicas+min(w.sparePods(burst, w.Now), w.sparePods(burst, later)))
}
