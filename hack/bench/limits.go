package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/tools/dev"
)

// looseLimits times the Go handler under Queue-wide limits that it never reaches, against BullMQ with none.
func looseLimits(l *lab) []figure {
	bull := l.drainBullMQ(60_000)
	var figures []figure
	for _, limited := range []struct {
		name   string
		limits config.Limits
	}{
		{"concurrency 100", config.Limits{Concurrency: 100}},
		{"a million a second", config.Limits{Rate: config.Rate{Jobs: 1_000_000, Per: time.Second}}},
	} {
		cfg := l.config(config.Sidekiq)
		cfg.Settings.Limits = limited.limits
		figures = append(figures, compare(limited.name, l.drainDrover(cfg, 1_000_000, numbered("Empty")).perSecond, bull.perSecond)...)
	}
	return figures
}

func limits(l *lab) []figure {
	cfg := l.config(config.Sidekiq)
	cfg.Settings = nil
	run := func(jobs int, d time.Duration, limit config.Limits) fleet {
		l.reset()
		check(l.conn.Queue(cfg.Queue).Publish(ctx, config.Settings{Limits: limit}))
		workers := l.fleet(cfg, 10)
		l.fill(cfg, jobs, func(int) format.Spec { return sleep(d, time.Unix(0, 0)) })
		return workers
	}

	workers := run(4000, 10*time.Millisecond, config.Limits{Rate: config.Rate{Jobs: 100, Per: time.Second}})
	spans := workers.awaitSpans(3100)
	workers.kill()
	inWindow := slices.IndexFunc(spans, func(s span) bool { return s.start.Sub(spans[0].start) >= 30*time.Second })

	workers = run(4000, 50*time.Millisecond, config.Limits{Concurrency: 4})
	defer workers.kill()
	spans = workers.awaitSpans(600)
	changed := time.Now()
	check(l.conn.Queue(cfg.Queue).Publish(ctx, config.Settings{Limits: config.Limits{Concurrency: 8}}))
	later := workers.awaitSpans(1200)
	eighth := slices.IndexFunc(later, func(s span) bool { return runningAt(later, s.start) == 8 })

	most := 0
	for _, s := range spans {
		most = max(most, runningAt(spans, s.start))
	}
	return []figure{
		{"ten workers at 100 a second: started in 30 s", float64(inWindow), "jobs"},
		{"ten workers at concurrency 4: most running", float64(most), "jobs"},
		{"  mean running", busySlots(spans), "jobs"},
		{"  raised to 8, in force after", milliseconds(later[eighth].start.Sub(changed)), "ms"},
	}
}

func runningAt(spans []span, t time.Time) int {
	running := 0
	for _, s := range spans {
		if !s.start.After(t) && s.end.After(t) {
			running++
		}
	}
	return running
}

// breaker queues jobs whose dependency is down, under the real autoscaler over local processes.
func breaker(l *lab) []figure {
	const jobs, outage = 10_000, 2 * time.Minute
	l.reset()
	cfg := l.config(config.Sidekiq)
	cfg.Concurrency, cfg.Settings = 10, nil
	back := time.Now().Add(outage)
	l.fill(cfg, jobs, func(int) format.Spec { return format.Spec{Class: "DownUntil", Args: fmt.Sprintf("[%d]", back.Unix())} })

	added := 0
	queue := dev.Queue{
		Worker: cfg, Env: []string{config.EnvLogLevel + "=error"},
		Scaling:  config.Scaling{MinReplicas: 1, MaxReplicas: 10, TargetWait: 5 * time.Second},
		Settings: config.Settings{Policy: config.Policy{Breaker: config.Breaker{FailurePercent: 50, MinJobs: 20, Window: 30 * time.Second, OpenFor: 15 * time.Second}}},
		Report: func(r coordinator.Report) {
			if r.Sample.BreakerOpen {
				added += max(0, r.Decision.Replicas-r.Fleet.Desired)
			}
		},
	}
	operator := dev.Operator{
		Redis: cfg.Redis, Conn: l.conn, Queues: []dev.Queue{queue},
		WorkerCommand: []string{filepath.Join(l.dir, "goworker")}, Output: os.Stderr, Log: slog.New(slog.DiscardHandler),
	}
	running, stop := context.WithCancel(ctx)
	var stopped sync.WaitGroup
	stopped.Go(func() { check(operator.Run(running, ctx)) })
	finished := await(100*time.Millisecond, func() bool { return l.acknowledged(cfg)-l.counter(cfg, "failed") == jobs })
	stop()
	stopped.Wait()
	return []figure{
		{"attempts that 10,000 jobs spent on a two-minute outage", float64(l.counter(cfg, "failed")), "attempts"},
		{"workers added while the breaker was open", float64(added), "workers"},
		{"all finished, after the outage", finished.Sub(back).Seconds(), "s"},
	}
}
