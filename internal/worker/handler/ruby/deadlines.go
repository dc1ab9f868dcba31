package ruby

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// pollInterval bounds how late an event that came with no wake-up is read, and how late a deadline is seen.
	pollInterval = 20 * time.Millisecond
	// restInterval is how often a dispatcher with no such deadline looks at the memory, and at whether to boot a parent.
	restInterval = time.Second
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
	return time.Now().Before(d.restartAt) || d.memory.Full() || slices.ContainsFunc(d.runners, (*runner).needsPolling)
}

func (d *dispatcher) poll() {
	for _, r := range d.runners {
		r.poll()
	}
	if p := d.parent; p != nil && len(p.asked) > 0 && time.Since(p.heardAt) > maxUnresponsive {
		p.kill()
	}
}

func (r *runner) needsPolling() bool {
	switch {
	case r.phase == stopping || !r.unresponsiveSince.IsZero() || r.sent.firstWaiting() != nil:
		return true
	default:
		return r.sent.running > 0 && (r.timed || !r.stopAt.IsZero())
	}
}

// poll reads what came with no wake-up, and enforces the deadlines.
func (r *runner) poll() {
	clock := sharedClock() // Before the journal: see "Taking back a job".
	r.readJournal()
	r.takeBackLate(clock)

	now := time.Now()
	switch {
	case r.phase == stopping:
		if now.After(r.killAt) {
			r.kill()
		}
	case !r.unresponsiveSince.IsZero() && r.sent.running == 0 && now.Sub(r.unresponsiveSince) > maxUnresponsive:
		r.kill()
	case r.timed:
		r.stopDue(now)
	}
}

// takeBackLate returns the jobs that had not started by their deadline, without the runner's help.
func (r *runner) takeBackLate(clock time.Duration) {
	late := func(t *task) bool { return t != nil && t.deadline <= clock }
	if !late(r.sent.firstWaiting()) {
		return
	}
	if r.accepting() && r.sent.running < r.d.cfg.Concurrency {
		// The runner will write something when it comes to these jobs.
		r.unresponsiveSince = time.Now()
		r.misses++
		r.d.publishSlots()
	}
	for t := r.sent.firstWaiting(); late(t); t = r.sent.firstWaiting() {
		r.sent.remove(t)
		r.onUnstarted(t)
	}
}

func (r *runner) timeoutOf(t *task) time.Duration { return cmp.Or(t.job.Timeout, r.d.cfg.JobTimeout) }

// stopDue stops the jobs that have been cancelled, or have run for too long.
func (r *runner) stopDue(now time.Time) {
	for _, t := range r.sent.byID {
		switch limit := r.timeoutOf(t); {
		case t.started.IsZero():
		case t.cancelled() && t.job.Report != nil && !t.overdue:
			// It failed first, and is left to finish its hooks.
			t.stop, t.toldAt = nil, time.Time{}
		case t.stuck() && !t.overdue:
			// Some job holds the interpreter lock, and it need not be this one.
			r.kill()
		case !t.toldAt.IsZero():
		case t.cancelled():
			r.tellToStop(t, "cancel", "was cancelled", now)
		case limit > 0 && now.Sub(t.started) > limit:
			t.stop = handler.Timeout(limit)
			r.tellToStop(t, "timeout", "timed out", now)
		}
	}
}

// tellToStop also replaces the runner, since an error that is raised from outside can leave anything half done.
func (r *runner) tellToStop(t *task, verb, what string, now time.Time) {
	r.d.log.Warn("a job "+what+", so the Ruby runner will restart once its other jobs end", "class", t.job.Class, "id", t.job.ID)
	t.toldAt = now
	r.commands.add(verb, t.id, t.stop.Message)
	r.replace("the Ruby runner is being replaced after a job " + what)
}
