package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// bootingApp is an executor whose boot is the test's.
type bootingApp struct {
	handler.Executor
	boot func() handler.App
}

func (a bootingApp) Start(ctx context.Context, host handler.Host) (handler.App, error) {
	_, err := a.Executor.Start(ctx, host)
	return a.boot(), err
}

// workUntil runs a worker with that boot until the condition holds.
func (r *rig) workUntil(boot func() handler.App, condition func() bool) {
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	pool := handler.NewPool(runFunc(func(context.Context, *handler.Job) error { return nil }), 1, 0)
	exited := make(chan error, 1)
	go func() { exited <- engine.Run(ctx, r.cfg, bootingApp{pool, boot}, r.log) }()
	r.await(condition)
	stop()
	require.NoError(r.t, <-exited)
}

func TestAnAppsLimitOnTheDeadSetIsAwaitedAndThenApplies(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Handler.Ruby = &config.Ruby{}
	now := float64(time.Now().Unix())
	r.server.Client.ZAdd(r.ctx, r.keys.Dead.Key, redis.Z{Score: now - 2, Member: "older"}, redis.Z{Score: now - 1, Member: "newer"})
	r.workUntil(func() handler.App {
		assert.Eventually(t, func() bool {
			dead, _ := r.queue.ReadDeadSet(r.ctx)
			limit, shares := dead.AppLimits[r.cfg.Queue.Name]
			return shares && limit == nil
		}, time.Minute, time.Millisecond, "other workers are told to wait for this app")
		return handler.App{Retention: format.Retention{Jobs: 1}}
	}, func() bool { return len(r.members(r.keys.Dead)) == 1 })
	assert.Equal(t, []string{"newer"}, r.members(r.keys.Dead))
}

func TestAFailureDuringTheBootIsSwept(t *testing.T) {
	r := newRig(t, config.Resque)
	r.cfg.Settings = &config.Settings{Policy: retries(1)}
	r.cfg.Settings.Policy.SweepFailed = true
	fail := func(class string) string {
		record := `{"payload":{"class":"` + class + `"},"queue":"mail"}`
		r.server.Client.RPush(r.ctx, r.keys.Dead.Key, record)
		return record
	}
	old := fail("Old")
	booted := make(chan struct{}, 1)
	r.workUntil(func() handler.App {
		fail("New")
		booted <- struct{}{}
		return handler.App{}
	}, func() bool { return len(booted) == 1 && len(r.members(r.keys.Dead)) == 1 })
	assert.Equal(t, []string{old}, r.members(r.keys.Dead))
}
