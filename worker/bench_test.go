package worker_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/worker"
)

// BenchmarkDrain is for profiling the path of a job. hack/bench has the comparisons.
func BenchmarkDrain(b *testing.B) {
	cfg := must(config.FromEnv())
	cfg.Concurrency = 25
	b.Setenv(config.EnvConfig, cfg.JSON())
	for name, result := range map[string]error{"succeeding": nil, "failing": errors.New("no")} {
		b.Run(name, func(b *testing.B) {
			ctx, done := queueWith(slices.Repeat([]client.Job{{Class: "A", Args: []any{42}}}, b.N)...)
			var w worker.Worker
			var runs atomic.Int64
			worker.Handle(&w, "A", func(context.Context, *worker.Job, struct{ N int }) error {
				if runs.Add(1) == int64(b.N) {
					done()
				}
				return result
			})
			runtime.GC()
			b.ReportAllocs()
			b.ResetTimer()
			must(0, w.Run(ctx))
		})
	}
}
