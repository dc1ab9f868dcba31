package controllers

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
)

var (
	memoryUsedMetric    = keyspaceMetric("drover_redis_memory_used_bytes", "Memory that counts towards Redis's maxmemory.")
	memoryLimitMetric   = keyspaceMetric("drover_redis_memory_limit_bytes", "Redis's maxmemory, if it has one.")
	setMetric           = keyspaceMetric("drover_redis_set_jobs", "Jobs in the scheduled, retrying and dead sets, which the Queues under a prefix share.", "set")
	unservedListsMetric = keyspaceMetric("drover_redis_unserved_lists", "Lists that hold jobs, and that no Queue or worker serves.")
	unservedJobsMetric  = keyspaceMetric("drover_redis_unserved_jobs", "Jobs in those lists.")
	batchesMetric       = keyspaceMetric("drover_redis_unfinished_batches", "Batches that have no parent and have not settled.")
	quietBatchMetric    = keyspaceMetric("drover_redis_batch_quiet_seconds", "The longest that any of them has gone without a change.")
	deletedMetric       = keyspaceMetric("drover_redis_deleted_jobs_total", "Jobs deleted by hand, or trimmed from the dead set.", "why")
)

func keyspaceMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace", "redis", "format", "prefix"}, labels...), nil)
}

// keyspaceLabels name what several Queues of a namespace may share, so that it is sent once.
type keyspaceLabels struct {
	namespace, redis, format, prefix string
}

func keyspaceLabelsOf(q trackedQueue) keyspaceLabels {
	scope := q.gauges.keyspace
	return keyspaceLabels{
		namespace: q.key.Namespace, redis: strings.ToValidUTF8(q.conn.Address(), "?"),
		format: string(scope.Format), prefix: strings.TrimSuffix(format.For(scope).Keys().Prefix, ":"),
	}
}

func collectKeyspace(out chan<- prometheus.Metric, labels keyspaceLabels, found *health.Keyspace) {
	send := func(metric *prometheus.Desc, kind prometheus.ValueType, value float64, more ...string) {
		out <- prometheus.MustNewConstMetric(metric, kind, value, append([]string{labels.namespace, labels.redis, labels.format, labels.prefix}, more...)...)
	}
	if used := found.Memory.Used; used > 0 {
		send(memoryUsedMetric, prometheus.GaugeValue, float64(used))
	}
	if limit := found.Memory.Limit; limit > 0 {
		send(memoryLimitMetric, prometheus.GaugeValue, float64(limit))
	}
	for set, jobs := range found.Sets {
		send(setMetric, prometheus.GaugeValue, float64(jobs), string(set))
	}
	for why, jobs := range found.Deleted {
		send(deletedMetric, prometheus.CounterValue, float64(jobs), string(why))
	}
	send(batchesMetric, prometheus.GaugeValue, float64(found.Batches.Unfinished))
	send(quietBatchMetric, prometheus.GaugeValue, float64(found.Batches.QuietSeconds))
	jobs := 0
	for _, list := range found.Unserved {
		jobs += list.Jobs
	}
	send(unservedListsMetric, prometheus.GaugeValue, float64(len(found.Unserved)))
	send(unservedJobsMetric, prometheus.GaugeValue, float64(jobs))
}
