package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

func (l *lab) rubyConfig() config.Worker {
	cfg := l.config(config.Sidekiq)
	cfg.Handler.Ruby = &config.Ruby{Require: peers + "app.rb", Command: testruby.Command()}
	return cfg
}

func rubyHandler(l *lab) []figure {
	cfg, empty := l.rubyConfig(), numbered("Empty")
	plain := compare("plain class", l.drainDrover(cfg, 200_000, empty).perSecond, l.drainSidekiq(cfg, 40_000, empty).perSecond)

	const active = "ACTIVE_JOB=1"
	l.reset()
	output(l.ruby([]string{active}, "-r", peers+"app.rb", "-e", "Active.perform_later(1)"))
	wrapper := gjson.Parse(l.redis.LPop(ctx, "queue:default").Val())
	spec := func(int) format.Spec {
		return format.Spec{Class: wrapper.Get("class").Str, Args: wrapper.Get("args").Raw}
	}
	const jobs = 50_000
	drover := l.drainDrover(cfg, jobs, spec, active).perSecond
	return slices.Concat(plain,
		compare("ActiveJob", drover, l.drainSidekiq(cfg, 15_000, spec, active).perSecond),
		compare("a bare loop of ActiveJob", drover, l.rubyRate([]string{active}, peers+"app.rb", "execute_loop", jobs)))
}

// bare times a loop in each slot, each of which does its share of the jobs.
func bare(jobs int, loop func(share int)) time.Duration {
	began := time.Now()
	var loops sync.WaitGroup
	for range slots {
		loops.Go(func() { loop(jobs / slots) })
	}
	loops.Wait()
	return time.Since(began)
}

func (l *lab) againstBare(name string, cfg config.Worker, class string, jobs int, took time.Duration) []figure {
	spec := func(int) format.Spec { return format.Spec{Class: class, Args: "[{}]"} }
	return compare(name, l.drainDrover(cfg, jobs, spec).perSecond, float64(jobs)/took.Seconds())
}

func phpHandler(l *lab) []figure {
	const jobs = 2000
	cfg := l.config(config.Resque)
	cfg.Handler.PHP = &config.PHP{Require: peers + "jobs.php"}
	forks := func(share int) {
		output(exec.Command("php", "-r", "require $argv[1]; forkLoop((int) $argv[2]);", peers+"jobs.php", strconv.Itoa(share)))
	}
	// Starting PHP is no part of forking.
	return l.againstBare("a bare fork loop", cfg, "Nothing", jobs, bare(jobs, forks)-bare(0, forks))
}

func execHandler(l *lab) []figure {
	const jobs = 5000
	program := must(exec.LookPath("true"))
	cfg := l.config(config.Sidekiq)
	cfg.Handler.Exec = &config.Command{Command: []string{program}}
	return l.againstBare("a bare loop of commands", cfg, "Empty", jobs, bare(jobs, func(share int) {
		for range share {
			check(exec.Command(program).Run())
		}
	}))
}

// httpHandler's bare loop is a process of its own, as the worker is.
func httpHandler(l *lab) []figure {
	const jobs = 100_000
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { must(io.Copy(io.Discard, r.Body)) }))
	defer server.Close()
	cfg := l.config(config.Sidekiq)
	cfg.Handler.HTTP = &config.HTTP{URL: server.URL}
	took := must(time.ParseDuration(output(exec.Command(must(os.Executable()), postCommand, server.URL, strconv.Itoa(jobs)))))
	return l.againstBare("a bare loop of posts", cfg, "Empty", jobs, took)
}

const postCommand = "post"

func postLoop(url string, jobs int) time.Duration {
	payload := format.For(config.Keyspace{}).New(format.Spec{List: format.DefaultList, Class: "Empty", Args: "[{}]"}, time.Now()).Payload
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: slots}}
	return bare(jobs, func(share int) {
		for range share {
			response, err := client.Post(url, "application/json", strings.NewReader(payload))
			check(err)
			check(response.Body.Close())
		}
	})
}
