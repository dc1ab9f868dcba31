package handler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Runner runs one job at a time on each goroutine that calls it. It may also
// be a Booter, a Mourner or an io.Closer.
type Runner interface {
	// Run returns nil for success. An error that is no *retry.Failure is described
	// by its Go type. Run stops when ctx ends, whose cause is then the failure if
	// the job timed out. If it calls job.Decide itself, that verdict stands.
	Run(ctx context.Context, job *Job) error
}

// ErrNotRun is from a Runner that could not start the job, which is Returned.
var ErrNotRun = errors.New("the job was not run")

// Booter is a Runner that needs time before its first job.
type Booter interface {
	Boot(ctx context.Context) error
}

// Mourner is a Runner with hooks for a job that was judged outside Run: it was doomed, or Run only returned an error.
type Mourner interface {
	Mourn(ctx context.Context, job *Job)
}

// Pool is the Executor that gives each slot a goroutine.
type Pool struct {
	runner  Runner
	timeout time.Duration
	host    Host

	mu      sync.Mutex
	arrived sync.Cond
	waiting []*Job
	running []*Job // By slot.
	idle    int
	closed  bool
	// jobs is the context of every running job, and is replaced by Interrupt.
	jobs      context.Context //nolint:containedctx // It outlives any one call.
	interrupt context.CancelFunc
}

// NewPool returns a pool of the given size. A timeout of zero is none.
func NewPool(runner Runner, slots int, timeout time.Duration) *Pool {
	p := &Pool{runner: runner, timeout: timeout, running: make([]*Job, slots)}
	p.arrived.L = &p.mu
	p.jobs, p.interrupt = context.WithCancel(context.Background())
	return p
}

// Start implements Executor.
func (p *Pool) Start(ctx context.Context, host Host) (App, error) {
	p.host = host
	if booter, ok := p.runner.(Booter); ok {
		if err := booter.Boot(ctx); err != nil {
			return App{}, err
		}
	}
	for slot := range p.running {
		go p.serve(slot)
	}
	return App{}, nil
}

// Submit implements Executor.
func (p *Pool) Submit(jobs []*Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = append(p.waiting, jobs...)
	for range min(len(jobs), p.idle) {
		p.idle--
		p.arrived.Signal()
	}
}

// Recall implements Executor.
func (p *Pool) Recall(takenBefore time.Time) {
	var recalled []*Job
	p.mu.Lock()
	if len(p.waiting) > 0 && p.waiting[0].Taken.Before(takenBefore) {
		recalled, p.waiting = p.waiting, nil
	}
	p.mu.Unlock()
	for _, job := range recalled {
		job.Finish(outcome.Returned)
	}
}

// Running implements Executor.
func (p *Pool) Running() []format.Busy {
	p.mu.Lock()
	defer p.mu.Unlock()
	var busy []format.Busy
	for _, job := range p.running {
		if job != nil {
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
	p.jobs, p.interrupt = context.WithCancel(context.Background())
}

// Close implements Executor. It does not wait for a job that ignores its context.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.interrupt()
	p.arrived.Broadcast()
	p.mu.Unlock()
	if closer, ok := p.runner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (p *Pool) serve(slot int) {
	ctx, job := p.next(slot, time.Now())
	defer func() {
		// Only runtime.Goexit leaves the loop with a job in hand.
		if job != nil {
			job.Decide(retry.Failure{Class: retry.ClassPanic, Message: "the job called runtime.Goexit"})
			job.Finish(outcome.Failed)
			go p.serve(slot)
		}
	}()
	for job != nil {
		kind := p.process(ctx, job)
		now := time.Now()
		job.Took = now.Sub(job.Started)
		job.Finish(kind)
		ctx, job = p.next(slot, now)
	}
}

// next waits for a job and its context. It returns no job once the pool is closed.
func (p *Pool) next(slot int, now time.Time) (context.Context, *Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[slot] = nil
	for len(p.waiting) == 0 && !p.closed {
		p.idle++
		p.arrived.Wait()
		now = time.Now()
	}
	if p.closed {
		return nil, nil
	}
	job := p.waiting[0]
	p.waiting[0], p.waiting = nil, p.waiting[1:]
	job.Started, p.running[slot] = now, job
	return p.jobs, job
}

func (p *Pool) process(ctx context.Context, job *Job) outcome.Kind {
	var err error
	switch {
	case job.Unrun != nil:
		err = job.Unrun
	case p.timeout > 0:
		err = p.runWithTimeout(ctx, job)
	default:
		err = p.runner.Run(ctx, job)
	}

	switch {
	case err == nil:
		return outcome.Succeeded
	case job.Report != nil:
		return outcome.Failed
	case errors.Is(err, ErrNotRun):
		return outcome.Returned
	case ctx.Err() != nil:
		// Whatever error the job made of the interruption, it gets one outcome.
		return outcome.Interrupted
	}
	job.Decide(Describe(err))
	if mourner, ok := p.runner.(Mourner); ok {
		mourner.Mourn(ctx, job)
	}
	return outcome.Failed
}

func (p *Pool) runWithTimeout(ctx context.Context, job *Job) error {
	late := Timeout(p.timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, late)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- p.runner.Run(ctx, job) }()

	stuck := time.NewTimer(p.timeout + StopGrace)
	defer stuck.Stop()
	select {
	case err := <-result:
		if err != nil && errors.Is(context.Cause(ctx), late) {
			return late
		}
		return err
	case <-stuck.C:
		// Only ending the process can end a goroutine.
		p.host.Abort(fmt.Errorf("a %q job ignored its timeout", job.Class))
		return late
	}
}
