package coordinator_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

// commandCounter counts the commands that a client sends, and the autoscaler's ticks, each of which looks at a list.
type commandCounter struct {
	list            any
	commands, ticks atomic.Int64
}

func (c *commandCounter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *commandCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		c.commands.Add(1)
		return next(ctx, cmd)
	}
}

func (c *commandCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.commands.Add(int64(len(cmds)))
		if slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return slices.Contains(cmd.Args(), c.list) }) {
			c.ticks.Add(1)
		}
		return next(ctx, cmds)
	}
}

// over returns the commands for each of the next so many ticks.
func (c *commandCounter) over(t *testing.T, ticks int64) float64 {
	commandsBefore, ticksBefore := c.commands.Load(), c.ticks.Load()
	require.Eventually(t, func() bool { return c.ticks.Load() >= ticksBefore+ticks }, time.Minute, 10*time.Millisecond)
	return float64(c.commands.Load()-commandsBefore) / float64(c.ticks.Load()-ticksBefore)
}

type noPods struct{}

func (noPods) Observe(context.Context) (autoscaler.FleetState, error) {
	return autoscaler.FleetState{}, nil
}

func (noPods) Reserve(context.Context, string, int) error { return nil }

func (noPods) Resize(context.Context, autoscaler.Resize) error { return nil }

func TestAnIdleQueueAtZeroPodsCostsFewCommandsATick(t *testing.T) {
	t.Parallel()
	for _, name := range []config.Format{config.Sidekiq, config.Resque} {
		t.Run(string(name), func(t *testing.T) {
			r := newRig(t, false)
			r.queue.Worker.Queue.Format, r.queue.Scaling.MinReplicas, r.queue.Fleet = name, 0, noPods{}
			counter := &commandCounter{list: r.queue.Conn.Queue(r.queue.Worker.Queue).Keys.List("a").Key}
			r.queue.Conn.Client.AddHook(counter)
			r.work.Set(r.queue)
			counter.over(t, 8) // Scripts are loaded, and settings published.
			perTick := counter.over(t, 25)
			t.Logf("%.1f commands a tick", perTick)
			assert.Less(t, perTick, 3.5)
		})
	}
}
