package engine

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// turnPatience is how long suspects wait behind one other before they try another worker.
	turnPatience = 250 * time.Millisecond
	// headStart is how long the other workers then have, before this one could take it again.
	headStart = 100 * time.Millisecond
	// alonePatience is how long a suspect that must run alone waits for the worker's other jobs to end.
	alonePatience = 30 * time.Second
)

// suspects starts one suspect at a time. It holds no permit until it is next, asks for
// one, and starts once Redis has granted it and so knows whom to blame if the worker dies.
type suspects struct {
	waiting []suspect
	next    *suspect
	stage   stage
	// since is when next was chosen.
	since     time.Time
	restUntil time.Time
}

type suspect struct {
	job   *handler.Job
	alone bool
}

// stage is how far the next suspect has got.
type stage uint8

const (
	awaitingOthers stage = iota
	aboutToAsk
	asking
	running
)

func (s *suspects) add(job *handler.Job, marks format.Marks) {
	s.waiting = append(s.waiting, suspect{job, mustRunAlone(marks)})
}

func (s *suspects) any() bool { return s.next != nil || len(s.waiting) > 0 }

// alone reports whether new jobs must be kept away from the next suspect.
func (s *suspects) alone() bool { return s.next != nil && s.next.alone }

func (s *suspects) newlyAsking() bool { return s.next != nil && s.stage == aboutToAsk }

func (s *suspects) resting(now time.Time) bool { return now.Before(s.restUntil) }

// delayed counts the suspects that wait behind a slow one.
func (s *suspects) delayed(now time.Time) int {
	if s.next == nil || now.Sub(s.since) < turnPatience {
		return 0
	}
	return len(s.waiting)
}

// advance chooses the next suspect, and lets it ask. inFlight counts all the worker's jobs, and taking means that more may be on their way.
func (s *suspects) advance(inFlight int, taking bool, now time.Time) {
	if s.next == nil && len(s.waiting) > 0 {
		s.next, s.stage, s.since = new(s.waiting[0]), awaitingOthers, now
		s.waiting = slices.Delete(s.waiting, 0, 1)
	}
	if s.next == nil || s.stage != awaitingOthers {
		return
	}
	if others := inFlight - 1 - len(s.waiting); !s.next.alone || others == 0 && !taking || now.Sub(s.since) > alonePatience {
		s.stage = aboutToAsk
	}
}

// tags returns what an exchange says of the next suspect.
func (s *suspects) tags() (isRunning, isAsking string) {
	switch {
	case s.next == nil || s.stage == awaitingOthers:
		return "", ""
	case s.stage == running:
		return s.next.job.Tag, ""
	default:
		s.stage = asking
		return "", s.next.job.Tag
	}
}

// forget reports whether a job that has ended was the running suspect.
func (s *suspects) forget(job *handler.Job) bool {
	if s.next == nil || s.next.job != job {
		return false
	}
	s.next = nil
	return true
}

// overdue removes the suspects that have waited too long for their turn.
func (s *suspects) overdue(now time.Time) []suspect {
	if s.delayed(now) == 0 || now.Sub(s.waiting[0].job.Taken) < turnPatience {
		return nil
	}
	overdue := s.waiting
	s.waiting, s.restUntil = nil, now.Add(headStart)
	return overdue
}

func (s *suspects) removeUnstarted() []suspect {
	unstarted := s.waiting
	s.waiting = nil
	if s.next != nil && s.stage != running {
		unstarted, s.next = slices.Insert(unstarted, 0, *s.next), nil
	}
	return unstarted
}

// startSuspect uses the permit that Redis has granted, unless the suspect has gone back meanwhile.
func (l *loop) startSuspect(granted result, now time.Time) {
	s := &l.suspects
	if s.next == nil || s.next.job.Tag != granted.request.Ask || granted.stale {
		l.permits.release(&handler.Job{Tag: granted.request.Ask, Taken: now}, unstarted, now)
		return
	}
	s.stage, s.next.job.Taken = running, now
	l.lanes.start(s.next.job)
	l.executor.Submit([]*handler.Job{s.next.job})
}

// deferSuspects sends suspects that hold no permit to the tail of their lists.
func (l *loop) deferSuspects(suspects []suspect) {
	for _, s := range suspects {
		s.job.Outcome = outcome.Deferred
		l.end(s.job, time.Now())
	}
}
