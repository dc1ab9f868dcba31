package dev

import (
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

const (
	patience = time.Minute
	// envDir makes the test binary act as a worker, which the files in that directory steer.
	envDir = "DROVER_TEST_WORKER_DIR"
)

func TestMain(m *testing.M) {
	dir := os.Getenv(envDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	cfg, err := config.FromEnv()
	if err != nil || exists("broken") {
		os.Exit(1)
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go func() {
		panic(http.ListenAndServe(cfg.Listen, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}()
	<-stop
	for exists("busy") {
		time.Sleep(probeEvery)
	}
	_ = os.WriteFile(filepath.Join(dir, os.Getenv(config.EnvWorkerName)+".drained"), []byte(os.Getenv(config.EnvRevision)), 0o600)
}

type testFleet struct {
	*fleet
	t   *testing.T
	dir string
}

func startFleet(t *testing.T, wrapper ...string) testFleet {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	operator := Operator{WorkerCommand: append(wrapper, self), Output: os.Stderr, Log: slog.New(slog.DiscardHandler)}
	f := operator.newFleet(t.Context(), Queue{
		Worker: config.Worker{Queue: config.Queue{Name: "default/mail"}, DrainTimeout: time.Hour},
		Env:    []string{envDir + "=" + dir, "GORACE=atexit_sleep_ms=0"},
	})
	t.Cleanup(f.stop)
	return testFleet{f, t, dir}
}

func (f testFleet) await(want map[string]autoscaler.Phase) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(c *assert.CollectT) {
		state, _ := f.Observe(f.t.Context())
		got := map[string]autoscaler.Phase{}
		for _, w := range state.Workers {
			got[w.Name] = w.Phase
		}
		assert.Equal(c, want, got)
	}, patience, probeEvery)
}

func (f testFleet) set(name string) (unset func()) {
	path := filepath.Join(f.dir, name)
	require.NoError(f.t, os.WriteFile(path, nil, 0o600))
	return func() { require.NoError(f.t, os.Remove(path)) }
}

type phases = map[string]autoscaler.Phase

func TestTheLeastBusyWorkersDrainAndAreNotReused(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	f.resize(3, nil)
	f.await(phases{"mail-1": autoscaler.Ready, "mail-2": autoscaler.Ready, "mail-3": autoscaler.Ready})

	finish := f.set("busy")
	f.resize(1, map[string]int{"mail-2": 4, "mail-3": 1})
	f.resize(2, nil)
	f.await(phases{"mail-1": autoscaler.Draining, "mail-2": autoscaler.Ready, "mail-3": autoscaler.Draining, "mail-4": autoscaler.Ready})
	finish()
	f.await(phases{"mail-2": autoscaler.Ready, "mail-4": autoscaler.Ready})
	revision, err := os.ReadFile(filepath.Join(f.dir, "mail-3.drained"))
	require.NoError(t, err)
	assert.NotEmpty(t, revision)
}

func TestAWorkerThatExitsIsStuckUntilItComesBack(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	mend := f.set("broken")
	f.resize(1, nil)
	f.await(phases{"mail-1": autoscaler.Stuck})
	mend()
	f.await(phases{"mail-1": autoscaler.Ready})
}

func TestAWorkerBehindAWrapperStillDrains(t *testing.T) {
	t.Parallel()
	f := startFleet(t, "sh", "-c", `"$0"; true`)
	f.resize(1, nil)
	f.await(phases{"mail-1": autoscaler.Ready})
	f.stop()
	assert.FileExists(t, filepath.Join(f.dir, "mail-1.drained"))
}
