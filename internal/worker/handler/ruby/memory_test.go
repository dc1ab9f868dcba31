package ruby_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/memory"
)

const mib = 1 << 20

func maxMemory(bytes int64) func(*config.Worker) {
	return func(cfg *config.Worker) { cfg.Handler.Ruby.MaxMemory = bytes }
}

func oneAndForked(t *testing.T, test func(t *testing.T, shape func(*config.Worker))) {
	for name, shape := range map[string]func(*config.Worker){"one process": sidekiq, "forked": forks(1, 1)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shape)
		})
	}
}

// startInContainer stands for a cgroup, which takes root to make, by adding up the real processes. It returns their peak.
func startInContainer(t *testing.T, limit int64, changes ...func(*config.Worker)) (*harness, *atomic.Int64) {
	h, peak := prepare(t), new(atomic.Int64)
	for _, change := range append(changes, processesApp) {
		change(&h.cfg)
	}
	h.gauge = func() memory.Usage {
		usage := memory.Usage{Limit: limit}
		for _, p := range h.Executor.(handler.ProcessLister).Processes() {
			usage.Used += memory.Proportional(p.PID)
		}
		peak.Store(max(peak.Load(), usage.Used))
		return usage
	}
	require.NoError(t, h.boot())
	return h, peak
}

// runAll keeps the slots full, and a few jobs ahead, until that many have succeeded.
func (h *harness) runAll(jobs int, class, args string) {
	for out := 0; jobs > 0; out-- {
		for ; out < min(jobs, h.cfg.Concurrency+4); out++ {
			h.send(class, args)
		}
		if kind := h.next().Outcome; kind == outcome.Returned {
			require.Eventually(h.t, func() bool { return h.slots().Cause == "" || h.slots().Usable > len(h.Running()) }, patience, interval)
		} else {
			require.Equal(h.t, outcome.Succeeded, kind)
			jobs--
		}
	}
}

func TestAProcessPastMaxMemoryFinishesItsJobsBesideItsSuccessor(t *testing.T) {
	t.Parallel()
	oneAndForked(t, func(t *testing.T, shape func(*config.Worker)) {
		h := start(t, shape, processesApp, maxMemory(100*mib), func(cfg *config.Worker) { cfg.DrainTimeout = 1 })
		long, old := h.hold("a")
		assert.Equal(t, outcome.Succeeded, h.run("Grows", "[100]").Outcome)
		require.Eventually(t, func() bool { return slices.Contains(h.pids(capacity.Finishing), old) }, patience, interval)
		assert.Len(t, h.pids(capacity.Serving), 1)
		for _, slots := range h.slotChanges() {
			assert.Equal(t, capacity.Slots{Usable: 2}, slots)
		}

		h.release("a")
		assert.Equal(t, outcomes{outcome.Succeeded}, h.await(long))
		assert.NotContains(t, h.awaitServing(1), old)
	})
}

func TestAProcessPastMaxMemoryGoesFirstIfItsSuccessorCannotStartBesideIt(t *testing.T) {
	t.Parallel()
	oneAndForked(t, func(t *testing.T, shape func(*config.Worker)) {
		h := start(t, shape, exclusiveApp(t), maxMemory(100*mib))
		old := h.awaitServing(1)[0]
		assert.Equal(t, outcome.Succeeded, h.run("Grows", "[100]").Outcome)
		require.Eventually(t, func() bool { return !process.Alive(old) }, patience, interval)
		assert.NotContains(t, h.awaitServing(1), old)
	})
}

func TestALeakNeverReachesTheContainersLimit(t *testing.T) {
	t.Parallel()
	const limit = 200 * mib
	for name, changes := range map[string][]func(*config.Worker){
		"one process": nil, "forked": {forks(2, 2)}, "with no room for a successor": {maxMemory(160 * mib)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, peak := startInContainer(t, limit, changes...)
			h.runAll(120, "Grows", "[3]")
			assert.Less(t, peak.Load(), int64(limit))
			assert.Greater(t, peak.Load(), int64(limit/2), "it used the memory that it has")
		})
	}
}

func TestALargeAppIsNotReplaced(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	processesApp(&h.cfg)
	maxMemory(10 * mib)(&h.cfg)
	var looks atomic.Int64
	h.gauge = func() memory.Usage {
		looks.Add(1)
		return memory.Usage{Used: 960 * mib, Limit: 1000 * mib}
	}
	require.NoError(t, h.boot())
	for looks.Load() < 20 {
		h.runAll(10, "Empty", "[]")
	}
	assert.Equal(t, 1, h.timesNoted("loaded"))
	assert.Empty(t, h.slotChanges())
}
