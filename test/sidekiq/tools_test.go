package sidekiq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/testing/testruby"
)

// busySite has a Drover worker with a job in every state.
func busySite(t *testing.T, ruby testruby.Ruby) (*site, *server) {
	s := newSite(t, ruby)
	s.eval(`push(Succeeds, "done"); push(Waits, "running", "go"); push(Succeeds, "waiting", queue: "unserved")`)
	s.eval(`push(Patient, "retrying", backtrace: true); push(Fails, "dead", retry: 0, backtrace: true)`)
	s.eval(`push(Succeeds, "scheduled", at: Time.now.to_f + 3600)`)
	worker := s.startDrover()
	s.await(`stats = Sidekiq::Stats.new; [stats.processed, stats.failed, stats.workers_size]`, `[3,2,1]`)
	return s, worker
}

func TestTheAPIShowsOurWork(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s, worker := busySite(t, ruby)

		s.expect(`%i[enqueued scheduled_size retry_size dead_size processes_size].map { |n| Sidekiq::Stats.new.send(n) }`, `[1,1,1,1,1]`)
		s.expect(`Sidekiq::Stats::History.new(2).processed.values.sum`, `3`)
		s.expect(`Sidekiq::ProcessSet.new.map { |p| [p["concurrency"], p["busy"], p["queues"], p.tag, p.labels, p.stopping?] }`,
			`[[3, 1, ["default", "low"], "shop/mail", ["drover"], false]]`)
		s.expect(`Sidekiq::ProcessSet.new.map { |p| [p["beat"], p["started_at"]].all? { |t| (Time.now.to_f - t).abs < 600 } }`, `[true]`)
		s.expect(`Sidekiq::Workers.new.map { |_, _, w| w.respond_to?(:job) ? [w.queue, w.job.jid] : [w["queue"], Sidekiq::JobRecord.new(w["payload"]).jid] }`,
			`[["default", "running"]]`)
		s.expect(`Sidekiq::RetrySet.new.map { |j| [j.jid, j.klass, j["retry_count"], j["error_class"], j["error_message"], ((j.at - Time.now) / 1000).round] }`,
			`[["retrying", "Patient", 0, "ArgumentError", "no <b>good</b> é", 1]]`)
		s.expect(`Sidekiq::DeadSet.new.map { |j| [j.jid, j.error_backtrace.first.include?("app.rb")] }`, `[["dead", true]]`)

		s.eval(`Sidekiq.redis { |redis| redis.set("go", 1) }`)
		worker.stop()
		s.expect(`[Sidekiq::ProcessSet.new.size, Sidekiq::Workers.new.size, Sidekiq::Stats.new.processed]`, `[0, 0, 4]`)
	})
}

func TestWebPagesAndButtons(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s, worker := busySite(t, ruby)

		pages := map[string][]string{
			`"/"`:                {"Processed"},
			`"/busy"`:            {"shop/mail", "drover", "Waits", "default, low"},
			`"/queues"`:          {"unserved"},
			`"/queues/unserved"`: {"Succeeds"},
			`"/retries"`:         {"Patient", "ArgumentError", "no &lt;b&gt;good"},
			`detail("/retries")`: {"retrying", "app.rb"},
			`"/scheduled"`:       {"Succeeds"},
			`"/morgue"`:          {"Fails", "ArgumentError"},
			`detail("/morgue")`:  {"dead", "app.rb"},
		}
		if s.sidekiqFrom("7.0") {
			s.await(`page("/metrics").include?("Succeeds")`, `true`)
			s.expect(`Sidekiq::Metrics::Query.new.top_jobs.job_results.transform_values { |r| r.totals.values_at("p", "f") }`,
				`{"Succeeds": [1, 0], "Patient": [1, 1], "Fails": [1, 1]}`)
			s.expect(`Sidekiq::Metrics::Query.new.for_job("Succeeds").job_results["Succeeds"].hist.values.flatten.sum`, `1`)
			pages[`"/metrics/Succeeds"`] = []string{"Succeeds", "canvas"}
		}
		for path, texts := range pages {
			html := s.eval("page(" + path + ")")
			for _, text := range texts {
				assert.Contains(t, html, text, path)
			}
		}

		s.eval(`press(detail("/retries"), "retry"); press(detail("/morgue"), "retry")`)
		s.awaitTrace("attempts", 5)
		s.await(`[Sidekiq::RetrySet.new, Sidekiq::DeadSet.new].map { |set| set.map { |job| job["retry_count"] } }`, `[[0],[0]]`)
		assert.Contains(t, s.eval(`page(detail("/retries"))`), "ArgumentError")

		s.eval(`press("/busy", "quiet")`)
		s.await(`Sidekiq::ProcessSet.new.map(&:stopping?)`, `[true]`)
		s.awaitTrace("process", 4)
		s.eval(`push(Succeeds, "too late"); Sidekiq.redis { |redis| redis.set("go", 1) }`)
		s.awaitTrace("attempts", 6)

		s.eval(`press("/busy", "stop")`)
		worker.awaitExit()
		s.expect(`[Sidekiq::Queue.new.map(&:jid), Sidekiq::ProcessSet.new.size]`, `[["too late"], 0]`)
	})
}
