package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestMain(m *testing.M) {
	// go-redis goes on redialling for a moment after its client is closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

// rig is a Queue on a private Redis, whose workers run in this process.
type rig struct {
	t      *testing.T
	ctx    context.Context
	server *testredis.Server
	queue  *store.Queue
	keys   *format.Keys
	cfg    config.Worker
	log    *slog.Logger
}

func eachFormat(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	for _, name := range []config.Format{config.Sidekiq, config.Resque} {
		t.Run(string(name), func(t *testing.T) { test(t, newRig(t, name)) })
	}
}

func newRig(t *testing.T, name config.Format, redisArgs ...string) *rig {
	t.Parallel()
	return newSoleRig(t, name, redisArgs...)
}

// newSoleRig is for a test that must have the process to itself.
func newSoleRig(t *testing.T, name config.Format, redisArgs ...string) *rig {
	r := &rig{t: t, ctx: t.Context(), server: testredis.Start(t, redisArgs...), log: slog.New(slog.DiscardHandler)}
	r.cfg = config.Worker{
		Queue: config.Queue{Keyspace: config.Keyspace{Format: name, Prefix: "app"}, Name: "shop/mail", Lists: []config.List{{Name: "mail"}}},
		Redis: r.server.Config(), Concurrency: 2, DrainTimeout: time.Minute,
	}
	conn, err := store.Dial(r.cfg.Redis, store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	r.queue = conn.Queue(r.cfg.Queue)
	r.keys = r.queue.Format.Keys()
	r.set(config.Settings{})
	return r
}

func (r *rig) set(settings config.Settings) { require.NoError(r.t, r.queue.Publish(r.ctx, settings)) }

// retries is a policy of that many immediate retries.
func retries(n int) config.Policy {
	return config.Policy{Retries: config.Retries{MaxRetries: &n, Backoff: &config.Backoff{Constant: new(time.Duration(0))}}}
}

type runFunc func(ctx context.Context, job *handler.Job) error

func (run runFunc) Run(ctx context.Context, job *handler.Job) error { return run(ctx, job) }

// running is a worker that has been started.
type running struct {
	signal context.CancelFunc
	wait   func() error
}

func (w running) stop() error {
	w.signal()
	return w.wait()
}

func (r *rig) start(run runFunc) running { return r.startRunner(run) }

func (r *rig) startRunner(run handler.Runner) running {
	return r.startExecutor(handler.NewPool(run, r.cfg.Concurrency, r.cfg.JobTimeout))
}

func (r *rig) startExecutor(executor handler.Executor) running {
	ctx, cancel := context.WithCancel(r.ctx)
	exited, cfg := make(chan error, 1), r.cfg
	go func() { exited <- engine.Run(ctx, cfg, executor, r.log) }()
	w := running{cancel, sync.OnceValue(func() error { return <-exited })}
	r.t.Cleanup(func() { _ = w.stop() })
	return w
}

// push enqueues jobs of a class, with the arguments [0], [1] and so on.
func (r *rig) push(class string, count int) {
	specs := make([]format.Spec, count)
	for i := range specs {
		specs[i] = format.Spec{List: "mail", Class: class, Args: fmt.Sprintf("[%d]", i)}
	}
	_, err := r.queue.Enqueue(r.ctx, specs...)
	require.NoError(r.t, err)
}

func (r *rig) pushRaw(payloads ...string) {
	for _, write := range r.keys.Push("mail", payloads...) {
		args := make([]any, len(write))
		for i, arg := range write {
			args[i] = arg
		}
		require.NoError(r.t, r.server.Client.Do(r.ctx, args...).Err())
	}
}

func (r *rig) members(c format.Collection) []string {
	if c.Kind == format.List {
		return r.server.Client.LRange(r.ctx, c.Key, 0, -1).Val()
	}
	return r.server.Client.ZRange(r.ctx, c.Key, 0, -1).Val()
}

func (r *rig) waiting() []string {
	waiting := r.members(r.keys.List("mail"))
	if r.keys.HeadIsRight {
		slices.Reverse(waiting)
	}
	return waiting
}

// awaitDead returns the dead jobs once there are that many.
func (r *rig) awaitDead(count int) []format.Entry {
	r.await(func() bool { return len(r.members(r.keys.Dead)) >= count })
	var entries []format.Entry
	for _, member := range r.members(r.keys.Dead) {
		entry, _ := r.queue.Format.Open(r.keys.Dead, member, "")
		entries = append(entries, entry)
	}
	require.Len(r.t, entries, count)
	return entries
}

func (r *rig) await(condition func() bool) {
	r.t.Helper()
	if !assert.Eventually(r.t, condition, time.Minute, 2*time.Millisecond) {
		r.t.Fatalf("%d waiting, %d retrying, %d dead, %d processed; the worker says %+v",
			len(r.waiting()), len(r.members(r.keys.Retrying)), len(r.members(r.keys.Dead)), r.stat("processed"), r.capacity())
	}
}

// awaitExchanges waits until the only worker has had that many more chances to act.
func (r *rig) awaitExchanges(count int) {
	r.t.Helper()
	number := func() int {
		n, _ := strconv.Atoi(r.record("exchange"))
		return n
	}
	before := number()
	r.await(func() bool { return number() >= before+count })
}

// capacity returns what the only worker has published.
func (r *rig) capacity() (report capacity.Report) {
	for _, text := range r.server.Client.HVals(r.ctx, r.keys.Own+"queue:shop/mail:capacity").Val() {
		assert.NoError(r.t, json.Unmarshal([]byte(text), &report))
	}
	return report
}

func (r *rig) stat(name string) int {
	count, _ := r.server.Client.Get(r.ctx, "app:stat:"+name).Int()
	return count
}

// record reads a field of the only worker's record.
func (r *rig) record(field string) string {
	leases := r.server.Client.ZRange(r.ctx, r.keys.Own+"leases", 0, -1).Val()
	_, id, _ := strings.Cut(strings.Join(leases, ""), " ")
	return r.server.Client.HGet(r.ctx, r.keys.Own+"worker:"+id, field).Val()
}

// hold is a handler that reports each job and keeps it until told, or interrupted.
type hold struct {
	started chan string
	release chan struct{}
}

func newHold() hold { return hold{make(chan string, 10_000), make(chan struct{})} }

func (h hold) run(ctx context.Context, job *handler.Job) error {
	h.started <- job.Args
	select {
	case <-h.release:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("my own error about %w", ctx.Err())
	}
}
