package autoscaler

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/redis/sampling"
)

// readTimeout is how long a Redis may take over one tick before it counts as unreadable.
const readTimeout = 3 * time.Second

// Loop scales the Queues of one Redis. Its methods are safe for concurrent use.
type Loop struct {
	sampler *sampling.Sampler
	log     *slog.Logger

	mu     sync.Mutex
	queues map[string]*scaler
	// leaving has the removed Queues whose last call to a Fleet may still be under way.
	leaving map[string]bool
	// deciding counts the goroutines of decide.
	deciding sync.WaitGroup
}

// NewLoop returns a Loop with no Queues. The sampler becomes the Loop's own.
func NewLoop(sampler *sampling.Sampler, log *slog.Logger) *Loop {
	return &Loop{sampler: sampler, log: log, queues: map[string]*scaler{}, leaving: map[string]bool{}}
}

// Set adds a Queue, or updates it and keeps what has been learned. It never blocks, and may precede Run.
func (l *Loop) Set(target Target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := target.Queue.Name
	if l.queues[name] == nil {
		l.queues[name] = &scaler{name: name, log: l.log.With("queue", name)}
	}
	l.queues[name].retarget(target)
}

// Remove stops scaling a Queue, and cancels any call to its Fleet. It never blocks.
func (l *Loop) Remove(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.queues[name]; s != nil && s.cancel != nil {
		s.cancel()
		s.next, l.leaving[name] = nil, true
	}
	delete(l.queues, name)
}

// Run scales until ctx ends, and returns once every call to a Fleet has. Call it once.
func (l *Loop) Run(ctx context.Context) {
	defer l.deciding.Wait()
	ticker := time.NewTicker(Tick)
	defer ticker.Stop()
	for {
		l.sample(ctx, l.active())
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// active returns the Queues to sample.
func (l *Loop) active() []*scaler {
	l.mu.Lock()
	defer l.mu.Unlock()
	active := make([]*scaler, 0, len(l.queues))
	for name, s := range l.queues {
		if !l.leaving[name] {
			active = append(active, s)
		}
	}
	return active
}

func (l *Loop) sample(ctx context.Context, scalers []*scaler) {
	now := time.Now()
	probes := make([]sampling.Probe, len(scalers))
	for i, s := range scalers {
		probes[i] = s.probe(now)
	}
	readCtx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	readings := l.sampler.Read(readCtx, probes)
	if ctx.Err() != nil {
		return
	}
	now = time.Now()
	for i, reading := range readings {
		// A resting Queue learns of a failure when its rest is over.
		if !probes[i].OnlyIfWaiting || reading.Sample != nil {
			l.decide(ctx, scalers[i], &timedReading{reading, now})
		}
	}
}

// decide replaces any reading that has not been acted on. A Queue acts in a goroutine of its own, so that a slow
// Fleet delays no other. That lasts only while there are readings, since a decision leaves it a large stack.
func (l *Loop) decide(ctx context.Context, s *scaler, reading *timedReading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues[s.name] != s {
		return
	}
	s.next = reading
	if s.cancel != nil {
		return
	}
	ctx, s.cancel = context.WithCancel(ctx)
	l.deciding.Go(func() {
		for next := l.take(s); next != nil; next = l.take(s) {
			s.handle(ctx, *next)
		}
	})
}

// take returns a Queue's newest reading. If there is none, its goroutine must end.
func (l *Loop) take(s *scaler) (next *timedReading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next, s.next = s.next, nil
	if next == nil {
		s.cancel()
		s.cancel = nil
		delete(l.leaving, s.name)
	}
	return next
}
