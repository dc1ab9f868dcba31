// Package autoscaler sizes each Queue's fleet of workers. A Loop samples one
// Redis, the pure function Decide picks the size, and a Fleet applies it.
package autoscaler

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// Fleet is the workers of one Queue: a Deployment's pods, or local processes.
// A Loop never has two calls to one Fleet under way.
type Fleet interface {
	// Observe is called several times a second while there is work, so it
	// should answer from memory. It may lag a Resize by a few seconds.
	Observe(ctx context.Context) (FleetState, error)
	// Resize is called only when the size changes, and again if it fails.
	Resize(ctx context.Context, to Resize) error
	// Reserve asks that a worker have the resources for a number of processes. An error counts as a refusal.
	Reserve(ctx context.Context, worker string, processes int) error
}

// Resize asks a Fleet for a new size.
type Resize struct {
	From, To int
	// Reason is fit for an event.
	Reason string
	// Costs ranks the workers by name, and the lowest should be removed first. An absent worker is idle.
	Costs map[string]int
}

// FleetState is a Fleet at one moment.
type FleetState struct {
	// Desired is the size last asked for, by anyone.
	Desired int
	// Workers includes those that are draining. One that is desired but does not exist yet is left out.
	Workers []Worker
}

// Worker is one pod or process.
type Worker struct {
	// Name is the worker's config.EnvWorkerName.
	Name  string
	Phase Phase
	// StartTime is how long a Ready worker took from being created to being
	// ready. Leave it zero if that is unknown, or the worker has restarted.
	StartTime time.Duration
	// Room matters only if its Bounds are elastic.
	Room Room
}

// Room is how many processes a worker may run.
type Room struct {
	// Bounds are the worker's own, which differ from the Queue's while a rollout replaces it.
	Bounds config.Processes
	// Unmetered workers have no resources to reserve, and leave the other fields zero.
	Unmetered bool
	// Requested is the number of processes whose resources have been asked for, and Reserved of those that have them.
	Requested, Reserved int
	// Outdated means that Reserved may be from before the latest request.
	Outdated bool
	// Refusal is why the latest request is not being met, if that is known.
	Refusal string
	// MemoryEach is what one process adds to the memory limit, in bytes, or zero.
	MemoryEach int64
}

// Phase is where a worker is in its life.
type Phase int

// The phases.
const (
	// Starting workers are not ready yet, and show no sign of trouble.
	Starting Phase = iota
	// Ready workers take jobs.
	Ready
	// Stuck workers are crash-looping, cannot pull their image, or have long been unschedulable.
	Stuck
	// Draining workers have been told to stop, and are finishing their jobs.
	Draining
	// Overdue workers have long been unready, with no sign of why. They count as Stuck, unless they are Unusable.
	Overdue
	// Unusable workers have published that they have no usable slot. A Fleet does not know this, and the autoscaler sets it.
	Unusable
)

// Count returns the number of workers in a phase.
func (f FleetState) Count(phase Phase) int {
	count := 0
	for _, worker := range f.Workers {
		if worker.Phase == phase {
			count++
		}
	}
	return count
}
