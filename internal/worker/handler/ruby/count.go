package ruby

import (
	"cmp"
	"slices"
	"time"
)

// counts reports whether the runner is one of those that are wanted, and not on its way out.
func (r *runner) counts() bool { return r.phase <= serving && !r.surplus && !r.outgrown }

func (d *dispatcher) setWanted(count int) {
	d.wanted, d.changed = d.cfg.Processes().Clamp(count), true
}

// needed is the number of runners to have now. A quiet worker starts one only to run hooks.
func (d *dispatcher) needed() int {
	switch firstBootFailed := !d.everBooted && d.failedBoots > 0; {
	case firstBootFailed || d.closing:
		return 0
	case d.quiet:
		return min(1, len(d.pending))
	default:
		return d.wanted
	}
}

// keepRunners starts and retires runners until as many count as are needed.
func (d *dispatcher) keepRunners(now time.Time) {
	if d.parent != nil && d.closing && d.count(func(r *runner) bool { return r.pid != 0 }) == 0 {
		d.parent.kill()
	}
	if d.cfg.Handler.Ruby.Forks() && d.parent == nil && d.needed() > 0 && !now.Before(d.restartAt) {
		if len(d.runners) == 0 || d.memory.Fits(d.bootedBytes) {
			d.startParent()
		} else {
			d.makeRoom("a Ruby runner is making room for the app to boot again")
		}
	}
	for d.count((*runner).counts) < d.needed() {
		if !d.addRunner(now) {
			break
		}
	}
	for d.count((*runner).counts) > d.wanted {
		r := cmp.Or(d.leastBusy(func(r *runner) bool { return r.counts() && !r.hasBooted() }), d.leastBusy((*runner).counts))
		r.surplus, d.changed = true, true
		r.recall()
	}
	takesJobs := func(r *runner) bool { return r.phase == serving && !r.surplus }
	for d.count(takesJobs) > d.wanted {
		d.leastBusy(func(r *runner) bool { return takesJobs(r) && r.outgrown }).retire(detailOutgrown)
	}
}

// addRunner reports whether one more runner counts now.
func (d *dispatcher) addRunner(now time.Time) bool {
	if r := d.leastBusy(func(r *runner) bool { return r.surplus && r.phase <= serving && !r.outgrown }); r != nil {
		r.surplus, d.changed = false, true
		return true
	}
	if now.Before(d.restartAt) || d.lacksParent() || d.memory.Full() {
		return false
	}
	// The pod's resources are for the wanted number, so a further one has to fit.
	if len(d.runners) >= d.wanted {
		// Two whole apps run side by side only where maxMemory has asked for it.
		if !d.cfg.Handler.Ruby.Forks() && slices.ContainsFunc(d.runners, func(r *runner) bool { return !r.outgrown }) {
			return false
		}
		if !d.memory.Fits(d.bootedBytes * int64(len(d.runners)+1-max(d.wanted, d.count((*runner).hasBooted)))) {
			d.retireOutgrown()
			return false
		}
	}
	return d.startRunner()
}

// lacksParent reports whether runners are forks, and none can be made now.
func (d *dispatcher) lacksParent() bool {
	return d.cfg.Handler.Ruby.Forks() && (d.parent == nil || !d.parent.ready)
}

func (r *runner) hasBooted() bool { return r.phase != booting }

func (r *runner) leaving() bool { return r.phase > serving || r.surplus }

// retireOutgrown is for when a successor cannot start first.
func (d *dispatcher) retireOutgrown() {
	// Those that are starting or exiting will soon leave room.
	if d.count(func(r *runner) bool { return r.phase == booting || r.phase == stopping }) > 0 {
		return
	}
	if r := d.leastBusy(func(r *runner) bool { return r.phase == serving && r.outgrown }); r != nil {
		r.retire(detailOutgrown)
	}
}

// makeRoom retires one runner at a time.
func (d *dispatcher) makeRoom(detail string) {
	if r := d.leastBusy((*runner).accepting); r != nil && d.count((*runner).leaving) == 0 {
		r.retire(detail)
	}
}

func (d *dispatcher) startRunner() bool {
	var started *rubyProcess
	var err error
	if d.parent != nil {
		started, err = d.parent.fork()
	} else {
		started, err = startRuby(d.cfg, d.news)
	}
	if err != nil {
		d.onFailedBoot(err)
		return false
	}
	d.runners, d.changed = append(d.runners, newRunner(d, started)), true
	return true
}
