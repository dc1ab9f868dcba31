package ruby

import (
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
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

type boot struct {
	app handler.App
	err error
}

// dispatcher keeps a runner alive and gives every job one outcome. One goroutine owns it.
type dispatcher struct {
	cfg    config.Worker
	log    *slog.Logger
	host   handler.Host
	booted chan boot

	runner *runner
	runnerState
	// pending tasks have not been sent to this runner.
	pending []*task
	sent    sentTasks

	published capacity.Slots
	// restartDetail says why the last runner to serve is being replaced.
	restartDetail string
	restartAt     time.Time
	// failedBoots counts those since the last good one.
	failedBoots                int
	everBooted, quiet, closing bool
	// workerStopping means that the worker has been told to exit.
	workerStopping bool

	// listing is the latest runner to serve, as the stock tools see it. Any goroutine may read it.
	listing atomic.Pointer[format.Listing]
}

// runnerState is what the dispatcher knows about the current runner.
type runnerState struct {
	phase phase
	// retryFor is what its Sidekiq means by a job's retry_for.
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

func newDispatcher(cfg config.Worker, log *slog.Logger) dispatcher {
	return dispatcher{
		cfg: cfg, log: log, booted: make(chan boot, 1),
		sent: sentTasks{byID: map[uint64]*task{}}, published: capacity.Slots{Usable: cfg.Concurrency},
	}
}

// advance does whatever the latest event has made possible.
func (d *dispatcher) advance() {
	if d.runner == nil && d.wantsRunner() && !time.Now().Before(d.restartAt) {
		d.startRunner()
	}
	d.publishSlots()
	switch {
	case d.closing:
		d.finishPending()
	case d.accepting():
		d.sendPending()
	default:
		d.returnPending()
	}
	if d.runner == nil {
		return
	}
	if d.quiet && d.phase == serving && !d.sent.any(func(t *task) bool { return t.ran && t.started.IsZero() }) {
		d.drain()
	}
	if d.phase == draining && d.readyToStop() {
		d.stop()
	}
	d.runner.commands.flush()
}

func (d *dispatcher) accepting() bool { return d.phase == serving && d.unresponsiveSince.IsZero() }

func (d *dispatcher) wantsRunner() bool {
	firstBootFailed := !d.everBooted && d.failedBoots > 0
	return !firstBootFailed && !d.closing && (!d.quiet || len(d.pending) > 0)
}

func (d *dispatcher) startRunner() {
	runner, err := startRunner(d.cfg)
	if err != nil {
		d.onFailedBoot(err)
		return
	}
	d.runner = runner
}

func (d *dispatcher) slots() capacity.Slots {
	switch {
	case d.accepting():
		return capacity.Slots{Usable: d.cfg.Concurrency}
	case d.phase == serving:
		return capacity.Slots{Usable: d.sent.running, Cause: capacity.Unresponsive, Detail: "the Ruby runner starts no job, as in a long native call"}
	case d.failedBoots > 0:
		return capacity.Slots{Cause: capacity.HandlerAway, Detail: "the Ruby app no longer boots"}
	default:
		return capacity.Slots{Usable: d.sent.running, Cause: capacity.Restarting, Detail: d.restartDetail}
	}
}

// publishSlots comes before finishing any job of a runner that is not accepting, or the engine would fill its place.
func (d *dispatcher) publishSlots() {
	if slots := d.slots(); slots != d.published && d.everBooted && !d.quiet && !d.closing {
		d.published = slots
		d.host.SetSlots(slots)
	}
}

func (d *dispatcher) sendPending() {
	if len(d.pending) == 0 {
		return
	}
	deadline := sharedClock() + startWithin<<d.misses
	d.runner.commands.add("deadline", 0, strconv.FormatInt(deadline.Microseconds(), 10))
	policy := d.host.Policy()
	for _, t := range d.pending {
		t.deadline, d.timed = deadline, d.timed || d.timeoutOf(t) > 0
		d.sent.add(t)
		d.runner.commands.addTask(t, retry.OutlookFor(policy, t.job.Class))
	}
	clear(d.pending)
	d.pending = d.pending[:0]
}

// returnPending gives back the pending jobs, except those that ran and are waiting for their hooks.
func (d *dispatcher) returnPending() {
	d.pending = slices.DeleteFunc(d.pending, func(t *task) bool {
		if !t.ran {
			t.job.Finish(outcome.Returned)
		}
		return !t.ran
	})
}

// finishPending waits for no hooks.
func (d *dispatcher) finishPending() {
	d.returnPending()
	for _, t := range d.pending {
		t.fail()
	}
	d.pending = nil
}

// onUnstarted deals with a task that the runner will not run.
func (d *dispatcher) onUnstarted(t *task) {
	if t.ran {
		d.queueHooks(t.job, t.failure)
	} else {
		t.job.Finish(outcome.Returned)
	}
}

// queueHooks keeps a job that ran and failed until a runner can run its hooks.
func (d *dispatcher) queueHooks(job *handler.Job, failure *retry.Failure) {
	t := &task{job: job, failure: failure, ran: true}
	if d.interrupted {
		t.fail()
	} else {
		d.pending = append(d.pending, t)
	}
}

func (d *dispatcher) recall(takenBefore time.Time) {
	late := func(t *task) bool { return t != nil && t.job.Taken.Before(takenBefore) }
	first := d.sent.firstWaiting()
	if !late(first) && !slices.ContainsFunc(d.pending, late) {
		return
	}
	if first != nil && d.sent.lastID > d.recalled {
		d.recalled = d.sent.lastID
		d.runner.commands.add("recall", 0)
	}
	d.returnPending()
}

func (d *dispatcher) drain() {
	d.phase = draining
	if d.workerStopping {
		d.runner.commands.add("quiet", 0, "shutdown")
	} else {
		d.runner.commands.add("quiet", 0)
	}
}

// onWorkerStopping tells a runner that is already quiet. Any other hears of it as it drains.
func (d *dispatcher) onWorkerStopping() {
	d.workerStopping = true
	if d.phase == draining {
		d.drain()
	}
}

// dumpStacks leaves a booting runner alone, since it reads no commands yet.
func (d *dispatcher) dumpStacks() {
	if d.phase != booting {
		d.runner.commands.add("dump", 0)
	}
}

// replace has a serving runner finish its jobs, for up to the drain timeout, and make way for another.
func (d *dispatcher) replace(detail string) { d.replaceWithin(d.cfg.DrainTimeout, detail) }

func (d *dispatcher) replaceWithin(grace time.Duration, detail string) {
	if d.phase == serving {
		d.restartDetail, d.stopAt = detail, time.Now().Add(grace)
		d.drain()
	}
}

// readyToStop reports whether a draining runner is to wait no longer.
func (d *dispatcher) readyToStop() bool {
	if len(d.sent.byID) == 0 {
		// A quiet worker needs no other runner, except for hooks, and the app's shutdown belongs at its end.
		return !d.quiet || len(d.pending) > 0
	}
	pastDeadline := !d.stopAt.IsZero() && time.Now().After(d.stopAt)
	mayStillEnd := func(t *task) bool { return !t.overdue || !t.stuck() }
	return pastDeadline || !d.sent.any(mayStillEnd)
}

func (d *dispatcher) stop() {
	grace := shutdownGrace
	if len(d.sent.byID) > 0 {
		grace = handler.StopGrace
	}
	// A job that sent the signal itself must not come back for ever.
	d.stoppedByWorker = d.interrupted || !d.signalled
	d.expectExit(grace)
	d.runner.commands.add("stop", 0)
}

// expectExit never puts an earlier deadline back.
func (d *dispatcher) expectExit(grace time.Duration) {
	killAt := time.Now().Add(grace)
	if d.killAt.IsZero() || killAt.Before(d.killAt) {
		d.killAt = killAt
	}
	d.phase = stopping
}

func (d *dispatcher) interrupt() {
	d.finishPending()
	switch {
	case d.runner == nil:
	case d.phase == booting:
		if d.closing {
			d.runner.kill()
		}
	case d.phase == stopping:
		d.interrupted = true
		if len(d.sent.byID) > 0 {
			d.expectExit(handler.StopGrace)
		}
	case d.closing || len(d.sent.byID) > 0:
		d.interrupted, d.restartDetail = true, "the Ruby runner's jobs were interrupted"
		d.stop()
	}
}
