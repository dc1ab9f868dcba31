package native

import (
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// noJobs is the part of handler.Executor that is about the engine's jobs, of which a stock process gets none.
type noJobs struct{}

// Submit implements handler.Executor.
func (noJobs) Submit(jobs []*handler.Job) {
	for _, job := range jobs {
		job.Finish(outcome.Returned)
	}
}

// Recall implements handler.Executor.
func (noJobs) Recall(time.Time) {}

// Cancel implements handler.Executor.
func (noJobs) Cancel(string, *retry.Failure) {}

// Interrupt implements handler.Executor. The stock processes' jobs do not depend
// on this worker's lease, and Quiet has set their deadline.
func (noJobs) Interrupt() {}
