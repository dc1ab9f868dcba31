package ruby

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// restartPause keeps a runner that dies before its first job from spinning.
	restartPause = time.Second
	// maxPauseDoublings bounds the pause after failed boots to about half a minute.
	maxPauseDoublings = 5

	detailDied = "the Ruby runner died, and another is booting"
)

// ending is the circumstances in which a runner did not see a task through.
type ending struct {
	// byWorker means that the worker asked the runner to interrupt its jobs.
	byWorker bool
	// alone means that no other job was running.
	alone bool
}

// fateOf says what becomes of a task that its runner did not see through.
// If hooksFor is set, the next runner is first to run the job's hooks for that failure.
func fateOf(t *task, end ending) (kind outcome.Kind, hooksFor *retry.Failure) {
	started := !t.started.IsZero()
	switch {
	case !started && t.ran:
		return outcome.Failed, t.failure
	case !started:
		return outcome.Returned, nil
	case t.failure != nil:
		// Its hooks had their turn, and may be what ended the runner.
		return outcome.Failed, nil
	case t.job.Report != nil:
		return outcome.Failed, &t.job.Report.Failure
	case t.cancelled():
		// The engine ends it at once, with no wait for another runner.
		return outcome.Interrupted, nil
	case t.overdue, !t.toldAt.IsZero() && end.alone:
		// Where the runner did not hear of the timeout, another job may have been holding this one up.
		return outcome.Failed, t.stop
	case end.byWorker:
		return outcome.Interrupted, nil
	default:
		return outcome.Crashed, nil
	}
}

func (r *runner) ending() ending {
	return ending{byWorker: r.stoppedByWorker, alone: r.sent.running == 1}
}

func (r *runner) finishCutShort(t *task, end ending) {
	kind, hooksFor := fateOf(t, end)
	switch {
	case hooksFor != nil:
		r.queueHooks(t.job, hooksFor)
	case kind == outcome.Failed:
		t.fail()
	default:
		t.job.Finish(kind)
	}
}

// onUnstarted deals with a task that the runner will not run.
func (r *runner) onUnstarted(t *task) {
	if t.ran {
		r.queueHooks(t.job, t.failure)
	} else {
		t.job.Finish(outcome.Returned)
	}
}

// queueHooks keeps a job that ran and failed until a runner can run its hooks.
func (r *runner) queueHooks(job *handler.Job, failure *retry.Failure) {
	t := &task{job: job, failure: failure, ran: true}
	if r.interrupted {
		t.fail()
	} else {
		r.d.pending = append(r.d.pending, t)
	}
}

// onExit gives an outcome to everything that the runner had, and prepares for the next one.
func (r *runner) onExit() {
	d := r.d
	d.runners, d.changed = slices.DeleteFunc(d.runners, func(other *runner) bool { return other == r }), true
	d.memory.ProcessesChanged()
	defer r.release()
	switch {
	case r.phase == booting:
		// A fork that its parent died before making says nothing about the app.
		if neverMade := r.pid == 0 && d.lacksParent(); !d.closing && (!neverMade || !d.everBooted) {
			d.onFailedBoot(r.bootError())
		}
		return
	case !r.stoppedByWorker && (r.sent.running > 0 || !r.signalled):
		d.log.Warn("the Ruby runner died", "pid", r.pid, "status", r.status, "running", r.sent.running)
		d.restartDetail = detailDied
	}

	end := r.ending()
	tasks := r.sent.removeAll()
	d.publishSlots()
	for _, t := range tasks {
		if !t.started.IsZero() && t.failure == nil {
			t.job.Started, t.job.Took = t.started, time.Since(t.started)
		}
		r.finishCutShort(t, end)
	}
	switch {
	case !r.worked && !r.surplus:
		d.finishPending() // The next runner may do no better.
		d.restartAt = time.Now().Add(restartPause)
	case d.failedBoots > 0:
		d.restartAt = time.Now() // It may have held a port or a lock that the next one needs.
	}
}

// onFailedBoot gives up on an app that has never booted, and tries any other again.
func (d *dispatcher) onFailedBoot(err error) {
	if !d.everBooted {
		d.failedBoots++
		d.reportBoot(boot{err: fmt.Errorf("booting the Ruby app: %w", err)})
		return
	}
	// Forks that fail together are one attempt.
	if now := time.Now(); d.failedBoots == 0 || !now.Before(d.restartAt) {
		pause := restartPause << min(d.failedBoots, maxPauseDoublings)
		d.log.Error("the Ruby app no longer boots, so the worker takes no jobs for that runner until it does", "error", err, "retryIn", pause)
		d.failedBoots, d.restartAt = d.failedBoots+1, now.Add(pause)
	}
	d.retireOutgrown() // It may hold a port or a lock that its successor needs.
	if d.parent != nil && len(d.runners) == 0 && d.failedBoots > maxPauseDoublings {
		d.parent.kill() // The fault may lie in what it has loaded.
	}
	d.publishSlots()
	d.finishPending()
}

// reportBoot passes on the first result. Several forks may each have one.
func (d *dispatcher) reportBoot(result boot) {
	select {
	case d.booted <- result:
	default:
	}
}
