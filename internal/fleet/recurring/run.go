package recurring

import (
	"cmp"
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
	// Report, if set, is called after each tick or failure.
	Report func(State)
}

// State is a Job's place in its schedule.
type State struct {
	// Last is the last tick that this run has enqueued, if any.
	Last time.Time
	// Next is the first tick still owed. It is zero while the Job is suspended.
	Next time.Time
	// Skipped is the tick that has just been dropped for being past the starting deadline, if any.
	Skipped time.Time
	// Err is the failure to enqueue Next, which will be tried again.
	Err error
}

// Plan returns the job's place in its schedule, and a function that enqueues its
// ticks from there until ctx ends. It fails only on a bad schedule or zone.
func Plan(job Job) (first State, run func(ctx context.Context), err error) {
	schedule, err := parseFor(job.Name, job.Schedule, job.TimeZone)
	if err != nil {
		return State{}, nil, err
	}
	if job.Suspend {
		return State{}, func(context.Context) {}, nil
	}
	now := time.Now()
	first.Next = schedule.Next(cmp.Or(job.Since, now))
	if job.Resumed {
		first.Next = schedule.Latest(first.Next, now)
	}
	return first, func(ctx context.Context) { job.run(ctx, schedule, first) }, nil
}

func (j Job) run(ctx context.Context, schedule Schedule, state State) {
	for sleepUntil(ctx, state.Next) {
		state = j.fire(ctx, schedule, state)
		if ctx.Err() != nil {
			return
		}
		if j.Report != nil {
			j.Report(state)
		}
		if state.Err != nil {
			sleepUntil(ctx, time.Now().Add(retryAfter))
		}
	}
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
