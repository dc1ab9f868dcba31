package upkeep

import (
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	sweepEvery   = 100 * time.Millisecond
	maxBookmarks = 32
)

// Sweep retries, by the policy, the failures that stock workers record for the
// Queue's lists. It runs until ctx ends, and rests while the policy does not ask for it.
func sweep(ctx context.Context, queue *store.Queue, policy func() *config.Policy, opts Options) {
	s := newSweeper(queue, policy)
	duty{
		name: "sweep:" + queue.Config.Name, space: queue.Keyspace, opts: opts, step: s.step,
		wanted: func() bool { return policy().SweepFailed && s.failed.Kind == format.List },
	}.run(ctx)
}

type sweeper struct {
	queue  *store.Queue
	policy func() *config.Policy
	failed format.Collection
	size   batchSize

	// bookmarks are records that have been stepped over, oldest first. Others
	// remove records too, so reading resumes at the latest one that is still in place.
	bookmarks []bookmark
	seed      maphash.Seed
}

func newSweeper(queue *store.Queue, policy func() *config.Policy) *sweeper {
	return &sweeper{queue: queue, policy: policy, failed: queue.Format.Keys().Dead, seed: maphash.MakeSeed()}
}

type bookmark struct {
	index int
	sum   uint64
}

func (s *sweeper) step(ctx context.Context) (time.Duration, error) {
	start, records, err := s.readOn(ctx)
	s.size.adapt(records)
	if len(records) == 0 {
		return sweepEvery, err
	}
	clock, err := s.queue.ReadRipe(ctx, s.queue.Format.Keys().Retrying.Key, 0)
	if err != nil {
		return sweepEvery, err
	}

	var moves []store.Move
	for i, record := range records {
		if change, sweep := s.decide(record, clock.Now); sweep {
			moves = append(moves, store.Move{Members: []string{record}, Indexes: []int{start + i}, Change: change})
		}
	}
	// Only what precedes the first move is sure to stay where it is.
	passed := len(records)
	if len(moves) > 0 {
		passed = moves[0].Indexes[0] - start
	}
	if passed > 0 {
		s.bookmarks = append(s.bookmarks[max(0, len(s.bookmarks)+1-maxBookmarks):],
			bookmark{start + passed - 1, maphash.String(s.seed, records[passed-1])})
	}
	if len(moves) > 0 {
		if _, warning, err := s.queue.Move(ctx, s.failed, moves); err != nil || warning != nil {
			return sweepEvery, errors.Join(err, warning)
		}
	}
	return 0, nil
}

// readOn returns the next records that have not been stepped over, and the index of the first.
func (s *sweeper) readOn(ctx context.Context) (int, []string, error) {
	for ; len(s.bookmarks) > 0; s.bookmarks = s.bookmarks[:len(s.bookmarks)-1] {
		mark := s.bookmarks[len(s.bookmarks)-1]
		records, err := s.queue.ReadList(ctx, s.failed, mark.index, 1+s.size.limit())
		if err != nil {
			return 0, nil, err
		}
		if len(records) > 0 && maphash.String(s.seed, records[0]) == mark.sum {
			return mark.index + 1, records[1:], nil
		}
	}
	records, err := s.queue.ReadList(ctx, s.failed, 0, s.size.limit())
	return 0, records, err
}

// decide returns what replaces a record, if it is to go.
func (s *sweeper) decide(record string, now time.Time) (change outcome.Change, sweep bool) {
	f, policy := s.queue.Format, s.policy()
	entry, _ := f.Open(s.failed, record, s.queue.Config.ClassPath) // Junk is not Sweepable.
	if !entry.Sweepable || entry.List == "" || !s.queue.Config.Serves(entry.List) {
		return change, false
	}
	worker := format.Process{ID: entry.Worker, Name: format.WorkerName(entry.Worker), Queue: s.queue.Config}
	report := outcome.Decider{Format: f, Policy: policy, Retries: f.Defaults().Retries, Worker: worker}.Decide(&entry.Job, entry.Failure, time.Time{}, now)
	// A dead job keeps the stock worker's record, unless there is a follow-up to push exactly once.
	return outcome.Outcome{Kind: outcome.Failed, Job: &entry.Job, Report: report}.Change(f), report.Action != config.Dead || report.FollowUp != nil
}
