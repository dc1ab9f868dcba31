package main

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// withRule is a worker whose Queue has one limit rule.
func (l *lab) withRule(rule config.LimitRule) config.Worker {
	cfg := l.config(config.Sidekiq)
	cfg.Settings.Limits.Rules = []config.LimitRule{rule}
	return cfg
}

// roundKeys gives empty jobs so many keys in turn, as their one argument.
func roundKeys(keys int) func(int) format.Spec {
	return func(n int) format.Spec { return numbered("Empty")(n % keys) }
}

// oneForEachKey runs one job at a time for each key. The sorting is part of the time.
func oneForEachKey(l *lab) []figure {
	const jobs = 1_000_000
	var figures []figure
	for _, keys := range []int{1000, 10_000, jobs} {
		name := fmt.Sprintf("%d keys", keys)
		drover := l.drainDrover(l.withRule(config.LimitRule{Key: "args.0", Concurrency: 1}), jobs, roundKeys(keys))
		left := l.redis.DBSize(ctx).Val()
		if keys < jobs {
			figures = append(figures, compare(name+", against groupmq", drover.perSecond, l.drainGroupMQ(60_000, keys).perSecond)...)
		} else {
			figures = append(figures, figure{name, drover.perSecond, perSecond}, figure{name + ": left in Redis", float64(left), "keys"})
		}
		figures = append(figures, figure{name + ": Redis CPU", drover.redisMicros, "µs a job"})
	}
	for _, keys := range []int{2, 1000} {
		cfg := l.config(config.Sidekiq)
		cfg.Settings.Fairness.Key = "args.0"
		figures = append(figures, figure{fmt.Sprintf("fairness between %d keys", keys), l.drainDrover(cfg, jobs/4, roundKeys(keys)).perSecond, perSecond})
	}
	return figures
}

func (l *lab) drainGroupMQ(jobs, groups int) pace {
	l.reset()
	_, port, _ := net.SplitHostPort(l.addr)
	groupmq := func(mode string, count int) []string {
		return []string{"node", peers + "groupmq.mjs", mode, port, strconv.Itoa(jobs), strconv.Itoa(count)}
	}
	output(command(nil, groupmq("fill", groups)...))
	begun := l.shrinks(format.Collection{Key: "groupmq:default:g:0", Kind: format.SortedSet})
	worker := start(command(nil, groupmq("work", slots)...))
	defer worker.kill()
	return l.time(jobs, begun, worker.done.Load)
}

// heldJobs measures what waiting costs, and how closely rates by key are kept.
func heldJobs(l *lab) []figure {
	const keys, held, quiet = 1000, 100_000, 10 * time.Second
	idleCPU := func(cfg config.Worker, jobs int) float64 {
		l.reset()
		l.fill(cfg, jobs, roundKeys(keys))
		defer l.fleet(cfg, 10).kill()
		list := keysOf(cfg).List(format.DefaultList)
		await(10*time.Millisecond, func() bool { return l.acknowledged(cfg) == keys && l.size(list) == 0 })
		cpu := l.redisCPU()
		time.Sleep(quiet)
		return 100 * (l.redisCPU() - cpu) / quiet.Seconds()
	}
	hourly := l.withRule(config.LimitRule{Key: "args.0", Rate: config.Rate{Jobs: 1, Per: time.Hour}})
	figures := []figure{
		{"ten idle workers: Redis CPU", idleCPU(l.config(config.Sidekiq), keys), "% of a core"},
		{"  with 100,000 held jobs", idleCPU(hourly, keys+held), "% of a core"},
		{"a held job's added memory, among 1,000 keys", l.addedBytes(hourly, held, keys), "bytes"},
		{"  if each has its own key", l.addedBytes(l.withRule(config.LimitRule{Key: "args.0", Concurrency: 1}), held, held), "bytes"},
	}

	const rate, seconds = 2, 30
	l.reset()
	cfg := l.withRule(config.LimitRule{Key: "args.2", Rate: config.Rate{Jobs: rate, Per: time.Second}})
	workers := l.fleet(cfg, 10)
	defer workers.kill()
	l.fill(cfg, keys*rate*seconds, func(n int) format.Spec { return keyedSleep(10*time.Millisecond, time.Unix(0, 0), n%keys) })
	var off []float64
	for _, spans := range byKey(workers.awaitSpans(keys * rate * seconds)) {
		kept := float64(len(spans)-1) / spans[len(spans)-1].start.Sub(spans[0].start).Seconds()
		off = append(off, 100*(kept/rate-1))
	}
	return append(figures,
		figure{"ten workers, 1,000 keys at 2 a second: slowest key", slices.Min(off), "% off its rate"},
		figure{"  fastest key", slices.Max(off), "% off its rate"})
}

// addedBytes is what sorting adds to each job in Redis.
func (l *lab) addedBytes(cfg config.Worker, jobs, keys int) float64 {
	l.reset()
	l.fill(cfg, jobs, roundKeys(keys))
	before, list := l.number("Memory", "used_memory"), keysOf(cfg).List(format.DefaultList)
	// The Queue's own rate keeps the jobs from running.
	settings := *cfg.Settings
	settings.Limits.Rate = config.Rate{Jobs: 1, Per: time.Hour}
	cfg.Settings = &settings
	defer l.drover(cfg).kill()
	await(10*time.Millisecond, func() bool { return l.size(list) == 0 })
	return (l.number("Memory", "used_memory") - before) / float64(jobs)
}

func byKey(spans []span) map[int][]span {
	grouped := map[int][]span{}
	for _, s := range spans {
		grouped[s.key] = append(grouped[s.key], s)
	}
	return grouped
}
