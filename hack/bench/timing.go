package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// sleep is a job that takes a while, and knows when it was due.
func sleep(d time.Duration, due time.Time) format.Spec { return keyedSleep(d, due, 0) }

// keyedSleep has a key for its third argument.
func keyedSleep(d time.Duration, due time.Time, key int) format.Spec {
	return format.Spec{Class: "Sleep", Args: fmt.Sprintf("[%d,%d,%d]", d, due.UnixNano(), key), At: due}
}

func startDelays(spans []span) []float64 {
	var delays []float64
	for _, s := range spans {
		delays = append(delays, milliseconds(s.start.Sub(s.due)))
	}
	return delays
}

func lateness(l *lab) []figure {
	const jobs = 1000
	l.reset()
	cfg := l.config(config.Sidekiq)
	cfg.Settings.Policy.Retries = config.Retries{MaxRetries: new(3), Backoff: &config.Backoff{Linear: new(time.Second)}}
	workers := l.fleet(cfg, 2)
	defer workers.kill()
	random := rand.New(rand.NewPCG(1, 1))
	soon := func() time.Time {
		return time.Now().Add(time.Second + time.Duration(random.Int64N(int64(3*time.Second))))
	}

	l.fill(cfg, jobs, func(int) format.Spec { return sleep(0, soon()) })
	figures := []figure{{"scheduled 1 to 4 s ahead, p99", quantile(startDelays(workers.awaitSpans(jobs)), 0.99), "ms late"}}

	l.fill(cfg, jobs, func(int) format.Spec { return format.Spec{Class: "Fail", Args: "[]", At: soon()} })
	dead := keysOf(cfg).Dead
	await(100*time.Millisecond, func() bool { return l.size(dead) == jobs })
	var late [3][]float64
	for _, member := range l.redis.ZRange(ctx, dead.Key, 0, -1).Val() {
		entry := must(format.For(cfg.Queue.Keyspace).Open(dead, member, ""))
		history := entry.Trail().History
		for i := range late {
			late[i] = append(late[i], milliseconds(history[i+1].Started.Sub(history[i].Started)-time.Duration(i+1)*time.Second))
		}
	}
	for i := range late {
		figures = append(figures,
			figure{fmt.Sprintf("retry after %d s, p99", i+1), quantile(late[i], 0.99), "ms late"},
			figure{"  worst", slices.Max(late[i]), "ms late"})
	}
	return figures
}

// pickup pushes single jobs to an idle fleet. Workers have one slot, so every job passes the watch on.
func pickup(l *lab) []figure {
	const jobs, quiet = 500, 10 * time.Second
	var figures []figure
	for _, size := range []int{1, 100} {
		l.reset()
		cfg := l.config(config.Sidekiq)
		cfg.Concurrency = 1
		workers := l.fleet(cfg, size)

		cpu, commands := l.redisCPU(), l.number("Stats", "total_commands_processed")
		time.Sleep(quiet)
		cpu, commands = l.redisCPU()-cpu, l.number("Stats", "total_commands_processed")-commands
		memory, _ := workers[0].memoryMB()

		for range jobs {
			l.fill(cfg, 1, func(int) format.Spec { return sleep(0, time.Now()) })
			time.Sleep(10 * time.Millisecond)
		}
		delays, name := startDelays(workers.awaitSpans(jobs)), strconv.Itoa(size)+" idle: "
		workers.kill()
		figures = append(figures,
			figure{name + "push to start, median", quantile(delays, 0.5), "ms"},
			figure{name + "push to start, p99", quantile(delays, 0.99), "ms"},
			figure{name + "Redis commands, those in scripts included", commands / quiet.Seconds(), "a second"},
			figure{name + "Redis CPU", 100 * cpu / quiet.Seconds(), "% of a core"},
			figure{name + "memory of a worker", memory, "MB"})
	}
	return figures
}

// busySlots is the mean number of jobs running, from the first start to the last.
func busySlots(spans []span) float64 {
	return busyBetween(spans, spans[0].start, spans[len(spans)-1].start)
}

func busyBetween(spans []span, from, to time.Time) float64 {
	var busy time.Duration
	for _, s := range spans {
		busy += max(0, min(s.end.Sub(from), to.Sub(from))-max(s.start.Sub(from), 0))
	}
	return float64(busy) / float64(to.Sub(from))
}

func slotUse(l *lab) []figure {
	cfg := l.config(config.Sidekiq)
	var figures []figure
	for _, work := range []struct {
		name string
		jobs int
		time func(n int) time.Duration
	}{
		{"10 ms jobs", 10_000, func(int) time.Duration { return 10 * time.Millisecond }},
		{"1 s jobs", 150, func(int) time.Duration { return time.Second }},
		{"2 ms jobs, every 200th 1 s", 20_000, func(n int) time.Duration { return []time.Duration{time.Second, 2 * time.Millisecond}[min(n%200, 1)] }},
	} {
		l.reset()
		l.fill(cfg, work.jobs, func(n int) format.Spec { return sleep(work.time(n), time.Unix(0, 0)) })
		workers := l.fleet(cfg, 1)
		figures = append(figures, figure{work.name, 100 * busySlots(workers.awaitSpans(work.jobs)) / slots, "% of slot time"})
		workers.kill()
	}
	return append(figures, figure{"longest that a job waits inside a worker whose slots turn slow", milliseconds(l.lookAheadReturn(cfg)), "ms"})
}

// lookAheadReturn lets quick jobs build up a full look-ahead, blocks every slot, and times the look-ahead's return.
func (l *lab) lookAheadReturn(cfg config.Worker) time.Duration {
	const quick, behind = 100_000, 5000
	l.reset()
	l.fill(cfg, quick, numbered("Empty"))
	l.fill(cfg, slots, func(int) format.Spec { return sleep(time.Minute, time.Unix(0, 0)) })
	l.fill(cfg, behind, numbered("Empty"))
	list := keysOf(cfg).List(format.DefaultList)
	defer l.drover(cfg).kill()
	taken := await(time.Millisecond, func() bool { return l.size(list) < behind })
	return await(time.Millisecond, func() bool { return l.size(list) == behind }).Sub(taken)
}
