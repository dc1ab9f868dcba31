package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

const (
	slots = 25
	peers = "./hack/bench/peers/"
	// patience ends a run that has gone wrong.
	patience = 5 * time.Minute
)

var ctx = context.Background()

// lab is the one Redis that every contender uses, and Drover's programs.
type lab struct {
	dir    string
	server *testredis.Server
	redis  *redis.Client
	conn   *store.Conn
	// addr is where contenders find Redis: the server, or a proxy that delays.
	addr string
}

func newLab() *lab {
	l := &lab{dir: must(os.MkdirTemp("", "drover-bench"))}
	output(exec.Command("go", "build", "-o", l.dir, "./cmd/drover-worker", "./hack/bench/goworker"))
	l.server = must(testredis.Run(l.dir))
	l.redis, l.addr = l.server.Client, l.server.Addr
	l.conn = must(store.Dial(l.server.Config(), store.Options{}))
	return l
}

func (l *lab) close() {
	l.server.Close()
	check(os.RemoveAll(l.dir))
}

func (l *lab) describe() string {
	return fmt.Sprintf("%d cores, %s, Redis %s, %s, %s", runtime.NumCPU(), runtime.Version(), l.info("Server", "redis_version"),
		output(l.ruby(nil, "-e", `require "sidekiq"; print "Ruby #{RUBY_VERSION} with Sidekiq #{Sidekiq::VERSION}"`)),
		output(exec.Command("node", "-p", "`Node ${process.version} with BullMQ ${require('"+peers+"node_modules/bullmq/package.json').version}`")))
}

func (l *lab) url() string { return "redis://" + l.addr + "/0" }

func (l *lab) reset() { check(l.redis.FlushAll(ctx).Err()) }

func (l *lab) info(section, field string) string {
	return l.redis.InfoMap(ctx, section).Item(section, field)
}

func (l *lab) number(section, field string) float64 {
	return must(strconv.ParseFloat(l.info(section, field), 64))
}

// redisCPU is the seconds that Redis has worked.
func (l *lab) redisCPU() float64 {
	return l.number("CPU", "used_cpu_sys") + l.number("CPU", "used_cpu_user")
}

// config is a worker with default settings, but for its slots.
func (l *lab) config(name config.Format) config.Worker {
	return config.Worker{
		Queue: config.Queue{Keyspace: config.Keyspace{Format: name}, Name: "bench/default", Lists: []config.List{{Name: format.DefaultList}}},
		Redis: config.Redis{URL: l.url()}, Concurrency: slots, DrainTimeout: time.Second, Listen: "127.0.0.1:0", Settings: &config.Settings{},
	}
}

// fill enqueues jobs that spec describes by number.
func (l *lab) fill(cfg config.Worker, jobs int, spec func(n int) format.Spec) {
	batch := make([]format.Spec, 0, 1000)
	for n := range jobs {
		s := spec(n)
		s.List = cmp.Or(s.List, cfg.Queue.Lists[n%len(cfg.Queue.Lists)].Name)
		batch = append(batch, s)
		if len(batch) == cap(batch) || n == jobs-1 {
			must(l.conn.Queue(cfg.Queue).Enqueue(ctx, batch...))
			batch = batch[:0]
		}
	}
}

// numbered jobs have their number as their one argument.
func numbered(class string) func(int) format.Spec {
	return func(n int) format.Spec { return format.Spec{Class: class, Args: "[" + strconv.Itoa(n) + "]"} }
}

// drover starts a worker: the Go one, unless the configuration names a handler.
func (l *lab) drover(cfg config.Worker, env ...string) *child {
	program := "goworker"
	if cfg.Handler != (config.Handler{}) {
		program = "drover-worker"
	}
	return start(command(append(append(cfg.Environ(), config.EnvLogLevel+"=error"), env...), filepath.Join(l.dir, program)))
}

func (l *lab) ruby(env []string, args ...string) *exec.Cmd {
	return command(append(env, "REDIS_URL="+l.url()), testruby.Command(args...)...)
}

// rubyRate returns the jobs a second of a function that takes their number, and prints the seconds that they took.
func (l *lab) rubyRate(env []string, file, function string, jobs int) float64 {
	seconds := output(l.ruby(env, "-r", file, "-e", function+"("+strconv.Itoa(jobs)+")"))
	return float64(jobs) / must(strconv.ParseFloat(seconds, 64))
}

// sidekiq starts the stock server on the same lists, with as many threads.
func (l *lab) sidekiq(cfg config.Worker, env ...string) *child {
	args := []string{
		"-e", `$TESTING = false; require "sidekiq/cli"; Sidekiq::CLI.instance.tap(&:parse).run`, "--",
		"-e", "production", "-r", peers + "app.rb", "-c", strconv.Itoa(cfg.Concurrency),
	}
	for _, list := range cfg.Queue.Lists {
		args = append(args, "-q", strings.TrimSuffix(list.Name+","+strconv.Itoa(list.Weight), ",0"))
	}
	return start(l.ruby(env, args...))
}

// acknowledged is how many attempts Redis knows that Drover has finished.
func (l *lab) acknowledged(cfg config.Worker) int { return l.counter(cfg, "finished") }

func (l *lab) counter(cfg config.Worker, name string) int {
	count, _ := l.redis.HGet(ctx, keysOf(cfg).Own+"queue:"+cfg.Queue.Name+":counters", name).Int() // It is missing while zero.
	return count
}

// await polls, and returns when the condition first held.
func await(every time.Duration, condition func() bool) time.Time {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(every) {
		if time.Now().After(deadline) {
			log.Panic("a contender did not finish")
		}
	}
	return time.Now()
}

// pace is the result of a timed run.
type pace struct {
	perSecond float64
	// redisMicros is Redis's CPU time for each job.
	redisMicros float64
	peakMB      float64
}

// time runs a contender's clock from when it has begun, so that no start-up counts, until its work is done.
func (l *lab) time(jobs int, begun, done func() bool) pace {
	began := await(time.Millisecond, begun)
	cpu := l.redisCPU()
	elapsed := await(5*time.Millisecond, done).Sub(began)
	return pace{perSecond: float64(jobs) / elapsed.Seconds(), redisMicros: (l.redisCPU() - cpu) * 1e6 / float64(jobs)}
}

// shrinks returns a test of whether a list or sorted set has lost a member since now.
func (l *lab) shrinks(c format.Collection) func() bool {
	before := l.size(c)
	return func() bool { return l.size(c) < before }
}

func (l *lab) size(c format.Collection) int {
	if c.Kind == format.List {
		return int(l.redis.LLen(ctx, c.Key).Val())
	}
	return int(l.redis.ZCard(ctx, c.Key).Val())
}

func keysOf(cfg config.Worker) *format.Keys { return format.For(cfg.Queue.Keyspace).Keys() }

func output(cmd *exec.Cmd) string {
	cmd.Stderr = os.Stderr
	return strings.TrimSpace(string(must(cmd.Output())))
}
