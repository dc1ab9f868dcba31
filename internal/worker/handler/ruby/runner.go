package ruby

import (
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// shutdownGrace is how long a runner has for the app's shutdown hooks.
const shutdownGrace = 10 * time.Second

// phase is how far a runner has come. It only moves forward.
type phase int

const (
	booting phase = iota
	serving
	// draining runners get no more jobs, and finish those that they are running.
	draining
	// stopping runners are ending their jobs and exiting.
	stopping
)

// runner is a process that runs jobs, and what the dispatcher knows about it.
type runner struct {
	*rubyProcess
	d    *dispatcher
	sent sentTasks

	phase phase
	// surplus means that fewer runners are wanted. It gets no jobs and stops once idle, but the app
	// is not told until then, so it can be kept after all.
	surplus bool
	// outgrown means that it is past maxMemory. It serves until its successor does.
	outgrown bool
	// maxBytes is its limit, and measureAt is when to compare it with that again.
	maxBytes  int64
	measureAt time.Time

	// listing is how its Sidekiq describes itself, and retryFor is what that means by a job's retry_for.
	listing  format.Listing
	retryFor retry.WindowRule
	// threads has one copy of each of its threads' ids.
	threads map[string]string
	// stopAt is when a runner that is being replaced has drained for long enough.
	// killAt is when a stopping runner's time is up.
	stopAt, killAt time.Time
	// unresponsiveSince is set while the runner, with a thread free, has written nothing since it missed a deadline.
	unresponsiveSince time.Time
	// misses counts the times that it has missed a deadline since it last caught up.
	misses int
	// recalled is the last id that a recall has covered.
	recalled uint64
	// hasDeadline means that it has been sent the deadline of the jobs that are being dealt out.
	hasDeadline bool
	deadline    time.Duration
	// timed means that it has had a job that the worker may have to stop.
	timed bool
	// worked means that it has started a job.
	worked bool
	// signalled means that someone other than the worker has told it to exit.
	signalled bool
	// stoppedByWorker means that the jobs that it cuts short have not crashed.
	stoppedByWorker bool
	// interrupted means that the engine wants its jobs back, and will not wait for another runner's hooks.
	interrupted bool
}

func newRunner(d *dispatcher, process *rubyProcess) *runner {
	return &runner{rubyProcess: process, d: d, sent: sentTasks{byID: map[uint64]*task{}}}
}

func (r *runner) accepting() bool {
	return r.phase == serving && !r.surplus && r.unresponsiveSince.IsZero()
}

// advance takes the runner towards its exit, if that is due, and sends it its commands.
func (r *runner) advance() {
	r.hasDeadline = false
	if r.phase == serving && (r.surplus && len(r.sent.byID) == 0 || r.d.quiet && !r.sent.any((*task).awaitsHooks)) {
		r.drain()
	}
	if r.phase == draining && r.readyToStop() {
		r.stop()
	}
	r.commands.flush()
}

func (r *runner) send(t *task, outlook retry.Outlook) {
	if !r.hasDeadline {
		r.hasDeadline, r.deadline = true, sharedClock()+startWithin<<r.misses
		r.commands.add("deadline", 0, strconv.FormatInt(r.deadline.Microseconds(), 10))
	}
	t.deadline, r.timed = r.deadline, r.timed || r.timeoutOf(t) > 0
	r.sent.add(t)
	r.commands.addTask(t, outlook)
}

// recall asks for the jobs that have not started.
func (r *runner) recall() {
	if r.sent.firstWaiting() != nil && r.sent.lastID > r.recalled {
		r.recalled = r.sent.lastID
		r.commands.add("recall", 0)
	}
}

func (r *runner) drain() {
	r.phase, r.d.changed = draining, true
	if r.d.workerStopping {
		r.commands.add("quiet", 0, "shutdown")
	} else {
		r.commands.add("quiet", 0)
	}
}

// retire has a serving runner finish its jobs, however long they take, and make way for another.
func (r *runner) retire(detail string) {
	r.d.restartDetail = detail
	r.drain()
}

// replace is retire with the drain timeout for a deadline.
func (r *runner) replace(detail string) { r.replaceWithin(r.d.cfg.DrainTimeout, detail) }

func (r *runner) replaceWithin(grace time.Duration, detail string) {
	if r.phase == serving {
		r.stopAt = time.Now().Add(grace)
		r.retire(detail)
	}
}

// readyToStop reports whether a draining runner is to wait no longer.
func (r *runner) readyToStop() bool {
	if len(r.sent.byID) == 0 {
		// A quiet worker needs no other runner, except for hooks, and the app's shutdown belongs at its end.
		return !r.d.quiet || r.surplus || len(r.d.pending) > 0
	}
	pastDeadline := !r.stopAt.IsZero() && time.Now().After(r.stopAt)
	mayStillEnd := func(t *task) bool { return !t.overdue || !t.stuck() }
	return pastDeadline || !r.sent.any(mayStillEnd)
}

func (r *runner) stop() {
	grace := shutdownGrace
	if len(r.sent.byID) > 0 {
		grace = handler.StopGrace
	}
	// A job that sent the signal itself must not come back for ever.
	r.stoppedByWorker = r.interrupted || !r.signalled
	r.expectExit(grace)
	r.commands.add("stop", 0)
}

// expectExit never puts an earlier deadline back.
func (r *runner) expectExit(grace time.Duration) {
	killAt := time.Now().Add(grace)
	if r.killAt.IsZero() || killAt.Before(r.killAt) {
		r.killAt = killAt
	}
	r.phase, r.d.changed = stopping, true
}

func (r *runner) interrupt() {
	switch {
	case r.phase == booting:
		if r.d.closing {
			r.kill()
		}
	case r.phase == stopping:
		r.interrupted = true
		if len(r.sent.byID) > 0 {
			r.expectExit(handler.StopGrace)
		}
	case r.d.closing || len(r.sent.byID) > 0:
		r.interrupted, r.d.restartDetail = true, "the Ruby runner's jobs were interrupted"
		r.stop()
	}
}
