package format_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/worker/handler/native"
)

func (r *rig) supervisor(command ...string) (*native.Supervisor, error) {
	r.cfg.Handler.Native = &config.Command{Command: command}
	return native.NewSupervisor(r.cfg, "", r.log)
}

// queueWork is behind a shell that passes on no signal.
func (r *rig) queueWork(options string) *native.Supervisor {
	script := strings.Join(r.app.PHP, " ") + " " + filepath.Join(r.app.Dir, "artisan") + " queue:work --sleep=1 " + options + ` "$@"; exit $?`
	supervisor, err := r.supervisor("sh", "-c", script, "sh")
	require.NoError(r, err)
	return supervisor
}

// Horizon issue 1432.
func TestNativeCountsItsJobsAndLetsThemFinish(t *testing.T) {
	r := newRig(t)
	gate := filepath.Join(t.TempDir(), "gate")
	r.app.Eval(t, `foreach (['a', 'b', 'c'] as $name) Queue::pushOn('{low}', new Script($name, 'while (!file_exists("`+gate+`")) usleep(20000); note("done");'));`)
	supervisor := r.queueWork("")
	stop := r.start(supervisor)
	r.until("the pod is seen at work", func() bool {
		sample := r.sample()
		return sample.WithReservedInFlight(r.cfg.Concurrency).Running() == 2 && len(r.app.Notes()) == 2
	})

	var stopping sync.WaitGroup
	stopping.Go(stop)
	supervisor.Quiet()
	r.app.Eval(t, `sleep(1);`)
	select {
	case <-supervisor.Done():
		t.Fatal("the drain did not wait")
	default:
	}
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	stopping.Wait()
	assert.ElementsMatch(t, []string{"a run 1", "b run 1", "done", "done"}, r.app.Notes())
	assert.Equal(t, []int{1, 0}, []int{r.sample().Backlog, r.sample().Reserved})
}

func TestNativeStartsAWorkerAgainThatExitsByDesign(t *testing.T) {
	r := newRig(t)
	r.cfg.Concurrency = 1
	r.app.Eval(t, `dispatch(new Script('a')); dispatch(new Script('slow', 'sleep(60);', ['timeout' => 1])); dispatch(new Script('b'));`)
	r.start(r.queueWork("--max-jobs=1"))
	r.untilNoted("b run 1")
	assert.True(t, slices.ContainsFunc(r.app.Notes(), func(note string) bool { return strings.HasPrefix(note, "slow failed") }))
}

func TestNativeRefusesWhatCannotWork(t *testing.T) {
	r := newRig(t)
	for want, command := range map[string][]string{
		"remove --queue=a": {"php", "artisan", "queue:work", "--queue=a"},
		"artisan horizon":  {"php", "artisan", "horizon"},
		"a shell would":    {"sh", "-c", "php artisan queue:work"},
	} {
		_, err := r.supervisor(command...)
		assert.ErrorContains(t, err, want)
	}
	supervisor, err := r.supervisor("false")
	require.NoError(t, err)
	_, err = supervisor.Start(t.Context(), nil)
	assert.ErrorContains(t, err, "exit status 1")
}

func TestTheJobsThatStockWorkersHaveTakenCountAsProgress(t *testing.T) {
	r := newRig(t)
	r.cfg.Handler.Native = &config.Command{}
	var ahead time.Duration
	record := func() int64 {
		ahead += patience
		sample := r.sample()
		sample.At, sample.Present = sample.At.Add(ahead), []health.Worker{{Name: "pod"}}
		require.NoError(t, new(sampling.Recorder).Record(t.Context(), r.queue, r.cfg, config.Settings{}, sample))
		return r.sample().Finished
	}
	r.app.Eval(t, `foreach (range(1, 5) as $i) dispatch(new Nothing);`)
	assert.Zero(t, record())
	r.app.Eval(t, `foreach (range(1, 3) as $i) { Queue::pop()->delete(); dispatch(new Nothing); }`)
	assert.EqualValues(t, 3, record())
}
