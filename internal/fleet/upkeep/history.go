package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// KeepHistory records a Queue's history from one of its workers, until ctx ends. The operator records
// the samples that it takes anyway, so this is for when there is none. settings returns nil until they are known.
func KeepHistory(ctx context.Context, queue *store.Queue, worker config.Worker, settings func() *config.Settings, log *slog.Logger) {
	const duty, pause = "history", health.PointEvery + 100*time.Millisecond
	me, sampler, recorder := format.NewID(), sampling.NewSampler(queue.Conn), sampling.Recorder{InWorker: true}
	repeat(ctx, duty, log, func(ctx context.Context) (time.Duration, error) {
		held, err := queue.Claim(ctx, duty+":"+queue.Config.Name, me, pause+time.Second, false)
		if !held {
			return pause, err
		}
		var inForce config.Settings
		if known := settings(); known != nil {
			inForce = *known
		}
		probe := sampling.Probe{Queue: queue.Config, Horizon: sampling.OverdueOnly}
		probe.Queue.Withheld = inForce.Withheld
		reading := sampler.Read(ctx, []sampling.Probe{probe})[0]
		if reading.Err != nil {
			return pause, reading.Err
		}
		if queue.Memory(ctx).Short {
			err = recorder.MakeRoom(ctx, queue)
		}
		return pause, errors.Join(err, recorder.Record(ctx, queue, worker, inForce, *reading.Sample))
	})
}
