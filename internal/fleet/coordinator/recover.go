package coordinator

import (
	"context"

	"github.com/drover-queue/drover/internal/fleet/upkeep"
)

// RecoverWorker returns the jobs of one of a Queue's workers without waiting for its lease. The caller must
// know that none of them still runs. An id that the Queue does not have, or no longer has, changes nothing.
func (c *Coordinator) RecoverWorker(queue, workerID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start(func(ctx context.Context) {
		if stored, err := c.awaitQueue(ctx, queue); err == nil {
			upkeep.RecoverEnded(ctx, stored, workerID, upkeep.Options{Log: c.opts.Log, Metrics: c.opts.Metrics})
		}
	})
}
