package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/text"
)

// concurrency is the number of slots that the worker has now. It includes those of
// processes that are no longer wanted, for as long as their jobs run.
func (l *loop) concurrency() int {
	forking := l.host.processes.forking
	if forking == nil {
		return l.cfg.Concurrency
	}
	wanted, _ := forking.ProcessCount()
	return max(wanted*l.cfg.Concurrency, l.host.slots.Load().Usable)
}

// slots is the tightest bound on the jobs that the worker may hold, look-ahead apart.
func (l *loop) slots() capacity.Slots {
	byHandler := *l.host.slots.Load()
	switch {
	case l.drain.quiet:
		return capacity.Slots{Cause: capacity.Quiet, Detail: "it has been told to take no more jobs"}
	case l.settingsErr != nil && l.selfFetching == nil:
		return capacity.Slots{Cause: capacity.Unsupported, Detail: l.settingsErr.Error()}
	case l.host.stockPaused.Load() && byHandler.Usable > 0:
		return capacity.Slots{Cause: capacity.StockPause, Detail: "Resque's key pause-all-workers is set"}
	case l.suspects.alone() && byHandler.Usable > 0:
		return capacity.Slots{Usable: 1, Cause: capacity.Suspects, Detail: "a job that has been through several crashes runs alone"}
	default:
		return byHandler
	}
}

// capacity is what the worker publishes. A suspect that waits for its turn takes up a slot, and uses none.
func (l *loop) capacity(slots capacity.Slots, now time.Time) capacity.Report {
	report := capacity.Report{Slots: slots, Suspects: l.suspects.delayed(now), Revision: l.host.identity.revision, Processes: l.host.processes.report()}
	if left := max(1, l.concurrency()-report.Suspects); left < slots.Usable {
		report.Slots = capacity.Slots{Usable: left, Cause: capacity.Suspects, Detail: "jobs that have been through several crashes run one at a time"}
	}
	if l.overfull.triesSingly() && slots.Usable > 0 {
		report.Slots = capacity.Slots{Usable: 1, Cause: capacity.RedisFull, Detail: "Redis is far past maxmemory and failing jobs add to it, so they are tried singly"}
	}
	report.Detail = text.Clip(report.Detail, capacity.MaxDetail)
	return report
}

// ahead is how many jobs to hold beyond the slots. They would run whatever the breaker said,
// and start with no word from Redis, so anything that restricts the worker turns it off.
func (l *loop) ahead(slots capacity.Slots, now time.Time) int {
	settings, concurrency := l.host.settings.Load(), l.concurrency()
	if settings == nil || l.lanes.hasRate || now.Sub(l.lastFailure) < time.Second || slots.Usable < concurrency || l.suspects.any() || l.overfull.triesSingly() {
		return 0
	}
	// A process that is added could start them at once, so each would need a permit that another worker might have used.
	if limits := settings.Limits; concurrency < l.mostSlots() && (limits.Concurrency > 0 || limits.Rate.Jobs > 0) {
		return 0
	}
	return min(l.lookAhead.size(concurrency), l.permits.mostAhead)
}

// mostSlots is how many jobs the executor could run at once, with all the processes that it may have.
func (l *loop) mostSlots() int { return max(l.cfg.Concurrency*l.cfg.Processes().Max, l.concurrency()) }

// room is how many more jobs the worker could take, if it may hold this many.
func (l *loop) room(most int, now time.Time) int {
	if l.selfFetching != nil || l.host.settings.Load() == nil || l.logQueue.Behind() || l.suspects.resting(now) {
		return 0
	}
	return min(min(most, l.newRevision.most(now))-l.inFlight-l.outbox.overflow(), l.overfull.room(now))
}
