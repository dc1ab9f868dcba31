package sidekiq_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// The handler has no settings, so the worker has to find Bundler and the app by itself.
func TestARailsAppWithADatabase(t *testing.T) {
	t.Parallel()
	redis, ctx := testredis.Start(t), t.Context()
	dir, env := testruby.RailsApp(t)
	inApp := func(code string) string {
		cmd := testruby.Debian13().Cmd(t, redis.URL(), "-r", "./config/environment", "-e", code)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, env...)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
		return string(out)
	}
	inApp(`load "db/schema.rb"
		ShipOrderJob.set(wait: 0.1).perform_later(Order.create!)
		ChargeCardJob.perform_later(Order.create!)
		3.times { HoldConnection.perform_async(3) }`)

	cfg := config.Worker{
		Queue: config.Queue{
			Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: "shop/shop",
			Lists: []config.List{{Name: "default"}, {Name: "mail"}},
		},
		Redis: redis.Config(), Handler: config.Handler{Ruby: &config.Ruby{}},
		Settings: &config.Settings{}, Concurrency: 3, DrainTimeout: patience,
	}
	cmd := process.Command(ctx, []string{workerProgram})
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), env, cfg.Environ())
	worker := launch(t, cmd)
	require.Eventually(t, func() bool { return redis.Client.Get(ctx, "stat:processed").Val() == "6" }, patience, interval)
	worker.stop()

	assert.Equal(t, "3", redis.Client.Get(ctx, "held").Val(), "the pool has a connection for each thread")
	assert.Equal(t, map[string]string{"1": "shipped"}, redis.Client.HGetAll(ctx, "receipts").Val())
	assert.Contains(t, inApp(`require "sidekiq/api"; p Order.pluck(:state) + Sidekiq::DeadSet.new.map(&:display_class)`),
		`["shipped", "placed", "ChargeCardJob"]`)
}
