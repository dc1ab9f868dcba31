package ruby

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// pollInterval bounds how late an event that came with no wake-up is read, and how late a deadline is seen.
	pollInterval = 20 * time.Millisecond
	// startWithin is how long a job may wait in the runner. It doubles at each
	// miss until the runner catches up, so that even a very slow one gets work.
	startWithin = 2 * time.Second
	// maxUnresponsive is how long a runner may start nothing, with no job running, before it is killed.
	maxUnresponsive = 30 * time.Second
)

// sharedClock reads the clock that the runner reads, to the same microsecond.
func sharedClock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Every system has this clock.
	return time.Duration(now.Nano()).Truncate(time.Microsecond)
}

// needsPolling reports whether anything can become due without a wake-up.
func (d *dispatcher) needsPolling() bool {
	switch {
	case d.runner == nil:
		return d.wantsRunner()
	case d.phase == stopping || !d.unresponsiveSince.IsZero() || d.sent.firstWaiting() != nil:
		return true
	default:
		return d.sent.running > 0 && (d.timed || !d.stopAt.IsZero())
	}
}

// poll reads what came with no wake-up, and enforces the deadlines.
func (d *dispatcher) poll() {
	if d.runner == nil {
		return
	}
	clock := sharedClock() // Before the journal: see "Taking back a job".
	d.readJournal()
	d.takeBackLate(clock)

	now := time.Now()
	switch {
	case d.phase == stopping:
		if now.After(d.killAt) {
			d.runner.kill()
		}
	case !d.unresponsiveSince.IsZero() && d.sent.running == 0 && now.Sub(d.unresponsiveSince) > maxUnresponsive:
		d.runner.kill()
	case d.timed:
		d.stopDue(now)
	}
}

// takeBackLate returns the jobs that had not started by their deadline, without the runner's help.
func (d *dispatcher) takeBackLate(clock time.Duration) {
	late := func(t *task) bool { return t != nil && t.deadline <= clock }
	if !late(d.sent.firstWaiting()) {
		return
	}
	if d.accepting() && d.sent.running < d.cfg.Concurrency {
		// The runner will write something when it comes to these jobs.
		d.unresponsiveSince = time.Now()
		d.misses++
		d.publishSlots()
	}
	for t := d.sent.firstWaiting(); late(t); t = d.sent.firstWaiting() {
		d.sent.remove(t)
		d.onUnstarted(t)
	}
}

func (d *dispatcher) timeoutOf(t *task) time.Duration { return cmp.Or(t.job.Timeout, d.cfg.JobTimeout) }

// stopDue stops the jobs that have been cancelled, or have run for too long.
func (d *dispatcher) stopDue(now time.Time) {
	for _, t := range d.sent.byID {
		switch limit := d.timeoutOf(t); {
		case t.started.IsZero():
		case t.cancelled() && t.job.Report != nil && !t.overdue:
			// It failed first, and is left to finish its hooks.
			t.stop, t.toldAt = nil, time.Time{}
		case t.stuck() && !t.overdue:
			// Some job holds the interpreter lock, and it need not be this one.
			d.runner.kill()
		case !t.toldAt.IsZero():
		case t.cancelled():
			d.tellToStop(t, "cancel", "was cancelled", now)
		case limit > 0 && now.Sub(t.started) > limit:
			t.stop = handler.Timeout(limit)
			d.tellToStop(t, "timeout", "timed out", now)
		}
	}
}

// tellToStop also replaces the runner, since an error that is raised from outside can leave anything half done.
func (d *dispatcher) tellToStop(t *task, verb, what string, now time.Time) {
	d.log.Warn("a job "+what+", so the Ruby runner will restart once its other jobs end", "class", t.job.Class, "id", t.job.ID)
	t.toldAt = now
	d.runner.commands.add(verb, t.id, t.stop.Message)
	d.replace("the Ruby runner is being replaced after a job " + what)
}
