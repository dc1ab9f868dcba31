package sidekiq_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

// observed runs testdata/server.rb, with these variables.
func observed(variables ...string) func(*config.Worker) {
	return func(cfg *config.Worker) {
		cfg.Queue.StockPromotion = false
		cfg.Handler.Ruby.Require = "testdata/server.rb"
		cfg.Handler.Ruby.Command = append(append([]string{"env"}, variables...), cfg.Handler.Ruby.Command...)
	}
}

func (s *server) awaitOutput(text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return strings.Contains(s.output(), text) }, patience, interval, text)
}

func TestTheAppFindsItselfInTheProcessList(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := newSite(t, ruby)
		s.eval(`push("LooksItselfUp", "me", "go")`)
		worker := s.startDrover(observed("BALLAST=1"))
		const listed = `process = Sidekiq::ProcessSet.new.to_a; work = Sidekiq::Workers.new.to_a; ` +
			`process.size == 1 && work.size == 1 && [*%w[identity hostname pid].map { |name| process[0][name] }, work[0][1], "default"]`
		s.awaitTrace("self", 1)
		s.await(listed, s.trace("self")[0])
		s.expect(`Sidekiq::ProcessSet.new.map { |p| [p.tag, p.labels, p["rss"] > 100 << 10] }`, `[["shop", ["blue", "drover"], true]]`)

		// The next runner takes the place of one that dies.
		s.eval(`Process.kill("KILL", Sidekiq::ProcessSet.new.first["pid"])`)
		s.awaitTrace("self", 2)
		s.await(listed, s.trace("self")[1])

		s.eval(`Sidekiq.redis { |redis| redis.set("go", 1) }; Sidekiq::ProcessSet.new.first.stop!`)
		worker.awaitExit()
		assert.Empty(t, s.redis.Client.SMembers(t.Context(), "processes").Val())
	})
}

func TestTheAppSeesTheQueuesListsAndKeepsItsOwn(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := newSite(t, ruby)
		for _, list := range []string{"eu_mail", "other", "alive", "files-pod-1"} {
			s.eval(`push(Succeeds, "` + list + `", queue: "` + list + `")`)
		}
		worker := s.startDrover(observed("HOSTNAME=pod-1"), func(cfg *config.Worker) {
			cfg.Queue.Lists = []config.List{{Name: "push", Weight: 2}, {Name: "eu_*"}}
			cfg.Settings.Paused = true
		})
		s.awaitTrace("attempts", 2)
		s.awaitTrace("heartbeat", 1)
		worker.stop()
		assert.Equal(t, []string{"push push eu_mail"}, s.trace("queues"))
		assert.ElementsMatch(t, []string{"alive", "files-pod-1"}, s.trace("attempts"), "the process's own lists are served while the Queue is paused")
	})
}

func TestGemsCanTellAJobsLastAttempt(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := newSite(t, ruby)
		s.eval(`push(Fails, "policy"); push(Fails, "own", retry: 1); push("Exits", "rule", retry: 9); push("FailsWithKeyError", "error")`)
		worker := s.startDrover(observed(), func(cfg *config.Worker) {
			cfg.Settings.Policy = config.Policy{
				Retries: config.Retries{MaxRetries: new(3), Backoff: &config.Backoff{Constant: new(interval)}},
				Rules: []config.Rule{
					{Classes: []string{"Exits"}, Retries: config.Retries{MaxRetries: new(1)}},
					{Errors: []string{"KeyError"}, Action: config.Dead},
				},
			}
		})
		s.await(`Sidekiq::DeadSet.new.size`, `4`)
		worker.stop()

		assert.Equal(t, []string{"3", "3", "3", "3"}, s.trace("retry policy"))
		assert.Equal(t, []string{"1", "1"}, s.trace("retry own"))
		assert.Equal(t, []string{"1", "1"}, s.trace("retry rule"))
		assert.ElementsMatch(t, []string{"policy", "own", "rule", "error"}, s.trace("reported"))
		s.expect(`Sidekiq::DeadSet.new.to_h { |job| [job.jid, job["retry"]] }`, `{"policy": true, "own": 1, "rule": 9, "error": true}`)
		assert.NotContains(t, worker.output(), "job failed", "the app logs its own failures")
	})
}

func TestMiddlewareCanRescueATimeout(t *testing.T) {
	t.Parallel()
	s := newSite(t, testruby.Debian13())
	s.eval(`push("Hangs", "job", retry: 0); push(Succeeds, "middleware", retry: 0, hang_in_middleware: true)`)
	s.startDrover(observed(), func(cfg *config.Worker) { cfg.JobTimeout = time.Second })
	s.await(`Sidekiq::DeadSet.new.map { |job| job["error_class"] }`, `["Drover::Timeout","Drover::Timeout"]`)
	for _, jid := range []string{"job", "middleware"} {
		assert.Equal(t, []string{"Drover::TimedOut"}, s.trace("rescued "+jid))
		assert.Contains(t, s.trace(jid), "error handler Drover::Timeout Job raised exception")
	}
}

func TestSignalsMeanWhatTheyDoToSidekiq(t *testing.T) {
	t.Parallel()
	s := newSite(t, testruby.Debian13())
	s.eval(`push("RunsUntilShutdown", "long")`)
	worker := s.startDrover(observed("VERBOSE=1"), func(cfg *config.Worker) { cfg.DrainTimeout = time.Hour })
	s.awaitTrace("looping", 1)

	require.NoError(t, worker.cmd.Process.Signal(syscall.SIGTTIN))
	worker.awaitOutput("Thread TID-")

	require.NoError(t, worker.cmd.Process.Signal(syscall.SIGTSTP))
	s.await(`Sidekiq::ProcessSet.new.map(&:stopping?)`, `[true]`)
	s.awaitTrace("process", 4)
	assert.Empty(t, s.trace("attempts"), "being quiet is no shutdown")

	require.NoError(t, worker.cmd.Process.Signal(syscall.SIGHUP))
	worker.awaitExit()
	assert.Equal(t, []string{"long"}, s.trace("attempts"))
	assert.Equal(t, []string{"shutdown second", "shutdown first"}, s.trace("process")[4:])
}

func TestWithoutPromotionEveryListedProcessPolls(t *testing.T) {
	t.Parallel()
	s := newSite(t, testruby.Default())
	s.eval(`push(Succeeds, "other handler", queue: "commands")`)
	s.startDrover(func(cfg *config.Worker) {
		cfg.Queue.Name, cfg.Queue.Lists = "shop/commands", []config.List{{Name: "commands"}}
		cfg.Handler = config.Handler{Exec: &config.Command{Command: []string{"true"}}}
	})
	s.await(`stats = Sidekiq::Stats.new; [stats.processed, stats.processes_size]`, `[1,0]`)

	s.eval(`Sidekiq.redis { |redis| redis.zadd("schedule", 1, '{"class":"Succeeds","args":[],"jid":"due","queue":"default"}') }`)
	s.startDrover(func(cfg *config.Worker) { cfg.Handler.Ruby.Require = "testdata/promoter.rb" })
	s.awaitTrace("attempts", 1)
	assert.Equal(t, []string{"own"}, s.trace("promoter"))
}
