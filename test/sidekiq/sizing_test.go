package sidekiq_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

// No job ends until three processes have one each.
func TestAWorkerWithNoAutoscalerGrowsWithItsBacklog(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.cfg.Concurrency, s.cfg.TargetWait = 1, time.Second
	const app = `module Order; def self.lease_connection = self; def self.execute(_) = nil; end; require "./app/jobs/hold_connection"`
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "without_rails.rb"), []byte(app), 0o600))
	s.start(config.Ruby{Require: "without_rails.rb", Command: testruby.Debian13(), Processes: config.Processes{Min: 1, Max: 3}})
	s.awaitProcesses(1)
	_, err := s.queue.Enqueue(t.Context(), slices.Repeat([]format.Spec{{List: "default", Class: "HoldConnection", Args: "[3]"}}, 30)...)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return s.redis.Client.Get(t.Context(), "held").Val() == "30" }, patience, interval)
}
