package ruby_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestAnUnknownClassIsToldFromOtherErrors(t *testing.T) {
	t.Parallel()
	for _, h := range []*harness{start(t), start(t, resque)} {
		for _, class := range []string{"Fresh", "Fresh::Nested", "Kernel::Fresh"} {
			failure := h.run(class, "[]").Report.Failure
			assert.True(t, failure.IsUnknownClass(class), failure.Error())
			assert.False(t, failure.IsUnknownClass("Freshly"), "the job's own code may name what is missing")
		}
	}
	h := start(t, func(cfg *config.Worker) { cfg.Handler.Ruby = &config.Ruby{Require: "testdata/active_job_app.rb"} })
	failure := h.run("ActiveJob::QueueAdapters::SidekiqAdapter::JobWrapper", `[{"job_class":"FreshJob","job_id":"1","arguments":[]}]`).Report.Failure
	assert.True(t, failure.IsUnknownClass("FreshJob"), failure.Error())
}
