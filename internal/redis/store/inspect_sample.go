package store

import (
	"context"
	"time"
)

// Sample takes one look at the Queue. Unlike a Sampler it writes nothing, and leaves Due empty.
func (q *Queue) Sample(ctx context.Context) (Sample, error) {
	sampler, probes := q.conn.Sampler(), []Probe{{Queue: q.Config}}
	sampled, never := sampler.track(probes)[0], time.Now().Add(24*time.Hour)
	sampled.nextPublish, sampled.space.nextUpcoming = never, never
	reading := sampler.Read(ctx, probes)[0]
	if reading.Err != nil {
		return Sample{}, reading.Err
	}
	return *reading.Sample, nil
}
