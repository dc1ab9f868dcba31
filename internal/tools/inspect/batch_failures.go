package inspect

import (
	"context"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/batches"
)

// BatchFailure is a member that is retrying or dead.
type BatchFailure struct {
	Brief
	// Queue is the name of the Queue in which it was found.
	Queue string
}

// MaxBatchFailures of one batch are shown.
const MaxBatchFailures = 20

// Failures returns the first of the retrying and dead jobs of the batch and of all below it.
// Where those are all, it adds to the Note how many of the dead are no longer kept.
func (b *FoundBatch) Failures(ctx context.Context) ([]BatchFailure, error) {
	if b.State == batches.Succeeded || b.Children.Total+b.Jobs.Failing+b.Jobs.Dead == 0 {
		return nil, nil
	}
	tree, err := b.readTree(ctx)
	if err != nil {
		return nil, err
	}
	var failures []BatchFailure
	for _, queue := range b.Queues {
		for job, err := range queue.Jobs(ctx, Filter{States: []format.State{format.Dead, format.Retrying}, members: &members{tree, true}}) {
			if err != nil || len(failures) == MaxBatchFailures {
				return failures, err
			}
			failures = append(failures, BatchFailure{job.Brief(), queue.queue.Config.Name})
		}
	}
	return failures, b.noteUnkept(ctx, tree, len(failures))
}

// noteUnkept says nothing of a running batch, whose jobs may have moved since they were found.
func (b *FoundBatch) noteUnkept(ctx context.Context, tree tree, found int) error {
	if !b.Finished() || len(b.Unserved) > 0 {
		return nil
	}
	statuses, err := b.statuses(ctx, tree)
	unkept := -found
	for _, status := range statuses {
		unkept += status.Jobs.Dead + status.Callbacks.Dead
	}
	if unkept > 0 {
		b.addNote("no retry can make it succeed, since it has lost " + text.Count(unkept, "dead job") + " to a discard, a deletion or the dead set's limits")
	}
	return err
}
