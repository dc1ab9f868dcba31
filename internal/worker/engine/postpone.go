package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// A job is postponed twice as long each time, since a halted rollout can leave it waiting for hours.
	firstPostponement = time.Second
	maxPostponements  = 5
	// orderedPause keeps a job that must stay first in its lane from being tried again without a break.
	orderedPause = 250 * time.Millisecond
)

// spare changes the decision on a failure that may be a revision's fault, and not the job's.
func (h *host) spare(job *handler.Job, report *format.Report) {
	settings := h.settings.Load()
	if settings == nil || settings.Rollout.Revision == "" {
		return
	}
	onTrial := h.identity.trial != ""
	// Once it has been promoted, the newest revision has the last word on a class.
	anotherMayKnow := onTrial || h.identity.revision != settings.Rollout.Revision
	switch {
	case anotherMayKnow && report.Failure.IsUnknownClass(job.Class):
		// As a retry, it runs none of the app's death hooks.
		delay := firstPostponement << min(job.Marks().Postponed, maxPostponements)
		report.Decision, report.Postponed = retry.Decision{Action: config.Retry, Backoff: delay}, true
	case onTrial && report.Action == config.Discard && !report.Exhausted && !report.OwnFault:
		report.Action, report.Reason = config.Dead, report.Reason+", but is kept since it failed on a revision on trial"
	}
}

// keepsBack reports whether a Postponed job is to stay a little longer. One whose order is kept cannot leave its lane to wait.
func (l *loop) keepsBack(job *handler.Job) bool {
	if l.lanes.layout == nil || job.Report.Backoff == 0 || !l.lanes.layout.KeepsOrder(&job.Job) {
		return false
	}
	job.Report.Backoff = 0
	time.AfterFunc(orderedPause, func() { l.host.Finish(job) })
	return true
}
