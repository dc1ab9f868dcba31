package inspect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/batches"
)

// BatchAction is what can be done by hand to a batch and all below it.
type BatchAction struct {
	Name string
	// Effect says what it does, for help and for the question before it.
	Effect string

	applies func(*batches.Status) bool
	// countsMissing means that it gives a state to the members that it cannot find.
	countsMissing bool
	// apply returns what it did, to follow a person's name.
	apply func(b *FoundBatch, ctx context.Context, person string, log *slog.Logger) (string, error)
}

// BatchActions has them all.
var BatchActions = []BatchAction{
	{
		Name: "retry", Effect: "Its dead and retrying jobs run again now, and it can still succeed.",
		applies: func(s *batches.Status) bool { return s.State != batches.Succeeded }, apply: (*FoundBatch).retry,
	},
	{
		Name: "finish", Effect: "It is closed, and the jobs that no Queue has count as succeeded. Its callbacks follow once the rest have run.",
		applies: func(s *batches.Status) bool { return !s.Finished() }, countsMissing: true, apply: (*FoundBatch).finish,
	},
	{
		Name: "cancel", Effect: "Its jobs are stopped and kept as dead, and it takes no more. It will not succeed unless it is retried.",
		applies: func(s *batches.Status) bool { return !s.Finished() }, countsMissing: true, apply: (*FoundBatch).cancel,
	},
}

// Refusal returns why the action cannot apply to the batch, or nil.
func (a BatchAction) Refusal(b *FoundBatch) error {
	if !a.applies(b.Status) {
		return fmt.Errorf("cannot %s a batch that has %s", a.Name, b.State)
	}
	if a.countsMissing && b.leftOut != "" {
		return fmt.Errorf("cannot %s the batch without the Queue %s, which may have some of its jobs: add -A, or that Queue's file", a.Name, b.leftOut)
	}
	return nil
}

// Apply carries the action out, and says what it did. It can be repeated after an error. For cancel, the batch's Queues must be Cancelling.
func (a BatchAction) Apply(ctx context.Context, b *FoundBatch, person string, log *slog.Logger) (deed string, err error) {
	if err := a.Refusal(b); err != nil {
		return "", err
	}
	return a.apply(b, ctx, text.Cut(person, maxName), log)
}

// onJobs applies an action to the jobs that match in each of the batch's Queues.
func (b *FoundBatch) onJobs(ctx context.Context, action Action, filter Filter, log *slog.Logger) (sum Tally, err error) {
	for _, queue := range b.Queues {
		bulk, err := queue.CountFor(ctx, action, filter, func(Tally) {})
		if err != nil {
			return sum, err
		}
		tally, err := queue.ApplyAll(ctx, bulk, log, func(Tally) {})
		if sum.Done, sum.Stops = sum.Done+tally.Done, append(sum.Stops, tally.Stops...); err != nil {
			return sum, err
		}
	}
	return sum, nil
}

func (b *FoundBatch) retry(ctx context.Context, _ string, log *slog.Logger) (string, error) {
	tree, err := b.walkTree(ctx, func(batch batches.Batch) error { return batch.Uncancel(ctx) })
	if err != nil {
		return "", err
	}
	// Retrying jobs go first, or a dead one that failed again at once would be retried twice.
	tally, err := b.onJobs(ctx, Retry, Filter{States: []format.State{format.Retrying, format.Dead}, members: &members{tree, true}}, log)
	return "retried " + text.Count(tally.Done, "job") + " of the batch " + b.ID, err
}

// cancel leaves the callbacks to run, since they are how the app learns of it.
func (b *FoundBatch) cancel(ctx context.Context, person string, log *slog.Logger) (string, error) {
	tree, err := b.walkTree(ctx, func(batch batches.Batch) error { return batch.Cancel(ctx, person) })
	if err != nil {
		return "", err
	}
	done, err := b.cancelJobs(ctx, tree, log)
	deed := "cancelled the batch " + b.ID + " and " + text.Count(done, "job") + " of it"
	if err != nil {
		return deed, err
	}
	lost, _, err := tree.findMissing(ctx, b.Queues)
	if err != nil || len(lost) == 0 {
		return deed, err
	}
	counted, err := lost.count(ctx, tree, outcome.MemberDead)
	return deed + ", and counted " + text.Count(counted, "missing job") + " as dead", err
}

// cancelJobs goes on while the batches count live jobs, since a search misses those that change state under it.
func (b *FoundBatch) cancelJobs(ctx context.Context, tree tree, log *slog.Logger) (done int, err error) {
	for fruitless := 0; fruitless < maxPasses; {
		tally, err := b.onJobs(ctx, Cancel, Filter{States: Cancel.States(), members: &members{tree: tree}}, log)
		if done += tally.Done; err != nil {
			return done, err
		}
		if tally.Done == 0 {
			fruitless++
		}
		statuses, err := b.statuses(ctx, tree)
		left := 0
		for _, status := range statuses {
			left += status.Jobs.Unrun + status.Jobs.Failing
		}
		for _, stop := range tally.Stops {
			if stop.Fate == Stopping || stop.Fate == Unanswered {
				left--
			}
		}
		if err != nil || left <= 0 {
			return done, err
		}
	}
	return done, nil
}

func (b *FoundBatch) finish(ctx context.Context, _ string, _ *slog.Logger) (string, error) {
	switch waiting, err := b.batch.Waiting(ctx, b.Unserved); {
	case err != nil:
		return "", err
	case waiting != "":
		return "", fmt.Errorf("its jobs may still be waiting in %s, which none of these Queues serves", excerpt(waiting))
	}
	var all []batches.Batch
	tree, err := b.walkTree(ctx, func(batch batches.Batch) error {
		all = append(all, batch)
		return nil
	})
	if err != nil {
		return "", err
	}
	lost, _, err := tree.findMissing(ctx, append(slices.Clip(b.Queues), b.ofUnserved()))
	if err != nil {
		return "", err
	}
	statuses, err := b.statuses(ctx, tree)
	if err != nil {
		return "", err
	}
	counted, err := lost.count(ctx, tree, outcome.MemberSucceeded)
	for _, batch := range slices.Backward(all) {
		if err == nil || errors.Is(err, batches.ErrMissing) {
			err = batch.CloseForAll(ctx)
		}
	}
	deed := "counted " + text.Count(counted, "missing job") + " of the batch " + b.ID
	if slices.ContainsFunc(statuses, func(s *batches.Status) bool { return s.State == batches.Open }) {
		deed += ", and closed it"
	}
	return deed, err
}
