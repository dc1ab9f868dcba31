package controllers_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// metricName needs two words after the prefix, as every metric has.
var metricName = regexp.MustCompile(`\bdrover_[a-z]+_[a-z_]+\b`)

func TestAlertsGrafanaAndDocsNameExportedMetrics(t *testing.T) {
	s := newSite(t)
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	s.startOperator(func(o *manager.Options) { o.MetricsAddress = address })
	s.createQueue("mail")
	counters := s.stored("mail").Key(store.CountersPart)
	var operator string
	s.eventually(func(c *assert.CollectT) {
		// Some metrics are absent until Redis has a limit, and attempts have ended.
		require.NoError(c, s.redis.Client.ConfigSet(t.Context(), "maxmemory", "1gb").Err())
		require.NoError(c, s.redis.Client.HIncrBy(t.Context(), counters, "finished", 1).Err())
		operator = s.scrape(c, address)
		assert.Contains(c, operator, "drover_queue_failure_ratio")
		assert.Contains(c, operator, "drover_redis_memory_limit_bytes")
	})
	worker := httptest.NewRecorder()
	gauges := metrics.NewWorker("shop/mail")
	gauges.SetProcesses([]capacity.Process{{}})
	gauges.Handler().ServeHTTP(worker, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	scraped := operator + worker.Body.String()
	exported := slices.Compact(metricName.FindAllString(scraped, -1))

	for _, pattern := range []string{"../../../charts/drover/monitoring/*", "../../../docs/*.md", "../../../*.md"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			assert.Subset(t, exported, metricsNamedIn(t, file), file)
		}
	}

	documented := metricsNamedIn(t, "../../../docs/metrics.md")
	for line := range strings.Lines(scraped) {
		if strings.HasPrefix(line, "# TYPE drover_") {
			assert.Contains(t, documented, metricName.FindString(line))
		}
	}
	assert.Contains(t, operator, "drover_recovered_jobs_total", "the operator does upkeep too")
}

func metricsNamedIn(t *testing.T, file string) []string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return metricName.FindAllString(string(text), -1)
}
