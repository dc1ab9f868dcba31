package autoscaler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// reservesAtOnce bounds the calls to a Fleet's Reserve that are under way.
	reservesAtOnce = 8
	// retellAfter is how long a worker may take to show the count that it was given, before that is written again.
	retellAfter = time.Second
)

// errUntold stands for Redis's own error, which is not fit for a status.
var errUntold = errors.New("its number of processes could not be written to Redis")

// resizer carries out the Sizes of one Queue's decisions.
type resizer struct {
	// counts are those last written, at toldAt. It is nil before the first write, and after one that failed.
	counts map[string]int
	toldAt time.Time
	// reserved has each worker's last call to Reserve, until the Fleet shows it.
	reserved map[string]reservation
}

type reservation struct {
	processes int
	err       error
	at        time.Time
}

// correct adds to a Fleet's state the requests that it does not show: those that are too recent, and those that failed.
func (r *resizer) correct(fleet FleetState, now time.Time) FleetState {
	if len(r.reserved) == 0 {
		return fleet
	}
	fleet.Workers = slices.Clone(fleet.Workers)
	unseen := map[string]reservation{}
	for i, worker := range fleet.Workers {
		last, asked := r.reserved[worker.Name]
		room := &fleet.Workers[i].Room
		switch {
		case !asked || room.Requested == last.processes || last.err != nil && now.Sub(last.at) > observeLag || now.Sub(last.at) > fleetTimeout:
			continue
		case last.err != nil:
			// A call that seemed to fail may have taken resources away.
			room.Refusal, room.Requested = last.err.Error(), min(room.Requested, max(last.processes, room.Bounds.Min))
		default:
			room.Refusal, room.Requested, room.Outdated = "", last.processes, true
		}
		unseen[worker.Name] = last
	}
	r.reserved = unseen
	return fleet
}

// apply resizes no pod unless its worker has been told its count, since it might be keeping to a higher one.
func (r *resizer) apply(ctx context.Context, target Target, in Input, sizes []Size) error {
	if in.Sample == nil || len(sizes) == 0 && len(r.counts) == 0 {
		return nil
	}
	untold := r.tell(ctx, target, in, sizes)
	sizes = slices.DeleteFunc(slices.Clone(sizes), func(size Size) bool { return size.Reserve == 0 })
	errs := make([]error, len(sizes))
	var calls errgroup.Group
	calls.SetLimit(reservesAtOnce)
	for i, size := range sizes {
		calls.Go(func() error {
			errs[i] = errUntold
			if untold == nil {
				errs[i] = target.Fleet.Reserve(ctx, size.Worker, size.Reserve)
			}
			return nil
		})
	}
	_ = calls.Wait() // Each has an error of its own.
	for i, size := range sizes {
		if r.reserved == nil {
			r.reserved = map[string]reservation{}
		}
		r.reserved[size.Worker] = reservation{size.Reserve, errs[i], time.Now()}
	}
	return untold
}

// tell writes the counts when they change, and when a worker shows another, as after Redis has lost them.
func (r *resizer) tell(ctx context.Context, target Target, in Input, sizes []Size) error {
	counts, unheard := map[string]int{}, false
	least := map[string]int{}
	for _, worker := range in.Fleet.Workers {
		least[worker.Name] = worker.Room.Bounds.Min
	}
	for _, size := range sizes {
		// A fleet at rest leaves no key behind.
		if size.Run > least[size.Worker] {
			counts[size.Worker] = size.Run
		}
		wanted := in.Sample.Capacity[size.Worker].Processes.Wanted
		unheard = unheard || wanted > 0 && wanted != size.Run
	}
	if r.counts != nil && maps.Equal(counts, r.counts) && (!unheard || time.Since(r.toldAt) < retellAfter) {
		return nil
	}
	r.counts = nil
	if err := target.SetProcessCounts(ctx, counts); err != nil {
		return err
	}
	r.counts, r.toldAt = counts, time.Now()
	return nil
}
