package health

import "time"

const (
	// shortShare of maxmemory leaves room for what comes before the next look.
	shortShare = 0.75
	// DroppedFor is how long no finished job is kept after they have been dropped, so that they do not come and go.
	DroppedFor = 90 * time.Second
)

// Short reports whether Redis has no room for what it can do without.
func (m Memory) Short() bool { return m.Limit > 0 && float64(m.Used) >= shortShare*float64(m.Limit) }

// ShortOfMemory also goes by a refusal, for a Redis that withholds its figures.
func (k Keyspace) ShortOfMemory() bool {
	return k.Memory.Short() || k.Refusal != nil && k.Refusal.State == RedisFull
}

func (f Facts) finishedDropped() *Finding {
	if f.Now.Sub(f.FinishedDropped).Abs() >= DroppedFor || f.FinishedDropped.IsZero() {
		return nil
	}
	return findingf(FinishedJobsDropped, "Redis has passed three quarters of maxmemory, so the Queue's finished jobs were dropped. They are kept again once it has room.")
}
