// Package metrics defines the Prometheus metrics of workers. No
// label takes its value from a job, so the number of series is fixed.
package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/drover-queue/drover/internal/fleet/upkeep"
)

// Outcome is how a job left a worker.
type Outcome int

// The outcomes. Returned jobs go back to their list and spend no attempt.
const (
	Succeeded Outcome = iota
	Retried
	Dead
	Discarded
	Expired
	Unreadable
	Returned
	Cancelled
	// Released jobs ran, and asked to run again later.
	Released
)

var outcomeNames = [...]string{"succeeded", "retried", "dead", "discarded", "expired", "unreadable", "returned", "cancelled", "released"}

func (o Outcome) String() string { return outcomeNames[o] }

// seconds spans a millisecond to an hour.
var seconds = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600}

// Worker holds one worker's metrics.
type Worker struct {
	Duration, Wait, RetryLateness prometheus.Histogram
	Running                       prometheus.Gauge
	RedisErrors                   prometheus.Counter
	Upkeep                        *upkeep.Metrics

	jobs      [len(outcomeNames)]prometheus.Counter
	processes processes
	registry  *prometheus.Registry
}

// NewWorker returns the metrics of a worker of the Queue "namespace/name".
func NewWorker(queue string) *Worker {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	namespace, name, _ := strings.Cut(queue, "/")
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"namespace": namespace, "queue": name}, registry)
	with := promauto.With(labelled)
	histogram := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds})
	}

	w := &Worker{
		Duration:      histogram("drover_job_duration_seconds", "How long attempts ran."),
		Wait:          histogram("drover_job_wait_seconds", "Time from entering a list to starting, for payloads that carry an enqueue time."),
		RetryLateness: histogram("drover_retry_lateness_seconds", "Time from a retry falling due to a worker taking it."),
		Running:       with.NewGauge(prometheus.GaugeOpts{Name: "drover_worker_running_jobs", Help: "Jobs that this worker is running."}),
		RedisErrors:   with.NewCounter(prometheus.CounterOpts{Name: "drover_worker_redis_errors_total", Help: "Exchanges with Redis that failed, wholly or in part."}),
		Upkeep:        upkeep.NewMetrics(registry),
		registry:      registry,
	}
	labelled.MustRegister(&w.processes)
	jobs := with.NewCounterVec(prometheus.CounterOpts{Name: "drover_jobs_total", Help: "Jobs that left this worker, by outcome."}, []string{"outcome"})
	for outcome, name := range outcomeNames {
		w.jobs[outcome] = jobs.WithLabelValues(name)
	}
	return w
}

// Count adds one job.
func (w *Worker) Count(outcome Outcome) { w.jobs[outcome].Inc() }

// Handler serves the metrics.
func (w *Worker) Handler() http.Handler {
	return promhttp.HandlerFor(w.registry, promhttp.HandlerOpts{})
}
