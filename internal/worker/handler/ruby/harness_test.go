package ruby_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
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
	"github.com/drover-queue/drover/internal/worker/memory"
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
	gauge memory.Gauge

	policy   config.Policy
	finished chan *handler.Job

	mu sync.Mutex
	// published has every call of SetSlots.
	published []capacity.Slots
}

func prepare(t testing.TB, redisArgs ...string) *harness {
	server := testredis.Start(t, redisArgs...)
	return &harness{
		t: t, redis: server, finished: make(chan *handler.Job, 1<<16), gauge: func() memory.Usage { return memory.Usage{} },
		policy: config.Policy{Retries: config.Retries{MaxRetries: new(0)}},
		cfg: config.Worker{
			Queue:   config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Lists: []config.List{{Name: "default"}}},
			Redis:   server.Config(),
			Handler: config.Handler{Ruby: &config.Ruby{Require: "testdata/app.rb", Command: testruby.Command()}},

			Concurrency: 2, DrainTimeout: time.Hour,
		},
	}
}

// forEachSidekiq runs a test that depends on Sidekiq's version, with a harness that has not booted yet.
func forEachSidekiq(t *testing.T, test func(t *testing.T, h *harness)) {
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		h := prepare(t)
		h.cfg.Handler.Ruby.Command = ruby
		test(t, h)
	})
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

func sidekiq(*config.Worker) {}

func sidekiq7(cfg *config.Worker) { cfg.Handler.Ruby.Command = testruby.Debian13() }

func resque(cfg *config.Worker) {
	cfg.Queue.Keyspace = config.Keyspace{Format: config.Resque, Prefix: "shop"}
	cfg.Handler.Ruby = &config.Ruby{
		Require: "testdata/resque_app.rb", Command: []string{"ruby", "-e", `$LOAD_PATH << "testdata/stand-in"`},
	}
}

// forEachServer runs a test on two versions of Sidekiq, and on Resque.
func forEachServer(t *testing.T, test func(t *testing.T, server func(*config.Worker))) {
	for name, server := range map[string]func(*config.Worker){"Sidekiq": sidekiq, "Sidekiq7": sidekiq7, "Resque": resque} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

func (h *harness) boot() (err error) {
	executor := ruby.NewInContainer(h.cfg, h.gauge, slog.New(slog.DiscardHandler))
	h.t.Cleanup(func() { require.NoError(h.t, executor.Close()) })
	h.Executor = executor
	h.app, err = h.Start(h.t.Context(), h)
	return err
}

func (h *harness) SetSlots(slots capacity.Slots) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.published = append(h.published, slots)
}

func (h *harness) slotChanges() []capacity.Slots {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.published)
}

// slots returns the latest, without the detail.
func (h *harness) slots() capacity.Slots {
	slots := capacity.Slots{Usable: h.cfg.Concurrency}
	for _, change := range h.slotChanges() {
		slots = capacity.Slots{Usable: change.Usable, Cause: change.Cause}
	}
	return slots
}

func (h *harness) awaitSlots(want capacity.Slots) {
	h.t.Helper()
	if h.slots() != want {
		require.Eventually(h.t, func() bool { return h.slots() == want }, patience, interval, "slots %v", want)
	}
}

func (h *harness) Policy() *config.Policy  { return &h.policy }
func (h *harness) Abort(err error)         { h.t.Errorf("the executor aborted: %v", err) }
func (h *harness) Finish(job *handler.Job) { h.finished <- job }

func (h *harness) Decide(job *handler.Job, failure retry.Failure) *format.Report {
	f := format.For(h.cfg.Queue.Keyspace)
	return outcome.Decider{Format: f, Policy: &h.policy, Retries: f.Defaults().Retries}.Decide(&job.Job, failure, job.Started, time.Now())
}

func (h *harness) job(class, args string) *handler.Job {
	spec := format.Spec{List: "default", Class: class, Args: args}
	return &handler.Job{Job: format.For(h.cfg.Queue.Keyspace).New(spec, time.Now()), Host: h, Taken: time.Now()}
}

func (h *harness) expired(class, args string) *handler.Job {
	job := h.job(class, args)
	job.Unrun = &retry.Failure{Class: retry.ClassExpired, Unrun: true}
	return job
}

func (h *harness) submit(class, args string) *handler.Job {
	job := h.job(class, args)
	h.awaitSlots(capacity.Slots{Usable: h.cfg.Concurrency})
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

// run submits a job until it starts.
func (h *harness) run(class, args string) *handler.Job {
	h.t.Helper()
	for {
		job := h.submit(class, args)
		if h.await(job)[0] != outcome.Returned {
			return job
		}
	}
}

func (h *harness) key(name string) string {
	return format.For(h.cfg.Queue.Keyspace).Keys().Prefix + name
}

func (h *harness) notes() []string {
	return h.redis.Client.LRange(h.t.Context(), h.key("notes"), 0, -1).Val()
}

func (h *harness) awaitNote(note string) {
	h.t.Helper()
	require.Eventually(h.t, func() bool { return slices.Contains(h.notes(), note) }, patience, interval, note)
}

func (h *harness) awaitRunning(count int) {
	h.t.Helper()
	require.Eventually(h.t, func() bool { return len(h.Running()) == count }, patience, interval)
}

func (h *harness) release(key string) {
	require.NoError(h.t, h.redis.Client.Set(h.t.Context(), h.key(key), "1", 0).Err())
}

func writeFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
