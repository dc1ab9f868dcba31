package handler

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
)

// Pool is the Executor that gives each slot a goroutine.
type Pool struct {
	runner  Runner
	timeout time.Duration
	host    Host
	slots   []slot
	// residents is nil unless the Runner is Resident.
	residents *residents
	// life ends with Close.
	life context.Context //nolint:containedctx // It outlives any one call.
	end  context.CancelFunc

	mu      sync.Mutex
	arrived sync.Cond
	waiting []*Job
	idle    int
	closed  bool
	// jobs is the parent of every slot's context, and is replaced by Interrupt.
	jobs      context.Context //nolint:containedctx // It outlives any one call.
	interrupt context.CancelFunc
	outages   outages
}

// NewPool returns a pool of the given size. The timeout is for jobs that have none of their own, and zero is none.
func NewPool(runner Runner, slots int, timeout time.Duration) *Pool {
	p := &Pool{runner: runner, timeout: timeout, slots: make([]slot, slots), residents: newResidents(runner, slots)}
	p.arrived.L = &p.mu
	p.life, p.end = context.WithCancel(context.Background())
	p.jobs, p.interrupt = context.WithCancel(p.life)
	for i := range p.slots {
		p.slots[i].index = i
		p.slots[i].renew(p.jobs)
	}
	return p
}

// Start implements Executor.
func (p *Pool) Start(ctx context.Context, host Host) (App, error) {
	p.host = host
	if preparer, ok := p.runner.(Preparer); ok {
		if err := p.untilAvailable(ctx, &p.slots[0], func() error { return preparer.Boot(ctx) }); err != nil {
			return App{}, err
		}
	}
	for i := range p.slots {
		go p.serve(&p.slots[i])
	}
	return App{}, nil
}

// Submit implements Executor.
func (p *Pool) Submit(jobs []*Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = append(p.waiting, jobs...)
	// These may have been on their way from Redis when the last slot went.
	p.returnIfNoSlot()
	for range min(len(p.waiting), len(jobs), p.idle) {
		p.idle--
		p.arrived.Signal()
	}
}

// Recall implements Executor.
func (p *Pool) Recall(takenBefore time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) > 0 && p.waiting[0].Taken.Before(takenBefore) {
		p.returnWaiting()
	}
}

// returnWaiting needs p.mu.
func (p *Pool) returnWaiting() {
	for _, job := range p.waiting {
		job.Finish(outcome.Returned)
	}
	p.waiting = nil
}

// Running implements Executor.
func (p *Pool) Running() []format.Busy {
	p.mu.Lock()
	defer p.mu.Unlock()
	var busy []format.Busy
	for i := range p.slots {
		if job := p.slots[i].job; job != nil {
			busy = append(busy, format.Busy{Job: job.Job, Started: job.Started})
		}
	}
	return busy
}

// Quiet implements Executor.
func (p *Pool) Quiet() {}

// Interrupt implements Executor.
func (p *Pool) Interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interrupt()
	p.jobs, p.interrupt = context.WithCancel(p.life)
	for i := range p.slots {
		s := &p.slots[i]
		s.renew(p.jobs)
		if run := s.runs; s.claimed.Load() < run {
			time.AfterFunc(StopGrace, func() { p.abandon(s, run, nil, "") })
		}
	}
}

// Close implements Executor. It does not wait for a job that ignores its context.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.end()
	p.arrived.Broadcast()
	p.mu.Unlock()
	if closer, ok := p.runner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// next waits for a job and its context. It returns no job once the pool is closed.
func (p *Pool) next(s *slot, now time.Time) (context.Context, *Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.waiting) == 0 && !p.closed {
		s.empty()
		p.idle++
		p.arrived.Wait()
		now = time.Now()
	}
	if p.closed {
		s.empty()
		return nil, nil
	}
	job := p.waiting[0]
	p.waiting[0], p.waiting = nil, p.waiting[1:]
	job.Started, job.Slot = now, s.index
	s.job = job
	if job.Unrun == nil {
		s.lent, s.lentTag = *job, job.Tag
		s.runs++
	}
	return s.ctx, job
}
