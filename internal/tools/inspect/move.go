package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Bounds on the moves of one call. Each move in a list costs Redis a walk from the nearer end.
const (
	maxMoves, minMoves = 100, 4
	maxListWalk        = 200_000
)

// move acts on jobs of one collection, of the given size, and counts those that were still there.
// The jobs come from one read, which is what bounds a call in bytes.
func (i *Inspector) move(ctx context.Context, action Action, jobs []FoundJob, size int, deleted deletions) (done int, err error) {
	if len(jobs) == 0 {
		return 0, nil
	}
	from, part := jobs[0].from, jobs[0].At.part
	now, err := i.queue.Now(ctx)
	if err != nil {
		return 0, err
	}
	perCall := maxMoves
	if from.Kind == format.List {
		// Far ones go first, so that no removal shifts a job that is still to go.
		jobs = slices.SortedFunc(slices.Values(jobs), func(a, b FoundJob) int { return cmp.Compare(b.At.Offset, a.At.Offset) })
		depth := min(jobs[0].At.Offset, size-jobs[0].At.Offset)
		perCall = max(minMoves, min(maxMoves, maxListWalk/max(1, depth)))
	}
	for chunk := range slices.Chunk(jobs, perCall) {
		moves := make([]store.Move, len(chunk))
		for n := range chunk {
			moves[n] = i.plan(action, &chunk[n], size-done, now)
		}
		// A call that was cut short by Ctrl-C could delete jobs that no tally or log would show.
		results, refusal, err := i.queue.Move(context.WithoutCancel(ctx), from, moves)
		for n, result := range results {
			if result != store.Done {
				continue
			}
			done++
			if action == Delete {
				deleted.add(&chunk[n])
			}
		}
		if slices.Contains(results, store.Blocked) {
			err = refusal
		}
		if err != nil {
			return done, err
		}
	}
	if inBucket(&jobs[0]) {
		return done, i.queue.RetireBucket(ctx, part)
	}
	return done, nil
}

func inBucket(job *FoundJob) bool {
	return job.State == format.Scheduled && job.from.Kind == format.List
}

func (i *Inspector) plan(action Action, job *FoundJob, size int, now time.Time) store.Move {
	move := store.Move{Members: []string{job.Member}}
	if job.from.Kind == format.List {
		move.Indexes = []int{scan.Index(i.queue.Keyspace, job.from, job.At.Offset, size)}
	}
	end := outcome.Outcome{Kind: outcome.Requeued, Job: &job.Job, At: now}
	if inBucket(job) {
		end.Writes = i.keys.Unindex(job.At.part, job.Member)
	}
	switch {
	case action == Delete:
		end.Kind = outcome.Deleted
	case job.State == format.Scheduled:
		// It is promoted early, and has no attempt to be given back.
		move.Store = append(i.keys.Push(job.List, i.queue.Format.Stamp(job.Payload, now)), end.Writes...)
		return move
	}
	move.Change = end.Change(i.queue.Format)
	return move
}
