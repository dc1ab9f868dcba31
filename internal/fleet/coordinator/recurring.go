package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/fleet/recurring"
	"github.com/drover-queue/drover/internal/redis/store"
)

// A new leader can come to a tick, or to a dead worker, just before it comes to its Queue.
const queueWait, queuePoll = 5 * time.Second, 50 * time.Millisecond

// ErrNoQueue is why a tick is not enqueued while its Queue is not Set.
var ErrNoQueue = errors.New("the Queue is not connected to Redis")

// StartRecurring enqueues a job's ticks in the named Queue, wherever that then is, until
// stop is called. It supplies the job's Enqueue, and fails only on a bad schedule or zone.
func (c *Coordinator) StartRecurring(queue string, job recurring.Job) (first recurring.State, stop func(), err error) {
	job.Enqueue = func(ctx context.Context, tick time.Time) error {
		stored, err := c.awaitQueue(ctx, queue)
		if err != nil {
			return err
		}
		return stored.EnqueueTick(ctx, job.Name, tick, format.Spec{List: job.List, Class: job.Class, Args: job.Args, Bare: true})
	}
	next, report := new(time.Time), job.Report
	job.Report = func(state recurring.State) {
		c.mu.Lock()
		*next = state.Next
		c.mu.Unlock()
		if report != nil {
			report(state)
		}
	}
	first, run, err := recurring.Plan(job)
	if err != nil {
		return first, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	*next, c.ticks[queue] = first.Next, append(c.ticks[queue], next)
	return first, c.start(func(ctx context.Context) {
		defer c.forgetTick(queue, next)
		run(ctx)
	}), nil
}

func (c *Coordinator) forgetTick(queue string, next *time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ticks[queue] = slices.DeleteFunc(c.ticks[queue], func(other *time.Time) bool { return other == next })
	if len(c.ticks[queue]) == 0 {
		delete(c.ticks, queue)
	}
}

func (c *Coordinator) nextTicks(queue string) (ticks []time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, next := range c.ticks[queue] {
		ticks = append(ticks, *next)
	}
	return ticks
}

func (c *Coordinator) awaitQueue(ctx context.Context, name string) (*store.Queue, error) {
	for deadline := time.Now().Add(queueWait); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(queuePoll) {
		if stored := c.storeOf(name); stored != nil {
			return stored, nil
		}
	}
	return nil, ErrNoQueue
}

func (c *Coordinator) storeOf(name string) *store.Queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q := c.queues[name]; q != nil {
		return q.store
	}
	return nil
}
