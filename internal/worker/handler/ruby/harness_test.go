package ruby_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/ruby"
)

const (
	patience = time.Minute
	interval = 10 * time.Millisecond
)

// harness plays the engine to a real runner.
type harness struct {
	handler.Executor
	t     testing.TB
	cfg   config.Worker
	redis *testredis.Server
	app   handler.App

	policy      config.Policy
	finished    chan *handler.Job
	aborted     chan error
	unavailable atomic.Int32
}

func prepare(t testing.TB, redisArgs ...string) *harness {
	server := testredis.Start(t, redisArgs...)
	return &harness{
		t: t, redis: server, finished: make(chan *handler.Job, 1<<16), aborted: make(chan error, 1),
		policy: config.Policy{Retries: config.Retries{MaxRetries: new(0)}},
		cfg: config.Worker{
			Queue:   config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Lists: []config.List{{Name: "default"}}},
			Redis:   server.Config(),
			Handler: config.Handler{Ruby: &config.Ruby{Require: "testdata/app.rb", Command: testruby.Command()}},

			Concurrency: 2, DrainTimeout: time.Hour,
		},
	}
}

// start boots testdata/app.rb, with any changes to the settings.
func start(t testing.TB, changes ...func(*config.Worker)) *harness {
	h := prepare(t)
	for _, change := range changes {
		change(&h.cfg)
	}
	require.NoError(t, h.boot())
	return h
}

func (h *harness) boot() (err error) {
	executor := ruby.New(h.cfg, slog.New(slog.DiscardHandler))
	h.t.Cleanup(func() { require.NoError(h.t, executor.Close()) })
	h.Executor = executor
	h.app, err = h.Start(h.t.Context(), h)
	return err
}

func (h *harness) SetSlots(slots capacity.Slots) {
	available := slots.Usable > 0
	if !available {
		h.unavailable.Add(1)
	}
}

func (h *harness) Abort(err error)         { h.aborted <- err }
func (h *harness) Finish(job *handler.Job) { h.finished <- job }

func (h *harness) Decide(job *handler.Job, failure retry.Failure) *format.Report {
	wire := format.For(h.cfg.Queue.Keyspace)
	return outcome.Decider{Format: wire, Policy: &h.policy, Retries: wire.Defaults().Retries}.Decide(&job.Job, failure, job.Started, time.Now())
}

func (h *harness) job(class, args string) *handler.Job {
	spec := format.Spec{List: "default", Class: class, Args: args}
	return &handler.Job{Job: format.For(h.cfg.Queue.Keyspace).New(spec, time.Now()), Host: h, Taken: time.Now()}
}

func (h *harness) submit(class, args string) *handler.Job {
	job := h.job(class, args)
	h.Submit([]*handler.Job{job})
	return job
}

func (h *harness) next() *handler.Job {
	h.t.Helper()
	select {
	case job := <-h.finished:
		return job
	case <-time.After(patience):
		require.FailNow(h.t, "no job finished")
		return nil
	}
}

// await requires that exactly these jobs are the next to finish, and returns their outcomes.
func (h *harness) await(jobs ...*handler.Job) []outcome.Kind {
	h.t.Helper()
	var got, want []string
	for _, job := range jobs {
		done := h.next()
		got, want = append(got, done.Class+done.ID), append(want, job.Class+job.ID)
	}
	require.ElementsMatch(h.t, want, got)
	var outcomes []outcome.Kind
	for _, job := range jobs {
		outcomes = append(outcomes, job.Outcome)
	}
	return outcomes
}

func (h *harness) run(class, args string) *handler.Job {
	h.t.Helper()
	job := h.submit(class, args)
	h.await(job)
	return job
}

func (h *harness) notes() []string { return h.redis.Client.LRange(h.t.Context(), "notes", 0, -1).Val() }

func (h *harness) awaitNote(note string) {
	h.t.Helper()
	require.Eventually(h.t, func() bool { return slices.Contains(h.notes(), note) }, patience, interval, note)
}

func (h *harness) awaitRunning(count int) {
	h.t.Helper()
	require.Eventually(h.t, func() bool { return len(h.Running()) == count }, patience, interval)
}

func (h *harness) release(key string) {
	require.NoError(h.t, h.redis.Client.Set(h.t.Context(), key, "1", 0).Err())
}

func writeFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
