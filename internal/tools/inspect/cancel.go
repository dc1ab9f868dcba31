package inspect

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// maxPasses bounds how often a cancellation looks again for jobs that have changed state under it.
	maxPasses = 5
	// maxName keeps a person's name from swelling each job.
	maxName = 150
)

// ErrOutOfReach is why some running jobs cannot be cancelled.
var ErrOutOfReach = errors.New("cannot cancel a job that is with a stock worker or one of release 0.1.0, since neither can be asked to stop it")

func (j *FoundJob) outOfReach() bool { return j.from.State == format.Running && j.tag == "" }

// Cancelling returns an Inspector whose cancellations are this person's.
func (i *Inspector) Cancelling(c store.Cancellation) *Inspector {
	with := *i
	c.By = text.Cut(c.By, maxName)
	with.cancellation = c
	return &with
}

// cancelOne returns the filter that finds a job again in any state, even once ActiveJob's retry_on has enqueued it anew.
func cancelOne(job *FoundJob) Filter {
	filter := Filter{States: append([]format.State{job.State}, slices.DeleteFunc(Cancel.States(), func(s format.State) bool { return s == job.State })...)}
	if lasting := job.LastingID(); lasting != job.ID {
		filter.Text = lasting
	} else {
		filter.Handle = job.Handle()
	}
	return filter
}

// cancelAll is ApplyAll for Cancel. A job that a worker may take at any moment has to be followed, so it goes by
// who each job is, and not by where it was counted. Running jobs come first, since they are the ones doing harm.
func (i *Inspector) cancelAll(ctx context.Context, bulk *Bulk, log *slog.Logger, report func(Tally)) (Tally, error) {
	m := i.newMover(Cancel)
	m.missed = func(job *FoundJob) { bulk.counted.putBack(Cancel.digestOf(job)) }
	defer m.logChanges(log)
	filter := bulk.filter
	filter.States = slices.Clone(filter.States)
	if n := slices.Index(filter.States, format.Running); n > 0 {
		filter.States = slices.Insert(slices.Delete(filter.States, n, n+1), 0, format.Running)
	}

	for pass := 0; pass < maxPasses && m.cancelsLeft(bulk) > 0; pass++ {
		found, err := m.cancelPass(ctx, bulk, filter, report)
		if err != nil {
			m.giveUp()
			return m.Tally, err
		}
		// Jobs that have started meanwhile are to be asked before any wait.
		if found > 0 && m.cancelsLeft(bulk) > 0 && pass < maxPasses-1 {
			continue
		}
		escaped, err := m.awaitStops(ctx, bulk)
		if err != nil {
			return m.Tally, err
		}
		if escaped {
			filter.States = Cancel.States()
		} else if found == 0 && pass > 0 {
			break
		}
	}
	m.Gone = m.cancelsLeft(bulk)
	return m.Tally, nil
}

// cancelsLeft counts the jobs that have been neither cancelled nor asked for.
func (m *mover) cancelsLeft(bulk *Bulk) int {
	left := bulk.Jobs() - m.Done - len(m.requests)
	for _, stop := range m.Stops {
		if stop.Fate != Stopped {
			left--
		}
	}
	return left
}

// cancelPass returns how many of the counted jobs it came upon.
func (m *mover) cancelPass(ctx context.Context, bulk *Bulk, filter Filter, report func(Tally)) (found int, err error) {
	for matches, err := range m.search(ctx, filter, Cursor{}, true) {
		if err != nil {
			return found, err
		}
		m.Progress = matches.Progress
		jobs := slices.DeleteFunc(matches.Jobs, func(job FoundJob) bool {
			return job.Refusal(Cancel) != nil || !bulk.counted.take(Cancel.digestOf(&job))
		})
		found += len(jobs)
		if err := m.move(ctx, jobs, matches.size); err != nil {
			return found, err
		}
		report(m.Tally)
		if m.cancelsLeft(bulk) == 0 {
			break
		}
	}
	return found, nil
}

// lastingHandle is the same for a job in every state.
func (j *FoundJob) lastingHandle() string { return cmp.Or(j.LastingID(), j.Handle()) }
