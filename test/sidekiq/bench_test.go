package sidekiq_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/config"
	"github.com/drover-queue/drover/internal/testredis"
	"github.com/drover-queue/drover/internal/testruby"
)

// BenchmarkAgainstStock drains one backlog with stock Sidekiq and one with Drover, on the same
// Ruby with 25 threads, and reports medians. Use -benchtime 5x for five rounds.
func BenchmarkAgainstStock(b *testing.B) {
	const app, threads = "./testdata/bench.rb", 25
	for _, work := range []struct {
		kind string
		jobs int
	}{{"Plain", 200_000}, {"ActiveJob", 20_000}, {"Failing", 20_000}} {
		b.Run(work.kind, func(b *testing.B) {
			b.Setenv("KIND", work.kind)
			b.Setenv("JOBS", strconv.Itoa(work.jobs))
			s := &site{t: b, redis: testredis.Start(b)}
			figures := map[string][]float64{}
			drain := func(name string, start func() *server) float64 {
				require.NoError(b, s.redis.Client.FlushAll(b.Context()).Err())
				testruby.Run(b, s.redis.URL(), "-r", app, "-e", "fill")
				defer start().stop()
				wall, cpu := s.popSeconds(), s.popSeconds()
				figures[name+"-jobs/s"] = append(figures[name+"-jobs/s"], float64(work.jobs)/wall)
				figures[name+"-ruby-µs/job"] = append(figures[name+"-ruby-µs/job"], cpu*1e6/float64(work.jobs))
				return wall
			}
			for b.Loop() {
				stock := drain("stock", func() *server { return s.startStock("-r", app, "-c", strconv.Itoa(threads)) })
				drover := drain("drover", func() *server {
					return s.startDrover(func(cfg *config.Worker) {
						cfg.Handler.Ruby.Require, cfg.Concurrency, cfg.Queue.Lists = app, threads, cfg.Queue.Lists[:1]
					})
				})
				figures["ratio"] = append(figures["ratio"], stock/drover)
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range figures {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		})
	}
}

func (s *site) popSeconds() float64 {
	popped, err := s.redis.Client.BLPop(s.t.Context(), 5*patience, "seconds").Result()
	require.NoError(s.t, err)
	seconds, err := strconv.ParseFloat(popped[1], 64)
	require.NoError(s.t, err)
	return seconds
}
