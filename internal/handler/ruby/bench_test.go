package ruby_test

import (
	"testing"

	"github.com/drover-queue/drover/internal/config"
	"github.com/drover-queue/drover/internal/handler"
)

// BenchmarkRunner is the handler's ceiling: it has no Redis between jobs.
func BenchmarkRunner(b *testing.B) {
	for _, c := range []struct{ name, class, noHooks string }{
		{"empty", "Empty", "1"}, {"failing", "Fails", "1"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.Setenv("NO_HOOKS", c.noHooks)
			h := start(b, func(cfg *config.Worker) { cfg.Concurrency = 25 })
			h.policy = config.Policy{}
			const lookAhead = 500
			var jobs []*handler.Job
			for range lookAhead {
				jobs = append(jobs, h.job(c.class, `["text"]`))
			}
			for b.Loop() {
				if len(jobs) > 0 && len(h.finished) == 0 {
					h.Submit(jobs)
					jobs = jobs[:0]
				}
				jobs = append(jobs, <-h.finished)
			}
		})
	}
}
