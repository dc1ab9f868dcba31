package engine

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// suspectCrashes make a job a suspect, and fatalCrashes more as the suspect make it dead.
	suspectCrashes = 2
	fatalCrashes   = 3
	// suspectPatience is how long a suspect waits for its turn before it tries another worker.
	suspectPatience = time.Second
	// solitudePatience is how long a blamed suspect waits for the worker's other jobs to end.
	solitudePatience = 30 * time.Second
)

// suspects runs jobs that have been through several crashes one at a time, and
// tells Redis which. If the worker dies again, only that one is blamed.
type suspects struct {
	waiting []suspect
	// chosen, once cleared, is named in every exchange, and starts once Redis has confirmed one.
	chosen           *suspect
	cleared, started bool
}

type suspect struct {
	job *handler.Job
	// blamed means that a worker has already died running it as the suspect.
	blamed bool
}

func (s *suspects) add(job *handler.Job, blamed bool) {
	s.waiting = append(s.waiting, suspect{job, blamed})
}

func (s *suspects) any() bool { return s.chosen != nil || len(s.waiting) > 0 }

// needsMark reports whether a suspect is waiting for an exchange to name it.
func (s *suspects) needsMark() bool { return s.cleared && !s.started }

// needsSolitude keeps new jobs away from a suspect whose life is at stake, lest it be blamed for one of them.
func (s *suspects) needsSolitude() bool { return s.chosen != nil && s.chosen.blamed }

// advance chooses the next suspect, and clears it to run. A blamed one first
// waits for the other jobs to end: held counts them and the suspects.
func (s *suspects) advance(held int, now time.Time) {
	if s.chosen == nil && len(s.waiting) > 0 {
		s.chosen = new(s.waiting[0])
		s.waiting = slices.Delete(s.waiting, 0, 1)
	}
	if s.chosen != nil && !s.cleared {
		alone := held == 1+len(s.waiting)
		s.cleared = !s.chosen.blamed || alone || now.Sub(s.chosen.job.Taken) > solitudePatience
	}
}

// mark returns the tag to name in an exchange.
func (s *suspects) mark() string {
	if !s.cleared {
		return ""
	}
	return s.chosen.job.Tag
}

// confirm returns the job that may start now that Redis knows the tag, if any.
func (s *suspects) confirm(tag string) *handler.Job {
	if s.chosen == nil || s.started || s.chosen.job.Tag != tag {
		return nil
	}
	s.started = true
	return s.chosen.job
}

func (s *suspects) forget(job *handler.Job) {
	if s.chosen != nil && s.chosen.job == job {
		s.chosen, s.cleared, s.started = nil, false, false
	}
}

// release sends the suspects that were taken before the given time, and are not next, to the tail of their lists.
func (s *suspects) release(takenBefore time.Time) {
	s.waiting = slices.DeleteFunc(s.waiting, func(candidate suspect) bool {
		overdue := candidate.job.Taken.Before(takenBefore)
		if overdue {
			candidate.job.Finish(outcome.Yielded)
		}
		return overdue
	})
}

// releaseAll is release for every suspect that has not started.
func (s *suspects) releaseAll() {
	if s.chosen != nil && !s.started {
		s.waiting = append(s.waiting, *s.chosen)
		s.chosen, s.cleared = nil, false
	}
	s.release(time.Now().Add(time.Second))
}
