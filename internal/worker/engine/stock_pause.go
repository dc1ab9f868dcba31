package engine

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// stockPauseEvery is how often a worker of the Resque format reads pause-all-workers.
const stockPauseEvery = time.Second

// followStockPause reads the key once before it returns, so that a worker that starts during a pause takes no job.
func (h *host) followStockPause(ctx context.Context, queue *store.Queue) (stop func()) {
	if queue.Keys.StockPause == "" {
		return func() {}
	}
	h.readStockPause(ctx, queue)
	return inBackground(ctx, func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(stockPauseEvery):
				h.readStockPause(ctx, queue)
			}
		}
	})
}

// readStockPause keeps the last answer while Redis gives none.
func (h *host) readStockPause(ctx context.Context, queue *store.Queue) {
	value, err := queue.StockValue(ctx, queue.Keys.StockPause)
	paused := format.IsStockPause(value)
	if err == nil && h.stockPaused.Swap(paused) != paused {
		h.log.Info("Resque's pause-all-workers has changed", "paused", paused)
		h.wake()
	}
}
