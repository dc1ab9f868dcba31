package native_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler/native"
)

// supervisor replaces each worker that ends until it gets QUIT, and notes each start.
const supervisor = `log, *command = ARGV
	trap("QUIT") { $stopping = true }
	until $stopping
		File.write(log, "x", mode: "a")
		system(*command)
	end`

func TestASupervisorIsStoppedBeforeItsWorkers(t *testing.T) {
	t.Parallel()
	starts := filepath.Join(t.TempDir(), "starts")
	command := append([]string{"sh", "-c", `ulimit -c 0; "$@"; true`, "sh", "ruby", "-e", supervisor, starts}, resque...)
	p := prepare(t, testredis.Start(t), config.Resque, patience, command...).start()
	require.Eventually(t, func() bool { return len(p.registered()) == 2 }, patience, tick)
	gate := p.enqueue()
	p.awaitBusy(1)

	p.Quiet()
	require.Eventually(t, func() bool { return len(p.registered()) == 1 }, patience, tick)
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	<-p.Done()

	started, err := os.ReadFile(starts)
	require.NoError(t, err)
	assert.Equal(t, "xx", string(started))
	assert.NoFileExists(t, gate)
	assert.Empty(t, p.stored(p.space.Format.Keys().Dead))
}

func TestAStockWorkerThatReadsNoPatternIsRefused(t *testing.T) {
	t.Parallel()
	p := prepare(t, testredis.Start(t), config.Resque, patience, resque...)
	p.config.Queue.Lists = []config.List{{Name: "eu_*"}}
	executor, err := native.New(p.config, p.redis.URL(), p.space, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	_, err = executor.Start(t.Context(), p)
	require.ErrorContains(t, err, "reads no pattern")
}
