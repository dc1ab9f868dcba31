package recurring

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestRun(t *testing.T) {
	for name, tc := range map[string]struct {
		behind, deadline, outage time.Duration
		resumed, suspend         bool
		// want is in seconds from the start, which is a tick. The run lasts 25 s past the outage.
		want []int
	}{
		"each tick":                         {want: []int{10, 20}},
		"a failover loses none":             {behind: 25 * time.Second, want: []int{-20, -10, 0, 10, 20}},
		"a long absence gives the latest":   {behind: 365 * 24 * time.Hour, want: []int{0, 10, 20}},
		"resuming gives the latest":         {behind: 25 * time.Second, resumed: true, want: []int{0, 10, 20}},
		"the deadline drops late ticks":     {behind: 25 * time.Second, deadline: 15 * time.Second, want: []int{-10, 0, 10, 20}},
		"a short outage loses none":         {outage: 22 * time.Second, want: []int{10, 20, 30, 40}},
		"a long outage gives the latest":    {outage: 602 * time.Second, want: []int{600, 610, 620}},
		"a suspended job enqueues no ticks": {behind: time.Hour, suspend: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), tc.outage+25*time.Second)
				defer cancel()
				var ticks []int
				var state State
				first, run, err := Plan(Job{
					Recurring: config.Recurring{Schedule: "@every 10s", StartingDeadline: tc.deadline, Suspend: tc.suspend},
					Since:     start.Add(-tc.behind),
					Resumed:   tc.resumed,
					Report:    func(s State) { state = s },
					Enqueue: func(_ context.Context, tick time.Time) error {
						if time.Since(start) < tc.outage {
							return errors.New("down")
						}
						assert.False(t, time.Now().Before(tick), "early")
						ticks = append(ticks, int(tick.Sub(start).Seconds()))
						return nil
					},
				})
				require.NoError(t, err)
				state = first
				run(ctx)
				assert.Equal(t, tc.want, ticks)
				assert.NoError(t, state.Err)
				assert.Equal(t, tc.suspend, state.Next.IsZero())
			})
		})
	}
}
