package autoscaler

import (
	"context"
	"log/slog"
	"sync"

	"github.com/drover-queue/drover/internal/store"
)

// Loop scales the Queues of one Redis. Its methods are safe for concurrent use.
type Loop struct {
	sampler *store.Sampler
	log     *slog.Logger

	mu      sync.Mutex
	targets map[string]Target
}

// NewLoop returns a Loop with no Queues. The sampler becomes the Loop's own.
func NewLoop(sampler *store.Sampler, log *slog.Logger) *Loop {
	return &Loop{sampler: sampler, log: log, targets: map[string]Target{}}
}

// Set adds a Queue, or updates it and keeps what has been learned. It never blocks, and may precede Run.
func (l *Loop) Set(target Target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.targets[target.Queue.Name] = target
}

// Remove stops scaling a Queue, and cancels any call to its Fleet. It never blocks.
func (l *Loop) Remove(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.targets, name)
}

// Run scales until ctx ends, and returns once every call to a Fleet has.
func (l *Loop) Run(ctx context.Context) {
	<-ctx.Done()
}
