package autoscaler

import (
	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/text"
)

// rateMargin is the margin over the slots that a rate limit fills on average. Job times vary, and a start that finds no slot is lost.
const rateMargin = 1.25

var sharedCauses = map[capacity.Cause]string{
	capacity.HandlerAway: "the workers cannot reach their handler",
	capacity.RedisFull:   "Redis is past maxmemory",
	capacity.Unsupported: "the workers are too old for the Queue's settings",
}

// size is the fleet that the work calls for, without the pods that could do none of it.
func (w workload) size() need {
	if w.Paused {
		return need{count: w.runningUnits(), reason: "The Queue is paused, so only running jobs keep pods."}
	}
	n := w.need()
	if w.Processes.Elastic() {
		n.reason = w.describeElasticPods(n.count) // The processes' reason has the grounds.
	}
	n = w.addSuspects(w.addLostPods(w.withinLimits(n)))
	present := max(w.Fleet.Desired, 1)
	if stuck := w.Fleet.Count(Stuck); stuck > 0 {
		n.limitTo(present, "but none is added while %s failing to start", countIs(stuck, "pod"))
	}
	if w.morePodsAreUseless() && n.count > 0 {
		n.count = min(n.count, present)
		n.reason = amend(n.reason, "but none is added while %s", sharedCauses[w.sharedCause])
	}
	return n
}

func (w workload) withinLimits(n need) need {
	switch limit := w.Limits.Concurrency; {
	case w.Sample.BreakerOpen:
		// Without a pod to try jobs, the breaker would never close.
		n.limitTo(max(w.runningUnits(), 1), "but the circuit breaker is open")
	case limit > 0:
		n.limitTo(w.units(float64(limit)), "but limits.concurrency is %d", limit)
	}
	if rate := w.Limits.Rate; rate.Jobs > 0 && rate.Per > 0 {
		slots := float64(rate.Jobs) / rate.Per.Seconds() * w.jobTime * rateMargin
		n.limitTo(max(w.units(slots), w.runningUnits()), "but limits.rate is %d per %s", rate.Jobs, text.Duration(rate.Per))
	}
	return n
}

func (w workload) runningUnits() int { return min(w.units(float64(w.running)), max(w.unit.serving, 1)) }

func (n *need) limitTo(count int, format string, args ...any) {
	if count < n.count {
		n.count, n.reason = count, amend(n.reason, format, args...)
	}
}
