package sampling

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

// Once takes one look at the Queue. Unlike a Sampler it writes nothing, and leaves Due empty.
func Once(ctx context.Context, q *store.Queue) (Sample, error) {
	sampler, probes := NewSampler(q.Conn), []Probe{{Queue: q.Config}}
	sampled, never := sampler.track(probes)[0], time.Now().Add(24*time.Hour)
	sampled.nextPublish, sampled.space.nextUpcoming = never, never
	reading := sampler.Read(ctx, probes)[0]
	if reading.Err != nil {
		return Sample{}, reading.Err
	}
	return *reading.Sample, nil
}
