package handler_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler/laravel"
	"github.com/drover-queue/drover/internal/worker/memory"
)

func TestALeakingLaravelAppIsReplacedBeforeItFillsTheContainer(t *testing.T) {
	t.Parallel()
	server := testredis.Start(t)
	app := testlaravel.Default().NewApp(t, server.Addr)
	cfg := config.Worker{
		Queue:   config.Queue{Keyspace: config.Keyspace{Format: config.Laravel, Prefix: testlaravel.Prefix}, Lists: []config.List{{Name: format.DefaultList}}},
		Handler: config.Handler{Laravel: &config.LaravelApp{Directory: app.Dir, Command: app.PHP, MaxMemory: 1 << 30}}, Concurrency: 1,
	}
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	queue := conn.Queue(cfg.Queue)

	const limit = 140 << 20
	runner := laravel.New(cfg, "redis://"+server.Addr, queue.Keyspace, slog.New(slog.DiscardHandler))
	h := testhost.New(t, runner, 1, 0)
	h.Pool.PutInContainer(func() memory.Usage { return memory.Usage{Used: memory.Resident(runner.PID(0)), Limit: limit} })
	require.NoError(t, h.Boot())

	leak := queue.Format.New(format.Spec{
		List: format.DefaultList, Class: `App\Jobs\Script`, Args: `[{"code":"$GLOBALS['kept'][] = str_repeat('x', 3 << 20); usleep(10000);"}]`,
	}, time.Now())
	succeeded := 0
	for replaced := 0; replaced < 2; {
		pid := runner.PID(0)
		if job := h.Run(leak); job.Outcome == outcome.Returned {
			require.Equal(t, capacity.LowMemory, job.Slots.Cause)
			h.AwaitUsable(1)
			require.NotEqual(t, pid, runner.PID(0))
			replaced++
		} else {
			require.Equal(t, outcome.Succeeded, job.Outcome)
			require.Less(t, memory.Resident(pid), int64(limit))
			succeeded++
		}
	}
	assert.Equal(t, slices.Repeat([]string{"unnamed run 1"}, succeeded), app.Notes())
}
