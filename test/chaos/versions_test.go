package chaos_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// releasedCommit is release 0.1.0. An upgrade rolls no pod, so its workers share a Redis with today's.
const releasedCommit = "e85c51f"

var releasedFormats = []config.Format{config.Sidekiq, config.Resque}

func TestMixedVersions(t *testing.T) {
	t.Parallel()
	released := buildReleasedWorker(t)
	mixed := func(play scenario) scenario {
		return func(r *rig) {
			r.alternateWith(released)
			r.startRedis()
			play(r)
		}
	}
	runInFormats(t, releasedFormats, map[string]scenario{
		"kills":              mixed(killBothVersions),
		"limits and breaker": mixed(limitBothVersions),
		"later settings":     mixed(outdateReleasedWorker),
	})
}

// buildReleasedWorker builds today's ./worker against the released library.
func buildReleasedWorker(t *testing.T) string {
	dir := t.TempDir()
	execute := func(dir string, input []byte, argv ...string) []byte {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(input), &stderr
		output, err := cmd.Output()
		require.NoError(t, err, "this test builds a worker from commit %s, which a shallow clone lacks (git fetch --unshallow)\n%q: %s", releasedCommit, argv, &stderr)
		return output
	}
	execute(dir, execute("../..", nil, "git", "archive", releasedCommit, "go.mod", "go.sum", "internal", "worker"), "tar", "-x")
	for _, name := range []string{"ledger", "worker"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, "test/chaos", name), os.DirFS(name)))
	}
	noWorkflows := "package main\n\nfunc handleWorkflows(any, string) error { return nil }\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "test/chaos/worker/workflows.go"), []byte(noWorkflows), 0o600))
	execute(dir, nil, "go", "build", "-o", "released", "./test/chaos/worker")
	return filepath.Join(dir, "released")
}

func isReleased(workerNumber int) bool { return workerNumber%2 == 0 }

// alternateWith makes every other worker the released one, starting with the first.
func (r *rig) alternateWith(released string) {
	// Each worker publishes the settings that it knows, and the released one knows none about finished jobs.
	r.settings.KeepFinished = ""
	current := r.command
	r.command = func(w *worker, cfg *config.Worker) []string {
		if isReleased(w.number) {
			return r.ledgerWorker(released)(w, cfg)
		}
		return current(w, cfg)
	}
}

// startsByVersion counts the runs of released workers, and of today's.
func (r *rig) startsByVersion() (released, current int) {
	for _, entry := range r.entries() {
		switch {
		case entry.Event != ledger.Started:
		case isReleased(int(entry.Worker)):
			released++
		default:
			current++
		}
	}
	return released, current
}

// killBothVersions kills the older of two workers each time, so that each version has to recover the other.
func killBothVersions(r *rig) {
	r.startFleet(2)
	r.startLoad(trickle)
	for victim := range 4 {
		w := r.fleet[victim]
		r.until(w.name()+" is busy", func() bool {
			inFlight, _, _ := r.holdings(w)
			return len(inFlight) > 0
		})
		r.note("kill")
		w.afflicted.Store(true)
		w.signal(syscall.SIGKILL)
		<-w.exited
		r.until("the other worker recovers its jobs", func() bool { return !r.ageLease(w) })
		r.startFleet(2)
		r.awaitWork()
	}
	r.stopLoad()
	released, current := r.startsByVersion()
	assert.Positive(r, min(released, current), "each version has run jobs")
}

// limitBothVersions has them share limits, and a breaker that the planned failures keep opening.
func limitBothVersions(r *rig) {
	r.settings.Limits = config.Limits{Concurrency: 8, Rate: config.Rate{Jobs: 100, Per: time.Second}}
	r.settings.Policy.Breaker = config.Breaker{FailurePercent: 30, MinJobs: 4, Window: 300 * time.Millisecond, OpenFor: pollEvery}
	r.expectLimits(r.settings.Limits)
	r.push(slices.Repeat([]ledger.Plan{{Millis: 20, Failures: 1}}, 12)...)
	killBothVersions(r)
}

// outdateReleasedWorker turns on a setting that the released worker would ignore.
func outdateReleasedWorker(r *rig) {
	r.cfg.Settings = nil
	require.NoError(r, r.queue.Publish(r.Context(), *r.settings))
	r.startFleet(1)
	r.push(ledger.Plan{})
	r.awaitEmpty()

	r.settings.Policy.DeadJobs.MaxJobs = 50_000
	require.NoError(r, r.queue.Publish(r.Context(), *r.settings))
	r.push(make([]ledger.Plan, 20)...)
	leases, err := r.leases(r.fleet[0])
	require.NoError(r, err)
	exchanges := func() int {
		number, _ := r.redis().HGet(r.Context(), r.queue.RecordKey(workerID(leases[0])), "exchange").Int() // The wait fails without it.
		return number
	}
	before := exchanges()
	r.until("the released worker has asked for jobs a few times", func() bool { return exchanges() >= before+3 })

	r.spawn()
	r.awaitEmpty()
	released, current := r.startsByVersion()
	assert.Equal(r, []int{1, 20}, []int{released, current})
}
