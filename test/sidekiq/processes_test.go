package sidekiq_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/memory"
)

// shop is the Rails app, with an initializer that uses its database and Redis as it boots.
type shop struct {
	t     *testing.T
	redis *testredis.Server
	queue *store.Queue
	cfg   config.Worker
	dir   string
	env   []string
}

func newShop(t *testing.T) *shop {
	s := &shop{t: t, redis: testredis.Start(t)}
	s.dir, s.env = testruby.RailsApp(t)
	const initializer = `Rails.application.config.after_initialize do
		ActiveRecord::Base.with_connection { |database| database.execute("SELECT 1") }
		Sidekiq.redis(&:ping)
		($cache = RedisClient.new(url: ENV["REDIS_URL"])).call("PING")
	end`
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "config/initializers/connect.rb"), []byte(initializer), 0o600))
	s.cfg = config.Worker{
		Queue: config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: "shop/shop", Lists: []config.List{{Name: "default"}}},
		Redis: s.redis.Config(), Settings: &config.Settings{}, Concurrency: 2, DrainTimeout: patience,
	}
	conn, err := store.Dial(s.cfg.Redis, store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	s.queue = conn.Queue(s.cfg.Queue)
	return s
}

func (s *shop) start(ruby config.Ruby) *server {
	s.cfg.Handler.Ruby = &ruby
	cmd := process.Command(s.t.Context(), []string{workerProgram})
	cmd.Dir = s.dir
	cmd.Env = slices.Concat(os.Environ(), s.env, s.cfg.Environ(), []string{config.EnvWorkerName + "=pod", "REDIS_URL=" + s.redis.URL()})
	return launch(s.t, cmd)
}

func (s *shop) setCount(count int) {
	require.NoError(s.t, s.queue.SetProcessCounts(s.t.Context(), map[string]int{"pod": count, "another": 5}))
}

// awaitProcesses waits until the worker and Sidekiq's registry both show that many.
func (s *shop) awaitProcesses(count int) (worker store.Worker) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		workers, err := s.queue.Workers(s.t.Context())
		require.NoError(c, err)
		require.Len(c, workers, 1)
		worker = workers[0]
		assert.Equal(c, capacity.Slots{Usable: count * s.cfg.Concurrency}, worker.Capacity.Slots)
		assert.Equal(c, count*s.cfg.Concurrency, worker.Concurrency)
		assert.Len(c, s.redis.Client.SMembers(s.t.Context(), "processes").Val(), count)
		if !s.cfg.Handler.Ruby.Forks() {
			assert.Len(c, worker.Processes, 1)
			return
		}
		assert.Equal(c, []int{count, count}, []int{worker.Capacity.Processes.Wanted, worker.Capacity.Processes.Existing})
		assert.Len(c, worker.Processes, count+1)
	}, 3*patience, interval) // Rails is slow to boot on a busy machine.
	return worker
}

// fillSlots returns once every thread has used the database and Redis, all at the same time.
func (s *shop) fillSlots(slots int) {
	ctx := s.t.Context()
	require.NoError(s.t, s.redis.Client.Del(ctx, "holding", "held").Err())
	job := format.Spec{List: "default", Class: "HoldConnection", Args: fmt.Sprintf("[%d]", slots)}
	_, err := s.queue.Enqueue(ctx, slices.Repeat([]format.Spec{job}, slots)...)
	require.NoError(s.t, err)
	require.Eventually(s.t, func() bool { return s.redis.Client.Get(ctx, "held").Val() == fmt.Sprint(slots) }, patience, interval)
}

// openFiles returns what a process's descriptors lead to.
func openFiles(t *testing.T, pid int) (files []string) {
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	for _, link := range links {
		if file, err := os.Readlink(link); err == nil {
			files = append(files, file)
		}
	}
	return files
}

func TestEightForksOfARailsAppShareMemoryAndNoConnection(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// Eight pods of one image share its files, so only what each has to itself counts against them.
	lone := s.start(config.Ruby{})
	pid := s.awaitProcesses(1).Processes[0].PID
	s.fillSlots(2)
	one := anonymousBytes(t, pid)
	lone.stop()

	s.setCount(8)
	forked := s.start(config.Ruby{Processes: config.Processes{Min: 1, Max: 8}})
	worker := s.awaitProcesses(8)
	s.fillSlots(16)

	var eight int64
	owners := map[string]int{}
	for _, p := range worker.Processes {
		assert.Positive(t, p.MemoryBytes)
		eight += memory.Proportional(p.PID)
		files := openFiles(t, p.PID)
		hasDatabase := slices.ContainsFunc(files, func(file string) bool { return strings.HasSuffix(file, "shop.sqlite3") })
		assert.Equal(t, p.State != capacity.Parent, hasDatabase, "only a runner has the database open")
		for _, file := range files {
			if strings.HasPrefix(file, "socket:") {
				assert.NotContains(t, owners, file, "two processes have one socket")
				owners[file] = p.PID
			}
		}
	}
	assert.GreaterOrEqual(t, len(owners), 2*9)
	t.Logf("eight forks and their parent use %d MiB, and eight lone processes at least %d MiB", eight>>20, 8*one>>20)
	assert.LessOrEqual(t, eight, 8*one/2)

	s.setCount(3)
	s.awaitProcesses(3)
	s.fillSlots(6)
	require.NoError(t, s.redis.Client.FlushAll(t.Context()).Err())
	s.awaitProcesses(1)

	s.setCount(2)
	last := s.awaitProcesses(2).Listings[1].ID
	require.NoError(t, s.redis.Client.LPush(t.Context(), last+"-signals", "TERM").Err())
	forked.awaitExit()
	assert.Empty(t, s.redis.Client.SMembers(t.Context(), "processes").Val())
}

func anonymousBytes(t *testing.T, pid int) int64 {
	p, err := procfs.NewProc(pid)
	require.NoError(t, err)
	sizes, err := p.ProcSMapsRollup()
	require.NoError(t, err)
	return int64(sizes.Anonymous)
}
