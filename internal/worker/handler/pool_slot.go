package handler

import (
	"cmp"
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
	// job and runs, which counts the calls of Run, change only under Pool.mu.
	job  *Job
	runs uint64
	// claimed is the latest run whose job somebody has undertaken to finish.
	claimed atomic.Uint64
	// lent is the copy that the Runner gets, which it can still use after the Pool has given up on it.
	lent    Job
	lentTag string
	// ctx is for the slot's runs. It and cancel change only under Pool.mu.
	ctx    context.Context //nolint:containedctx // It outlives any one call.
	cancel context.CancelCauseFunc
}

// claim succeeds once for each run: when Run ends, or when the Pool gives up on it.
func (s *slot) claim(run uint64) bool { return s.claimed.CompareAndSwap(run-1, run) }

// empty keeps a slot that waits from showing a job, or holding its payload. It needs Pool.mu.
func (s *slot) empty() { s.job, s.lent = nil, Job{} }

func finish(job *Job, kind outcome.Kind) (now time.Time) {
	now = time.Now()
	job.Took = now.Sub(job.Started)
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
	_, selfTimed := p.runner.(SelfTimed)
	for job != nil {
		var now time.Time
		switch {
		case job.Unrun != nil:
			now = p.failUnrun(ctx, s, job)
		case p.residents != nil && !p.residents.admit(s.index, job.Started):
			now = p.afterRun(ctx, s, job, errLowMemory)
		case (job.Timeout > 0 || p.timeout > 0) && !selfTimed:
			now = p.afterRun(ctx, s, job, p.runWithTimeout(ctx, s))
		default:
			now = p.afterRun(ctx, s, job, p.runner.Run(ctx, &s.lent))
		}
		ctx, job = p.next(s, now)
	}
}

func (p *Pool) runWithTimeout(ctx context.Context, s *slot) error {
	limit := cmp.Or(s.lent.Timeout, p.timeout)
	late, run := Timeout(limit), s.runs
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	defer time.AfterFunc(limit+StopGrace, func() { p.abandon(s, run, late, "its timeout") }).Stop()

	err := p.runner.Run(ctx, &s.lent)
	if err != nil && asUnavailable(err) == nil && errors.Is(context.Cause(ctx), late) {
		return late
	}
	return err
}

// abandon finishes a job that is still in Run, with the failure or else as
// Interrupted. Its slot is of no use until Run returns. If it has ignored something, the worker ends.
func (p *Pool) abandon(s *slot, run uint64, failure *retry.Failure, ignored string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || !s.claim(run) {
		return
	}
	job := s.job
	s.job = nil
	if ignored != "" {
		// Only ending the process can end a goroutine.
		p.host.Abort(fmt.Errorf("a %q job ignored %s", job.Class, ignored))
	}
	p.setOutage(s, &Unavailable{Cause: capacity.Unresponsive, Detail: "a job was told to stop and is still running"})
	defer p.returnIfNoSlot()
	if failure == nil {
		finish(job, outcome.Interrupted)
		return
	}
	job.Decide(*failure)
	finish(job, outcome.Failed)
}

// afterRun finishes a job whose Run has ended with err. It returns the time at which the slot is ready for another.
func (p *Pool) afterRun(ctx context.Context, s *slot, job *Job, err error) time.Time {
	if p.residents != nil {
		p.residents.ended(s.index)
	}
	if !s.claim(s.runs) {
		p.noteOutage(s, nil)
		return time.Now()
	}
	job.Report, job.Writes = s.lent.Report, s.lent.Writes
	if job.Payload != s.lent.Payload {
		p.mu.Lock()
		job.Payload = s.lent.Payload
		p.mu.Unlock()
	}
	if err == nil {
		return finish(job, s.lent.Outcome)
	}

	switch unavailable := asUnavailable(err); {
	case job.Report != nil:
		return finish(job, outcome.Failed)
	case unavailable != nil:
		return p.giveBack(ctx, s, job, unavailable)
	case cancellation(ctx) != nil:
		return p.failCancelled(s, job, cancellation(ctx))
	case ctx.Err() != nil:
		// Whatever error the job made of the interruption, it gets one outcome.
		return finish(job, outcome.Interrupted)
	}
	job.Decide(Describe(err))
	p.runHooksOfFailed(ctx, s, job)
	return finish(job, outcome.Failed)
}
