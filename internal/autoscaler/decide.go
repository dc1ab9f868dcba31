package autoscaler

import (
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/config"
	"github.com/drover-queue/drover/internal/store"
)

// Spec is what the user has declared about a Queue's fleet.
type Spec struct {
	Scaling config.Scaling
	// Slots is the number of jobs that one worker runs at once.
	Slots    int
	Settings config.Settings
	// Native workers report no completions, and their running jobs late.
	Native bool
}

// Input is all that one decision rests on, besides its Memory.
type Input struct {
	Spec
	Now time.Time
	// Sample is nil when Redis cannot be read.
	Sample *store.Sample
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

// Limit is a cause for a fleet to stay small, spelled to serve as a condition's reason.
type Limit string

// The limits.
const (
	MaxReplicas      Limit = "MaxReplicas"
	ConcurrencyLimit Limit = "ConcurrencyLimit"
	RateLimit        Limit = "RateLimit"
	BreakerOpen      Limit = "BreakerOpen"
	Paused           Limit = "Paused"
	WorkersStuck     Limit = "WorkersStuck"
)

// Memory is what one decision hands to the next. The zero value knows nothing.
type Memory struct{}

// Decide picks the size of a fleet. It is pure: equal arguments give equal results.
func Decide(in Input, memory Memory) (Decision, Memory) {
	if in.Sample == nil {
		return Decision{Replicas: max(in.Fleet.Desired, 1), Reason: "Redis cannot be read, so the fleet does not shrink."}, memory
	}
	jobs := in.Sample.Backlog + in.Sample.Running()
	replicas := min(max((jobs+in.Slots-1)/in.Slots, in.Scaling.MinReplicas), in.Scaling.MaxReplicas)
	return Decision{Replicas: replicas, Reason: fmt.Sprintf("%d jobs are waiting or running.", jobs)}, memory
}
