package sidekiq_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// No job ends until three processes have one each.
func TestAWorkerWithNoAutoscalerGrowsWithItsBacklog(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.cfg.Concurrency, s.cfg.TargetWait = 1, time.Second
	s.start(config.Ruby{Processes: config.Processes{Min: 1, Max: 3}})
	s.awaitProcesses(1)
	_, err := s.queue.Enqueue(t.Context(), slices.Repeat([]format.Spec{{List: "default", Class: "HoldConnection", Args: "[3]"}}, 30)...)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return s.redis.Client.Get(t.Context(), "held").Val() == "30" }, patience, interval)
}
