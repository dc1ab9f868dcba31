package inspect

import (
	"slices"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Status is what most keeps a Queue from running jobs.
type Status string

// The statuses, most pressing first.
const (
	NotReady           Status = "NotReady"
	Unknown            Status = "Unknown"
	UnreadableSettings Status = "UnreadableSettings"
	Paused             Status = "Paused"
	NoUsableSlots      Status = "NoUsableSlots"
	CircuitOpen        Status = "CircuitOpen"
	NoWorkers          Status = "NoWorkers"
	Ready              Status = "Ready"
)

// HealthFacts are what a Queue's Status rests on.
type HealthFacts struct {
	Activity
	// ReadErr is why there is no Activity.
	ReadErr error
	// FleetProblem is what the operator, or `drover dev`, says is wrong.
	FleetProblem string
	// WorkerExpected means that an autoscaler is there to start a worker for jobs that wait.
	WorkerExpected bool
}

// Judge returns the Status and, unless it is Ready, the reason. That may hold text from Redis.
func (f HealthFacts) Judge() (status Status, reason string) {
	// A quiet worker is on its way out, so it is neither capacity nor a fault.
	staying := slices.DeleteFunc(slices.Clone(f.Workers), func(w store.Worker) bool { return w.Quiet })
	switch {
	case f.FleetProblem != "":
		return NotReady, f.FleetProblem
	case f.ReadErr != nil:
		return Unknown, f.ReadErr.Error()
	case f.SettingsErr != nil:
		return UnreadableSettings, f.SettingsErr.Error()
	case f.Paused:
		return Paused, "Workers take no new jobs until the Queue is resumed."
	case len(staying) > 0 && !slices.ContainsFunc(staying, canRunJobs):
		return NoUsableSlots, "No worker can run jobs: " + DescribeCause(staying[0].Capacity.Slots) + "."
	case f.BreakerOpen:
		return CircuitOpen, "Too many jobs failed. Workers try single jobs until one succeeds."
	case len(staying) == 0 && f.Backlog > 0 && !f.WorkerExpected:
		return NoWorkers, "Jobs are waiting, and no worker is taking them."
	default:
		return Ready, ""
	}
}

// canRunJobs also holds for a worker that has yet to say how many slots it has.
func canRunJobs(w store.Worker) bool { return w.Capacity.Usable > 0 || w.Capacity.Cause == "" }

// DescribeCause says why a worker cannot use all of its slots, or nothing if it can.
func DescribeCause(slots capacity.Slots) string {
	if slots.Cause == "" || slots.Detail == "" {
		return excerpt(string(slots.Cause) + slots.Detail)
	}
	return excerpt(slots.Detail) + " (" + excerpt(string(slots.Cause)) + ")"
}
