package health

import (
	"cmp"
	"fmt"
)

// fullShare of maxmemory leaves no more room than the buffers that come and go.
const fullShare = 0.98

// Judge returns a Queue's health.
func Judge(f Facts) Verdict {
	if f.RedisProblem != nil {
		v := Verdict{Finding: *f.RedisProblem, Blocker: cmp.Or(f.fleetProblem(Alarm), f.RedisProblem)}
		if v.State == Unobserved {
			v.Finding = *v.Blocker
		}
		return v
	}
	operatorDown := f.operatorDown()
	if operatorDown != nil {
		f.Fleet = nil // What it last said may no longer hold.
	}
	taken, shared := f.overlaps()
	stopped, someStopped := f.stoppedWorkers()
	var halted *Finding
	fleet := f.fleetProblem(Alarm)
	// The old revision goes on serving, so a halt must hide none of its troubles.
	if fleet != nil && fleet.State == RolloutHalted {
		halted, fleet = fleet, nil
	}
	blocker := cmp.Or(fleet, taken, stopped)
	// These are in the order in which they explain one another.
	alarm := cmp.Or(f.redisRefuses(), f.wrongType(), blocker, f.unreadableSettings(), f.lostWorkers())
	paused := f.paused()
	if paused == nil {
		alarm = cmp.Or(alarm, f.noUsableSlots(), f.circuitOpen(), f.failing())
	}
	alarm = cmp.Or(alarm, operatorDown)
	if paused == nil {
		alarm = cmp.Or(alarm, f.noWorkers(), f.stalled(), f.overdue())
	}

	v := Verdict{Blocker: cmp.Or(halted, blocker, f.fleetProblem(Unknown), f.fleetProblem(Notice))}
	v.Finding = *cmp.Or(alarm, halted, f.fleetProblem(Unknown), paused, f.fleetProblem(Notice), f.starting(), f.behind(), f.allHeld(), &Finding{Ready, "Jobs are being served."})
	v.Serving = alarm == nil && paused == nil && v.State.Severity() != Unknown && f.starting() == nil
	for _, found := range []*Finding{operatorDown, stopped, someStopped, shared, f.unserved(), f.finishedDropped()} {
		if found != nil && *found != v.Finding {
			v.Warnings = append(v.Warnings, *found)
		}
	}
	return v
}

func findingf(state State, format string, args ...any) *Finding {
	return &Finding{State: state, Cause: fmt.Sprintf(format, args...)}
}

func (f Facts) fleetProblem(severity Severity) *Finding {
	if f.Fleet == nil || f.Fleet.Problem == nil || f.Fleet.Problem.State.Severity() != severity {
		return nil
	}
	return f.Fleet.Problem
}

// Unattended reports whether the operator has stopped working for the Queue, so that the Fleet is out of date.
func (f Facts) Unattended() bool {
	return f.RedisProblem == nil && f.Fleet != nil && f.Fleet.Signs && !f.Keyspace.Attended[f.Name]
}

// OperatorIsDown is also what an operator leaves in the statuses when it stops and no other takes over.
var OperatorIsDown = Finding{OperatorDown, "No operator is working for this Queue: nothing scales it, no change to it takes effect, and its status is out of date."}

func (f Facts) operatorDown() *Finding {
	// No operator can sign in to a Redis that takes no writes.
	if refusal := f.Keyspace.Refusal; !f.Unattended() || refusal != nil && refusal.State == RedisRefusesWrites {
		return nil
	}
	return new(OperatorIsDown)
}

func (f Facts) redisRefuses() *Finding {
	memory := f.Keyspace.Memory
	if f.Keyspace.Refusal == nil && memory.Limit > 0 && !memory.Evicts && float64(memory.Used) >= fullShare*float64(memory.Limit) {
		return new(RedisIsFull)
	}
	return f.Keyspace.Refusal
}

// RedisIsFull is the Refusal of a Redis at maxmemory.
var RedisIsFull = Finding{RedisFull, "Redis has reached maxmemory, and refuses new jobs. Workers go on with those that it has."}

func (f Facts) wrongType() *Finding {
	if len(f.Keyspace.WrongType) == 0 {
		return nil
	}
	return findingf(WrongKeyType, "The key %q holds a value of another type, so no job can be stored in it. Rename or delete it.", f.Keyspace.WrongType[0])
}

func (f Facts) unreadableSettings() *Finding {
	if !f.SettingsUnreadable {
		return nil
	}
	return findingf(UnreadableSettings, "Redis holds settings for the Queue that this release of Drover cannot read. It may be too old.")
}

func (f Facts) paused() *Finding {
	switch {
	case f.Settings.Paused:
		return findingf(Paused, "Workers take no new jobs until the Queue is resumed.")
	case f.pausedByStock():
		return findingf(Paused, "Workers take no new jobs while %s.", f.stockPause())
	default:
		return nil
	}
}

func (f Facts) circuitOpen() *Finding {
	if !f.BreakerOpen {
		return nil
	}
	return new(CircuitIsOpen)
}

// CircuitIsOpen is the Finding of an open breaker.
var CircuitIsOpen = Finding{CircuitOpen, "Too many jobs failed. Workers try single jobs until one succeeds."}

// overlaps returns the first list that the Queue is kept from, and the first that it shares.
func (f Facts) overlaps() (taken, shared *Finding) {
	for _, overlap := range f.Keyspace.Overlaps[f.Name] {
		// With no operator, nothing withholds a list.
		if overlap.Withholds(f.Name) && len(f.Settings.Withheld) > 0 {
			taken = cmp.Or(taken, overlap.Taken())
		} else if shared == nil {
			shared = overlap.Warning(f.Name)
		}
	}
	return taken, shared
}

func (f Facts) unserved() *Finding {
	if len(f.Keyspace.Unserved) == 0 {
		return nil
	}
	return findingf(UnservedLists, "Jobs wait in a list of this Redis that no Queue or worker serves. drover status names it.")
}
