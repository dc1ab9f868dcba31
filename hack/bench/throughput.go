package main

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

const (
	perSecond = "jobs/s"
	times     = "×"
)

// Each contender gets enough jobs for a run of a second or more.

// drainDrover stops the clock when Redis has the last acknowledgement.
func (l *lab) drainDrover(cfg config.Worker, jobs int, spec func(int) format.Spec, env ...string) pace {
	l.reset()
	l.fill(cfg, jobs, spec)
	begun := l.shrinks(keysOf(cfg).List(cfg.Queue.Lists[0].Name))
	worker := l.drover(cfg, env...)
	defer worker.kill()
	p := l.time(jobs, begun, func() bool { return l.acknowledged(cfg) >= jobs })
	_, p.peakMB = worker.memoryMB()
	return p
}

// drainSidekiq stops the clock when the last job has run. Sidekiq acknowledges nothing.
func (l *lab) drainSidekiq(cfg config.Worker, jobs int, spec func(int) format.Spec, env ...string) pace {
	l.reset()
	l.fill(cfg, jobs, spec)
	begun := l.shrinks(keysOf(cfg).List(cfg.Queue.Lists[0].Name))
	server := l.sidekiq(cfg, append(env, "JOBS="+strconv.Itoa(jobs))...)
	defer server.kill()
	return l.time(jobs, begun, server.done.Load)
}

func (l *lab) drainBullMQ(jobs int) pace {
	l.reset()
	bull := func(mode, addr string) []string {
		_, port, _ := net.SplitHostPort(addr)
		return []string{"node", peers + "bullmq.mjs", mode, port, strconv.Itoa(jobs), strconv.Itoa(slots)}
	}
	output(command(nil, bull("fill", l.server.Addr)...))
	begun := l.shrinks(format.Collection{Key: "bull:default:wait", Kind: format.List})
	worker := start(command(nil, bull("work", l.addr)...))
	defer worker.kill()
	return l.time(jobs, begun, worker.done.Load)
}

func goHandler(l *lab) []figure { return append(againstPeers(l, 60_000), againstGraphile(l)...) }

func goHandlerWithDelay(l *lab) []figure {
	defer l.withDelay(time.Millisecond)()
	return againstPeers(l, 25_000)
}

func againstPeers(l *lab, peerJobs int) []figure {
	const jobs = 1_000_000
	empty := numbered("Empty")
	sidekiq, bull := l.drainSidekiq(l.config(config.Sidekiq), peerJobs, empty), l.drainBullMQ(peerJobs)
	figures := []figure{
		{"Sidekiq", sidekiq.perSecond, perSecond}, {"BullMQ", bull.perSecond, perSecond},
		{"Sidekiq's Redis CPU", sidekiq.redisMicros, "µs a job"},
	}
	for _, name := range []config.Format{config.Sidekiq, config.Resque} {
		drover := l.drainDrover(l.config(name), jobs, empty)
		figures = append(figures,
			figure{"Drover, " + string(name) + " format", drover.perSecond, perSecond},
			figure{"  against Sidekiq", drover.perSecond / sidekiq.perSecond, times},
			figure{"  against the faster peer", drover.perSecond / max(sidekiq.perSecond, bull.perSecond), times},
			figure{"  Redis CPU against Sidekiq's", drover.redisMicros / sidekiq.redisMicros, times},
			figure{"  peak memory", drover.peakMB, "MB"},
		)
	}
	return figures
}

func compare(name string, drover, peer float64) []figure {
	return []figure{{name + ": peer", peer, perSecond}, {name + ": Drover", drover, perSecond}, {name + ": ratio", drover / peer, times}}
}

// shapes varies one thing at a time, against Sidekiq.
func shapes(l *lab) []figure {
	padded := func(bytes int) func(int) format.Spec {
		args := `[1,"` + strings.Repeat("x", bytes) + `"]`
		return func(int) format.Spec { return format.Spec{Class: "Empty", Args: args} }
	}
	typed := func(n int) format.Spec {
		return format.Spec{Class: "Typed", Args: fmt.Sprintf(`[%d,"user%d@example.com",{"locale":"fr","plan":"pro"}]`, n, n)}
	}
	lists := func(weight int) func(*config.Worker) {
		return func(cfg *config.Worker) {
			for n := range 49 {
				cfg.Queue.Lists = append(cfg.Queue.Lists, config.List{Name: "list" + strconv.Itoa(n), Weight: weight})
			}
		}
	}
	var figures []figure
	for _, shape := range []struct {
		name           string
		jobs, peerJobs int
		spec           func(int) format.Spec
		change         func(*config.Worker)
	}{
		{"three typed arguments", 400_000, 20_000, typed, nil},
		{"100 B of arguments", 400_000, 20_000, padded(100), nil},
		{"10 KB", 30_000, 10_000, padded(10_000), nil},
		{"1 MB", 300, 300, padded(1_000_000), nil},
		{"50 lists", 400_000, 15_000, numbered("Empty"), lists(0)},
		{"50 weighted lists", 400_000, 15_000, numbered("Empty"), lists(2)},
		{"1 slot", 400_000, 20_000, numbered("Empty"), func(cfg *config.Worker) { cfg.Concurrency = 1 }},
		{"1,000 slots", 400_000, 20_000, numbered("Empty"), func(cfg *config.Worker) { cfg.Concurrency = 1000 }},
		{"a job timeout", 400_000, 20_000, numbered("Empty"), func(cfg *config.Worker) { cfg.JobTimeout = time.Minute }},
	} {
		cfg := l.config(config.Sidekiq)
		if shape.change != nil {
			shape.change(&cfg)
		}
		drover := l.drainDrover(cfg, shape.jobs, shape.spec)
		figures = append(figures, compare(shape.name, drover.perSecond, l.drainSidekiq(cfg, shape.peerJobs, shape.spec).perSecond)...)
		figures = append(figures,
			figure{shape.name + ": Redis CPU", drover.redisMicros, "µs a job"}, figure{shape.name + ": peak memory", drover.peakMB, "MB"})
	}
	return figures
}
