package ruby

import (
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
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

func (d *dispatcher) ending() ending {
	return ending{byWorker: d.stoppedByWorker, alone: d.sent.running == 1}
}

func (d *dispatcher) finishCutShort(t *task, end ending) {
	kind, hooksFor := fateOf(t, end)
	switch {
	case hooksFor != nil:
		d.queueHooks(t.job, hooksFor)
	case kind == outcome.Failed:
		t.fail()
	default:
		t.job.Finish(kind)
	}
}

// onExit gives an outcome to everything that the runner had, and prepares for the next one.
func (d *dispatcher) onExit() {
	status, stderr := d.runner.release()
	switch {
	case d.phase == booting:
		if !d.closing {
			d.onFailedBoot(fmt.Errorf("%s: %s", status, stderr))
		}
		d.runner, d.runnerState = nil, runnerState{}
		return
	case !d.stoppedByWorker && (d.sent.running > 0 || !d.signalled):
		d.log.Warn("the Ruby runner died", "status", status, "running", d.sent.running)
		d.restartDetail = detailDied
	}

	end := d.ending()
	tasks := d.sent.removeAll()
	d.phase = stopping
	d.publishSlots()
	for _, t := range tasks {
		if !t.started.IsZero() && t.failure == nil {
			t.job.Started, t.job.Took = t.started, time.Since(t.started)
		}
		d.finishCutShort(t, end)
	}
	if !d.worked {
		d.finishPending() // The next runner may do no better.
		d.restartAt = time.Now().Add(restartPause)
	}
	d.runner, d.runnerState = nil, runnerState{}
}

// onFailedBoot gives up on an app that has never booted, and tries any other again.
func (d *dispatcher) onFailedBoot(err error) {
	pause := restartPause << min(d.failedBoots, maxPauseDoublings)
	d.failedBoots++
	if !d.everBooted {
		d.booted <- boot{err: fmt.Errorf("booting the Ruby app: %w", err)}
		return
	}
	d.log.Error("the Ruby app no longer boots, so the worker takes no jobs until it does", "error", err, "retryIn", pause)
	d.restartAt = time.Now().Add(pause)
	d.publishSlots()
	d.finishPending()
}
