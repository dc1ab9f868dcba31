package controllers

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

var (
	stateMetric         = queueMetric("drover_queue_state", "1 for the Queue's state, which is the reason of its Serving condition.", "state", "severity")
	conditionMetric     = queueMetric("drover_queue_condition", "1 for each of the Queue's conditions.", "condition", "status", "reason")
	backlogMetric       = queueMetric("drover_queue_backlog_jobs", "Jobs that wait only for a slot.")
	heldMetric          = queueMetric("drover_queue_held_jobs", "Jobs that a limit rule keeps back.")
	runningMetric       = queueMetric("drover_queue_running_jobs", "Jobs that the Queue's live workers hold.")
	oldestWaitMetric    = queueMetric("drover_queue_oldest_wait_seconds", "Age of the oldest waiting job, or a lower bound where payloads carry no time.")
	oldestRunningMetric = queueMetric("drover_queue_oldest_running_seconds", "How long the oldest running job has run.")
	failureShareMetric  = queueMetric("drover_queue_failure_ratio", "The share of the last minute's attempts that failed.")
	circuitOpenMetric   = queueMetric("drover_queue_circuit_open", "Whether the circuit breaker has stopped fetching.")
	redisUpMetric       = queueMetric("drover_queue_redis_up", "Whether the operator can read the Queue's Redis.")
	targetWaitMetric    = queueMetric("drover_queue_target_wait_seconds", "The Queue's targetWait.")
	replicasMetric      = queueMetric("drover_queue_replicas", "Pods asked for.")
	readyReplicasMetric = queueMetric("drover_queue_ready_replicas", "Pods whose handler has booted.")
	processesMetric     = queueMetric("drover_queue_processes", "Processes that the Queue's workers have forked. Zero unless they fork their app.")
	usableSlotsMetric   = queueMetric("drover_queue_usable_slots", "Jobs that the Queue's workers could run at once, by their own reports.")
	maxReplicasMetric   = queueMetric("drover_queue_max_replicas", "The Queue's maxReplicas.")
	rolloutMetric       = queueMetric("drover_queue_rollout", "1 for the phase of the Queue's newest revision.", "phase")
	trialRunsMetric     = queueMetric("drover_queue_trial_runs", "Runs that have ended in that revision's trial.", "revision", "outcome")
	cancelledMetric     = queueMetric("drover_queue_cancelled_jobs_total", "Jobs that have been cancelled, in any state.")
	pausedMetric        = queueMetric("drover_queue_paused", "Whether a pause is in force.")
)

func queueMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace", "queue"}, labels...), nil)
}

// gauges are the figures of a Queue's spec and status.
type gauges struct {
	scaling                 config.Scaling
	keyspace                config.Keyspace
	replicas, readyReplicas int32
	conditions              []conditionLabels
	state                   health.State
	paused                  bool
	rollout                 *v1alpha1.RolloutStatus
}

type conditionLabels struct {
	kind, reason string
	status       metav1.ConditionStatus
}

func gaugesOf(q *v1alpha1.Queue) gauges {
	status := q.Status
	g := gauges{
		scaling: resolve.Scaling(q), keyspace: resolve.Queue(q).Keyspace, replicas: status.Replicas, readyReplicas: status.ReadyReplicas,
		paused: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPaused), rollout: status.Rollout.DeepCopy(),
	}
	for _, c := range status.Conditions {
		g.conditions = append(g.conditions, conditionLabels{c.Type, c.Reason, c.Status})
		if c.Type == v1alpha1.ConditionServing {
			g.state = health.State(c.Reason)
		}
	}
	return g
}

// queueCollector reads the tracker at each scrape, so a deleted one leaves no series behind.
type queueCollector struct {
	tracker *tracker
}

// Describe sends nothing, which Prometheus allows of a collector whose series come and go.
func (queueCollector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what is not known, such as the figures from Redis while it cannot be read.
func (c queueCollector) Collect(out chan<- prometheus.Metric) {
	sent := map[keyspaceLabels]bool{}
	for _, q := range c.tracker.snapshot() {
		send := func(metric *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, append([]string{q.key.Namespace, q.key.Name}, labels...)...)
		}
		g := q.gauges
		// Nothing is sent until it is known whether Redis can be read.
		if g == nil || q.conn != nil && q.latest == nil {
			continue
		}
		if g.state != "" {
			send(stateMetric, 1, string(g.state), string(g.state.Severity()))
		}
		for _, c := range g.conditions {
			send(conditionMetric, 1, c.kind, string(c.status), c.reason)
		}
		send(targetWaitMetric, g.scaling.TargetWait.Seconds())
		send(maxReplicasMetric, float64(g.scaling.MaxReplicas))
		send(replicasMetric, float64(g.replicas))
		send(readyReplicasMetric, float64(g.readyReplicas))
		send(pausedMetric, oneIf(g.paused))
		sendRollout(send, g.rollout)
		up := q.latest != nil && q.latest.RedisErr == nil
		send(redisUpMetric, oneIf(up))
		if !up {
			continue
		}
		work := q.latest.Sample.Work()
		send(backlogMetric, float64(work.Backlog))
		send(heldMetric, float64(work.Held))
		send(runningMetric, float64(work.Running()))
		send(oldestRunningMetric, work.LongestRunning().Seconds())
		out <- prometheus.MustNewConstMetric(cancelledMetric, prometheus.CounterValue, float64(q.latest.Sample.Cancelled), q.key.Namespace, q.key.Name)
		send(circuitOpenMetric, oneIf(work.BreakerOpen))
		send(usableSlotsMetric, float64(q.latest.Decision.UsableSlots))
		send(processesMetric, float64(work.Processes()))
		if wait, exact := work.Wait(); exact || wait > 0 {
			send(oldestWaitMetric, wait.Seconds())
		}
		if recent := work.Recent(); recent.Finished > 0 {
			send(failureShareMetric, recent.Share())
		}
		if labels := keyspaceLabelsOf(q); q.latest.Keyspace != nil && !sent[labels] {
			sent[labels] = true
			collectKeyspace(out, labels, q.latest.Keyspace)
		}
	}
}

func sendRollout(send func(*prometheus.Desc, float64, ...string), rollout *v1alpha1.RolloutStatus) {
	if rollout == nil {
		return
	}
	send(rolloutMetric, 1, string(rollout.Phase))
	var all v1alpha1.ClassOutcomes
	if len(rollout.Outcomes) > 0 {
		all = rollout.Outcomes[0]
	}
	for revision, runs := range map[string]v1alpha1.RunCount{"old": all.Old, "new": all.New} {
		send(trialRunsMetric, float64(runs.Ran-runs.Failed), revision, "succeeded")
		send(trialRunsMetric, float64(runs.Failed), revision, "failed")
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
