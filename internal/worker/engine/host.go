package engine

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const smallPayload = 64 << 10

// host is the part of the engine that other goroutines may touch.
type host struct {
	identity identity
	format   format.Format
	// retries is the app's limit, or else the format's. It is fixed before the first job.
	retries int
	session *exchange.Session
	log     *slog.Logger

	// settings is nil until Redis has supplied them.
	settings atomic.Pointer[config.Settings]
	// slots is what the handler last said of itself.
	slots     atomic.Pointer[capacity.Slots]
	ready     atomic.Bool
	processes processes
	// stockPaused mirrors the key by which Resque pauses every worker.
	stockPaused atomic.Bool
	aborted     chan error
	// changed wakes the loop.
	changed chan struct{}

	mu       sync.Mutex
	finished []*handler.Job
	// wakeAt is how many finished jobs are worth waking the loop for. With wakeAtFailure, so is one failure.
	wakeAt        int
	wakeAtFailure bool
}

func newHost(f format.Format, session *exchange.Session, concurrency int, log *slog.Logger) *host {
	h := &host{
		identity: identityFromEnv(), format: f, retries: f.Defaults().Retries, session: session, log: log,
		aborted: make(chan error, 1), changed: make(chan struct{}, 1),
	}
	h.slots.Store(&capacity.Slots{Usable: concurrency})
	return h
}

var noPolicy config.Policy

// Policy implements handler.Host.
func (h *host) Policy() *config.Policy {
	if settings := h.settings.Load(); settings != nil {
		return &settings.Policy
	}
	return &noPolicy
}

func (h *host) hasBreaker() bool { return h.Policy().Breaker.FailurePercent > 0 }

// Decide implements handler.Host. Times are Redis's, so a skewed clock here moves no retry.
func (h *host) Decide(job *handler.Job, failure retry.Failure) *format.Report {
	skew := h.session.Skew()
	var started time.Time
	if !failure.Unrun && !job.Started.IsZero() {
		started = job.Started.Add(skew)
	}
	decider := outcome.Decider{Format: h.format, Policy: h.Policy(), Retries: h.retries, Worker: h.session.Process()}
	report := decider.Decide(&job.Job, failure, started, time.Now().Add(skew))
	h.spare(job, report)
	return report
}

// SetSlots implements handler.Host.
func (h *host) SetSlots(slots capacity.Slots) {
	before := h.slots.Swap(&slots)
	switch slots.Cause {
	case before.Cause:
	case "":
		h.log.Info("the handler can use all its slots again")
	default:
		h.log.Warn("the handler cannot use all its slots", "usable", slots.Usable, "cause", slots.Cause, "detail", slots.Detail)
	}
	h.wake()
}

// Abort implements handler.Host. The first error counts.
func (h *host) Abort(err error) {
	select {
	case h.aborted <- err:
	default:
	}
}

// Finish implements handler.Host.
func (h *host) Finish(job *handler.Job) {
	if job.Outcome == outcome.Failed && job.Report.Postponed {
		job.Outcome = outcome.Postponed
	}
	// A failure's change is worth building here, beside the loop, unless the copy would be large.
	if job.Outcome == outcome.Failed && len(job.Payload) <= smallPayload {
		job.Change = new(outcomeOf(job).Change(h.format))
	}
	h.mu.Lock()
	enough := len(h.finished)+1 == h.wakeAt || h.wakeAtFailure && job.Report != nil
	h.finished = append(h.finished, job)
	h.mu.Unlock()
	if enough {
		h.wake()
	}
}

func (h *host) wake() {
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

// swapFinished exchanges the finished jobs for an empty slice.
func (h *host) swapFinished(empty []*handler.Job) []*handler.Job {
	h.mu.Lock()
	defer h.mu.Unlock()
	finished := h.finished
	h.finished = empty
	return finished
}

// wakeAfter asks to be woken once this many jobs have finished, where zero means never, or perhaps at a failure.
func (h *host) wakeAfter(jobs int, orFailure bool) {
	h.mu.Lock()
	h.wakeAt, h.wakeAtFailure = jobs, orFailure
	enough := jobs > 0 && len(h.finished) >= jobs
	h.mu.Unlock()
	if enough {
		h.wake()
	}
}
