package native_test

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/native"
)

const patience, tick = time.Minute, 20 * time.Millisecond

var (
	_ handler.SelfFetching = (*native.Executor)(nil)

	sidekiq = []string{"sidekiq", "-r", "./testdata/jobs.rb"}
	// DROVER_TEST_RESQUE_WORKER names a real php-resque's bin/resque.
	resque = []string{
		"env", "APP_INCLUDE=testdata/jobs.php", "INTERVAL=0.05",
		"php", cmp.Or(os.Getenv("DROVER_TEST_RESQUE_WORKER"), "../../../../examples/php-resque/stand-in/resque"),
	}
)

// pod is a supervised command, with the engine's part played by the test.
type pod struct {
	handler.Host
	*native.Executor
	t       *testing.T
	redis   *testredis.Server
	space   *store.Keyspace
	config  config.Worker
	aborted chan error
}

func (p *pod) SetSlots(capacity.Slots) {}

func (p *pod) Policy() *config.Policy { return &config.Policy{} }
func (p *pod) Abort(err error)        { p.aborted <- err }

func prepare(t *testing.T, redis *testredis.Server, wire config.Format, drain time.Duration, command ...string) *pod {
	t.Helper()
	conn, err := store.Dial(redis.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	p := &pod{t: t, redis: redis, aborted: make(chan error, 10), config: config.Worker{
		Queue:       config.Queue{Keyspace: config.Keyspace{Format: wire}, Lists: []config.List{{Name: "mail"}, {Name: "slow"}}},
		Handler:     config.Handler{Native: &config.Command{Command: command}},
		Concurrency: 2, DrainTimeout: drain,
	}}
	p.space = conn.Keyspace(p.config.Queue.Keyspace)
	p.Executor, err = native.New(p.config, redis.URL(), p.space, slog.New(slog.NewTextHandler(t.Output(), nil)))
	require.NoError(t, err)
	return p
}

func (p *pod) start() *pod {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	_, err := p.Start(ctx, p)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { require.NoError(p.t, p.Close()) })
	return p
}

// enqueue pushes a Wait job, and returns the path that it waits for.
func (p *pod) enqueue() string {
	gate := filepath.Join(p.t.TempDir(), "gate")
	args := "[" + strconv.Quote(gate) + "]"
	if p.config.Queue.Format == config.Resque {
		args = "[" + args + "]"
	}
	_, err := p.space.Enqueue(p.t.Context(), format.Spec{List: "slow", Class: "Wait", Args: args})
	require.NoError(p.t, err)
	return gate
}

func (p *pod) awaitBusy(count int) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return len(p.Running()) == count }, patience, tick)
}

func (p *pod) registered() []string {
	return p.redis.Client.SMembers(p.t.Context(), format.For(p.config.Queue.Keyspace).WorkerSet()).Val()
}

func (p *pod) stored(collection format.Collection) []string {
	return p.redis.Client.LRange(p.t.Context(), collection.Key, 0, -1).Val()
}

func TestRunningJobsAreCountedAndFinish(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		wire    config.Format
		command []string
		// idleProcesses leave as soon as they are told to.
		processes, idleProcesses int
	}{
		"Sidekiq":                     {config.Sidekiq, sidekiq, 1, 0},
		"Resque":                      {config.Resque, resque, 2, 1},
		"Resque under a shell script": {config.Resque, append([]string{"sh", "-c", `"$@"; true`, "sh"}, resque...), 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := prepare(t, testredis.Start(t), c.wire, patience, c.command...).start()
			require.Eventually(t, func() bool { return len(p.registered()) == c.processes }, patience, tick)
			gate := p.enqueue()
			p.awaitBusy(1)
			running := p.Running()[0]
			assert.Equal(t, []string{"Wait", "slow"}, []string{running.Job.Class, running.Job.List})
			assert.WithinDuration(t, time.Now(), running.Started, 2*patience)

			p.Interrupt()
			p.Quiet()
			require.Eventually(t, func() bool { return len(p.registered()) == c.processes-c.idleProcesses }, patience, tick)
			require.NoError(t, os.WriteFile(gate, nil, 0o600))
			<-p.Done()

			assert.NoFileExists(t, gate)
			assert.Empty(t, p.stored(p.space.Format.Keys().List("slow")))
			assert.Empty(t, p.stored(p.space.Format.Keys().Dead))
			assert.Empty(t, p.registered())
			assert.Zero(t, len(p.Running()))
			assert.Empty(t, p.aborted)
		})
	}
}

func TestSidekiqPutsBackAJobThatOutlastsTheDrain(t *testing.T) {
	t.Parallel()
	// An idle thread's BRPOP lasts 2 s. If it is still waiting when the job is put back, it takes the job as it is killed.
	p := prepare(t, testredis.Start(t), config.Sidekiq, 4*time.Second, sidekiq...).start()
	slow := p.space.Format.Keys().List("slow")
	p.enqueue()
	p.awaitBusy(1)
	require.NoError(t, p.Close())
	assert.Len(t, p.stored(slow), 1)
}

func TestAResqueJobThatIsCutLeavesOneRecordToSweep(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*pod){
		"by the drain": func(*pod) {},
		"by a crash": func(p *pod) {
			require.Eventually(p.t, func() bool { return len(p.registered()) == 2 }, patience, tick)
			for _, id := range p.registered() {
				require.NoError(p.t, syscall.Kill(format.StockPID(id), syscall.SIGKILL))
			}
			assert.ErrorContains(p.t, <-p.aborted, "signal: killed")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := prepare(t, testredis.Start(t), config.Resque, 500*time.Millisecond, resque...).start()
			p.enqueue()
			p.awaitBusy(1)
			cut(p)
			require.NoError(t, p.Close())

			dead := p.space.Format.Keys().Dead
			records := p.stored(dead)
			require.Len(t, records, 1)
			entry, err := p.space.Format.Open(dead, records[0], "")
			require.NoError(t, err)
			assert.True(t, entry.Sweepable)
			assert.Equal(t, []string{"Wait", "slow", format.ResqueDirtyExit}, []string{entry.Class, entry.List, entry.Failure.Class})
			assert.Empty(t, p.registered())
			assert.Empty(t, p.redis.Client.Keys(t.Context(), "resque:worker:*").Val())
		})
	}
}

func TestWorkersOnOneHostCountOnlyTheirOwnJobs(t *testing.T) {
	t.Parallel()
	redis := testredis.Start(t)
	busy := prepare(t, redis, config.Resque, patience, resque...).start()
	gate := busy.enqueue()
	busy.awaitBusy(1)

	idle := prepare(t, redis, config.Resque, patience, resque...).start()
	assert.Empty(t, idle.Running())
	require.NoError(t, idle.Close())
	assert.Len(t, busy.Running(), 1)
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	busy.awaitBusy(0)
}

func TestAWorkerThatItsSiblingUnregisteredStillCounts(t *testing.T) {
	t.Parallel()
	const script = `ulimit -c 0; id=$(uname -n):$$:$QUEUE
		if mkdir "$0/first" 2>/dev/null; then set -- sadd resque:workers "$id"; else set -- set "resque:worker:$id" '{}'; fi
		redis-cli -u "redis://$REDIS_BACKEND" "$@" >/dev/null; exec sleep 600`
	prepare(t, testredis.Start(t), config.Resque, patience, "sh", "-c", script, t.TempDir()).start().awaitBusy(1)
}

func TestACommandThatCannotBootSaysSo(t *testing.T) {
	t.Parallel()
	redis := testredis.Start(t)
	p := prepare(t, redis, config.Resque, patience, "sh", "-c", "exit 7")
	_, err := p.Start(t.Context(), p)
	var exit *exec.ExitError
	require.ErrorAs(t, err, &exit)
	assert.Equal(t, 7, exit.ExitCode())

	p = prepare(t, redis, config.Resque, patience, "no-such-worker")
	_, err = p.Start(t.Context(), p)
	require.ErrorIs(t, err, exec.ErrNotFound)
}

func TestAProcessThatNeverRegistersIsNotReady(t *testing.T) {
	t.Parallel()
	pids := filepath.Join(t.TempDir(), "pids")
	p := prepare(t, testredis.Start(t), config.Resque, patience, "sh", "-c", `ulimit -c 0; echo $$ >>"$0"; exec sleep 600`, pids)
	ctx, cancel := context.WithCancel(t.Context())
	var started []string
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool {
			text, _ := os.ReadFile(pids) // It may not exist yet.
			started = strings.Fields(string(text))
			return len(started) == 2
		}, patience, tick)
	}()
	_, err := p.Start(ctx, p)
	require.ErrorIs(t, err, context.Canceled)
	for _, text := range started {
		pid, _ := strconv.Atoi(text)
		require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
}
