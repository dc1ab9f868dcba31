package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	sampleEvery = time.Second
	// A page takes figures up to pageAge old as they are, and waits pagePatience for newer ones.
	pageAge, pagePatience = 2 * sampleEvery, 100 * time.Millisecond
	// missingPatience is for figures that the page would have to leave out, from a Redis that answers.
	missingPatience = 750 * time.Millisecond
	// countsPace spaces out the costlier counts, the more so the more Queues a page shows.
	countsPace = 100 * time.Millisecond
)

// monitor keeps the latest figures of every Queue, so that a slow Redis holds up no page and no other Queue.
type monitor struct {
	source Source
	// signIn means that the dashboard runs for good, for people who may each see only some of the Queues.
	signIn   bool
	queues   latest[[]watched]
	observer sampling.Observer

	mu      sync.Mutex
	figures map[string]*figures
}

// watched is a Queue as last listed, and its figures.
type watched struct {
	Queue
	*figures
	observer *sampling.Observer
	// allowed is what the person who asks may do with the Queue.
	allowed  Permission
	confined bool
}

// figures outlast each listing of the Queues.
type figures struct {
	vitals   latest[vitals]
	counts   latest[inspect.Counts]
	table    latest[workerTable]
	keys     latest[[]inspect.BusyKey]
	past     pastFigures
	withheld latest[[]string]
	// shown is when a page last had the Queue, in epoch seconds.
	shown atomic.Int64
}

// vitals are read every second.
type vitals struct {
	health.Facts
	// Skew is Redis's clock minus ours.
	Skew time.Duration
}

// fleet is nil where nothing scales the Queue, or what the operator last said is out of date.
func (v vitals) fleet() *health.Fleet {
	if v.Unattended() {
		return nil
	}
	return v.Fleet
}

// replicas counts the fleet or, where there is none, the live workers.
func (v vitals) replicas() int {
	if fleet := v.fleet(); fleet != nil {
		return fleet.Replicas
	}
	return v.Replicas()
}

func (m *monitor) sample(ctx context.Context) {
	await(ctx, sampleEvery/4, m.queues.refresh(ctx, 0, m.list))
	for _, w := range m.queues.get().Value {
		if !w.idle() {
			w.vitals.refresh(ctx, 0, w.readVitals)
		}
	}
}

// watched returns the Queues in name order. Only the first listing is waited for in full.
func (m *monitor) watched(ctx context.Context) ([]watched, error) {
	patience := pagePatience
	if listed := m.queues.get(); listed.At.IsZero() {
		patience = readTimeout
	} else if listed.Err != nil {
		patience = sampleEvery
	}
	await(ctx, patience, m.queues.refresh(ctx, pageAge, m.list))
	listed := m.queues.get()
	if listed.At.IsZero() || errors.Is(listed.Err, context.DeadlineExceeded) {
		return nil, errors.New("there was no answer in time")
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
		all[i] = watched{Queue: queue, figures: kept[queue.Name], observer: &m.observer, confined: m.signIn}
	}
	m.figures = kept
	slices.SortFunc(all, func(a, b watched) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// freshen brings the figures of the Queues on a page up to date, as far as it can in good time.
func freshen(ctx context.Context, queues ...watched) {
	var reads []<-chan struct{}
	patience := pagePatience
	for _, w := range queues {
		if w.idle() {
			patience = missingPatience
		}
		w.shown.Store(time.Now().Unix())
		patience = max(patience, w.patienceFor(w.counts.get().Known()))
		reads = append(reads,
			w.vitals.refresh(ctx, pageAge, w.readVitals),
			w.counts.refresh(ctx, pageAge+countsPace*time.Duration(len(queues)), w.readCounts))
	}
	await(ctx, patience, reads...)
}

// idle reports whether nobody has looked at a confined Queue for so long that it is no longer read.
func (w watched) idle() bool {
	return w.confined && time.Since(time.Unix(w.shown.Load(), 0)) > health.HistorySpan
}

// patienceFor is how long a page waits for figures that are read only when a page asks.
func (f *figures) patienceFor(known bool) time.Duration {
	if !known && f.vitals.get().Known() {
		return missingPatience
	}
	return pagePatience
}

// changed makes the next page read everything again.
func (f *figures) changed() {
	f.vitals.expire()
	f.counts.expire()
	f.keys.expire()
}

func (w watched) store() (*store.Queue, error) {
	if w.Store != nil && w.confined {
		return w.withOwnLists(w.Store)
	}
	if w.Store != nil {
		return w.Store, nil
	}
	if problem, ok := errors.AsType[*store.Problem](w.Err); ok {
		return nil, problem
	}
	return nil, &store.Problem{Reason: store.Unreachable, Message: w.Err.Error()}
}

func (w watched) inspector() (*inspect.Inspector, error) {
	queue, err := w.store()
	if err != nil {
		return nil, err
	}
	return w.inspectorOf(queue), nil
}

func (w watched) readCounts(ctx context.Context) (inspect.Counts, error) {
	inspector, err := w.inspector()
	if err != nil {
		return inspect.Counts{}, err
	}
	return inspector.Counts(ctx)
}

func (w watched) readVitals(ctx context.Context) (vitals, error) {
	queue, err := w.store()
	if err != nil {
		return vitals{}, err
	}
	asked := time.Now()
	seen := w.observer.Observe(ctx, queue, w.Declared)
	if seen.RedisProblem != nil {
		return vitals{}, seen.Err
	}
	return vitals{seen.Facts, seen.Now.Sub(asked)}, nil
}
