package upkeep

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count work that serves every Queue on a Redis, whichever process does it.
type Metrics struct {
	promoted, recoveredWorkers, recoveredJobs, trimmed prometheus.Counter
	lateness                                           prometheus.Histogram
}

// NewMetrics registers the metrics, unless the registry is nil.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Metrics{
		promoted:         counter("drover_promoted_jobs_total", "Scheduled jobs and retries moved to their lists."),
		recoveredWorkers: counter("drover_recovered_workers_total", "Workers whose lease lapsed, or that were seen to die."),
		recoveredJobs:    counter("drover_recovered_jobs_total", "Jobs returned to their lists from dead workers."),
		trimmed:          counter("drover_trimmed_dead_jobs_total", "Dead jobs deleted because they were past the dead set's limits."),
		lateness: with.NewHistogram(prometheus.HistogramOpts{
			Name: "drover_promotion_lateness_seconds", Help: "How overdue the oldest job in each promoted batch was.",
			Buckets: []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600},
		}),
	}
}
