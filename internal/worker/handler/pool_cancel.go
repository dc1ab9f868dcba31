package handler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Cancel implements Executor.
func (p *Pool) Cancel(tag string, why *retry.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.waiting, func(job *Job) bool { return job.Tag == tag }); i >= 0 {
		p.waiting[i].Finish(outcome.Returned)
		p.waiting = slices.Delete(p.waiting, i, i+1)
		return
	}
	for i := range p.slots {
		s := &p.slots[i]
		if run := s.runs; s.claimed.Load() < run && s.lentTag == tag {
			s.cancel(why)
			s.renew(p.jobs)
			time.AfterFunc(StopGrace, func() { p.abandon(s, run, nil, "its cancellation") })
		}
	}
}

// renew gives the slot's next runs a context of their own. Runs share it until it ends, so that a job allocates none.
func (s *slot) renew(jobs context.Context) { s.ctx, s.cancel = context.WithCancelCause(jobs) }

// cancellation returns why a run was cancelled, or nil if it was not.
func cancellation(ctx context.Context) *retry.Failure {
	why, _ := errors.AsType[*retry.Failure](context.Cause(ctx))
	return why
}

// failCancelled ends a job that has stopped for its cancellation.
func (p *Pool) failCancelled(s *slot, job *Job, why *retry.Failure) time.Time {
	p.mu.Lock()
	ctx := p.jobs
	p.mu.Unlock()
	// If its hooks do not start, the engine ends it at once, and leaves them to a slot that works.
	return p.failWithHooks(ctx, s, job, why, outcome.Interrupted)
}
