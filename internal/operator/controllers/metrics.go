package controllers

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/drover-queue/drover/internal/core/config"
)

var (
	backlogMetric       = queueMetric("drover_queue_backlog_jobs", "Jobs waiting in the Queue's lists.")
	runningMetric       = queueMetric("drover_queue_running_jobs", "Jobs that the Queue's workers hold.")
	oldestWaitMetric    = queueMetric("drover_queue_oldest_wait_seconds", "Age of the oldest waiting job, where payloads carry a time.")
	circuitOpenMetric   = queueMetric("drover_queue_circuit_open", "Whether the circuit breaker has stopped fetching.")
	redisUpMetric       = queueMetric("drover_queue_redis_up", "Whether the operator can read the Queue's Redis.")
	targetWaitMetric    = queueMetric("drover_queue_target_wait_seconds", "The Queue's targetWait.")
	replicasMetric      = queueMetric("drover_queue_replicas", "Pods asked for.")
	readyReplicasMetric = queueMetric("drover_queue_ready_replicas", "Pods whose handler has booted.")
	usableSlotsMetric   = queueMetric("drover_queue_usable_slots", "Jobs that the Queue's workers could run at once, by their own reports.")
	maxReplicasMetric   = queueMetric("drover_queue_max_replicas", "The Queue's maxReplicas.")
	pausedMetric        = queueMetric("drover_queue_paused", "Whether the Queue is paused.")
)

func queueMetric(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"namespace", "queue"}, nil)
}

// gauges are the figures that come from the API server.
type gauges struct {
	scaling                 config.Scaling
	replicas, readyReplicas int32
	paused                  bool
}

// queueCollector reads the tracker at each scrape, so a deleted one leaves no series behind.
type queueCollector struct {
	tracker *tracker
}

// Describe sends nothing, which Prometheus allows of a collector whose series come and go.
func (queueCollector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out the figures from Redis while it cannot be read.
func (c queueCollector) Collect(out chan<- prometheus.Metric) {
	for _, q := range c.tracker.snapshot() {
		send := func(metric *prometheus.Desc, value float64) {
			out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, q.key.Namespace, q.key.Name)
		}
		g := q.gauges
		// Nothing is sent until it is known whether Redis can be read.
		if g == nil || q.conn != nil && q.latest == nil {
			continue
		}
		send(targetWaitMetric, g.scaling.TargetWait.Seconds())
		send(maxReplicasMetric, float64(g.scaling.MaxReplicas))
		send(replicasMetric, float64(g.replicas))
		send(readyReplicasMetric, float64(g.readyReplicas))
		send(pausedMetric, oneIf(g.paused))
		up := q.latest != nil && q.latest.RedisErr == nil
		send(redisUpMetric, oneIf(up))
		if !up {
			continue
		}
		sample := q.latest.Sample
		send(backlogMetric, float64(sample.Backlog))
		send(runningMetric, float64(sample.Running()))
		send(oldestWaitMetric, sample.OldestAge.Seconds())
		send(circuitOpenMetric, oneIf(sample.BreakerOpen))
		send(usableSlotsMetric, float64(q.latest.Decision.UsableSlots))
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
