package coordinator

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

// ReturnJobs has one try at store.Queue.ReturnJobs after a delay, and then calls done. It is for a Queue
// that has been removed, or set to another Redis or keyspace: any other would sort its jobs again.
func (c *Coordinator) ReturnJobs(queue *store.Queue, delay time.Duration, done func(error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start(func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-time.After(delay):
			_, err := queue.ReturnJobs(ctx)
			done(err)
		}
	})
}
