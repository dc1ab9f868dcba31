// Package format_test puts Drover beside Laravel's own producers and workers, with no PHP of Drover's.
package format_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const patience = 2 * time.Minute

// rig is a Redis, an app, and a Queue on two of the app's lists.
type rig struct {
	*testing.T
	app   testlaravel.App
	queue *store.Queue
	cfg   config.Worker
	log   *slog.Logger

	mu   sync.Mutex
	runs []format.Job
}

func newRig(t *testing.T, env ...string) *rig {
	t.Parallel()
	server := testredis.Start(t)
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	queue := config.Queue{
		Keyspace: config.Keyspace{Format: config.Laravel, Prefix: testlaravel.Prefix},
		Name:     "shop/jobs", Lists: []config.List{{Name: "default"}, {Name: "{low}"}},
	}
	return &rig{
		T: t, app: testlaravel.Default().NewApp(t, server.Addr, env...), queue: conn.Queue(queue), log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		cfg: config.Worker{Queue: queue, Redis: server.Config(), Concurrency: 2, DrainTimeout: patience, Settings: &config.Settings{}},
	}
}

type runner func(context.Context, *handler.Job) error

func (f runner) Run(ctx context.Context, job *handler.Job) error { return f(ctx, job) }

func succeed(context.Context, *handler.Job) error { return nil }

// work starts a worker that notes each run and then calls perform.
func (r *rig) work(perform runner) (stop func()) {
	return r.start(handler.NewPool(runner(func(ctx context.Context, job *handler.Job) error {
		r.mu.Lock()
		r.runs = append(r.runs, job.Job)
		r.mu.Unlock()
		return perform(ctx, job)
	}), r.cfg.Concurrency, 0))
}

func (r *rig) start(executor handler.Executor) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	cfg := r.cfg
	running.Go(func() { assert.NoError(r, engine.Run(ctx, cfg, executor, r.log)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

// stockWorker starts `queue:work`, and returns what kills it.
func (r *rig) stockWorker() (kill func()) {
	cmd := r.app.Cmd(r.Context(), "artisan", "queue:work", "--queue=default,{low}", "--sleep=1")
	require.NoError(r, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // The test's end may have done it.
		_ = cmd.Wait()
	})
	r.Cleanup(kill)
	return kill
}

// workOff has a stock worker run what is due.
func (r *rig) workOff() {
	r.app.Artisan(r, "queue:work", "--queue=default,{low}", "--stop-when-empty", "--sleep=0")
}

func (r *rig) ran() []format.Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.runs)
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	require.Eventually(r, holds, patience, 20*time.Millisecond, what)
}

func (r *rig) untilNoted(note string) {
	r.Helper()
	r.until(note, func() bool { return slices.Contains(r.app.Notes(), note) })
}

func (r *rig) sample() sampling.Sample {
	sample, err := sampling.Once(r.Context(), r.queue)
	assert.NoError(r, err)
	return sample
}

func (r *rig) jobs(state format.State) (jobs []inspect.FoundJob) {
	for job, err := range inspect.New(r.queue).Jobs(r.Context(), inspect.Filter{States: []format.State{state}}) {
		assert.NoError(r, err)
		jobs = append(jobs, job)
	}
	return jobs
}

// stockKeys lists Laravel's own keys.
func (r *rig) stockKeys() []string {
	return r.queue.Client.Keys(r.Context(), testlaravel.Prefix+"queues:*").Val()
}

// assertWaiting also checks that the default list has a token for each job.
func (r *rig) assertWaiting(jobs int64) {
	r.Helper()
	key := r.queue.Keys.List("default").Key
	lengths, err := r.queue.Client.Eval(r.Context(), "return {redis.call('LLEN', KEYS[1]), redis.call('LLEN', KEYS[2])}", []string{key, key + ":notify"}).Int64Slice()
	require.NoError(r, err)
	assert.Equal(r, []int64{jobs, jobs}, lengths)
}
