package autoscaler

import (
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// Target is one Queue for a Loop to scale. Queue.Name identifies it.
type Target struct {
	Spec
	Queue config.Queue
	Fleet Fleet
	// KeepStoredSettings publishes Settings only when Redis holds none, so that
	// changes made there stand. Otherwise they also replace any that differ.
	KeepStoredSettings bool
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
	// SettingsErr is the failure to publish Settings, with the same caveat.
	SettingsErr error
	Fleet       FleetState
	// Decision is zero when the Fleet could not be observed.
	Decision Decision
	// FleetErr is the failure to observe or to resize the Fleet.
	FleetErr error
}
