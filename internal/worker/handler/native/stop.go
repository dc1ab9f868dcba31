package native

import (
	"syscall"
	"time"
)

const (
	// killGrace follows drainTimeout, for the stock process to put back or record its jobs.
	killGrace = 10 * time.Second
	// exitPoll is how often a stopping process is looked at.
	exitPoll = 20 * time.Millisecond
)

func (e *Executor) stop() {
	defer close(e.stopped)
	// A supervisor may have started workers since the last look.
	e.registry.discover(e.children)
	if !signalUntilGone(e.latestTargets, e.launch.Stop, e.config.DrainTimeout) && !signalUntilGone(e.latestTargets, e.launch.Cut, killGrace) {
		e.log.Warn("killing the stock process, which outlasted drainTimeout", "running", len(e.Running()))
	}
	for _, c := range e.children {
		c.kill()
	}
	e.registry.clear()
}

// signalUntilGone reports whether every process ended in time. A zero signal only waits.
func signalUntilGone(find func() []int, signal syscall.Signal, limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	signalled := map[int]bool{}
	for {
		targets := find()
		if len(targets) == 0 {
			return true
		}
		for _, pid := range targets {
			if !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, signal) // It may have just ended.
			}
		}
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(exitPoll)
	}
}

func (e *Executor) latestTargets() []int {
	if targets := e.targets(); len(targets) > 0 {
		return targets
	}
	// A script may have ended over a worker that had only just registered.
	e.registry.discover(e.children)
	return e.targets()
}

// targets lists the processes to signal: the registered workers, since a script might not pass a signal
// on, and before them all that started them, since a supervisor would replace a worker that ends.
// Never a whole group, whose forked jobs would die of the signal.
func (e *Executor) targets() []int {
	var pids []int
	for _, c := range e.children {
		if c.alive() {
			pids = append(pids, c.pid)
		}
	}
	for _, worker := range e.registry.alive() {
		pids = append(pids, worker.child.lineTo(worker.pid)...)
	}
	return pids
}
