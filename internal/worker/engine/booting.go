package engine

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
)

// announceBoot shows, until ctx ends, that the worker is there and what it waits for. A quick boot goes unannounced.
func (h *host) announceBoot(ctx context.Context, queue *store.Queue) {
	ticker := time.NewTicker(store.BootNoticeLife / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		slots := capacity.Slots{Cause: capacity.Booting, Detail: text.Clip(h.slots.Load().Detail, capacity.MaxDetail)}
		// The first exchange reports any trouble with Redis.
		_ = queue.AnnounceBoot(ctx, h.session.Process().Name, capacity.Report{Slots: slots, Revision: h.identity.revision})
	}
}
