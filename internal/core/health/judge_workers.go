package health

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
)

// upkeepTime is ample for upkeep to move a job that is due, or those of a worker whose lease has lapsed.
const upkeepTime = 5 * time.Second

// causes returns why each live worker that can run no job cannot.
func (f Facts) causes() (causes []capacity.Cause) {
	for _, worker := range f.Workers {
		if slots := worker.slots(f.Settings, 1); worker.live() && slots.Usable == 0 {
			causes = append(causes, slots.Cause)
		}
	}
	return causes
}

func (f Facts) canRunJobs() bool {
	return slices.ContainsFunc(f.Workers, func(w Worker) bool { return w.live() && w.slots(f.Settings, 1).Usable > 0 })
}

// workerIsComing reports whether a worker is on its way to running jobs.
func (f Facts) workerIsComing() bool {
	return f.Fleet != nil && f.Fleet.Starting > 0 || slices.Contains(f.causes(), capacity.Restarting) ||
		slices.ContainsFunc(f.Workers, func(w Worker) bool { return w.Booting })
}

// stoppedWorkers finds trouble that another worker would have too. It is either that of all the workers, or of some.
func (f Facts) stoppedWorkers() (all, some *Finding) {
	var found *Finding
	switch causes := f.causes(); {
	case slices.Contains(causes, capacity.Unsupported):
		found = findingf(WorkersTooOld, "Workers are too old for one of the Queue's settings, so they take no jobs. "+
			"Rebuild a Go handler with this release of Drover, or update spec.worker.runtimeImage.")
	case slices.Contains(causes, capacity.HandlerAway):
		found = findingf(HandlerAway, "Workers cannot reach or start their handler, so they take no jobs. Their logs say why.")
	}
	if f.canRunJobs() {
		return nil, found
	}
	return found, nil
}

func (f Facts) noUsableSlots() *Finding {
	causes := f.causes()
	switch {
	case len(causes) == 0 || f.canRunJobs():
		return nil
	case slices.Contains(causes, capacity.Unresponsive):
		return findingf(NoUsableSlots, "No worker can run jobs, for the handler does not respond.")
	case f.workerIsComing() || f.Fleet != nil && f.Fleet.Replicas == 0:
		return nil // These are draining, as they were told to.
	case slices.Contains(causes, capacity.Quiet):
		return findingf(NoUsableSlots, "No worker can run jobs, for they have been told to take no more. Restart them.")
	default:
		return findingf(NoUsableSlots, "No worker can run jobs. drover status gives each one's cause.")
	}
}

func (f Facts) lostWorkers() *Finding {
	if !slices.ContainsFunc(f.Workers, func(w Worker) bool { return w.Jobs > 0 && w.Lapsed > upkeepTime }) {
		return nil
	}
	return findingf(WorkersLost, "A worker has died or been cut off, and nothing has returned its jobs to their lists. Any running worker or operator would.")
}

func (f Facts) noWorkers() *Finding {
	if f.Backlog == 0 && f.Overdue <= upkeepTime || f.Fleet != nil || f.canRunJobs() || f.workerIsComing() {
		return nil
	}
	return findingf(NoWorkers, "Jobs are waiting or overdue, and no worker is taking them.")
}

func (f Facts) starting() *Finding {
	switch {
	case f.canRunJobs():
		return nil
	case slices.ContainsFunc(f.Workers, func(w Worker) bool { return w.Booting }):
		return findingf(WorkersStarting, "A worker is waiting for its handler to boot or to answer.")
	case f.Backlog > 0 || f.workerIsComing():
		return findingf(WorkersStarting, "No worker can run jobs yet, and one is being started.")
	default:
		return nil
	}
}
