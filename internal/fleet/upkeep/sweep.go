package upkeep

import (
	"context"
	"errors"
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

var errOverfull = errors.New("the sweep waits while Redis is far past maxmemory")

// sweeper retries, by the policy, the failures that stock workers record for the Queue's lists.
type sweeper struct {
	queue *store.Queue
	// bookmarks follow records that have been stepped over, oldest first. Others
	// remove records too, so reading resumes at the latest one that is still in place.
	bookmarks []store.Bookmark
}

func (s *sweeper) step(ctx context.Context) (time.Duration, error) {
	settings, err := s.queue.Settings(ctx)
	if settings == nil || !settings.Policy.SweepFailed {
		return claimEvery, err
	}
	failures, err := s.readOn(ctx)
	if len(failures.Records) == 0 {
		// Each call has Redis read the last record again, so a large one makes them rarer.
		return sweepEvery * time.Duration(1+failures.BookmarkBytes>>20), err
	}

	var moves []store.Move
	for i, record := range failures.Records {
		if change, sweep := s.decide(record, &settings.Policy, failures.Now); sweep {
			moves = append(moves, store.Move{Members: []string{record}, Indexes: []int{failures.First + i}, Change: change})
		}
	}
	// Only what precedes the first move is sure to stay where it is.
	passed := len(failures.Records)
	if len(moves) > 0 {
		passed = moves[0].Indexes[0] - failures.First
	}
	if passed > 0 {
		s.bookmarks = append(s.bookmarks[max(0, len(s.bookmarks)+1-maxBookmarks):], failures.After(passed-1))
	}
	if len(moves) > 0 {
		// A retry takes more room than its record.
		if s.queue.Memory(ctx).Overfull {
			return claimEvery, errOverfull
		}
		if _, refusal, err := s.queue.Move(ctx, s.queue.Keys.Dead, moves); err != nil || refusal != nil {
			return sweepEvery, errors.Join(err, refusal)
		}
	}
	return 0, nil
}

// readOn returns the next records that have not been stepped over.
func (s *sweeper) readOn(ctx context.Context) (store.Failures, error) {
	for ; len(s.bookmarks) > 0; s.bookmarks = s.bookmarks[:len(s.bookmarks)-1] {
		failures, err := s.queue.ReadFailures(ctx, s.bookmarks[len(s.bookmarks)-1])
		if !errors.Is(err, store.ErrBookmarkMoved) {
			return failures, err
		}
	}
	return s.queue.ReadFailures(ctx, store.Bookmark{})
}

// decide returns what replaces a record, if it is to go.
func (s *sweeper) decide(record string, policy *config.Policy, now time.Time) (change outcome.Change, sweep bool) {
	f := s.queue.Format
	entry, _ := f.Open(s.queue.Keys.Dead, record, s.queue.Config.ClassPath) // Junk is not Sweepable.
	if !entry.Sweepable || entry.List == "" || !s.queue.Config.Serves(entry.List) {
		return change, false
	}
	worker := format.Process{ID: entry.Worker, Name: format.WorkerName(entry.Worker), Queue: s.queue.Config}
	report := outcome.Decider{Format: f, Policy: policy, Retries: f.Defaults().Retries, Worker: worker}.Decide(&entry.Job, entry.Failure, time.Time{}, now)
	// A dead job keeps the stock worker's record, unless there is a follow-up to push exactly once.
	if report.Action == config.Dead && report.FollowUp == nil {
		return change, false
	}
	return outcome.Outcome{Kind: outcome.Failed, Job: &entry.Job, Report: report}.Change(f), true
}
