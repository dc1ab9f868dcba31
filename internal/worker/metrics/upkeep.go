package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/drover-queue/drover/internal/redis/store"
)

// Upkeep counts work that serves every Queue on a Redis, whichever process does it. Its methods fit upkeep.Options.
type Upkeep struct {
	promoted, recoveredWorkers, recoveredJobs prometheus.Counter
	lateness                                  prometheus.Histogram
}

// NewUpkeep registers the metrics.
func NewUpkeep(registry prometheus.Registerer) *Upkeep {
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Upkeep{
		promoted:         counter("drover_promoted_jobs_total", "Scheduled jobs and retries moved to their lists."),
		recoveredWorkers: counter("drover_recovered_workers_total", "Workers whose lease lapsed."),
		recoveredJobs:    counter("drover_recovered_jobs_total", "Jobs returned to their lists from workers whose lease lapsed."),
		lateness: with.NewHistogram(prometheus.HistogramOpts{
			Name: "drover_promotion_lateness_seconds", Help: "How overdue the oldest job in each promoted batch was.", Buckets: seconds,
		}),
	}
}

// Promoted counts a batch.
func (u *Upkeep) Promoted(jobs int, late time.Duration) {
	u.promoted.Add(float64(jobs))
	u.lateness.Observe(late.Seconds())
}

// Recovered counts a dead worker.
func (u *Upkeep) Recovered(recovery store.Recovery) {
	u.recoveredWorkers.Inc()
	u.recoveredJobs.Add(float64(recovery.Jobs))
}
