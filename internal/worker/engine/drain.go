package engine

import (
	"cmp"
	"context"
	"time"
)

// stopGrace is how long interrupted jobs get to end, and then how long Redis gets to hear of it.
const stopGrace = 5 * time.Second

// drain is the worker's progress towards its exit: quiet, then stopping by a deadline.
type drain struct {
	quiet bool
	// deadline is zero until the worker has been told to stop.
	deadline    time.Time
	interrupted bool
	// idleSince is when the last job ended.
	idleSince time.Time
	cause     error
}

// beQuiet stops fetching for good, and gives back the jobs that have not started.
func (f *fetcher) beQuiet() {
	if f.drain.quiet {
		return
	}
	f.log.Info("worker stops fetching", "jobs", f.held)
	f.drain.quiet, f.nextExchange, f.heart.last = true, time.Time{}, time.Time{}
	f.host.ready.Store(false)
	f.waiter.Close()
	f.recallAll()
	f.executor.Quiet()
}

func (f *fetcher) beginDrain(cause error) {
	f.beQuiet()
	f.drain.cause = cmp.Or(f.drain.cause, cause)
	f.drain.deadline = cmp.Or(f.drain.deadline, time.Now().Add(f.cfg.DrainTimeout))
}

// drained interrupts the jobs at the deadline, and reports whether it is time to leave.
func (f *fetcher) drained(now time.Time) bool {
	d := &f.drain
	if d.deadline.IsZero() {
		return false
	}
	if f.working() {
		if !d.interrupted && now.After(d.deadline) {
			f.log.Warn("the drain timeout has passed; running jobs are stopped and returned", "jobs", f.held)
			d.interrupted = true
			f.executor.Interrupt()
		}
		d.idleSince = time.Time{}
		return now.After(d.deadline.Add(stopGrace))
	}

	d.idleSince = cmp.Or(d.idleSince, now)
	unsettled := f.outbox.size()+len(f.outbox.blocked) > 0 || f.wire.busy() && len(f.wire.pending.Acks)+len(f.wire.pending.Outcomes) > 0
	switch {
	case unsettled:
		// Leaving now would make finished jobs run again.
		return now.After(d.deadline.Add(stopGrace))
	case f.wire.busy():
		return now.After(d.idleSince.Add(stopGrace))
	default:
		return true
	}
}

func (f *fetcher) working() bool {
	if f.supervisor == nil {
		return f.held > 0
	}
	select {
	case <-f.supervisor.Done():
		return false
	default:
		return true
	}
}

// leave sends the last counts and removes the worker. If Redis cannot be
// reached, the lease lapses and somebody else does it.
func (f *fetcher) leave(ctx context.Context, hangUp context.CancelFunc) error {
	defer time.AfterFunc(stopGrace, hangUp).Stop()
	var err error
	if f.wire.busy() {
		err = f.wire.done(<-f.wire.results).err
	}
	if err == nil {
		f.heart.last = time.Time{}
		err = f.wire.deliver(ctx, f.request(0, time.Now())).err
	}
	if err == nil {
		err = f.host.session.Leave(ctx)
	}
	if err != nil {
		f.log.Warn("the worker could not sign off; any job that it held returns when its lease lapses", "error", err)
	}
	return f.drain.cause
}
