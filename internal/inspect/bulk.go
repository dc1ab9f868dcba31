package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/format"
	"github.com/drover-queue/drover/internal/store"
)

// Action is what can be done to a job by hand.
type Action string

// The actions. Retry puts a dead, retrying or scheduled job at the tail of its list now.
const (
	Retry  Action = "retry"
	Delete Action = "delete"
)

// ErrGone means that the job moved on before it could be retried or deleted.
var ErrGone = errors.New("the job has moved on since it was read")

// Refusal returns why the action cannot apply to a job in this state, or nil.
func (a Action) Refusal(state format.State) error {
	if state == format.Running || a == Retry && state == format.Waiting {
		return fmt.Errorf("cannot %s a job that is %s", a, state)
	}
	return nil
}

// Refusal returns why the action cannot apply to the job, or nil.
func (j *Job) Refusal(action Action) error {
	if action == Retry && (j.Unreadable || j.List == "") {
		return errors.New("cannot retry a job whose payload or list cannot be read")
	}
	return action.Refusal(j.State)
}

// Bulk is an action on all the jobs that match.
type Bulk struct {
	Action Action
	// Filter.States must be given, and the action must apply to each.
	Filter Filter
	// DryRun counts the jobs and changes nothing.
	DryRun bool
	// Each, if set, gets every job that was acted on, or would be.
	Each func(Job)
	// Report, if set, gets the tally after every batch.
	Report func(Tally)
}

// Tally counts the jobs of a Bulk.
type Tally struct {
	// Done jobs were acted on, or would be in a dry run.
	Done int `json:"done"`
	// Gone jobs were taken by somebody else first.
	Gone int `json:"gone"`
	// Skipped jobs cannot be retried, or name no list and so may be another Queue's.
	// The latter are deleted only by a filter that names their handle, error or group.
	Skipped  int `json:"skipped"`
	Progress `json:"-"`
}

// Apply retries or deletes one job, atomically.
func (i *Inspector) Apply(ctx context.Context, action Action, job Job) error {
	if err := job.Refusal(action); err != nil {
		return err
	}
	sizes, err := i.queue.Sizes(ctx, job.from)
	if err != nil {
		return err
	}
	moved, err := i.move(ctx, action, []Job{job}, sizes[0])
	if err == nil && len(moved) == 0 {
		return ErrGone
	}
	return err
}

// ApplyAll carries out a Bulk, atomically for each job. It misses no job that
// stays where it was, and retries none twice. The tally holds even after an error.
func (i *Inspector) ApplyAll(ctx context.Context, bulk Bulk) (Tally, error) {
	var tally Tally
	if len(bulk.Filter.States) == 0 {
		return tally, fmt.Errorf("name the state of the jobs to %s", bulk.Action)
	}
	for _, state := range bulk.Filter.States {
		if err := bulk.Action.Refusal(state); err != nil {
			return tally, err
		}
	}
	retried := retriedJobs{seed: maphash.MakeSeed(), fromDead: map[uint64]bool{}}
	for batch, err := range i.search(ctx, bulk.Filter, Cursor{}, true) {
		if err != nil {
			return tally, err
		}
		jobs := slices.DeleteFunc(batch.Jobs, retried.isBack)
		matched := len(jobs)
		jobs = slices.DeleteFunc(jobs, bulk.skips)
		tally.Skipped += matched - len(jobs)
		done := jobs
		if !bulk.DryRun {
			done, err = i.move(ctx, bulk.Action, jobs, batch.size)
		}
		for _, job := range done {
			if bulk.Action == Retry && !bulk.DryRun {
				retried.add(job)
			}
			if bulk.Each != nil {
				bulk.Each(job)
			}
		}
		if tally.Done += len(done); err != nil {
			return tally, err
		}
		tally.Gone += len(jobs) - len(done)
		if tally.Progress = batch.Progress; bulk.Report != nil {
			bulk.Report(tally)
		}
	}
	return tally, nil
}

func (b Bulk) skips(job Job) bool {
	named := b.Filter.Handle != "" || b.Filter.Error != "" || b.Filter.Group != nil
	return job.Refusal(b.Action) != nil || job.List == "" && !named
}

// retriedJobs recognises a job that has been retried and has failed again.
type retriedJobs struct {
	seed     maphash.Seed
	fromDead map[uint64]bool
}

func (r retriedJobs) add(job Job) {
	if job.ID != "" {
		r.fromDead[maphash.String(r.seed, job.ID)] = job.State == format.Dead
	}
}

// isBack passes a second dead job with the same id: dead jobs are read newest first, so it was there before.
func (r retriedJobs) isBack(job Job) bool {
	fromDead, retried := r.fromDead[maphash.String(r.seed, job.ID)]
	return retried && (!fromDead || job.State != format.Dead)
}

// Bounds on the moves of one call. Each move in a list costs Redis a walk from the nearer end.
const (
	maxMoves, minMoves = 100, 4
	maxListWalk        = 200_000
)

// move acts on jobs of one collection, of the given size, and returns those that were still there.
func (i *Inspector) move(ctx context.Context, action Action, jobs []Job, size int) (done []Job, err error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	from, part := jobs[0].from, jobs[0].At.part
	now, err := i.queue.Now(ctx)
	if err != nil {
		return nil, err
	}
	perCall := maxMoves
	if from.Kind == format.List {
		// Far ones go first, so that no removal shifts a job that is still to go.
		jobs = slices.SortedFunc(slices.Values(jobs), func(a, b Job) int { return cmp.Compare(b.At.Offset, a.At.Offset) })
		depth := min(jobs[0].At.Offset, size-jobs[0].At.Offset)
		perCall = max(minMoves, min(maxMoves, maxListWalk/max(1, depth)))
	}
	for chunk := range slices.Chunk(jobs, perCall) {
		moves := make([]store.Move, len(chunk))
		for n := range chunk {
			moves[n] = i.plan(action, &chunk[n], size-len(done), now)
		}
		results, refusal, err := i.queue.Move(ctx, from, moves)
		for n, result := range results {
			if result == store.Done {
				done = append(done, chunk[n])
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

func inBucket(job *Job) bool { return job.State == format.Scheduled && job.from.Kind == format.List }

func (i *Inspector) plan(action Action, job *Job, size int, now time.Time) store.Move {
	move := store.Move{Members: []string{job.Member}}
	if job.from.Kind == format.List {
		move.Indexes = []int{i.queue.Index(job.from, job.At.Offset, size)}
	}
	switch {
	case action == Delete:
	case job.State == format.Scheduled:
		move.Writes = i.keys.Push(job.List, i.queue.Format.Stamp(job.Payload, now))
	default:
		move.Writes = i.keys.Push(job.List, i.queue.Format.Revive(job.Entry, now))
	}
	if inBucket(job) {
		move.Writes = append(move.Writes, i.keys.Unindex(job.At.part, job.Member)...)
	}
	return move
}
