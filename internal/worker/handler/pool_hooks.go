package handler

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

func (p *Pool) runHooks(ctx context.Context, job *Job) error {
	if hooks, ok := p.runner.(FailureHooks); ok {
		return hooks.RunFailureHooks(ctx, job)
	}
	return nil
}

// runHooksOfFailed waits for the slot if it has to, since the job has run and cannot be given back.
func (p *Pool) runHooksOfFailed(ctx context.Context, s *slot, job *Job) {
	unavailable := asUnavailable(p.runHooks(ctx, job))
	if unavailable == nil {
		return
	}
	p.noteOutage(s, unavailable)
	_ = p.untilAvailable(ctx, s, func() error { // Without its hooks, the job has still failed.
		if err := p.recoverSlot(ctx, s); err != nil {
			return err
		}
		return p.runHooks(ctx, job)
	})
}

func (p *Pool) failUnrun(ctx context.Context, s *slot, job *Job) time.Time {
	if ctx.Err() != nil {
		return finish(job, outcome.Returned)
	}
	return p.failWithHooks(ctx, s, job, job.Unrun, outcome.Returned)
}

// failWithHooks fails a job only if its hooks start. Otherwise whoever has it next decides again and
// runs them, so it is given back if the slot is unavailable, and else finished as ifStopped.
func (p *Pool) failWithHooks(ctx context.Context, s *slot, job *Job, why *retry.Failure, ifStopped outcome.Kind) time.Time {
	job.Decide(*why)
	err := p.runHooks(ctx, job)
	if err == nil {
		return finish(job, outcome.Failed)
	}
	job.Report, job.Writes = nil, nil
	if unavailable := asUnavailable(err); unavailable != nil {
		return p.giveBack(ctx, s, job, unavailable)
	}
	return finish(job, ifStopped)
}
