package recurring

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

const (
	// catchUp is how far behind a schedule may fall and still get every tick. It
	// covers an operator failover. Further behind, it gets only the latest.
	catchUp    = time.Minute
	retryAfter = time.Second
	// longestSleep bounds the harm of a clock that is set, or a machine that sleeps.
	longestSleep = 10 * time.Second
)

// Job is a recurring job and its place in its schedule.
type Job struct {
	config.Recurring
	// Since is the time after which ticks are owed. Zero means now.
	Since time.Time
	// Resumed gives only the latest of the ticks already owed, however recent the others are.
	Resumed bool
	// Enqueue pushes the job for a tick, unless someone has pushed that tick or a later one.
	Enqueue func(ctx context.Context, tick time.Time) error
	// Report, if set, is called at the start and after each tick or failure.
	Report func(State)
}

// State is a Job's place in its schedule.
type State struct {
	// Last is the last tick that this Run has enqueued, if any.
	Last time.Time
	// Next is the first tick still owed. It is zero while the Job is suspended.
	Next time.Time
	// Skipped is the tick that has just been dropped for being past the starting deadline, if any.
	Skipped time.Time
	// Err is the failure to enqueue Next, which will be tried again.
	Err error
}

// Run enqueues the job's ticks until ctx ends. It fails only on a bad schedule or zone.
func Run(ctx context.Context, job Job) error {
	schedule, err := Parse(job.Schedule, job.TimeZone)
	if err != nil {
		return err
	}
	if job.Report == nil {
		job.Report = func(State) {}
	}
	if job.Suspend {
		job.Report(State{})
		<-ctx.Done()
		return nil
	}
	now := time.Now()
	if job.Since.IsZero() {
		job.Since = now
	}
	state := State{Next: schedule.Next(job.Since)}
	if job.Resumed {
		state.Next = schedule.Latest(state.Next, now)
	}
	job.Report(state)
	for sleepUntil(ctx, state.Next) {
		state = job.fire(ctx, schedule, state)
		if ctx.Err() != nil {
			break
		}
		job.Report(state)
		if state.Err != nil {
			sleepUntil(ctx, time.Now().Add(retryAfter))
		}
	}
	return nil
}

func (j Job) fire(ctx context.Context, schedule Schedule, state State) State {
	now, tick := time.Now(), state.Next
	if now.Sub(tick) > catchUp {
		tick = schedule.Latest(tick, now)
	}
	if j.StartingDeadline > 0 && now.Sub(tick) > j.StartingDeadline {
		return State{Last: state.Last, Next: schedule.Next(tick), Skipped: tick}
	}
	if err := j.Enqueue(ctx, tick); err != nil {
		return State{Last: state.Last, Next: state.Next, Err: err}
	}
	return State{Last: tick, Next: schedule.Next(tick)}
}

// sleepUntil reports whether the time came before ctx ended.
func sleepUntil(ctx context.Context, t time.Time) bool {
	for ctx.Err() == nil && time.Now().Before(t) {
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(t), longestSleep)):
		}
	}
	return ctx.Err() == nil
}
