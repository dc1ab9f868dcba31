package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// owedHooks runs the death hooks of jobs that were cancelled or deleted outside a handler. Those jobs have ended already, so
// they need no permit and have no outcome. They take turns with the waiting jobs, so that neither starves.
type owedHooks struct {
	// held has the claim of each that the executor has.
	held map[*handler.Job]string
	news store.HookNews
	// owed means that Redis has some, and that they may run here now.
	owed bool
	// hadTurn means that the last room went to hooks.
	hadTurn bool
	// restUntil follows a claim that found them all in other hands.
	restUntil time.Time
}

func (h *owedHooks) wants(room int, role exchange.Role, now time.Time) bool {
	return h.owed && room > 0 && (!h.hadTurn || role != exchange.Work) && now.After(h.restUntil)
}

func (h *owedHooks) changed() bool { return len(h.news.Done)+len(h.news.Back) > 0 }

// addHooks adds the news to a request, and gives the hooks its room if it is their turn.
func (l *loop) addHooks(request *exchange.Request, now time.Time) {
	h := &l.hooks
	request.Hooks, h.news = h.news, store.HookNews{}
	if len(h.held) > 0 {
		request.Hooks.Held = slices.Collect(maps.Values(h.held))
	}
	if request.Want == 0 {
		return
	}
	h.hadTurn = h.wants(request.Want, l.role, now)
	if h.hadTurn {
		request.Hooks.Want = min(request.Want, l.concurrency())
		request.Want -= request.Hooks.Want
	}
}

// startHooks hands the executor the jobs that an exchange has claimed.
func (l *loop) startHooks(result result, now time.Time) {
	h, reply, settings := &l.hooks, result.reply, l.host.settings.Load()
	// Hooks are the app's code, and get one try. So they wait out a pause and an open breaker, and avoid a revision on trial.
	h.owed = reply.HooksOwed && settings != nil && !settings.Paused && !reply.BreakerOpen && !l.newRevision.onTrial()
	if result.request.Hooks.Want > 0 && len(reply.Hooks) == 0 {
		h.restUntil = now.Add(renewEvery)
	}
	for _, owed := range reply.Hooks {
		job := &handler.Job{Job: format.Job{Payload: owed.Payload, List: owed.List}, Host: l.host, Taken: now, Unrun: owed.Failure()}
		switch {
		case owed.GivenUp:
			l.log.Error("a job's death hooks are given up, since each worker that took them was lost before they ended",
				"id", forLog(owed.ID), "list", forLog(owed.List))
		case !h.owed || l.drain.quiet:
			h.news.Back = append(h.news.Back, owed.Claim)
		case l.host.format.Parse(&job.Job, l.cfg.Queue.ClassPath) != nil:
			h.news.Done = append(h.news.Done, owed.Claim)
		default:
			job.ID, job.Unrun.Unrun = owed.ID, true
			if h.held == nil {
				h.held = map[*handler.Job]string{}
			}
			h.held[job] = owed.Claim
			l.inFlight++
			l.executor.Submit([]*handler.Job{job})
		}
	}
}

// endHooks reports whether a finished job was there only for its owed hooks.
func (l *loop) endHooks(job *handler.Job) bool {
	h := &l.hooks
	claim, held := h.held[job]
	if !held {
		return false
	}
	delete(h.held, job)
	l.inFlight--
	if job.Outcome == outcome.Failed {
		h.news.Done, h.news.Writes = append(h.news.Done, claim), append(h.news.Writes, job.Writes...)
	} else {
		h.news.Back = append(h.news.Back, claim)
	}
	return true
}
