package sidekiq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

func TestAStockServerSharesAQueue(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := newSite(t, ruby)
		stock, drover := s.startStock(), s.startDrover()
		s.await(`Sidekiq::ProcessSet.new.size`, `2`)

		// Each has three threads, so six jobs run at once only if both take some.
		s.eval(`6.times { |i| push(Waits, "waits #{i}", "go") }`)
		s.await(`6.times.all? { |i| Sidekiq.redis { |redis| redis.lrange("trace:waits #{i}", 0, -1).include?("waiting") } }`, `true`)
		s.eval(`100.times { |i| push(Succeeds, "job #{i}") }; Sidekiq.redis { |redis| redis.set("go", 1) }`)
		s.awaitTrace("attempts", 106)

		// A job keeps its count as it fails under one, the other, and the first again.
		stock.stop()
		s.eval(`push(Patient, "relay")`)
		const relay = `Sidekiq::RetrySet.new.map { |job| job["retry_count"] }`
		s.await(relay, `[0]`)
		drover.stop()
		stock = s.startStock()
		s.eval(`Sidekiq::RetrySet.new.each(&:add_to_queue)`)
		s.await(relay, `[1]`)
		stock.stop()
		drover = s.startDrover()
		s.eval(`Sidekiq::RetrySet.new.each(&:add_to_queue)`)
		s.await(`Sidekiq::DeadSet.new.map { |job| job["retry_count"] }`, `[2]`)
		drover.stop()

		assert.Len(t, s.trace("attempts"), 109)
		s.expect(`stats = Sidekiq::Stats.new; [stats.processed, stats.failed]`, `[109, 3]`)
	})
}

func TestKillingTheRunnerLosesNoJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, testruby.Debian13())
	s.eval(`3000.times { |i| push(i % 1000 == 500 ? CrashesOnce : Counts, "job #{i}") }`)
	worker := s.startDrover(func(cfg *config.Worker) {
		cfg.Queue.StockPromotion = false
		cfg.Settings.Policy.Backoff = &config.Backoff{Constant: new(interval)}
	})
	s.await(`Sidekiq.redis { |redis| redis.hlen("counted") }`, `3000`)
	worker.stop()
	s.expect(`[Sidekiq::Queue.new.size, Sidekiq::RetrySet.new.size, Sidekiq::DeadSet.new.size]`, `[0, 0, 0]`)
	// Only the two jobs that run beside each crash may run again.
	s.expect(`Sidekiq.redis { |redis| redis.hvals("counted") }.sum(&:to_i) <= 3006`, `true`)
}

func TestSidekiqCronKeepsFiring(t *testing.T) {
	t.Parallel()
	s := newSite(t, testruby.Default())
	worker := s.startDrover(func(cfg *config.Worker) { cfg.Handler.Ruby.Require = "testdata/cron.rb" })
	s.awaitTrace("attempts", 2)
	worker.stop()
}

func TestHooksThatEndAJob(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := newSite(t, ruby)
		s.eval(`push(Killed, "killed"); push(Discarded, "discarded"); push(DiscardedWhenExhausted, "discarded late", retry: 0)`)
		s.eval(`push(Patient, "by rule"); push(Crashes, "crashed", retry: 0)`)
		s.eval(`Sidekiq.redis { |redis| redis.lpush("queue:default", '{"class":"NeverRetried","args":[],"jid":"class option"}') }`)
		worker := s.startDrover(func(cfg *config.Worker) {
			cfg.Concurrency = 1
			cfg.Settings.Policy.Rules = []config.Rule{{Classes: []string{"Patient"}, Errors: []string{"StandardError"}, Action: config.Discard}}
		})
		s.awaitTrace("attempts", 5)
		s.await(`Sidekiq::DeadSet.new.size`, `2`)
		worker.stop()

		s.expect(`leftovers.transform_values { |jobs| jobs.transform_values { |job| job["error_class"] } }`,
			`{"retry": {}, "dead": {"killed": "ArgumentError", "crashed": "Drover::Crashed"}}`)
		const hooks = `Sidekiq.redis { |redis| redis.lrange("trace:#{jid}", 0, -1) }.map { |event| event[/^(exhausted|death)/] }.compact`
		s.expect(`["killed", "discarded", "discarded late", "by rule", "crashed", "class option"].map { |jid| `+hooks+` }`,
			`[["exhausted", "death"], ["death"], ["death"], ["death"], ["exhausted", "death"], ["death"]]`)
	})
}

// Sidekiq 7.3 added iterable jobs. Before that, a job that outlasts the drain starts over.
func TestAStoppedJobResumesWithoutSpendingAnAttempt(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := newSite(t, ruby)
		iterable := s.sidekiqFrom("7.3")
		push, traced, events := `push(Waits, "long", "resume")`, "long", 4
		if iterable {
			push, traced, events = `push(Iterates, "long")`, "items", 2
		}
		s.eval(push)
		worker := s.startDrover(func(cfg *config.Worker) {
			if !iterable {
				cfg.DrainTimeout = interval
			}
		})
		s.awaitTrace(traced, events)
		worker.stop()
		s.expect(`Sidekiq::Queue.new.map { |job| [job.jid, job["retry_count"]] }`, `[["long", null]]`)

		s.eval(`Sidekiq.redis { |redis| redis.set("resume", 1) }`)
		worker = s.startDrover()
		s.awaitTrace("attempts", 2)
		worker.stop()
		s.expect(`[Sidekiq::Queue.new.size, Sidekiq::RetrySet.new.size]`, `[0, 0]`)
		if iterable {
			assert.Equal(t, []string{"1", "2", "3"}, s.trace("items"))
		}
	})
}
