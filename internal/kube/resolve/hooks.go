package resolve

import "github.com/drover-queue/drover/api/v1alpha1"

// NoHooks reports whether q's handler has no way to tell the app that a job has died.
func NoHooks(q *v1alpha1.Queue) bool {
	h := q.Spec.Worker.Handler
	return h.Exec != nil || h.HTTP != nil || h.Go != nil || h.Native != nil
}
