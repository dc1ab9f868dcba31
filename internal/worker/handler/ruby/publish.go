package ruby

import (
	"slices"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
)

// shown is what other goroutines see of the dispatcher. It is replaced, and never changed.
type shown struct {
	wanted    int
	runners   []*runner
	processes []capacity.Process
	listings  []format.Listing
}

func (d *dispatcher) slots() capacity.Slots {
	var accepting, running, inSurplus int
	var slots capacity.Slots
	for _, r := range d.runners {
		running += r.sent.running
		switch {
		case r.accepting():
			accepting++
			slots.Usable += d.cfg.Concurrency
		case r.surplus:
			inSurplus += r.sent.running
		default:
			slots.Usable += r.sent.running
		}
	}
	// A successor shares its slots with the runner that it replaces. A surplus runner still has resources of its own.
	slots.Usable = min(slots.Usable, d.wanted*d.cfg.Concurrency) + inSurplus

	switch {
	case d.memory.Full():
		return capacity.Slots{Usable: running, Cause: capacity.LowMemory, Detail: "the container is near its memory limit, so a Ruby runner is being replaced"}
	case d.mostJobs < slots.Usable:
		return capacity.Slots{Usable: max(running, d.mostJobs), Cause: capacity.LowMemory, Detail: "more jobs at once could pass the container's memory limit"}
	case accepting >= d.wanted:
		d.restartDetail = ""
	case slices.ContainsFunc(d.runners, func(r *runner) bool { return r.phase == serving && !r.unresponsiveSince.IsZero() }):
		slots.Cause, slots.Detail = capacity.Unresponsive, "the Ruby runner starts no job, as in a long native call"
	case d.failedBoots > 0 && (accepting == 0 || d.lacksParent()):
		slots.Cause, slots.Detail = capacity.HandlerAway, "the Ruby app no longer boots"
	case d.failedBoots > 0:
		// Unlike HandlerAway, this lets the fleet grow: the first runner of a new pod may well start.
		slots.Cause, slots.Detail = capacity.Restarting, "a Ruby runner fails to start beside the others"
	case d.lacksParent():
		slots.Cause, slots.Detail = capacity.Restarting, "the parent of the Ruby runners died, and another is booting"
	case d.restartDetail != "":
		slots.Cause, slots.Detail = capacity.Restarting, d.restartDetail
	}
	return slots
}

// publishSlots comes before finishing any job of a runner that is not accepting, or the engine would fill its place.
func (d *dispatcher) publishSlots() {
	if slots := d.slots(); slots != d.published && d.everBooted && !d.quiet && !d.closing {
		d.published = slots
		d.host.SetSlots(slots)
	}
}

func (d *dispatcher) show() {
	before := d.shown.Load()
	now := &shown{wanted: d.wanted, runners: slices.Clone(d.runners)}
	if d.parent != nil {
		now.processes = append(now.processes, capacity.Process{PID: d.parent.pid, State: capacity.Parent})
	}
	for _, r := range d.runners {
		if r.pid != 0 {
			now.processes = append(now.processes, capacity.Process{PID: r.pid, State: r.state()})
		}
		if r.listing.ID != "" {
			now.listings = append(now.listings, r.listing)
		}
	}
	// The stock tools can still signal the worker while its only runner is replaced.
	if now.listings == nil {
		now.listings = before.listings[:min(1, len(before.listings))]
	}
	d.shown.Store(now)
	d.changed = false
	d.memory.ProcessesChanged()
	if d.everBooted && d.cfg.Handler.Ruby.Forks() && (now.wanted != before.wanted || len(now.runners) != len(before.runners)) {
		d.host.SetSlots(d.published) // The engine then publishes the number.
	}
}

func (r *runner) state() capacity.ProcessState {
	switch {
	case r.leaving():
		return capacity.Finishing
	case r.phase == booting:
		return capacity.Starting
	default:
		return capacity.Serving
	}
}
