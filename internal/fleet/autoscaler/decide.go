package autoscaler

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// Spec is what the user has declared about a Queue's fleet.
type Spec struct {
	Scaling config.Scaling
	// Slots is the number of jobs that one process runs at once, and Processes bounds the processes of one worker.
	Slots     int
	Processes config.Processes
	Paused    bool
	Limits    config.Limits
	// NeedsReports means that the settings stop the workers of release 0.1.0, which publish none.
	NeedsReports bool
	// DrainTimeout is how long a removed worker's jobs may go on. A busy worker
	// is removed only if jobs are much shorter.
	DrainTimeout time.Duration
	// Native workers report no completions, and their running jobs late.
	Native bool
}

// SpecOf gathers a Spec from a Queue's parts.
func SpecOf(worker config.Worker, scaling config.Scaling, settings config.Settings) Spec {
	return Spec{
		Scaling: scaling, Slots: worker.Concurrency, Processes: worker.Processes(), DrainTimeout: worker.DrainTimeout,
		Native: worker.Handler.Native != nil, Paused: settings.Paused, Limits: settings.Limits, NeedsReports: settings.Level() > 1,
	}
}

// Input is all that one decision rests on, besides its Memory.
type Input struct {
	Spec
	Now time.Time
	// Sample is nil when Redis cannot be read.
	Sample *sampling.Sample
	Fleet  FleetState

	// podSize is the number of processes that a pod can be expected to reach. Decide sets it.
	podSize int
}

// Decision is a fleet size and its grounds.
type Decision struct {
	Replicas int
	// Sizes has one for each booted worker that forks its app, while Redis can be read.
	Sizes []Size
	// Reason is one sentence, after one on the processes if they are elastic. It stays the same for as long as the Queue is quiet.
	Reason string
	// Refusal is why a pod has lately not been resized, if one has not. Reason ends with it.
	Refusal string
	sampling.Learned
	// UsableSlots is the total of the workers that have booted and are not draining.
	UsableSlots int

	// burstPods is the fleet that is kept for the next burst.
	burstPods int
}

// Memory is what one decision hands to the next. The zero value knows nothing.
type Memory struct {
	// Learned is the part that is worth keeping across a restart.
	Learned sampling.Learned

	meter     meter
	history   history
	processes processMemory
	// onceUnusable names the workers whose time of readiness may be that of a recovery.
	onceUnusable []string
	unreadSince  time.Time
}

// unreadGrace keeps one lost reply from waking every sleeping Queue of a Redis.
const unreadGrace = 2 * time.Second

// Decide picks the size of a fleet. It is pure: equal arguments give equal results.
func Decide(in Input, memory Memory) (Decision, Memory) {
	in.Slots, in.Processes.Min = max(in.Slots, 1), max(in.Processes.Min, 1)
	in.Fleet = in.reportedFleet()
	memory.learnStartTime(in.Fleet)

	var decision Decision
	if in.Sample == nil {
		decision, memory = decideWithoutSample(in, memory)
	} else {
		decision, memory = decideFromSample(in, memory)
	}
	decision.Learned = memory.Learned
	decision = decision.within(in.Scaling)
	if decision.Refusal != "" {
		decision.Reason += " " + decision.Refusal
	}
	return decision, memory
}

// decideWithoutSample forgets the recent past, so that the first sample after an outage is treated like the first of all.
func decideWithoutSample(in Input, memory Memory) (Decision, Memory) {
	if memory.unreadSince.IsZero() {
		memory = Memory{Learned: memory.Learned, onceUnusable: memory.onceUnusable, unreadSince: in.Now}
	}
	replicas := in.Fleet.Desired
	if in.Now.Sub(memory.unreadSince) >= unreadGrace {
		replicas = max(replicas, 1)
	}
	return Decision{Replicas: replicas, Reason: "Redis cannot be read, so the fleet keeps at least one pod and does not shrink."}, memory
}

func decideFromSample(in Input, memory Memory) (Decision, Memory) {
	first := memory.meter.at.IsZero()
	memory.unreadSince = time.Time{}
	memory.processes = memory.processes.observe(in)
	in.podSize = memory.processes.podSize
	memory.meter, memory.Learned.JobTime = memory.meter.advance(in, memory.Learned)

	work := memory.meter.workload(in, memory.Learned)
	pods := work.size()
	decision := Decision{Replicas: pods.count, Reason: pods.reason, UsableSlots: work.usable}

	delays := work.shrinkDelays(in.Fleet.Desired <= in.Scaling.MinReplicas)
	if first {
		memory.history = unknownHistory(min(in.Fleet.Desired, in.Scaling.MaxReplicas), in.Now)
	}
	memory.history = memory.history.advance(min(decision.Replicas, in.Scaling.MaxReplicas), in.Now, delays)

	kept, unproven := memory.history.size(in.Fleet.Desired, in.Now, delays)
	if kept > max(decision.Replicas, in.Scaling.MinReplicas) {
		decision.Replicas = kept
		decision.Reason = "Fewer pods would do, but the fleet shrinks only once the need has stayed lower for a while."
		if unproven {
			decision.Reason = "The Queue has only just come into view, so the fleet does not shrink yet."
		}
	}
	if busy := min(work.undrainable(), in.Fleet.Desired); busy > decision.Replicas {
		decision.Replicas = busy
		decision.Reason = fmt.Sprintf("Running jobs keep %s from being removed.", text.Count(busy, "pod"))
	}
	if in.Processes.Elastic() {
		return work.addProcesses(decision, memory, first)
	}
	decision.Sizes = memory.processes.keepSizes(in.Now)
	return decision, memory
}

func (d Decision) within(bounds config.Scaling) Decision {
	switch {
	case d.Replicas > bounds.MaxReplicas:
		d.Replicas = bounds.MaxReplicas
		d.Reason = amend(d.Reason, "but maxReplicas is %d", bounds.MaxReplicas)
	case d.Replicas < bounds.MinReplicas:
		d.Replicas = bounds.MinReplicas
		d.Reason = amend(d.Reason, "but minReplicas is %d", bounds.MinReplicas)
	}
	return d
}

// learnStartTime takes the median of the ready workers' start times, if any has one.
func (m *Memory) learnStartTime(fleet FleetState) {
	var onceUnusable []string
	var times []time.Duration
	for _, worker := range fleet.Workers {
		if worker.Phase == Unusable || slices.Contains(m.onceUnusable, worker.Name) {
			onceUnusable = append(onceUnusable, worker.Name)
		} else if worker.Phase == Ready && worker.StartTime > 0 {
			times = append(times, worker.StartTime)
		}
	}
	m.onceUnusable = onceUnusable
	if len(times) > 0 {
		slices.Sort(times)
		m.Learned.StartTime = times[len(times)/2]
	}
}
