package handler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

// slot is where one goroutine runs jobs.
type slot struct {
	index int
	// job is set until the job is finished.
	job atomic.Pointer[Job]
	// inRun is the job while the Runner has it. Whoever clears it finishes the job.
	inRun atomic.Pointer[Job]
	// lent is the copy that the Runner gets, which it can still use after the Pool has given up on it.
	lent Job
}

func (s *slot) finish(job *Job, kind outcome.Kind) (now time.Time) {
	now = time.Now()
	job.Took = now.Sub(job.Started)
	s.job.Store(nil)
	job.Finish(kind)
	return now
}

func (p *Pool) serve(s *slot) {
	ctx, job := p.next(s, time.Now())
	defer func() {
		// Only runtime.Goexit leaves the loop with a job in hand.
		if job != nil {
			p.afterRun(ctx, s, job, &retry.Failure{Class: retry.ClassPanic, Message: "the job called runtime.Goexit"})
			go p.serve(s)
		}
	}()
	for job != nil {
		var now time.Time
		switch {
		case job.Unrun != nil:
			now = p.failUnrun(ctx, s, job)
		case p.timeout > 0:
			now = p.afterRun(ctx, s, job, p.runWithTimeout(ctx, s, job))
		default:
			now = p.afterRun(ctx, s, job, p.runner.Run(ctx, &s.lent))
		}
		ctx, job = p.next(s, now)
	}
}

func (p *Pool) runWithTimeout(ctx context.Context, s *slot, job *Job) error {
	late, class := Timeout(p.timeout), s.lent.Class
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, late)
	defer cancel()
	defer time.AfterFunc(p.timeout+StopGrace, func() {
		// Only ending the process can end a goroutine.
		p.host.Abort(fmt.Errorf("a %q job ignored its timeout", class))
		p.abandon(s, job, late)
	}).Stop()

	err := p.runner.Run(ctx, &s.lent)
	if err != nil && asUnavailable(err) == nil && errors.Is(context.Cause(ctx), late) {
		return late
	}
	return err
}

// abandon finishes a job that is still in Run, with the failure or else as
// Interrupted. Its slot is of no use until Run returns.
func (p *Pool) abandon(s *slot, job *Job, failure *retry.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || !s.inRun.CompareAndSwap(job, nil) {
		return
	}
	p.setOutage(s, &Unavailable{Cause: capacity.Unresponsive, Detail: "a job was told to stop and is still running"})
	defer p.returnIfNoSlot()
	if failure == nil {
		s.finish(job, outcome.Interrupted)
		return
	}
	job.Decide(*failure)
	s.finish(job, outcome.Failed)
}

// afterRun finishes a job whose Run has ended with err. It returns the time at which the slot is ready for another.
func (p *Pool) afterRun(ctx context.Context, s *slot, job *Job, err error) time.Time {
	report, writes := s.lent.Report, s.lent.Writes
	s.lent = Job{} // An idle slot holds no payload.
	if !s.inRun.CompareAndSwap(job, nil) {
		p.noteOutage(s, nil)
		return time.Now()
	}
	job.Report, job.Writes = report, writes
	if err == nil {
		return s.finish(job, outcome.Succeeded)
	}

	switch unavailable := asUnavailable(err); {
	case job.Report != nil:
		return s.finish(job, outcome.Failed)
	case unavailable != nil:
		return p.giveBack(ctx, s, job, unavailable)
	case ctx.Err() != nil:
		// Whatever error the job made of the interruption, it gets one outcome.
		return s.finish(job, outcome.Interrupted)
	}
	job.Decide(Describe(err))
	p.runHooksOfFailed(ctx, s, job)
	return s.finish(job, outcome.Failed)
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
	err := ctx.Err()
	if err == nil {
		job.Decide(*job.Unrun)
		err = p.runHooks(ctx, job)
	}
	if err == nil {
		return s.finish(job, outcome.Failed)
	}
	// Whoever takes it next decides again, and runs the hooks.
	job.Report, job.Writes = nil, nil
	if unavailable := asUnavailable(err); unavailable != nil {
		return p.giveBack(ctx, s, job, unavailable)
	}
	return s.finish(job, outcome.Returned)
}

func (p *Pool) runHooks(ctx context.Context, job *Job) error {
	if hooks, ok := p.runner.(FailureHooks); ok {
		return hooks.RunFailureHooks(ctx, job)
	}
	return nil
}
