package autoscaler

import (
	"slices"
	"time"
)

const (
	// Tick is the time between two reads of a Redis.
	Tick = 200 * time.Millisecond
	// quietRest is the time between two full samples of a Queue that has nothing to do.
	quietRest = time.Second
)

// Rest is how long after a decision the next can wait, so long as the Queue's lists stay empty.
func Rest(in Input, decision Decision) time.Duration {
	idle := in.Sample == nil || in.Sample.Backlog+in.Sample.Running() == 0 && decision.atRest(in)
	if idle && decision.Replicas == in.Fleet.Desired {
		return quietRest - Tick/2
	}
	return 0
}

// atRest reports whether nothing is about to shrink. Spare pods stay for minutes.
func (d Decision) atRest(in Input) bool {
	return d.Replicas <= max(in.Scaling.MinReplicas, d.burstPods) &&
		!slices.ContainsFunc(d.Sizes, func(s Size) bool { return s.Run > in.Processes.Min || s.Reserve > 0 })
}
