package worker_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/worker"
)

// BenchmarkDrain is for profiling the path of a job. hack/bench has the comparisons.
func BenchmarkDrain(b *testing.B) {
	cfg := must(config.FromEnv())
	cfg.Concurrency = 25
	for name, c := range map[string]struct {
		result error
		limits config.Limits
	}{
		"succeeding": {},
		"failing":    {result: errors.New("no")},
		"limited":    {limits: config.Limits{Concurrency: 100, Rate: config.Rate{Jobs: 1_000_000, Per: time.Second}}},
	} {
		b.Run(name, func(b *testing.B) {
			cfg.Settings = &config.Settings{Limits: c.limits}
			b.Setenv(config.EnvConfig, cfg.JSON())
			ctx, done := queueWith(slices.Repeat([]client.Job{{Class: "A", Args: []any{42}}}, b.N)...)
			var w worker.Worker
			var runs atomic.Int64
			worker.Handle(&w, "A", func(context.Context, *worker.Job, struct{ N int }) error {
				if runs.Add(1) == int64(b.N) {
					done()
				}
				return c.result
			})
			runtime.GC()
			b.ReportAllocs()
			b.ResetTimer()
			must(0, w.Run(ctx))
		})
	}
}
