package engine

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/pprof"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

const (
	// renewEvery is the longest gap between exchanges. It also bounds how late a change of settings applies.
	renewEvery = time.Second
	// lingerFor is how long finished jobs wait for company while the look-ahead is well stocked.
	lingerFor = 5 * time.Millisecond
	// recallAfter, checked every recallEvery, keeps a job from waiting 100 ms in one worker.
	recallAfter = 70 * time.Millisecond
	recallEvery = 20 * time.Millisecond
)

// fetcher is the worker's main loop. It keeps one exchange under way while the
// executor works through the jobs of the one before.
type fetcher struct {
	cfg        config.Worker
	host       *host
	executor   handler.Executor
	supervisor handler.SelfFetching // Nil for most executors.
	meters     *metrics.Worker
	log        *slog.Logger
	wire       *wire
	waiter     *exchange.Waiter

	// held counts the jobs that have been taken and have not finished.
	held      int
	spare     []*handler.Job
	outbox    outbox
	lookAhead lookAhead
	headroom  headroom
	suspects  suspects
	heart     heart
	drain     drain

	// role is from the latest reply, and nextExchange is when another is due even with nothing to say.
	role         exchange.Role
	nextExchange time.Time
	lastFailure  time.Time
}

func newFetcher(cfg config.Worker, queue *store.Queue, h *host, executor handler.Executor, meters *metrics.Worker) *fetcher {
	supervisor, _ := executor.(handler.SelfFetching)
	return &fetcher{
		cfg: cfg, host: h, executor: executor, supervisor: supervisor, meters: meters, log: h.log,
		wire: newWire(queue, h.session, cfg.Settings, meters, h.log), waiter: exchange.NewWaiter(queue), role: exchange.Work,
	}
}

func (f *fetcher) run(ctx context.Context) error {
	defer f.waiter.Close()
	wireCtx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	timer := time.NewTimer(0)
	defer timer.Stop()

	for stop := ctx.Done(); ; {
		now := time.Now()
		f.recallOverdue(now)
		f.gather(now)
		if f.drained(now) {
			return f.leave(wireCtx, hangUp)
		}
		timer.Reset(f.exchangeIfDue(wireCtx, now))

		select {
		case result := <-f.wire.results:
			f.receive(wireCtx, f.wire.done(result))
		case <-f.waiter.Woken:
			f.nextExchange = time.Time{}
		case <-f.host.changed:
		case <-timer.C:
		case err := <-f.host.aborted:
			f.beginDrain(err)
		case <-stop:
			stop = nil
			f.beginDrain(nil)
		}
	}
}

// recallOverdue takes back the jobs that have waited too long. It lets jobs that
// are on their way arrive first, or those would later go back in front of these.
func (f *fetcher) recallOverdue(now time.Time) {
	if arriving := f.wire.busy() && f.wire.pending.Want > 0; f.held > 0 && !arriving {
		f.executor.Recall(now.Add(-recallAfter))
		f.suspects.release(now.Add(-suspectPatience))
	}
}

// gather settles the jobs that have finished.
func (f *fetcher) gather(now time.Time) {
	finished := f.host.takeFinished(f.spare[:0])
	f.lookAhead.advance(now)
	for _, job := range finished {
		f.settle(job, now)
	}
	f.held -= len(finished)
	clear(finished)
	f.spare = finished
}

// exchangeIfDue starts an exchange if there is a reason to, and returns how long the loop may sleep.
func (f *fetcher) exchangeIfDue(ctx context.Context, now time.Time) time.Duration {
	sleep := renewEvery
	if f.held > f.cfg.Concurrency || f.suspects.any() || f.drain.quiet || f.host.unavailable.Load() && f.held > 0 {
		sleep = recallEvery
	}
	if f.wire.busy() {
		f.host.wakeAfter(0)
		return sleep
	}

	f.suspects.advance(f.held, now)
	ahead := f.aheadNow(now)
	f.headroom.adjust(ahead, now)
	room := f.room(ahead)
	worthwhile := f.outbox.size() > 0 || room > 0 && f.role == exchange.Work || f.suspects.needsMark()
	// Each exchange has a fixed cost, so a worker with plenty in hand lets a batch build up.
	lacking, lingered := ahead/2-room, now.Sub(f.wire.sent) >= lingerFor
	switch {
	case !now.Before(f.nextExchange), worthwhile && (lacking <= 0 || lingered || ahead == 0):
		f.wire.send(ctx, f.request(room, now))
		f.nextExchange = now.Add(renewEvery)
		f.host.wakeAfter(0)
	case lacking > 0 && !lingered:
		f.host.wakeAfter(lacking)
		sleep = lingerFor
	default:
		f.host.wakeAfter(1)
	}
	return min(sleep, f.nextExchange.Sub(now))
}

// aheadNow is how many jobs to hold beyond the slots.
func (f *fetcher) aheadNow(now time.Time) int {
	settings := f.host.settings.Load()
	// The breaker can only save the jobs that are still in their lists.
	if settings == nil || settings.Limits != (config.Limits{}) ||
		settings.Policy.Breaker.FailurePercent > 0 && now.Sub(f.lastFailure) < time.Second {
		return 0
	}
	return f.lookAhead.size(f.cfg.Concurrency)
}

// room is how many more jobs the worker could take.
func (f *fetcher) room(ahead int) int {
	if f.drain.quiet || f.supervisor != nil || f.host.unavailable.Load() || f.host.settings.Load() == nil || f.suspects.needsSolitude() {
		return 0
	}
	return f.cfg.Concurrency + ahead - f.held - f.outbox.overflow()
}

func (f *fetcher) request(room int, now time.Time) *exchange.Request {
	request := f.outbox.next()
	// Taking more while outcomes queue up would let them pile up without end, and returns lose their order.
	if f.outbox.size() == 0 {
		request.Want = max(0, min(room, exchange.MaxTake))
	}
	request.Suspect = f.suspects.mark()
	request.Beat = f.beat(now)
	if f.supervisor != nil {
		request.Unheld = len(f.executor.Running())
	}
	return request
}

func (f *fetcher) receive(ctx context.Context, result result) {
	now, reply := time.Now(), result.reply
	switch {
	case errors.Is(result.err, exchange.ErrFenced):
		f.fenced(result.silence)
		return
	case result.err != nil:
		f.beginDrain(result.err)
		return
	}

	f.lookAhead.observeExchange(result.took, reply.Jobs)
	f.outbox.block(reply.Blocked, now)
	f.role, f.held = reply.Role, f.held+len(reply.Jobs)
	if reply.Role == exchange.Watch && reply.Wait > 0 && reply.Wait < renewEvery {
		f.nextExchange = now.Add(reply.Wait)
	}
	if reply.Settings != nil {
		f.host.settings.Store(reply.Settings)
		f.log.Info("settings applied", "paused", reply.Settings.Paused)
	}
	if reply.Settings != nil || reply.BreakerOpen {
		f.recallLookAhead(now)
	}
	f.obey(reply.Signal)
	if suspect := f.suspects.confirm(result.request.Suspect); suspect != nil {
		suspect.Taken = now
		f.executor.Submit([]*handler.Job{suspect})
	}

	// Redis can work on the next batch while this one is read.
	if reply.Role == exchange.Work {
		f.gather(now)
		f.exchangeIfDue(ctx, now)
	}
	// A worker that was frozen may find that its jobs have been recovered.
	f.admit(reply.Jobs, now, f.drain.quiet || result.took >= store.Lease)
	if !f.drain.quiet {
		f.waiter.Wait(reply)
	}
}

// recallLookAhead gives back the jobs that have no slot, after a change that they were taken without.
func (f *fetcher) recallLookAhead(now time.Time) {
	if f.held > f.cfg.Concurrency {
		f.executor.Recall(now)
	}
}

// fenced stops the jobs that now belong to others. Whatever becomes of them, Redis ignores it.
func (f *fetcher) fenced(silence time.Duration) {
	f.role, f.nextExchange, f.heart.last = exchange.Work, time.Time{}, time.Time{}
	// Nobody recovers a worker within its lease: Redis has lost the record, and perhaps the only other copy of the jobs.
	if silence < store.Lease {
		f.log.Warn("Redis has lost this worker's record; running jobs go on, and it registers afresh")
		return
	}
	f.log.Warn("this worker's lease lapsed; it stops its jobs and registers afresh", "jobs", f.held)
	f.recallAll()
	f.executor.Interrupt()
}

func (f *fetcher) recallAll() {
	f.executor.Recall(time.Now().Add(time.Second))
	f.suspects.releaseAll()
}

func (f *fetcher) obey(signal format.Signal) {
	switch signal {
	case format.Quiet:
		f.beQuiet()
	case format.Stop:
		f.beginDrain(nil)
	case format.DumpStacks:
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1) // There is nowhere to report a broken stderr.
	case format.NoSignal:
	}
}
