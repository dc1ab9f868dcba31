package controllers_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// BenchmarkThousandQueues measures the real operator with 1,000 quiet Queues on 10 Redis servers.
//
//	go test ./internal/operator/controllers -run '^$' -bench ThousandQueues
func BenchmarkThousandQueues(b *testing.B) {
	b.Run("plain", func(b *testing.B) { measureQueues(b, func(s *site, name, redis string) { s.createQueue(name, redis) }) })
	b.Run("featured", func(b *testing.B) { measureQueues(b, (*site).createFeaturedQueue) })
}

// createFeaturedQueue gives a Queue all that has the operator keep or do more for it, such as the history of a busy quarter of an hour.
func (s *site) createFeaturedQueue(name, redis string) {
	s.create("RetryPolicy", name, `{maxRetries: 10, circuitBreaker: {failurePercent: 50}, rules: [{errors: [NotFound], action: Discard}]}`)
	s.create("RecurringJob", name, `{queueRef: {name: `+name+`}, schedule: "@yearly", class: Digest}`)
	s.createQueue(name, redis, `{retryPolicyRef: {name: `+name+`}, finishedJobs: {keep: Arguments}, rollout: {trial: 30s},
		fairness: {key: args.0}, limits: {concurrency: 100, rules: [{key: args.0, concurrency: 2}]},
		worker: {image: "app:1", handler: {ruby: {processes: {max: 8}}}, resources: {limits: {cpu: 1, memory: 1Gi}}}}`)

	var points []any
	now := time.Now()
	for ago := health.HistorySpan; ago >= 0; ago -= health.PointEvery {
		points = append(points, store.ToJSON(health.Point{At: now.Add(-ago).UnixMilli()}))
	}
	queue := store.Queue{Keyspace: &store.Keyspace{Keys: format.For(config.Keyspace{Format: config.Sidekiq}).Keys()}, Config: config.Queue{Name: s.key(name).String()}}
	require.NoError(s.t, s.redis.Client.LPush(s.t.Context(), queue.Key("history"), points...).Err())
	require.NoError(s.t, s.redis.Client.HSet(s.t.Context(), queue.Key(store.CountersPart), "recorded", now.UnixMilli()).Err())
}

func measureQueues(b *testing.B, create func(s *site, name, redis string)) {
	const queues, servers, quietFor, wakes = 1000, 10, 30 * time.Second, 20
	program := filepath.Join(b.TempDir(), operatorName)
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../../../cmd/drover-operator").CombinedOutput()
	require.NoError(b, err, string(output))

	s := newNamespace(b)
	var redises []*testredis.Server
	for i := range servers {
		redises = append(redises, testredis.Start(b))
		s.secret(fmt.Sprint("redis", i), "url", redises[i].URL())
	}
	for i := range queues {
		s.redis = redises[i%servers]
		create(s, fmt.Sprint("q", i), fmt.Sprintf("redis: {urlSecretRef: {name: redis%d, key: url}}", i%servers))
	}
	address, err := testredis.FreeAddr()
	require.NoError(b, err)
	started := time.Now()
	s.startProcess([]string{
		program, "--worker-image=drover-worker", "--leader-elect=false", "--watch-namespaces=" + s.namespace,
		"--metrics-bind-address=" + address, "--health-probe-bind-address=0",
	})
	require.EventuallyWithT(b, func(c *assert.CollectT) {
		s.skipBoots()
		var list v1alpha1.QueueList
		require.NoError(c, admin.List(b.Context(), &list, client.InNamespace(s.namespace)))
		for _, q := range list.Items {
			requireCondition(c, q.Status.Conditions, q.Generation, "Ready=True/Ready")
		}
	}, 10*time.Minute, 3*time.Second)
	b.ReportMetric(time.Since(started).Seconds(), "s-to-ready")

	before := s.usage(address)
	<-time.After(quietFor)
	after := s.usage(address)
	b.ReportMetric((after.cpuSeconds-before.cpuSeconds)/quietFor.Seconds(), "cores")
	b.ReportMetric(max(before.residentBytes, after.residentBytes)/1e6, "MB")
	b.ReportMetric(after.writes-before.writes, "API-writes")
	b.ReportMetric(float64(operatorClients(b, redises[0])), "conns/redis")

	// Each wake-up is of a Queue that has been quiet all along, and none is on the first server.
	slowestWake := func(first int) float64 {
		var times []time.Duration
		for i := first; len(times) < wakes; i++ {
			if s.redis = redises[i%servers]; i%servers != 0 {
				times = append(times, s.timeWake(fmt.Sprint("q", i)))
			}
		}
		return float64(slices.Max(times).Milliseconds())
	}
	b.ReportMetric(slowestWake(0), "ms-wake-max")
	require.NoError(b, redises[0].Signal(syscall.SIGSTOP))
	b.ReportMetric(slowestWake(queues/2), "ms-wake-max-beside-frozen")
	b.ReportMetric(0, "ns/op")
}

func (s *site) timeWake(name string) time.Duration {
	pushed := time.Now()
	s.push(name, 1)
	require.Eventually(s.t, func() bool {
		var deployment appsv1.Deployment
		return admin.Get(s.t.Context(), s.key(name+"-worker"), &deployment) == nil && *deployment.Spec.Replicas > 0
	}, patience, 10*time.Millisecond)
	return time.Since(pushed)
}

type usage struct {
	cpuSeconds, residentBytes, writes float64
}

func (s *site) usage(address string) usage {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(s.scrape(s.t, address)))
	require.NoError(s.t, err)
	u := usage{
		cpuSeconds:    families["process_cpu_seconds_total"].GetMetric()[0].GetCounter().GetValue(),
		residentBytes: families["process_resident_memory_bytes"].GetMetric()[0].GetGauge().GetValue(),
	}
	for _, series := range families["rest_client_requests_total"].GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetName() == "method" && label.GetValue() != "GET" {
				u.writes += series.GetCounter().GetValue()
			}
		}
	}
	require.Positive(s.t, u.writes, "the operator has created Deployments, so the count must see them")
	return u
}
