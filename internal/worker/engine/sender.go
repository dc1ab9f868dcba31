package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/jitter"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

const (
	firstResend, lastResend = 20 * time.Millisecond, 500 * time.Millisecond
	// slowCall is longer than a silent call lasts, so one that is still going is moving a large job.
	slowCall = 6 * time.Second
	// complainEvery keeps a lasting error from flooding the log.
	complainEvery = 10 * time.Second
)

// sender carries one exchange at a time, and resends it until Redis answers.
type sender struct {
	results chan result
	// pending is the request under way. sent and capacity are those of the latest one.
	pending  *exchange.Request
	sent     time.Time
	capacity capacity.Report

	// The rest belongs to the goroutine of the exchange under way.
	queue   *store.Queue
	session *exchange.Session
	// unpublished settings go to Redis before the first exchange.
	unpublished *config.Settings
	meters      *metrics.Worker
	log         *slog.Logger
	complained  time.Time
}

type result struct {
	request *exchange.Request
	reply   *exchange.Reply
	// err is ErrFenced, or something that no resend can mend.
	err error
	// took is the time of the last try.
	took time.Duration
	// stale means that the lease may have lapsed while the reply was on its way.
	stale bool
}

func (s *sender) busy() bool { return s.pending != nil }

// taking reports whether jobs may be on their way to the worker, and ending whether outcomes are on their way to Redis.
func (s *sender) taking() bool { return s.busy() && s.pending.Want > 0 }

func (s *sender) ending() bool { return s.busy() && len(s.pending.Acks)+len(s.pending.Outcomes) > 0 }

func (s *sender) send(ctx context.Context, request *exchange.Request) {
	s.pending, s.sent, s.capacity = request, time.Now(), request.Capacity
	go func() { s.results <- s.deliver(ctx, request) }()
}

// done frees the sender for the next exchange.
func (s *sender) done(r result) result {
	s.pending = nil
	return r
}

func (s *sender) deliver(ctx context.Context, request *exchange.Request) result {
	collectAfterCopying(request)
	for pause := firstResend; ; pause = min(2*pause, lastResend) {
		r := s.try(ctx, request)
		if r.err == nil {
			if r.reply.Warning != nil {
				s.complain("an exchange with Redis met trouble", "error", r.reply.Warning)
			}
			return r
		}
		problem := store.Diagnose(r.err)
		if problem.Reason == store.Unsupported {
			r.err = problem
			return r
		}
		if errors.Is(r.err, exchange.ErrFenced) || ctx.Err() != nil {
			return r
		}
		s.complain("cannot use Redis, and will keep trying", "cause", problem.Message, "error", r.err)
		select {
		case <-time.After(jitter.Pause(pause)):
		case <-ctx.Done():
			return r
		}
	}
}

func (s *sender) try(ctx context.Context, request *exchange.Request) result {
	r, start := result{request: request}, time.Now()
	if s.unpublished != nil {
		r.err = s.queue.Publish(ctx, *s.unpublished)
		if r.err != nil {
			return r
		}
		s.unpublished = nil
	}

	// renewed is how long after the start the lease was last renewed.
	var renewed atomic.Int64
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(slowCall, func() { s.keepLease(ctx, start, &renewed) }).Stop()
	r.reply, r.err = s.session.Exchange(ctx, request)
	r.took = time.Since(start)
	r.stale = r.took-time.Duration(renewed.Load()) >= store.Lease
	return r
}

// keepLease renews the lease on another connection until ctx ends.
func (s *sender) keepLease(ctx context.Context, start time.Time, renewed *atomic.Int64) {
	for ctx.Err() == nil {
		asked := time.Since(start)
		if held, _ := s.session.Renew(ctx); held { // The exchange reports any trouble.
			renewed.Store(int64(asked))
		}
		select {
		case <-time.After(renewEvery):
		case <-ctx.Done():
		}
	}
}

func (s *sender) complain(message string, args ...any) {
	s.meters.RedisErrors.Inc()
	if time.Since(s.complained) >= complainEvery {
		s.complained = time.Now()
		s.log.Error(message, args...)
	}
}
