package dev

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

// fleet does for local processes what a Deployment does for pods.
type fleet struct {
	// prefix starts each worker's name.
	prefix string
	// room is every worker's.
	room autoscaler.Room
	// run keeps a worker alive until it has drained.
	run     func(*worker)
	resized func(autoscaler.Resize)

	mu      sync.Mutex
	workers []*worker
	desired int
	created int
	running sync.WaitGroup
}

func (f *fleet) Observe(context.Context) (autoscaler.FleetState, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	state := autoscaler.FleetState{Desired: f.desired}
	for _, w := range f.workers {
		worker := w.state()
		worker.Room = f.room
		state.Workers = append(state.Workers, worker)
	}
	return state, nil
}

func (f *fleet) Resize(_ context.Context, to autoscaler.Resize) error {
	f.resized(to)
	f.resize(to.To, to.Costs)
	return nil
}

// Reserve has nothing to do, since local processes are unmetered.
func (f *fleet) Reserve(context.Context, string, int) error { return nil }

func (f *fleet) resize(size int, costs map[string]int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.desired = size
	kept := slices.DeleteFunc(slices.Clone(f.workers), func(w *worker) bool { return w.state().Phase == autoscaler.Draining })
	for range size - len(kept) {
		f.add()
	}
	// Workers that are not ready go first, and then the least busy.
	worth := map[*worker]int{}
	for _, w := range kept {
		if w.state().Phase == autoscaler.Ready {
			worth[w] = 1 + costs[w.name]
		}
	}
	slices.SortStableFunc(kept, func(a, b *worker) int { return cmp.Compare(worth[b], worth[a]) })
	for _, w := range kept[min(size, len(kept)):] {
		w.drain()
	}
}

func (f *fleet) add() {
	f.created++
	w := newWorker(fmt.Sprintf("%s-%d", f.prefix, f.created))
	f.workers = append(f.workers, w)
	f.running.Go(func() {
		f.run(w)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.workers = slices.DeleteFunc(f.workers, func(other *worker) bool { return other == w })
	})
}

// stop drains every worker, and waits for them to exit.
func (f *fleet) stop() {
	f.resize(0, nil)
	f.running.Wait()
}
