package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// stopPatience covers a worker's next exchange, and the time that a job has to unwind.
	stopPatience = 10 * time.Second
	answerEvery  = 50 * time.Millisecond
)

// Fate is what became of a job whose worker was asked to cancel it.
type Fate string

// The fates. A request stays in force while its job is Stopping or Unanswered.
const (
	Stopped        Fate = "cancelled"
	SucceededFirst Fate = "succeeded"
	FailedFirst    Fate = "failed"
	Stopping       Fate = "stopping"
	Unanswered     Fate = "unanswered"
)

// Describe completes "The job ...".
func (f Fate) Describe() string {
	return map[Fate]string{
		Stopped:        "was stopped and cancelled",
		SucceededFirst: "succeeded before it could be stopped",
		FailedFirst:    "failed for good before it could be stopped",
		Stopping:       "has not stopped yet, and will not run again",
		Unanswered:     "is with a worker that has stopped answering, and is cancelled once that worker is recovered",
	}[f]
}

// TooLate reports whether the job ended in a way of its own.
func (f Fate) TooLate() bool { return f == SucceededFirst || f == FailedFirst }

// Stop is a job that was with a worker when it was cancelled.
type Stop struct {
	ID     string `json:"id"`
	Class  string `json:"class"`
	Worker string `json:"worker"`
	Fate   Fate   `json:"fate"`
}

// request is a Stop whose fate is not known yet.
type request struct {
	Stop
	store.Asked
	digest uint64
}

var fates = map[outcome.Ending]Fate{outcome.EndedCancelled: Stopped, outcome.EndedWell: SucceededFirst, outcome.EndedFailing: FailedFirst}

// ask leaves a request for each of one worker's jobs.
func (m *mover) ask(ctx context.Context, jobs []FoundJob) error {
	tags := make([]string, len(jobs))
	for n := range jobs {
		tags[n] = jobs[n].tag
	}
	workerID := jobs[0].At.part
	stored, err := m.queue.AskToCancel(context.WithoutCancel(ctx), workerID, tags, m.cancellation)
	if err != nil && !store.IsRefusal(err) {
		m.Unconfirmed = len(jobs)
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	for n, isStored := range stored {
		job := &jobs[n]
		stop := Stop{ID: job.Handle(), Class: excerpt(job.Class), Worker: job.Worker, Fate: Unanswered}
		switch {
		case !isStored:
			m.missed(job)
		case job.State == Orphaned:
			m.Stops = append(m.Stops, stop)
		default:
			m.requests = append(m.requests, request{stop, store.Asked{WorkerID: workerID, Tag: job.tag}, Cancel.digestOf(job)})
		}
	}
	return err
}

// awaitStops gives every request a fate, unless its job has escaped to another state. It reports whether any has.
func (m *mover) awaitStops(ctx context.Context, bulk *Bulk) (escaped bool, err error) {
	defer m.giveUp()
	for deadline := time.Now().Add(stopPatience); len(m.requests) > 0 && time.Now().Before(deadline); {
		select {
		case <-time.After(answerEvery):
		case <-ctx.Done():
			return escaped, ctx.Err()
		}
		asked := make([]store.Asked, len(m.requests))
		for n, r := range m.requests {
			asked[n] = r.Asked
		}
		answers, err := m.queue.Answers(ctx, asked)
		if err != nil {
			return escaped, err
		}
		requests := m.requests
		m.requests = nil
		for n, r := range requests {
			switch fate := fates[answers[n].Ending]; {
			case answers[n].InFlight:
				m.requests = append(m.requests, r)
			case fate == "":
				bulk.counted.putBack(r.digest)
				escaped = true
			default:
				m.settle(r.Stop, fate)
			}
		}
	}
	return escaped, nil
}

// giveUp waits for no more answers.
func (m *mover) giveUp() {
	for _, r := range m.requests {
		m.settle(r.Stop, Stopping)
	}
	m.requests = nil
}

func (m *mover) settle(stop Stop, fate Fate) {
	stop.Fate = fate
	m.Stops = append(m.Stops, stop)
	if fate == Stopped {
		m.Done++
	}
}
