package autoscaler

import (
	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/text"
)

// Limit is a cause for a fleet to stay small.
type Limit string

// The limits.
const (
	MaxReplicas      Limit = "MaxReplicas"
	ConcurrencyLimit Limit = "ConcurrencyLimit"
	RateLimit        Limit = "RateLimit"
	BreakerOpen      Limit = "BreakerOpen"
	Paused           Limit = "Paused"
	WorkersStuck     Limit = "WorkersStuck"
	WorkersUnable    Limit = "WorkersUnable"
)

// rateMargin is the margin over the slots that a rate limit fills on average. Job times vary, and a start that finds no slot is lost.
const rateMargin = 1.25

var sharedCauses = map[capacity.Cause]string{
	capacity.HandlerAway: "the workers cannot reach their handler",
	capacity.RedisFull:   "Redis is past maxmemory",
	capacity.Unsupported: "the workers are too old for the Queue's settings",
}

// size is the fleet that the work calls for, without the pods that could do none of it.
func (w workload) size() Decision {
	if w.Paused {
		return Decision{Replicas: w.runningPods(), Limit: Paused, Reason: "The Queue is paused, so only running jobs keep pods."}
	}
	need := w.addSuspects(w.addLostPods(w.withinLimits(w.need())))
	present := max(w.Fleet.Desired, 1)
	if stuck := w.Fleet.Count(Stuck); stuck > 0 {
		need.limitTo(present, WorkersStuck, "but none is added while %s failing to start", countIs(stuck, "pod"))
	}
	if w.morePodsAreUseless() && need.Replicas > 0 {
		need.Replicas, need.Limit = min(need.Replicas, present), WorkersUnable
		need.Reason = amend(need.Reason, "but none is added while %s", sharedCauses[w.sharedCause])
	}
	return need
}

func (w workload) withinLimits(need Decision) Decision {
	switch limit := w.Limits.Concurrency; {
	case w.Sample.BreakerOpen:
		// Without a pod to try jobs, the breaker would never close.
		need.limitTo(max(w.runningPods(), 1), BreakerOpen, "but the circuit breaker is open")
	case limit > 0:
		need.limitTo(w.pods(float64(limit)), ConcurrencyLimit, "but limits.concurrency is %d", limit)
	}
	if rate := w.Limits.Rate; rate.Jobs > 0 && rate.Per > 0 {
		slots := float64(rate.Jobs) / rate.Per.Seconds() * w.jobTime * rateMargin
		need.limitTo(max(w.pods(slots), w.runningPods()), RateLimit, "but limits.rate is %d per %s", rate.Jobs, text.Duration(rate.Per))
	}
	return need
}

func (w workload) runningPods() int { return min(w.pods(float64(w.running)), max(w.servingPods(), 1)) }

func (d *Decision) limitTo(pods int, limit Limit, format string, args ...any) {
	if pods < d.Replicas {
		d.Replicas, d.Limit, d.Reason = pods, limit, amend(d.Reason, format, args...)
	}
}
