package main

import (
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// eagerPoll makes stock Sidekiq poll ten times a second, as Drover does.
const eagerPoll = "POLL=1"

// makeDue moves every member of a sorted set to the distant past.
func (l *lab) makeDue(set format.Collection) {
	check(l.redis.ZUnionStore(ctx, set.Key, &redis.ZStore{Keys: []string{set.Key}, Weights: []float64{1e-3}}).Err())
}

// failOnce times the failing of every job, and then their promotion and second run. The backoff between is left out.
func failOnce(l *lab) []figure {
	cfg := l.config(config.Sidekiq)
	cfg.Settings.Policy.Backoff = &config.Backoff{Constant: new(time.Hour)}
	retrying := keysOf(cfg).Retrying
	rate := func(jobs int, start func(env ...string) *child, done func(*child) bool) float64 {
		l.reset()
		l.fill(cfg, jobs, numbered("FailOnce"))
		begun := l.shrinks(keysOf(cfg).List(format.DefaultList))
		worker := start(eagerPoll, "JOBS="+strconv.Itoa(jobs))
		defer worker.kill()
		failing := l.time(jobs, begun, func() bool { return l.size(retrying) == jobs })
		begun = l.shrinks(retrying)
		l.makeDue(retrying)
		again := l.time(jobs, begun, func() bool { return done(worker) })
		return 1 / (1/failing.perSecond + 1/again.perSecond)
	}
	const jobs, peerJobs = 100_000, 10_000
	printedDone := func(c *child) bool { return c.done.Load() }
	sidekiq := rate(peerJobs, func(env ...string) *child { return l.sidekiq(cfg, env...) }, printedDone)
	goRate := rate(jobs, func(...string) *child { return l.drover(cfg) }, func(*child) bool { return l.acknowledged(cfg) == 2*jobs })
	inRuby := rate(2*peerJobs, func(env ...string) *child { return l.drover(l.rubyConfig(), env...) }, printedDone)
	return append(compare("go handler", goRate, sidekiq), compare("ruby handler", inRuby, sidekiq)...)
}

func promote(l *lab) []figure {
	const jobs = 200_000
	cfg := l.config(config.Sidekiq)
	keys := keysOf(cfg)
	rate := func(start func(config.Worker, ...string) *child) float64 {
		l.reset()
		l.fill(cfg, jobs, func(n int) format.Spec {
			spec := numbered("Empty")(n)
			spec.List, spec.At = "unserved", time.Now().Add(time.Hour)
			return spec
		})
		l.makeDue(keys.Scheduled)
		begun := l.shrinks(keys.Scheduled)
		defer start(cfg, eagerPoll).kill()
		return l.time(jobs, begun, func() bool { return l.size(keys.List("unserved")) == jobs }).perSecond
	}
	return compare("200,000 due jobs", rate(l.drover), rate(l.sidekiq))
}

func bulkEnqueue(l *lab) []figure {
	const count = 300_000
	l.reset()
	sidekiq := l.rubyRate(nil, peers+"app.rb", "push_bulk", count)

	l.reset()
	c := must(client.New(client.Options{URL: l.url()}))
	defer c.Close()
	jobs := make([]client.Job, count)
	for n := range jobs {
		jobs[n] = client.Job{Class: "Empty", Args: []any{n}}
	}
	began := time.Now()
	must(c.EnqueueBulk(ctx, jobs))
	return compare("bulk", count/time.Since(began).Seconds(), sidekiq)
}
