package inspect

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
)

// Bulk is an action and the jobs that were counted for it. It touches no others, and is good for one ApplyAll.
type Bulk struct {
	// Skipped jobs match but are not counted. They cannot be retried, or name no list and so may be
	// another Queue's. The latter are deleted only by a filter that names their handle, error or group.
	Skipped int

	action  Action
	filter  Filter
	counted digests
}

// Jobs is how many were counted.
func (b *Bulk) Jobs() int { return len(b.counted) }

// Tally says how far the counting, or the carrying out, of a Bulk has come.
type Tally struct {
	// Done jobs have been counted, or acted on.
	Done int
	// Gone jobs were counted, and had moved on before their turn. It is zero until the end.
	Gone int
	Progress
}

// BulkOfOne returns the action on this job alone. Unlike the job, it holds no payload.
func (j *FoundJob) BulkOfOne(action Action) *Bulk {
	return &Bulk{action: action, filter: Filter{States: []format.State{j.State}, Handle: j.Handle()}, counted: digests{digestOf(j)}}
}

// CountFor counts the jobs that match, and changes nothing. The filter must name
// states, to each of which the action applies. report gets the tally after every batch.
func (i *Inspector) CountFor(ctx context.Context, action Action, filter Filter, report func(Tally)) (*Bulk, error) {
	if len(filter.States) == 0 {
		return nil, fmt.Errorf("name the state of the jobs to %s", action)
	}
	for _, state := range filter.States {
		if err := action.Refusal(state); err != nil {
			return nil, err
		}
	}
	bulk := &Bulk{action: action, filter: filter}
	named := filter.Handle != "" || filter.Error != "" || filter.Group != nil
	for batch, err := range i.search(ctx, filter, Cursor{}, true) {
		if err != nil {
			return nil, err
		}
		for _, job := range batch.Jobs {
			if job.Refusal(action) != nil || job.List == "" && !named {
				bulk.Skipped++
			} else {
				bulk.counted = append(bulk.counted, digestOf(&job))
			}
		}
		report(Tally{Done: bulk.Jobs(), Progress: batch.Progress})
	}
	slices.Sort(bulk.counted)
	return bulk, nil
}

// ApplyAll carries out a Bulk, atomically for each job, and misses none that stays where it was counted.
// It logs what it deletes. report gets the tally after every batch, and the tally holds even after an error.
func (i *Inspector) ApplyAll(ctx context.Context, bulk *Bulk, log *slog.Logger, report func(Tally)) (Tally, error) {
	var tally Tally
	left := bulk.Jobs()
	if left == 0 {
		return tally, nil
	}
	deleted := deletions{}
	defer deleted.log(log, i.queue.Config.Name)
	for batch, err := range i.search(ctx, bulk.filter, Cursor{}, true) {
		if err != nil {
			return tally, err
		}
		jobs := slices.DeleteFunc(batch.Jobs, func(job FoundJob) bool { return !bulk.counted.take(digestOf(&job)) })
		moved, err := i.move(ctx, bulk.action, jobs, batch.size, deleted)
		tally.Done, tally.Progress = tally.Done+moved, batch.Progress
		if err != nil {
			return tally, err
		}
		report(tally)
		left -= len(jobs)
		if left == 0 {
			break
		}
	}
	tally.Gone = bulk.Jobs() - tally.Done
	return tally, nil
}
