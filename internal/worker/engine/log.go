package engine

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func (l *loop) logEnd(job *handler.Job) {
	enabled := func(level slog.Level) bool { return l.log.Enabled(context.Background(), level) }
	switch kind := job.Outcome; {
	case kind == outcome.Succeeded && enabled(slog.LevelDebug):
		l.log.Debug("job done", append(describe(job), "took", job.Took.String())...)
	case kind == outcome.Unreadable:
		l.log.Error("payload set aside in the dead set", "list", job.List, "bytes", len(job.Payload), "error", job.Report.Failure.Message)
	case kind == outcome.Crashed:
		l.log.Warn("job returned after a crash", append(describe(job), "crashes", job.Marks().Crashes+1)...)
	case (kind == outcome.Failed || kind == outcome.Rescued) && enabled(slog.LevelWarn) && (!job.Logged || enabled(slog.LevelDebug)):
		report := job.Report
		attrs := append(describe(job),
			"error_class", forLog(report.Failure.Class), "error", forLog(report.Failure.Message), "outcome", labelOf(job).String())
		switch {
		case kind == outcome.Rescued:
			attrs = append(attrs, "reason", "the app rescued the error")
		case report.Action == config.Retry:
			attrs = append(attrs, "reason", report.Reason, "retry_in", report.Delay().Round(time.Millisecond).String())
		default:
			attrs = append(attrs, "reason", report.Reason)
		}
		l.log.Warn("job failed", attrs...)
	}
}

func describe(job *handler.Job) []any {
	return append(make([]any, 0, 16), "class", forLog(job.Class), "id", forLog(job.ID), "attempt", job.Attempt())
}

// forLog copies a short part of a job's text, so that a line in the log's queue keeps no payload alive.
func forLog(value string) string { return strings.Clone(text.Cut(value, 2000)) }
