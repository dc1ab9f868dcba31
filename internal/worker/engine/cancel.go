package engine

import (
	"slices"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// stopCancelled passes on the requests that are new. A job need only come to an end,
// since Redis then refuses any outcome that would let it run again.
func (l *loop) stopCancelled(reply *exchange.Reply) {
	known := l.cancels
	l.cancels = reply.Cancels
	l.outbox.due = append(l.outbox.due, reply.Replaced...)
	for tag, request := range reply.Cancels {
		if _, heard := known[tag]; heard {
			continue
		}
		l.executor.Cancel(tag, retry.Cancelled(request.By))
		if l.suspects.has(tag) {
			l.deferSuspects(l.suspects.removeUnstarted())
		}
	}
}

func (s *suspects) has(tag string) bool {
	return s.next != nil && s.next.job.Tag == tag || slices.ContainsFunc(s.waiting, func(w suspect) bool { return w.job.Tag == tag })
}

func (l *loop) isAskedToCancel(job *handler.Job) bool {
	_, asked := l.cancels[job.Tag]
	return asked
}

// endsCancelled reports whether a job that has ended here is to be kept as cancelled. Such a job says nothing of the app's health.
func (l *loop) endsCancelled(job *handler.Job, end *outcome.Outcome) bool {
	ending := end.Ending()
	return ending == outcome.EndedCancelled || ending == "" && l.isAskedToCancel(job)
}

func (l *loop) countCancelled(job *handler.Job, end *outcome.Outcome) {
	l.meters.Count(metrics.Cancelled)
	// The change that replaces any other outcome counts its job itself.
	if end.Ending() == outcome.EndedCancelled {
		l.outbox.totals.Cancelled++
	}
	l.log.Info("job cancelled", append(describe(job), "by", forLog(l.cancels[job.Tag].By))...)
}
