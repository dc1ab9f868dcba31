package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/batches"
)

var (
	// ErrNoBatch is returned for a batch that does not exist or has expired, and by BatchOf for a job that is in none.
	ErrNoBatch = batches.ErrMissing
	// ErrBatchFinished is returned for an addition to a batch that has finished or been cancelled.
	// A job can meet it when another run of that job has already succeeded.
	ErrBatchFinished = batches.ErrFinished
)

// BatchStatus says how far a batch has come. It is a callback's first argument. docs/batches.md describes its fields.
type BatchStatus = batches.Status

// BatchOptions describe a new batch. Each callback that is set is enqueued at most once, and never
// while the batch is open. Its first argument is the BatchStatus, and its own Args follow.
type BatchOptions struct {
	// Description is for people.
	Description string
	// OnSuccess is enqueued when every member has succeeded.
	OnSuccess *Job
	// OnDeath is enqueued when the first member dies, here or in a child.
	OnDeath *Job
	// OnComplete is enqueued when every member has run once, though some may be waiting for a retry.
	OnComplete *Job
	// OnSettled is enqueued when every member has succeeded or died.
	OnSettled *Job
}

func (o BatchOptions) callbacks() ([]batches.Callback, error) {
	var callbacks []batches.Callback
	for event, job := range map[batches.Event]*Job{
		batches.Success: o.OnSuccess, batches.Death: o.OnDeath, batches.Complete: o.OnComplete, batches.Settled: o.OnSettled,
	} {
		if job == nil {
			continue
		}
		if job.isUnique() || !job.At.IsZero() {
			return nil, fmt.Errorf("client: the %s callback cannot be unique or have a time", event)
		}
		specs, err := toSpecs([]Job{*job})
		if err != nil {
			return nil, err
		}
		callbacks = append(callbacks, batches.Callback{Event: event, Spec: specs[0]})
	}
	return callbacks, nil
}

// Batch is a set of jobs that calls back when they have run. It is safe for concurrent use.
type Batch struct {
	batch batches.Batch
	// unconfirmed has the children that NewChild may have made before it failed, which nobody could close.
	unconfirmed *sync.Map
}

func newBatch(batch batches.Batch) *Batch { return &Batch{batch, new(sync.Map)} }

// NewBatch makes an open batch. Add its members, and then Close it.
func (c *Client) NewBatch(ctx context.Context, opts BatchOptions) (*Batch, error) {
	callbacks, err := opts.callbacks()
	if err != nil {
		return nil, err
	}
	batch, err := batches.New(ctx, c.space, opts.Description, callbacks)
	if err != nil {
		return nil, err
	}
	return newBatch(batch), nil
}

// Batch returns a batch that was made with this Client's format and prefix. It does no I/O.
// Inside a job, use BatchOf.
func (c *Client) Batch(id string) *Batch { return newBatch(batches.Named(c.space, id)) }

// BatchOf returns the batch of a running job, given its payload. For a callback, that is the parent
// of the batch that called back. The batch cannot finish before the job does, so the job may add to it, and need not close it.
func (c *Client) BatchOf(payload json.RawMessage) (*Batch, error) {
	job := format.Job{Payload: string(payload)}
	if err := c.space.Format.Parse(&job, ""); err != nil || job.Membership == "" {
		return nil, cmp.Or(err, ErrNoBatch)
	}
	_, _, key := job.Membership.Split()
	return newBatch(batches.Batch{Space: c.space, Key: key, Owner: job.Membership}), nil
}

// ID names the batch for Client.Batch and the tools.
func (b *Batch) ID() string { return b.batch.ID() }

// Using returns the same batch, with what is added to it enqueued in the format and prefix of another Client of the same Redis.
func (b *Batch) Using(c *Client) *Batch {
	batch := b.batch
	batch.Space = c.space
	return &Batch{batch, b.unconfirmed}
}

// Add enqueues jobs as members and returns their ids, as EnqueueBulk does. It may be called any number of times.
func (b *Batch) Add(ctx context.Context, jobs ...Job) ([]string, error) {
	if slices.ContainsFunc(jobs, Job.isUnique) {
		return nil, errors.New("client: a unique job cannot be in a batch")
	}
	specs, err := toSpecs(jobs)
	if err != nil {
		return nil, err
	}
	return b.batch.Add(ctx, specs...)
}

// NewChild makes an open batch that is a member of this one, as its callbacks will be.
// A child that a job makes must be closed before that job ends. Otherwise it never calls back.
func (b *Batch) NewChild(ctx context.Context, opts BatchOptions) (*Batch, error) {
	callbacks, err := opts.callbacks()
	if err != nil {
		return nil, err
	}
	child, err := b.batch.NewChild(ctx, opts.Description, callbacks)
	if err != nil {
		b.unconfirmed.Store(child, nil)
		return nil, err
	}
	return newBatch(child), nil
}

// Close says that the batch has all its members, but for those that its members add. It may be repeated.
func (b *Batch) Close(ctx context.Context) error {
	for child := range b.unconfirmed.Range {
		if err := child.(batches.Batch).Delete(ctx); err != nil {
			return err
		}
		b.unconfirmed.Delete(child)
	}
	return b.batch.Close(ctx)
}

// Status reads the batch's status now.
func (b *Batch) Status(ctx context.Context) (*BatchStatus, error) { return b.batch.Status(ctx) }
