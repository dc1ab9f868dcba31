package stored_test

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
	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/laravel"
)

const (
	// secondSample has what release 0.2.0 added to the layout. Its Redis has the Queue shop/mail in each
	// format, whose jobs ran in Go, and shop/app, whose jobs ran in Laravel itself.
	secondSample = "testdata/v1-0.2.0"

	patience, tick = 2 * time.Minute, 50 * time.Millisecond
)

var (
	formats = []config.Format{config.Sidekiq, config.Resque, config.Laravel}
	trial   = config.Rollout{Revision: "second", Trial: "second-1", Length: time.Minute}
	noLog   = slog.New(slog.DiscardHandler)
)

func mailQueue(f config.Format) config.Queue {
	return config.Queue{Keyspace: config.Keyspace{Format: f}, Name: "shop/mail", Lists: []config.List{{Name: "mail"}}}
}

var appQueue = config.Queue{
	Keyspace: config.Keyspace{Format: config.Laravel, Prefix: testlaravel.Prefix}, Name: "shop/app", Lists: []config.List{{Name: "default"}},
}

func secondResources(t *testing.T) *manifest.Set {
	set, err := manifest.Load(t.Context(), manifest.Source{Paths: []string{secondSample + "/resources.yaml"}})
	require.NoError(t, err)
	return set
}

// mailSettings are those of the resources, and what an operator adds to them.
func mailSettings(t *testing.T, f config.Format, rollout config.Rollout) config.Settings {
	set := secondResources(t)
	settings := resolve.Settings(set.Queues[0], set.Policies[0])
	settings.Rollout, settings.Withheld, settings.Policy.SweepFailed = rollout, []string{"billing"}, f == config.Resque
	return settings
}

func argsOf(tenant string) string {
	return `[{"tenant":"` + tenant + `","id":130775545883395173,"name":"é"}]`
}

func hasBatches(queue *store.Queue) bool {
	_, batching := queue.Format.(format.Batching)
	return batching
}

func jobsIn(t require.TestingT, queue *store.Queue, states ...format.State) (jobs []inspect.FoundJob) {
	for job, err := range inspect.New(queue).Jobs(context.Background(), inspect.Filter{States: states}) {
		require.NoError(t, err)
		jobs = append(jobs, job)
	}
	return jobs
}

// classesIn sorts them.
func classesIn(t require.TestingT, queue *store.Queue, states ...format.State) (classes []string) {
	for _, job := range jobsIn(t, queue, states...) {
		classes = append(classes, job.Class)
	}
	slices.Sort(classes)
	return classes
}

// jobOf returns the first of a class.
func jobOf(t *testing.T, queue *store.Queue, state format.State, class string) inspect.FoundJob {
	jobs := jobsIn(t, queue, state)
	i := slices.IndexFunc(jobs, func(job inspect.FoundJob) bool { return job.Class == class })
	require.GreaterOrEqual(t, i, 0, "no %s job is %s", class, state)
	return jobs[i]
}

// work runs a worker until the test ends, or stop is called.
func work(t *testing.T, cfg config.Worker, runner handler.Runner) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, engine.Run(ctx, cfg, handler.NewPool(runner, cfg.Concurrency, 0), noLog)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// workInLaravel installs the app, and runs a worker of shop/app in it until the test ends.
func workInLaravel(t *testing.T, server *testredis.Server) testlaravel.App {
	app := testlaravel.Default().NewApp(t, server.Addr)
	cfg := config.Worker{
		Queue: appQueue, Redis: server.Config(), Concurrency: 1, DrainTimeout: tick, Settings: &config.Settings{},
		Handler: config.Handler{Laravel: &config.LaravelApp{Directory: app.Dir, Command: app.PHP}},
	}
	work(t, cfg, laravel.New(cfg, server.URL(), dial(t, server.Config()).Keyspace(appQueue.Keyspace), noLog))
	return app
}
