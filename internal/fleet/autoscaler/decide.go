package autoscaler

import (
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// Spec is what the user has declared about a Queue's fleet.
type Spec struct {
	Scaling config.Scaling
	// Slots is the number of jobs that one worker runs at once.
	Slots    int
	Settings config.Settings
	// DrainTimeout is how long a removed worker's jobs may go on. A busy worker
	// is removed only if jobs are much shorter.
	DrainTimeout time.Duration
	// Native workers report no completions, and their running jobs late.
	Native bool
}

// Input is all that one decision rests on, besides its Memory.
type Input struct {
	Spec
	Now time.Time
	// Sample is nil when Redis cannot be read.
	Sample *sampling.Sample
	Fleet  FleetState
}

// Decision is a fleet size and its grounds.
type Decision struct {
	Replicas int
	// Reason is one sentence. It stays the same for as long as the Queue is quiet.
	Reason string
	// Limit names what keeps the fleet smaller than its work calls for. It is empty if nothing does.
	Limit Limit
	// ArrivalRate is in jobs a second.
	ArrivalRate float64
	// JobTime and StartTime are zero until they have been measured.
	JobTime, StartTime time.Duration
}

// Memory is what one decision hands to the next. The zero value knows nothing.
type Memory struct {
	// Learned is the part that is worth keeping across a restart.
	Learned sampling.Learned

	meter      meter
	holds      holds
	blindSince time.Time
}

// blindGrace keeps one lost reply from waking every sleeping Queue of a Redis.
const blindGrace = 2 * time.Second

// Decide picks the size of a fleet. It is pure: equal arguments give equal results.
func Decide(in Input, memory Memory) (Decision, Memory) {
	in.Slots = max(in.Slots, 1)
	memory.Learned.StartTime = learnStartTime(memory.Learned.StartTime, in.Fleet)

	var decision Decision
	if in.Sample == nil {
		decision, memory = decideBlind(in, memory)
	} else {
		decision, memory = decideSighted(in, memory)
	}
	decision.JobTime, decision.StartTime = memory.Learned.JobTime, memory.Learned.StartTime
	return decision.within(in.Scaling), memory
}

// decideBlind forgets the recent past, so that the first sample after an outage is treated like the first of all.
func decideBlind(in Input, memory Memory) (Decision, Memory) {
	if memory.blindSince.IsZero() {
		memory = Memory{Learned: memory.Learned, blindSince: in.Now}
	}
	replicas := in.Fleet.Desired
	if in.Now.Sub(memory.blindSince) >= blindGrace {
		replicas = max(replicas, 1)
	}
	return Decision{Replicas: replicas, Reason: "Redis cannot be read, so the fleet keeps at least one pod and does not shrink."}, memory
}

func decideSighted(in Input, memory Memory) (Decision, Memory) {
	first := memory.meter.at.IsZero()
	memory.blindSince = time.Time{}
	memory.meter, memory.Learned.JobTime = memory.meter.advance(in, memory.Learned)

	work := memory.meter.workload(in, memory.Learned)
	decision := work.restrict(work.need())
	decision.ArrivalRate = work.arrivalRate

	patience := patienceFor(work.startTime, in)
	if first {
		memory.holds = holdAll(min(in.Fleet.Desired, in.Scaling.MaxReplicas), in.Now)
	}
	memory.holds = memory.holds.advance(min(decision.Replicas, in.Scaling.MaxReplicas), in.Now, patience)

	if held, unproven := memory.holds.size(in.Fleet.Desired, in.Now, patience); held > decision.Replicas {
		decision.Replicas = held
		decision.Reason = "Fewer pods would do, but the fleet shrinks only once the need has stayed lower for a while."
		if unproven {
			decision.Reason = "The Queue has only just come into view, so the fleet does not shrink yet."
		}
	}
	if busy := min(work.undrainable(), in.Fleet.Desired); busy > decision.Replicas {
		decision.Replicas = busy
		decision.Reason = fmt.Sprintf("Running jobs keep %s from being removed.", count(busy, "pod"))
	}
	return decision, memory
}

func (d Decision) within(bounds config.Scaling) Decision {
	switch {
	case d.Replicas > bounds.MaxReplicas:
		d.Replicas, d.Limit = bounds.MaxReplicas, MaxReplicas
		d.Reason = amend(d.Reason, "but maxReplicas is %d", bounds.MaxReplicas)
	case d.Replicas < bounds.MinReplicas:
		d.Replicas = bounds.MinReplicas
		d.Reason = amend(d.Reason, "but minReplicas is %d", bounds.MinReplicas)
	}
	return d
}
