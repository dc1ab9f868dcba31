package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

const (
	firstResend, lastResend = 20 * time.Millisecond, 500 * time.Millisecond
	// complainEvery keeps a lasting error from flooding the log.
	complainEvery = 10 * time.Second
)

// wire carries one exchange at a time, and resends it until Redis answers.
type wire struct {
	results chan result
	// pending is the request under way, and sent is when the latest one left.
	pending *exchange.Request
	sent    time.Time

	// The rest belongs to the goroutine of the exchange under way.
	queue   *store.Queue
	session *exchange.Session
	// unpublished settings go to Redis before the first exchange.
	unpublished *config.Settings
	meters      *metrics.Worker
	log         *slog.Logger
	renewed     time.Time
	complained  time.Time
}

type result struct {
	request *exchange.Request
	reply   *exchange.Reply
	// err is ErrFenced, or something that no resend can mend.
	err error
	// took is the time of the last try, and silence the time since the lease was last renewed.
	took, silence time.Duration
}

func newWire(queue *store.Queue, session *exchange.Session, settings *config.Settings, meters *metrics.Worker, log *slog.Logger) *wire {
	return &wire{results: make(chan result, 1), queue: queue, session: session, unpublished: settings, meters: meters, log: log}
}

func (w *wire) busy() bool { return w.pending != nil }

func (w *wire) send(ctx context.Context, request *exchange.Request) {
	w.pending, w.sent = request, time.Now()
	go func() { w.results <- w.deliver(ctx, request) }()
}

// done frees the wire for the next exchange.
func (w *wire) done(r result) result {
	w.pending = nil
	return r
}

func (w *wire) deliver(ctx context.Context, request *exchange.Request) result {
	for pause := firstResend; ; pause = min(2*pause, lastResend) {
		start := time.Now()
		reply, err := w.try(ctx, request)
		r := result{request: request, reply: reply, err: err, took: time.Since(start), silence: time.Since(w.renewed)}
		if err == nil {
			if w.renewed = start; reply.Warning != nil {
				w.complain("Redis refused a write or a read", "error", reply.Warning)
			}
			return r
		}
		problem := store.Diagnose(err)
		if problem.Reason == store.Unsupported {
			r.err = problem
			return r
		}
		if errors.Is(err, exchange.ErrFenced) || ctx.Err() != nil {
			return r
		}
		w.complain("cannot use Redis, and will keep trying", "cause", problem.Message, "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return r
		}
	}
}

func (w *wire) try(ctx context.Context, request *exchange.Request) (*exchange.Reply, error) {
	if w.unpublished != nil {
		if err := w.queue.Publish(ctx, *w.unpublished); err != nil {
			return nil, err
		}
		w.unpublished = nil
	}
	return w.session.Exchange(ctx, request)
}

func (w *wire) complain(message string, args ...any) {
	w.meters.RedisErrors.Inc()
	if time.Since(w.complained) >= complainEvery {
		w.complained = time.Now()
		w.log.Error(message, args...)
	}
}
