// Package stored_test opens what each release stored. testdata has a directory for each version of
// the layout, such as v1, and one for each release that added to it, such as v1-0.2.0. Never change
// the sample of a release that is out: if it no longer opens, the product needs a migration.
//
// This writes a sample with today's code:
//
//	go test ./test/stored -run NewSample -save testdata/v1-0.2.0/redis.txt
package stored_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// The first sample has one job in each state, with these arguments.
const args = `[130775545883395173,"é",{}]`

func versions(t *testing.T) []string {
	dirs, err := filepath.Glob("testdata/v[0-9]")
	require.NoError(t, err)
	require.Contains(t, dirs, "testdata/"+format.LayoutVersion, "the current layout needs a sample")
	return dirs
}

// eachSample loads each sample, which is a list of Redis commands, into a Redis of its own.
func eachSample(t *testing.T, test func(*testing.T, *store.Queue, config.Redis)) {
	t.Parallel()
	for _, dir := range versions(t) {
		for _, name := range []config.Format{config.Sidekiq, config.Resque} {
			t.Run(filepath.Base(dir)+"/"+string(name), func(t *testing.T) {
				t.Parallel()
				text, err := os.ReadFile(filepath.Join(dir, string(name)+".json"))
				require.NoError(t, err)
				var commands [][]any
				require.NoError(t, json.Unmarshal(text, &commands))
				server := testredis.Start(t)
				for _, command := range commands {
					require.NoError(t, server.Client.Do(t.Context(), command...).Err())
				}
				test(t, dial(t, server.Config()).Queue(mailQueue(name)), server.Config())
			})
		}
	}
}

func only(t *testing.T, queue *store.Queue, state format.State) inspect.FoundJob {
	jobs := jobsIn(t, queue, state)
	require.Len(t, jobs, 1, state)
	return jobs[0]
}

func TestStoredJobsAndSettingsCanBeRead(t *testing.T) {
	eachSample(t, func(t *testing.T, queue *store.Queue, _ config.Redis) {
		for state, class := range map[format.State]string{
			format.Waiting: "Waiting", inspect.Orphaned: "InFlight", format.Scheduled: "Scheduled", format.Retrying: "Retrying", format.Dead: "Dead",
		} {
			job := only(t, queue, state)
			assert.Equal(t, []string{class, args, "mail"}, []string{job.Class, job.Args, job.List})
		}
		retrying := only(t, queue, format.Retrying)
		attempt := retrying.Trail().History[0]
		assert.Equal(t, []any{"Timeout", "no answer", 10 * time.Second}, []any{attempt.ErrorClass, attempt.Message, attempt.Backoff})

		settings, err := queue.Settings(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 50, settings.Limits.Concurrency)
		assert.Equal(t, 10*time.Second, *settings.Policy.Backoff.Linear)
		assert.Equal(t, time.Minute, settings.Policy.Rules[1].ExpireAfter)

		spec := format.Spec{List: "mail", Class: "Again", Args: "[]"}
		require.NoError(t, queue.EnqueueTick(t.Context(), "shop/digest", time.Unix(1767225600, 0), spec))
		_, err = queue.EnqueueUnique(t.Context(), "user:42", time.Hour, spec)
		require.NoError(t, err)
		assert.Equal(t, "Waiting", only(t, queue, format.Waiting).Class, "the tick and the unique key are remembered")
	})
}

type runFunc func(*handler.Job)

func (run runFunc) Run(_ context.Context, job *handler.Job) error {
	run(job)
	return nil
}

// The job in flight comes back after one lease, as it would after a real outage.
func TestAWorkerRunsEveryStoredJob(t *testing.T) {
	eachSample(t, func(t *testing.T, queue *store.Queue, redis config.Redis) {
		require.NoError(t, inspect.New(queue).Apply(t.Context(), inspect.Retry, only(t, queue, format.Dead), noLog))
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
		defer stop()
		attempts := map[string]int{}
		pool := handler.NewPool(runFunc(func(job *handler.Job) {
			assert.Equal(t, args, job.Args)
			if attempts[job.Class] = job.Attempt(); len(attempts) == 5 {
				stop()
			}
		}), 1, 0)
		cfg := config.Worker{Queue: queue.Config, Redis: redis, Concurrency: 1, DrainTimeout: time.Minute}
		require.NoError(t, engine.Run(ctx, cfg, pool, noLog))
		assert.Equal(t, map[string]int{"Waiting": 1, "InFlight": 1, "Scheduled": 1, "Retrying": 2, "Dead": 1}, attempts)
	})
}

func TestStoredResourcesStillMeanTheSame(t *testing.T) {
	for _, dir := range versions(t) {
		set, err := manifest.Load(t.Context(), manifest.Source{Paths: []string{filepath.Join(dir, "resources.yaml")}})
		require.NoError(t, err)
		require.Equal(t, []int{2, 1, 1}, []int{len(set.Queues), len(set.Policies), len(set.RecurringJobs)})
		assert.Equal(t, config.Queue{
			Keyspace: config.Keyspace{Format: config.Sidekiq, Prefix: "shop"}, Name: "shop/mail",
			Lists: []config.List{{Name: "critical", Weight: 3}, {Name: "default"}}, ClassPath: "args.0.task",
		}, resolve.Queue(set.Queues[0]))
	}
}
