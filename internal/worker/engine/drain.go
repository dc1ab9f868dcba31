package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// interruptGrace is how long the executor has to finish the jobs that it has interrupted.
	interruptGrace = handler.StopGrace + 2*time.Second
	// leaveGrace is how long Redis then gets to hear of it.
	leaveGrace = 5 * time.Second
)

// drain is the worker's progress towards its exit: quiet, then stopping by a deadline.
type drain struct {
	quiet      bool
	quietSince time.Time
	// deadline is zero until the worker has been told to stop.
	deadline    time.Time
	interrupted bool
	// idleSince is when the last job ended.
	idleSince time.Time
	cause     error
}

// beQuiet stops taking jobs for good, and gives back those that have not started.
func (l *loop) beQuiet() {
	if l.drain.quiet {
		return
	}
	l.log.Info("worker stops fetching", "jobs", l.inFlight)
	l.drain.quiet, l.drain.quietSince = true, time.Now()
	l.beatSoon()
	l.waiter.Close()
	l.recallAll()
	l.executor.Quiet()
}

func (l *loop) beginDrain(cause error) {
	if l.appServer != nil && l.drain.deadline.IsZero() {
		l.appServer.Stopping()
	}
	l.beQuiet()
	l.drain.cause = cmp.Or(l.drain.cause, cause)
	l.drain.deadline = cmp.Or(l.drain.deadline, time.Now().Add(l.cfg.DrainTimeout))
}

// drained interrupts the jobs at the deadline, and reports whether it is time to leave.
func (l *loop) drained(now time.Time) bool {
	d := &l.drain
	// A worker that nobody goes on to stop would keep a pod's place for ever.
	if d.quiet && l.inFlight == 0 && now.Sub(d.quietSince) > l.cfg.DrainTimeout {
		l.beginDrain(nil)
	}
	if d.deadline.IsZero() {
		return false
	}
	if l.working() {
		if !d.interrupted && now.After(d.deadline) {
			l.log.Warn("the drain timeout has passed; running jobs are stopped and returned", "jobs", l.inFlight)
			d.interrupted = true
			l.executor.Interrupt()
		}
		d.idleSince = time.Time{}
		return now.After(d.deadline.Add(interruptGrace))
	}

	d.idleSince = cmp.Or(d.idleSince, now)
	idleTooLong := now.After(d.idleSince.Add(leaveGrace))
	if l.outbox.size()+len(l.outbox.refused) > 0 || l.sender.ending() {
		// Leaving now would make finished jobs run again.
		return idleTooLong && now.After(d.deadline)
	}
	return idleTooLong || !l.sender.busy()
}

func (l *loop) working() bool {
	if l.selfFetching == nil {
		return l.inFlight > 0
	}
	select {
	case <-l.selfFetching.Done():
		return false
	default:
		return true
	}
}

// leave sends the last counts and removes the worker. If Redis cannot be
// reached, the lease lapses and somebody else does it.
func (l *loop) leave(ctx context.Context, hangUp context.CancelFunc) error {
	defer time.AfterFunc(leaveGrace, hangUp).Stop()
	var err error
	if l.sender.busy() {
		err = l.sender.done(<-l.sender.results).err
	}
	if err == nil {
		l.beatSoon()
		err = l.sender.deliver(ctx, l.request(0, l.sender.capacity, time.Now())).err
	}
	if err == nil {
		err = l.host.session.Leave(ctx)
	}
	if err != nil {
		l.log.Warn("the worker could not sign off; any job that it held returns when its lease lapses", "error", err)
	}
	return l.drain.cause
}
