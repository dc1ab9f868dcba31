package engine

import (
	"errors"
	"time"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
)

// receive acts on the result of an exchange.
func (l *loop) receive(result result) {
	switch {
	case errors.Is(result.err, exchange.ErrFenced):
		l.permits.forgetUnrun(result.request.Outcomes, nil)
		l.fenced()
		return
	case result.err != nil:
		l.beginDrain(result.err)
		return
	}

	now, reply := time.Now(), result.reply
	if l.newRevision.shareWatch(reply, now) {
		l.exchangeSoon()
	}
	l.arrived = arrival{jobs: reply.Jobs, at: now, stale: result.stale}
	l.role, l.inFlight = reply.Role, l.inFlight+len(reply.Jobs)
	l.permits.receive(reply)
	l.permits.forgetUnrun(result.request.Outcomes, reply.Refused)
	l.lookAhead.observeExchange(result.took, reply.Jobs)
	l.outbox.keepRefused(reply.Refused, now)
	l.overfull.observe(reply.Overfull, len(reply.Jobs), now)
	if waiting := reply.Role == exchange.Watch || result.request.Ask != ""; waiting && reply.Wait > 0 && reply.Wait < renewEvery {
		l.nextExchange = now.Add(reply.Wait)
	}
	if reply.Within > 0 {
		l.exchangeWithin(reply.Within, now)
	}

	if reply.Granted {
		l.startSuspect(result, now)
	}
	if reply.Settings != nil || reply.SettingsErr != nil {
		l.applySettings(reply, now)
	}
	if reply.BreakerOpen {
		l.recallLookAhead(now)
	}
	l.obey(reply.Signal)
	l.stopCancelled(reply)
	l.startHooks(result, now)
	if !l.drain.quiet {
		l.waiter.Wait(reply)
	}
}

// applySettings keeps the last policy that it understood, for the jobs that are running.
func (l *loop) applySettings(reply *exchange.Reply, now time.Time) {
	l.settingsErr = reply.SettingsErr
	l.recallLookAhead(now)
	l.deferSuspects(l.suspects.removeUnstarted())
	if reply.SettingsErr != nil {
		l.log.Error("this worker takes no jobs until it is upgraded or the setting is removed", "error", reply.SettingsErr)
		return
	}
	l.host.settings.Store(reply.Settings)
	l.lanes.setLayout(lane.NewLayout(*reply.Settings, l.cfg.Queue))
	l.newRevision.follow(reply.Settings.Rollout, now)
	l.finishedJobs.Keep(reply.Settings.KeepFinished)
	l.permits.setRate(reply.Settings.Limits.Rate, now)
	l.log.Info("settings applied", "paused", reply.Settings.Paused)
}

// fenced stops the jobs that now belong to others. Whatever becomes of them, Redis ignores it.
func (l *loop) fenced() {
	l.log.Warn("this worker's lease lapsed; it stops its jobs and registers afresh", "jobs", l.inFlight)
	l.termination.set(store.TerminationMessage(l.sender.session.Process().ID))
	l.role = exchange.Work
	l.finishedJobs.fence(time.Now())
	l.beatSoon()
	l.recallAll()
	l.executor.Interrupt()
}
