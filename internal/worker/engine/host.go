package engine

import (
	"cmp"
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

// host is the part of the engine that other goroutines may touch.
type host struct {
	format  format.Format
	stock   format.Defaults // Fixed before the first job.
	session *exchange.Session
	log     *slog.Logger

	// settings is nil until Redis has supplied them.
	settings    atomic.Pointer[config.Settings]
	ready       atomic.Bool
	unavailable atomic.Bool
	aborted     chan error
	// changed wakes the fetcher.
	changed chan struct{}

	mu       sync.Mutex
	finished []*handler.Job
	// wakeAt is how many finished jobs are worth waking the fetcher for.
	wakeAt int
}

func newHost(f format.Format, session *exchange.Session, log *slog.Logger) *host {
	return &host{
		format: f, stock: f.Defaults(), session: session, log: log,
		aborted: make(chan error, 1), changed: make(chan struct{}, 1),
	}
}

func (h *host) adopt(app handler.App) {
	h.stock.Retries = *cmp.Or(app.MaxRetries, &h.stock.Retries)
	h.stock.Retention.Jobs = cmp.Or(app.Retention.Jobs, h.stock.Retention.Jobs)
	h.stock.Retention.Age = cmp.Or(app.Retention.Age, h.stock.Retention.Age)
}

var noPolicy config.Policy

func (h *host) policy() *config.Policy {
	if settings := h.settings.Load(); settings != nil {
		return &settings.Policy
	}
	return &noPolicy
}

func (h *host) judge() outcome.Decider {
	return outcome.Decider{Format: h.format, Policy: h.policy(), Retries: h.stock.Retries, Worker: h.session.Process()}
}

// Judge implements handler.Host. Times are Redis's, so a skewed clock here moves no retry.
func (h *host) Decide(job *handler.Job, failure retry.Failure) *format.Report {
	skew := h.session.Skew()
	var started time.Time
	if !failure.Unrun && !job.Started.IsZero() {
		started = job.Started.Add(skew)
	}
	return h.judge().Decide(&job.Job, failure, started, time.Now().Add(skew))
}

// SetAvailable implements handler.Host.
func (h *host) SetSlots(slots capacity.Slots) {
	h.unavailable.Store(slots.Usable == 0)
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
	h.mu.Lock()
	h.finished = append(h.finished, job)
	enough := len(h.finished) == h.wakeAt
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

// takeFinished swaps the finished jobs for an empty slice.
func (h *host) takeFinished(empty []*handler.Job) []*handler.Job {
	h.mu.Lock()
	defer h.mu.Unlock()
	finished := h.finished
	h.finished = empty
	return finished
}

// wakeAfter asks to be woken once this many jobs have finished. Zero means never.
func (h *host) wakeAfter(jobs int) {
	h.mu.Lock()
	h.wakeAt = jobs
	enough := jobs > 0 && len(h.finished) >= jobs
	h.mu.Unlock()
	if enough {
		h.wake()
	}
}
