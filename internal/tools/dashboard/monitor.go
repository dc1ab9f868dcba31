package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	sampleEvery = time.Second
	// A page takes figures up to pageAge old as they are, and waits pagePatience for newer ones.
	pageAge, pagePatience = 2 * sampleEvery, 100 * time.Millisecond
	// countsPace spaces out the costlier counts, the more so the more Queues a page shows.
	countsPace = 100 * time.Millisecond
)

// monitor keeps the latest figures of every Queue, so that a slow Redis holds up no page and no other Queue.
type monitor struct {
	source Source
	queues latest[[]watched]

	mu      sync.Mutex
	figures map[string]*figures
}

// watched is a Queue as last listed, and its figures.
type watched struct {
	Queue
	*figures
}

// figures outlast each listing of the Queues.
type figures struct {
	vitals  latest[vitals]
	counts  latest[inspect.Counts]
	table   latest[workerTable]
	history history
}

// vitals are read every second.
type vitals struct {
	inspect.Activity
	// Skew is Redis's clock minus ours.
	Skew time.Duration
}

func (m *monitor) sample(ctx context.Context) {
	await(ctx, sampleEvery/4, m.queues.refresh(ctx, 0, m.list))
	for _, w := range m.queues.get().Value {
		w.vitals.refresh(ctx, 0, w.readVitals)
	}
}

// watched returns the Queues in name order. Only the first listing is waited for in full.
func (m *monitor) watched(ctx context.Context) ([]watched, error) {
	patience := pagePatience
	if !m.queues.get().Known() {
		patience = readTimeout
	}
	await(ctx, patience, m.queues.refresh(ctx, pageAge, m.list))
	listed := m.queues.get()
	if listed.At.IsZero() {
		return nil, context.DeadlineExceeded
	}
	return listed.Value, listed.Err
}

func (m *monitor) list(ctx context.Context) ([]watched, error) {
	queues, err := m.source.Queues(ctx)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	all, kept := make([]watched, len(queues)), make(map[string]*figures, len(queues))
	for i, queue := range queues {
		kept[queue.Name] = cmp.Or(m.figures[queue.Name], &figures{})
		all[i] = watched{queue, kept[queue.Name]}
	}
	m.figures = kept
	slices.SortFunc(all, func(a, b watched) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// freshen brings the figures of the Queues on a page up to date, as far as it can in good time.
func freshen(ctx context.Context, queues ...watched) {
	var reads []<-chan struct{}
	for _, w := range queues {
		reads = append(reads,
			w.vitals.refresh(ctx, pageAge, w.readVitals),
			w.counts.refresh(ctx, pageAge+countsPace*time.Duration(len(queues)), w.readCounts))
	}
	await(ctx, pagePatience, reads...)
}

// changed makes the next page read everything again.
func (f *figures) changed() {
	f.vitals.expire()
	f.counts.expire()
}

func (w watched) store() (*store.Queue, error) {
	if w.Store == nil {
		return nil, &store.Problem{Reason: store.Unreachable, Message: cmp.Or(w.Err, errors.New("the Queue has no Redis")).Error()}
	}
	return w.Store, nil
}

func (w watched) inspector() (*inspect.Inspector, error) {
	queue, err := w.store()
	if err != nil {
		return nil, err
	}
	return inspect.New(queue), nil
}

func (w watched) readCounts(ctx context.Context) (inspect.Counts, error) {
	inspector, err := w.inspector()
	if err != nil {
		return inspect.Counts{}, err
	}
	return inspector.Counts(ctx)
}

func (w watched) readVitals(ctx context.Context) (v vitals, err error) {
	var at time.Time
	defer func() { w.history.add(newPoint(cmp.Or(at, time.Now()), v, w.Fleet, err == nil)) }()
	inspector, err := w.inspector()
	if err != nil {
		return vitals{}, err
	}
	if v.Activity, err = inspector.Activity(ctx); err != nil {
		return vitals{}, err
	}
	at = time.Now()
	now, err := inspector.Now(ctx)
	v.Skew = time.Until(now)
	return v, err
}
