package native

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

const (
	pollEvery = 250 * time.Millisecond
	// rescanEvery limits the search of the stock registry, whose cost grows with the fleet, once every worker is found.
	rescanEvery = 15 * time.Second
	// redisTimeout bounds one look at the registry.
	redisTimeout = 3 * time.Second
)

// Store reads and tidies the stock workers' registry.
type Store interface {
	// StockWorkers lists the ids in a WorkerSet that belong to a host.
	StockWorkers(ctx context.Context, set, host string) ([]string, error)
	// StockWork returns the records of each worker's running jobs.
	StockWork(ctx context.Context, stock format.StockRegistry, ids []string) (map[string][]string, error)
	Apply(ctx context.Context, writes []format.Write) error
}

// stockWorker is an entry in the stock registry that one of the children made.
type stockWorker struct {
	child *child
	pid   int
	busy  []format.Busy
}

// registry follows the children's entries in the stock registry. The host name is not enough
// to know them by: other workers may share it, and a restarted container does.
type registry struct {
	queue  config.Queue
	format format.Format
	host   string
	store  Store
	log    *slog.Logger
	// leftovers are the records that were there before any child started, by worker id, which a child may come to reuse.
	leftovers map[string][]string
	// registered is closed when the first worker is found.
	registered chan struct{}

	mu      sync.Mutex
	workers map[string]stockWorker
}

func newRegistry(queue config.Queue, host string, store Store, log *slog.Logger) *registry {
	return &registry{
		queue: queue, format: format.For(queue.Keyspace),
		host: host, store: store, log: log, registered: make(chan struct{}), workers: map[string]stockWorker{},
	}
}

// noteLeftovers does its best: without Redis, a stale record counts as a job until the next job replaces it.
func (r *registry) noteLeftovers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	if ids, err := r.store.StockWorkers(ctx, r.format.WorkerSet(), r.host); err == nil {
		r.leftovers, _ = r.store.StockWork(ctx, r.format, ids)
	}
}

// watch keeps the workers up to date. While Redis cannot be read, the last report stands.
func (r *registry) watch(children []*child, done <-chan struct{}) {
	announce := sync.OnceFunc(func() { close(r.registered) })
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var scanned time.Time
	for {
		if len(r.alive()) < len(children) || time.Since(scanned) > rescanEvery {
			r.discover(children)
			scanned = time.Now()
		}
		r.readWork()
		if len(r.alive()) > 0 {
			announce()
		}
		select {
		case <-done:
			return
		case <-ticker.C:
		}
	}
}

func (r *registry) discover(children []*child) {
	ctx, cancel := context.WithTimeout(context.Background(), redisTimeout)
	defer cancel()
	ids, err := r.store.StockWorkers(ctx, r.format.WorkerSet(), r.host)
	if err != nil {
		r.log.Debug("cannot list the stock workers", "error", err)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Forget those that a script has replaced, unless they left something to clear up.
	maps.DeleteFunc(r.workers, func(id string, w stockWorker) bool {
		return w.pid != w.child.pid && !w.child.owns(w.pid) && !slices.Contains(ids, id)
	})
	for _, id := range ids {
		pid := format.StockPID(id)
		owner := slices.IndexFunc(children, func(c *child) bool { return c.owns(pid) })
		if _, known := r.workers[id]; !known && owner >= 0 {
			r.workers[id] = stockWorker{child: children[owner], pid: pid}
		}
	}
	r.presumeSiblings(children)
}

// presumeSiblings names the unregistered children after one that is registered.
// In an image without `ps`, each php-resque worker unregisters the others on
// its host as it starts. They carry on, and still record their jobs.
func (r *registry) presumeSiblings(children []*child) {
	var model string
	known := map[*child]bool{}
	for id, worker := range r.workers {
		known[worker.child] = true
		if worker.pid == worker.child.pid {
			model = id
		}
	}
	for _, c := range children {
		if model != "" && !known[c] {
			r.workers[format.WithStockPID(model, c.pid)] = stockWorker{child: c, pid: c.pid}
		}
	}
}

func (r *registry) readWork() {
	ctx, cancel := context.WithTimeout(context.Background(), redisTimeout)
	defer cancel()
	work, err := r.store.StockWork(ctx, r.format, slices.Collect(maps.Keys(r.alive())))
	if err != nil {
		r.log.Debug("cannot read the stock workers' jobs", "error", err)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, records := range work {
		if worker, known := r.workers[id]; known {
			worker.busy = r.jobsIn(id, records)
			r.workers[id] = worker
		}
	}
}

func (r *registry) jobsIn(id string, records []string) []format.Busy {
	var busy []format.Busy
	for _, record := range records {
		if !slices.Contains(r.leftovers[id], record) {
			busy = append(busy, format.ReadWork(r.format, record, r.queue.ClassPath))
		}
	}
	return busy
}

// alive returns the workers whose process still runs.
func (r *registry) alive() map[string]stockWorker {
	r.mu.Lock()
	defer r.mu.Unlock()
	alive := maps.Clone(r.workers)
	maps.DeleteFunc(alive, func(_ string, w stockWorker) bool { return !w.child.owns(w.pid) })
	return alive
}

// clear unregisters the workers once they have all ended, and records the jobs that they dropped.
func (r *registry) clear() {
	ctx, cancel := context.WithTimeout(context.Background(), redisTimeout)
	defer cancel()
	r.mu.Lock()
	ids := slices.Collect(maps.Keys(r.workers))
	r.mu.Unlock()
	work, err := r.store.StockWork(ctx, r.format, ids)
	for id, records := range work {
		if err == nil {
			err = r.store.Apply(ctx, r.format.Abandon(id, r.jobsIn(id, records), time.Now()))
		}
	}
	if err != nil {
		r.log.Warn("cannot clear up after the stock process", "error", err)
	}
}
