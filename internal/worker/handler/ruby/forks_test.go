package ruby_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

func processesApp(cfg *config.Worker) { cfg.Handler.Ruby.Require = "testdata/processes.rb" }

func forks(least, most int) func(*config.Worker) {
	return func(cfg *config.Worker) { cfg.Handler.Ruby.Processes = config.Processes{Min: least, Max: most} }
}

func (h *harness) pids(state capacity.ProcessState) (pids []int) {
	for _, p := range h.Executor.(handler.ProcessLister).Processes() {
		if p.State == state {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// awaitServing waits until there are that many runners, all of them serving.
func (h *harness) awaitServing(count int) (pids []int) {
	h.t.Helper()
	require.Eventually(h.t, func() bool {
		_, existing := h.Executor.(handler.Forking).ProcessCount()
		pids = h.pids(capacity.Serving)
		return len(pids) == count && existing == count && h.slots() == capacity.Slots{Usable: count * h.cfg.Concurrency}
	}, patience, interval)
	return pids
}

func (h *harness) setCount(count int) { h.Executor.(handler.Forking).SetProcessCount(count) }

func (h *harness) send(class, args string) *handler.Job {
	job := h.job(class, args)
	h.Submit([]*handler.Job{job})
	return job
}

// hold starts a job that runs until its key is released, and returns its process too.
func (h *harness) hold(key string) (job *handler.Job, pid int) {
	h.t.Helper()
	job = h.send("Holds", `["`+key+`"]`)
	require.Eventually(h.t, func() bool {
		for _, note := range h.notes() {
			if text, found := strings.CutPrefix(note, "holding "+key+" "); found {
				pid, _ = strconv.Atoi(text)
			}
		}
		return pid != 0
	}, patience, interval)
	return job, pid
}

func (h *harness) timesNoted(note string) int {
	return len(slices.DeleteFunc(h.notes(), func(other string) bool { return other != note }))
}

func TestACrashCostsOneForkAndOnlyItsJobs(t *testing.T) {
	t.Parallel()
	forEachServer(t, func(t *testing.T, server func(*config.Worker)) {
		h := start(t, server, processesApp, forks(2, 2))
		before := h.awaitServing(2)
		victim, first := h.hold("a")
		bystander, second := h.hold("b")
		require.ElementsMatch(t, before, []int{first, second}, "each process gets a job before either gets two")

		assert.Equal(t, outcomes{outcome.Crashed, outcome.Crashed}, h.await(victim, h.send("Exits", "[]")))
		assert.Contains(t, h.slotChanges(), capacity.Slots{Usable: 2, Cause: capacity.Restarting, Detail: "the Ruby runner died, and another is booting"})
		after := h.awaitServing(2)
		assert.Contains(t, after, second)
		assert.NotContains(t, after, first)
		h.release("b")
		assert.Equal(t, outcomes{outcome.Succeeded}, h.await(bystander))
		assert.Equal(t, 1, h.timesNoted("loaded"))
	})
}

func TestEachForkIsASidekiqServerOfItsOwn(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		processesApp(&h.cfg)
		forks(3, 3)(&h.cfg)
		require.NoError(t, h.boot())
		pids := h.awaitServing(3)
		parent := h.pids(capacity.Parent)[0]
		listings := h.Executor.(handler.AppServer).Listings()
		require.Len(t, listings, 3)
		for i, listing := range listings {
			assert.Contains(t, listing.ID, fmt.Sprintf(":%d:", pids[i]))
		}

		require.NoError(t, h.Close())
		for _, event := range []string{"startup", "quiet", "shutdown"} {
			assert.Equal(t, 3, h.timesNoted(event))
			for _, pid := range pids {
				assert.Equal(t, 1, h.timesNoted(fmt.Sprint(event, " ", pid)))
			}
		}
		assert.False(t, slices.ContainsFunc(append(pids, parent), process.Alive))
	})
}

func TestShrinkingCutsNoJobAndCanBeUndone(t *testing.T) {
	t.Parallel()
	h := start(t, processesApp, forks(1, 3), func(cfg *config.Worker) { cfg.DrainTimeout = time.Millisecond })
	h.setCount(99)
	h.awaitServing(3)
	a, first := h.hold("a")
	b, second := h.hold("b")

	h.setCount(0)
	h.awaitSlots(capacity.Slots{Usable: 3})
	require.Eventually(t, func() bool {
		wanted, existing := h.Executor.(handler.Forking).ProcessCount()
		return wanted == 1 && existing == 2
	}, patience, interval, "the idle one goes, and a busy one stays for its job")
	assert.Equal(t, []int{first}, h.pids(capacity.Finishing))

	h.setCount(2)
	assert.Equal(t, []int{first, second}, h.awaitServing(2))
	h.setCount(1)
	h.release("a")
	h.release("b")
	assert.Equal(t, outcomes{outcome.Succeeded, outcome.Succeeded}, h.await(a, b))
	h.awaitServing(1)
	for _, slots := range h.slotChanges() {
		assert.Empty(t, slots.Cause)
	}
}

func TestAForkThatTimedOutSharesItsSlotsWithItsSuccessor(t *testing.T) {
	t.Parallel()
	h := start(t, processesApp, forks(1, 1))
	bystander, old := h.hold("a")
	late := h.job("Holds", `["never"]`)
	late.Timeout = 100 * time.Millisecond
	h.Submit([]*handler.Job{late})
	require.Equal(t, outcomes{outcome.Failed}, h.await(late))
	assert.Equal(t, retry.ClassTimeout, late.Report.Failure.Class)

	h.awaitSlots(capacity.Slots{Usable: 2})
	next, successor := h.hold("b")
	assert.NotEqual(t, old, successor)
	ahead := h.send("Empty", "[]")
	h.Recall(time.Now().Add(time.Second))
	assert.Equal(t, outcomes{outcome.Returned}, h.await(ahead))
	h.release("a")
	h.release("b")
	assert.Equal(t, outcomes{outcome.Succeeded, outcome.Succeeded}, h.await(bystander, next))
	assert.Equal(t, []int{successor}, h.awaitServing(1))
}

func TestForksOutliveTheirParent(t *testing.T) {
	t.Parallel()
	h := start(t, processesApp, forks(2, 2))
	h.awaitServing(2)
	a, first := h.hold("a")
	b, _ := h.hold("b")
	require.NoError(t, syscall.Kill(h.pids(capacity.Parent)[0], syscall.SIGKILL))
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))

	assert.Equal(t, outcomes{outcome.Crashed}, h.await(a))
	assert.NotContains(t, h.awaitServing(2), first)
	assert.Equal(t, 2, h.timesNoted("loaded"))
	h.release("b")
	assert.Equal(t, outcomes{outcome.Succeeded}, h.await(b))
}

func TestAForkThatCannotStartFailsTheBoot(t *testing.T) {
	t.Parallel()
	for name, app := range map[string]string{
		"parent": `abort "no database"`,
		"fork":   `Sidekiq.configure_server { |config| config.on(:startup) { abort "no database" } }`,
	} {
		h := prepare(t)
		forks(3, 3)(&h.cfg)
		h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", app)
		assert.ErrorContains(t, h.boot(), "no database", name)
	}
}

func TestForksCannotUseAConnectionThatTheAppOpenedAsItLoaded(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		forks(1, 1)(&h.cfg)
		h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `
			require "./testdata/processes"
			address = URI("`+h.cfg.Redis.URL+`")
			RAW = TCPSocket.new(address.host, address.port)
			job(:Reads) { GC.start; note RAW.gets.inspect }`)
		require.NoError(t, h.boot())
		assert.Equal(t, outcome.Succeeded, h.run("Reads", "[]").Outcome)
		assert.Contains(t, h.notes(), "nil")
	})
}

// exclusiveApp has a :startup hook that only one runner at a time gets through, like one that binds a fixed port.
func exclusiveApp(t *testing.T) func(*config.Worker) {
	return func(cfg *config.Worker) {
		cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `
			require "./testdata/processes"
			Sidekiq.configure_server do |config|
			  config.on(:startup) { ($lock = File.open(__FILE__)).flock(File::LOCK_EX | File::LOCK_NB) or raise "in use" }
			end`)
	}
}

func TestForksThatCannotStartBesideAnotherLetTheFleetGrow(t *testing.T) {
	t.Parallel()
	h := start(t, exclusiveApp(t), forks(1, 4))
	only := h.awaitServing(1)
	h.setCount(4)
	h.awaitSlots(capacity.Slots{Usable: 2, Cause: capacity.Restarting})
	h.setCount(1)
	assert.Equal(t, only, h.awaitServing(1))
	for _, slots := range h.slotChanges() {
		assert.False(t, slots.Cause.Shared(), slots)
	}
}

func TestAParentThatDiesBeforeItForksIsNoFailedBoot(t *testing.T) {
	t.Parallel()
	h := start(t, processesApp, forks(1, 3))
	only, parent := h.awaitServing(1), h.pids(capacity.Parent)[0]
	awaitCount := func(wanted, existing int) {
		require.Eventually(t, func() bool {
			w, e := h.Executor.(handler.Forking).ProcessCount()
			return w == wanted && e == existing
		}, patience, interval)
	}
	require.NoError(t, syscall.Kill(parent, syscall.SIGSTOP))
	h.setCount(3)
	awaitCount(3, 3)
	h.setCount(2)
	awaitCount(2, 3)
	assert.Equal(t, only, h.pids(capacity.Serving), "one that has yet to start goes first")

	require.NoError(t, syscall.Kill(parent, syscall.SIGKILL))
	assert.Contains(t, h.awaitServing(2), only[0])
	assert.Contains(t, h.slotChanges(), capacity.Slots{Usable: 2, Cause: capacity.Restarting, Detail: "the parent of the Ruby runners died, and another is booting"})
	for _, slots := range h.slotChanges() {
		assert.False(t, slots.Cause.Shared(), slots)
	}
}

func TestWhatTheAppBufferedAsItLoadedIsWrittenOnce(t *testing.T) {
	t.Parallel()
	written := writeFile(t, "written", "")
	h := start(t, forks(2, 2), func(cfg *config.Worker) {
		cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `
			require "./testdata/processes"
			OPEN = [File.allocate, File.open(__FILE__), File.open(__FILE__).tap(&:close), File.open("`+written+`", "a") << "loaded"]`)
	})
	h.awaitServing(2)
	require.NoError(t, h.Close())
	text, err := os.ReadFile(written)
	require.NoError(t, err)
	assert.Equal(t, "loaded", string(text))
}
