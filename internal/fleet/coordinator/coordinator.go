// Package coordinator does all of the work on Redis that no worker is needed for:
// it publishes each Queue's settings, scales its fleet, does its upkeep and enqueues
// its recurring jobs. The operator and `drover dev` differ only in the Fleets they give it.
package coordinator

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Options configure a Coordinator.
type Options struct {
	Log *slog.Logger
	// Metrics may be nil.
	Metrics *upkeep.Metrics
	// KeepStoredSettings lets changes made in Redis stand, once a Queue's settings have
	// been published. Otherwise they are undone. Settings that Redis loses are always restored.
	KeepStoredSettings bool
}

// Queue is what a Coordinator is told of a Queue. Worker.Queue.Name identifies it.
type Queue struct {
	// Conn stays the caller's. Queues with the same one are read together.
	Conn     *store.Conn
	Worker   config.Worker
	Scaling  config.Scaling
	Settings config.Settings
	// Claim is on the lists of Worker.Queue, and on those that it names itself, which a new revision is about to serve.
	// The zero value shares none, and is earlier than any other.
	Claim health.Claim
	// Generation comes back in a Report, once the settings in force allow for this Claim.
	Generation int64
	Fleet      autoscaler.Fleet
	// Report, if set, is called as autoscaler.Target.Report is.
	Report func(Report)
}

// Coordinator is safe for concurrent use. Only Close waits for anything.
type Coordinator struct {
	opts    Options
	ctx     context.Context //nolint:containedctx // The work outlives the calls that start it.
	cancel  context.CancelFunc
	running sync.WaitGroup

	// mu guards the fields of every server and queue too. It is never held during I/O.
	mu      sync.Mutex
	servers map[*store.Conn]*server
	queues  map[string]*queue
	// ticks has, by Queue, the next tick of each recurring job that runs.
	ticks map[string][]*time.Time
}

// New returns a Coordinator with no Queues. The caller closes it.
func New(opts Options) *Coordinator {
	c := &Coordinator{opts: opts, servers: map[*store.Conn]*server{}, queues: map[string]*queue{}, ticks: map[string][]*time.Time{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Set starts or updates the work for a Queue.
func (c *Coordinator) Set(spec Queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := spec.Worker.Queue.Name
	if q := c.queues[name]; q != nil && (q.Conn != spec.Conn || q.Worker.Queue.Keyspace != spec.Worker.Queue.Keyspace) {
		c.remove(name)
	}
	if c.servers[spec.Conn] == nil {
		c.servers[spec.Conn] = c.startServer(spec.Conn)
	}
	if c.queues[name] == nil {
		q := &queue{server: c.servers[spec.Conn]}
		q.life, q.end = context.WithCancel(c.ctx)
		c.queues[name], q.server.queues[name] = q, q
	}
	c.queues[name].update(spec)
}

// Remove stops the work for a Queue, if there is any.
func (c *Coordinator) Remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(name)
}

func (c *Coordinator) remove(name string) {
	q := c.queues[name]
	if q == nil {
		return
	}
	s := q.server
	delete(c.queues, name)
	delete(s.queues, name)
	q.end()
	q.stopUpkeep()
	s.spaceOf(q).claimsChanged = true
	s.loop.Remove(name)
	s.shareUpkeep()
	if len(s.queues) == 0 {
		s.stop()
		delete(c.servers, s.conn)
	}
}

// Close stops all of the work, and waits for it to end.
func (c *Coordinator) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
}

// start runs tasks until Close, or until the function that it returns is called. The caller holds mu.
func (c *Coordinator) start(tasks ...func(context.Context)) context.CancelFunc {
	ctx, cancel := context.WithCancel(c.ctx)
	for _, task := range tasks {
		if ctx.Err() == nil {
			c.running.Go(func() { task(ctx) })
		}
	}
	return cancel
}
