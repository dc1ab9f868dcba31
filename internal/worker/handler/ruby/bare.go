package ruby

import "github.com/drover-queue/drover/internal/core/format"

// complete gives a bare job the payload that the runner has sent in parts, so that
// the policy sees the class's options, and any worker can run the job's retries.
func (r *runner) complete(t *task) {
	completed := format.Job{Payload: string(t.parts), List: t.job.List}
	t.parts = nil
	// A payload that has grown past the limit stays bare, and is completed for each run.
	if format.For(r.d.cfg.Queue.Keyspace).Parse(&completed, r.d.cfg.Queue.ClassPath) != nil {
		return
	}
	r.sent.mu.Lock()
	defer r.sent.mu.Unlock()
	t.job.Job = completed
}
