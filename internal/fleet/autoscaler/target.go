package autoscaler

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// Target is one Queue for a Loop to scale. Queue.Name identifies it.
type Target struct {
	Spec
	Queue config.Queue
	Fleet Fleet
	// Ticks, if set, returns when each of the Queue's recurring jobs is next enqueued.
	Ticks func() []time.Time
	// SetProcessCounts tells each worker how many processes to run, and any other to run its minimum. Only elastic workers need it.
	SetProcessCounts func(context.Context, map[string]int) error
	// Report, if set, gets every decision: several a second while there is work,
	// and one a second otherwise. Calls for one Queue never overlap,
	// and a slow one delays only that Queue.
	Report func(Report)
}

// Report is one decision and what it saw.
type Report struct {
	// Sample is zero when RedisErr is set.
	Sample sampling.Sample
	// RedisErr can quote the server, so it is not fit for a status as it is.
	RedisErr error
	// Saved is what Redis holds of Decision.Learned.
	Saved sampling.Learned
	// Fleet has the phases that the workers' reports give them.
	Fleet FleetState
	// Decision is zero when the Fleet could not be observed.
	Decision Decision
	// FleetErr is the failure to observe or to resize the Fleet.
	FleetErr error
}
