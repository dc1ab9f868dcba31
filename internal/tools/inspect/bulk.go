package inspect

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/scan"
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
func (j *FoundJob) Refusal(action Action) error {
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
	// AsOf, if set, spares the jobs that have failed or been enqueued since: nobody was asked about those. It is Redis's time.
	AsOf time.Time
	// DryRun counts the jobs and changes nothing.
	DryRun bool
	// Each, if set, gets every job that was acted on, or would be.
	Each func(FoundJob)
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
func (i *Inspector) Apply(ctx context.Context, action Action, job FoundJob) error {
	if err := job.Refusal(action); err != nil {
		return err
	}
	sizes, err := scan.Sizes(ctx, i.queue.Keyspace, job.from)
	if err != nil {
		return err
	}
	moved, err := i.move(ctx, action, []FoundJob{job}, sizes[0])
	if err == nil && len(moved) == 0 {
		return ErrGone
	}
	return err
}

// ApplyAll carries out a Bulk, atomically for each job. It misses no job that stays
// where it was, and leaves alone those that fail again. The tally holds even after an error.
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
	isNew, err := i.arrivedSince(ctx, bulk.AsOf)
	if err != nil {
		return tally, err
	}
	retried := retriedJobs{seed: maphash.MakeSeed(), fromDead: map[uint64]bool{}}
	for batch, err := range i.search(ctx, bulk.Filter, Cursor{}, true) {
		if err != nil {
			return tally, err
		}
		jobs := slices.DeleteFunc(batch.Jobs, func(job FoundJob) bool { return retried.isBack(job) || isNew(job) })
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

func (b Bulk) skips(job FoundJob) bool {
	named := b.Filter.Handle != "" || b.Filter.Error != "" || b.Filter.Group != nil
	return job.Refusal(b.Action) != nil || job.List == "" && !named
}

// arrivedSince takes a time in the future for the work of a wrong clock, and so its job for an old one.
func (i *Inspector) arrivedSince(ctx context.Context, asOf time.Time) (func(FoundJob) bool, error) {
	if asOf.IsZero() {
		return func(FoundJob) bool { return false }, nil
	}
	asked := time.Now()
	now, err := i.queue.Now(ctx)
	return func(job FoundJob) bool {
		arrived := job.FailedAt
		if job.State == format.Waiting {
			arrived = job.EnqueuedAt
		}
		return arrived.After(asOf) && arrived.Before(now.Add(time.Since(asked)+stockClockSlack))
	}, err
}

// retriedJobs recognises a job that has been retried and has failed again.
type retriedJobs struct {
	seed     maphash.Seed
	fromDead map[uint64]bool
}

func (r retriedJobs) add(job FoundJob) {
	if job.ID != "" {
		r.fromDead[maphash.String(r.seed, job.ID)] = job.State == format.Dead
	}
}

// isBack passes a second dead job with the same id: dead jobs are read newest first, so it was there before.
func (r retriedJobs) isBack(job FoundJob) bool {
	fromDead, retried := r.fromDead[maphash.String(r.seed, job.ID)]
	return retried && (!fromDead || job.State != format.Dead)
}
