package laravel

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

const (
	// classDied is the failure of a job whose process ended under it.
	classDied = "Drover::ProcessDied"
	// classSpent is Laravel's for a job that comes up with no attempt left.
	classSpent = `Illuminate\Queue\MaxAttemptsExceededException`

	// stockTimeout is the default of queue:work's --timeout.
	stockTimeout = time.Minute
	// hooksTimeout bounds the app's handling of a failure that it did not see happen.
	hooksTimeout = time.Minute
	// shortestWait keeps a job that waits for a lock, at no cost in attempts, from spinning.
	shortestWait = time.Second
	// longestSeconds keeps a payload's number within a Duration, and within what alarm(2) takes.
	longestSeconds = math.MaxInt32
)

// Run implements handler.Runner.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	if job.Marks().Crashes > 0 {
		if death := r.notedDeath(ctx, job); death != nil {
			return r.resumeDeath(job, *death)
		}
	}
	if job.IsBare() {
		if err := r.complete(ctx, job); err != nil {
			return err
		}
	}
	limit := r.timeoutOf(job)
	end, err := r.call(ctx, job, request{Do: doRun, Timeout: wholeSeconds(limit), Spent: r.isSpent(job)}, limit, func(thrown reply) retry.Failure {
		if !thrown.TimedOut {
			return thrown.Failure()
		}
		late := *handler.Timeout(limit)
		late.Ancestors, late.Backtrace = slices.Concat(thrown.Ancestors, []string{thrown.Class}), thrown.Backtrace
		return late
	})
	switch {
	case err != nil:
		return err
	case end.Event == eventDone:
		if end.noted {
			r.forgetDeath(job)
		}
		return settle(job, end.reply)
	}

	// The Pool decides afresh, and calls RunFailureHooks.
	decided := job.Report
	job.Report = nil
	switch {
	case end.noted && ctx.Err() != nil:
		return errStoppedInHook
	case decided != nil && decided.Action != config.Retry:
		return r.resumeDeath(job, decided.Failure)
	default:
		return end.failure(limit)
	}
}

// failure is that of a job whose process has ended under it.
func (e ending) failure(limit time.Duration) *retry.Failure {
	if e.overdue {
		return handler.Timeout(limit)
	}
	return &retry.Failure{Class: classDied, Message: resident.WithCause("PHP "+e.String(), e.fatal)}
}

// complete gives a bare job its class's options, so that the policy sees them and any worker can run its retries.
func (r *Runner) complete(ctx context.Context, job *handler.Job) error {
	end, err := r.call(ctx, job, request{Do: doOptions}, hooksTimeout, nil)
	switch {
	case err != nil:
		return err
	case end.Event != eventDone:
		return end.failure(hooksTimeout)
	}
	// A payload that has grown past the limit stays bare.
	if payload := job.WithOptions(string(end.Options)); len(end.Options) > 0 && format.Check(payload) == nil {
		job.Payload = payload
	}
	return nil
}

// settle makes the job's outcome of the state that Laravel left it in.
func settle(job *handler.Job, done reply) error {
	switch {
	case done.State == stateFailed, done.State != "" && job.Report != nil:
		job.Report.Row = done.Row
		return &job.Report.Failure
	case done.State != "":
		report := job.Decide(retry.Failure{})
		report.Decision = retry.Decision{Action: config.Retry, Backoff: seconds(*done.Seconds)}
		if done.State == stateWaiting {
			report.Waiting, report.Backoff = true, max(report.Backoff, shortestWait)
		}
		job.Outcome = outcome.Released
	case job.Report != nil:
		// It deleted itself before it threw.
		job.Outcome, job.Report.Failure.Permanent = outcome.Rescued, true
	}
	return nil
}

// RunFailureHooks implements handler.FailureHooks. Laravel handles the failure as if the job had thrown it,
// so it counts towards maxExceptions, and a last one settles the job's batch, chain and locks.
func (r *Runner) RunFailureHooks(ctx context.Context, job *handler.Job) error {
	failure, s := job.Report.Failure, &r.slots[job.Slot]
	asked := request{Do: doFail, Class: failure.Class, Message: failure.Message}
	switch {
	case job.Unrun == nil:
		asked.HookHasRun = s.diedInHook == job.Tag
	case failure.Class == retry.ClassDeleted:
		asked.Do = doDelete
	default:
		asked.HookHasRun = r.notedDeath(ctx, job) != nil
	}
	asked.Unstarted = job.Unrun != nil && job.Failures == 0 && job.Marks().Crashes == 0 && !asked.HookHasRun
	r.forgetDeath(job)
	end, err := r.call(ctx, job, asked, hooksTimeout, func(reply) retry.Failure { return failure })
	if err != nil {
		return err
	}
	if end.Event != eventDone && end.noted && !asked.HookHasRun {
		// Another process writes the row.
		s.diedInHook = job.Tag
		return errRestarting
	}
	job.Report.Row = end.Row
	if end.Row != "" && failure.Cancelled && job.Unrun != nil {
		select {
		case r.rowAdded <- struct{}{}:
		default:
		}
	}
	return nil
}

// timeoutOf asks a rule, the job and the worker, in that order. Zero is none, also in a payload.
func (r *Runner) timeoutOf(job *handler.Job) time.Duration {
	if own := gjson.Get(job.Payload, "timeout"); own.Type != gjson.Null {
		return cmp.Or(job.Timeout, seconds(int(max(0, min(own.Float(), longestSeconds)))))
	}
	return cmp.Or(job.Timeout, r.timeout)
}

// isSpent reports whether the job has come up with no attempt left, as it can after a release, a stock worker's attempt or a long wait.
func (r *Runner) isSpent(job *handler.Job) bool {
	deadline := r.format.RetryFacts(&job.Job).Until
	if job.Failures == 0 && deadline.IsZero() {
		return false
	}
	if last, found := job.LastAttempt(); found && last.Action == config.Retry && last.Number == job.Failures && last.Failed.After(deadline) {
		return false
	}
	earlier := *job
	earlier.Failures = max(0, job.Failures-1)
	report := earlier.Decide(retry.Failure{Class: classSpent})
	return report.Action != config.Retry && (job.Failures > 0 || report.Failed.After(deadline))
}

func seconds(count int) time.Duration { return time.Duration(min(count, longestSeconds)) * time.Second }

func wholeSeconds(span time.Duration) int { return int(math.Ceil(span.Seconds())) }
