package engine

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/logging"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// loop is the worker's one goroutine with state. It keeps one exchange under
// way while the executor works through the jobs of the one before.
type loop struct {
	cfg      config.Worker
	host     *host
	executor handler.Executor
	// selfFetching is nil for most executors.
	selfFetching handler.SelfFetching
	// appServer is nil too, unless the app has a server of the format's own.
	appServer handler.AppServer
	signals   <-chan os.Signal
	sender    *sender
	waiter    *exchange.Waiter
	meters    *metrics.Worker
	log       *slog.Logger
	logQueue  *logging.Queue

	termination terminationLog

	// inFlight counts the jobs that have been taken and have not ended. Each is
	// in arrived, among the waiting suspects, or with the executor.
	inFlight int
	arrived  arrival
	// finished is only a buffer, to be swapped with the host's.
	finished []*handler.Job
	outbox   outbox

	permits     permits
	lanes       lanes
	suspects    suspects
	overfull    overfull
	newRevision newRevision
	lookAhead   lookAhead
	ballast     ballast
	heartbeat   heartbeat
	lastFailed  lastFailed
	drain       drain
	hooks       owedHooks
	// cancels has the requests that the executor has heard of, by tag.
	cancels map[string]store.Cancellation

	finishedJobs finishedJobs
	classes      unsavedClasses

	// settingsErr is set while the Queue has settings that this worker does not understand.
	settingsErr error
	// role is from the latest reply, and nextExchange is when another is due even with nothing to say.
	role         exchange.Role
	nextExchange time.Time
	// lastFailure is that of the latest job that told the breaker of one.
	lastFailure time.Time
}

// arrival is the jobs of a reply, until they are admitted.
type arrival struct {
	jobs []store.Taken
	at   time.Time
	// stale jobs may have been recovered already, as when the worker was frozen.
	stale bool
}

func (l *loop) run(ctx context.Context) error {
	defer l.waiter.Close()
	sendCtx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	timer := time.NewTimer(0)
	defer timer.Stop()

	for stop := ctx.Done(); ; {
		now := time.Now()
		l.recallOverdue(now)
		l.collect(now)
		if l.drained(now) {
			return l.leave(sendCtx, hangUp)
		}
		sleep := l.exchangeIfDue(sendCtx, now)
		// Jobs are admitted only now, so that Redis works on the next exchange while these are read.
		if len(l.arrived.jobs) > 0 {
			l.admitArrived()
			continue
		}

		timer.Reset(sleep)
		select {
		case result := <-l.sender.results:
			l.receive(l.sender.done(result))
		case <-l.waiter.Woken:
			l.exchangeWithin(l.newRevision.wakeDelay(l.role), time.Now())
		case <-l.host.changed:
		case <-timer.C:
		case err := <-l.host.aborted:
			l.beginDrain(err)
		case signal := <-l.signals:
			l.obey(stockSignals[signal])
		case <-stop:
			stop = nil
			l.beginDrain(nil)
		}
	}
}

func (l *loop) exchangeSoon() { l.nextExchange = time.Time{} }

func (l *loop) exchangeWithin(wait time.Duration, now time.Time) {
	if l.nextExchange.Sub(now) > wait {
		l.nextExchange = now.Add(wait)
	}
}

// exchangeIfDue starts an exchange if there is a reason to, and returns how long the loop may sleep.
func (l *loop) exchangeIfDue(ctx context.Context, now time.Time) time.Duration {
	l.suspects.advance(l.inFlight, l.sender.taking(), now) // It can lower the slots.
	slots := l.slots()
	ahead := l.ahead(slots, now)
	if slots.Usable == 0 {
		l.deferSuspects(l.suspects.removeUnstarted())
	}
	l.ballast.adjust(ahead, now)
	report, room := l.capacity(slots, now), l.room(slots.Usable+ahead, now)
	// Only the Queue's own Redis has its settings, so a pod that reaches another, or none, replaces no good one.
	l.host.ready.Store((slots.Usable > 0 || slots.Cause == capacity.StockPause) && (l.host.settings.Load() != nil || l.settingsErr != nil))

	next := decide(situation{
		sending: l.sender.busy(), untilDue: l.nextExchange.Sub(now), sinceSent: now.Sub(l.sender.sent),
		role: l.role, room: room, ahead: ahead,
		news: l.outbox.size() > 0 || l.permits.changed() || l.suspects.newlyAsking() || report != l.sender.capacity ||
			l.hooks.changed() || l.hooks.wants(room, l.role, now),
		timed: l.inFlight > slots.Usable || l.suspects.any() || l.drain.quiet || l.overfull.triesSingly() || l.logQueue.Behind() || l.newRevision.onTrial(),
	})
	if next.exchange {
		l.sender.send(ctx, l.request(room, report, now))
		l.nextExchange = now.Add(renewEvery)
	}
	// The breaker can only save the jobs that have not started, so it must hear of a failure at once.
	l.host.wakeAfter(next.wakeAfter, l.inFlight > l.concurrency() && l.host.hasBreaker())
	return next.sleep
}

func (l *loop) request(room int, report capacity.Report, now time.Time) *exchange.Request {
	request := l.outbox.next(l.host.format, l.overfull.add)
	request.Permits, request.Unrun = l.permits.report()
	request.Lanes, request.Totals.Trial = l.lanes.report(now), l.newRevision.report()
	request.Suspect, request.Ask = l.suspects.tags()
	request.Capacity, request.Beat = report, l.beat(now)
	// Taking more while outcomes queue up would let them pile up without end, and returns lose their order.
	// An overfull Redis is asked about again, since these outcomes have only just been counted.
	if l.outbox.size() == 0 {
		request.Finished = l.finishedJobs.Take()
		request.Want = max(0, min(room, l.overfull.room(now), exchange.MaxTake))
	}
	l.addHooks(request, now)
	if l.selfFetching != nil {
		request.Permits.Count = len(l.executor.Running())
	} else {
		request.Slots, request.OnTrial = l.mostSlots(), l.newRevision.onTrial()
	}
	return request
}
