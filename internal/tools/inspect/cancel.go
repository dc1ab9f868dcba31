package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// maxPasses bounds how often a cancellation looks again for jobs that have changed state under it.
	maxPasses = 5
	// stopPatience covers a worker's next exchange, and the time that a job has to unwind.
	stopPatience = 10 * time.Second
	answerEvery  = 50 * time.Millisecond
	// maxName keeps a person's name from swelling each job.
	maxName = 150
)

// ErrOutOfReach is why some running jobs cannot be cancelled.
var ErrOutOfReach = errors.New("cannot cancel a job that is with a stock worker or one of release 0.1.0, since neither can be asked to stop it")

func (j *FoundJob) outOfReach() bool { return j.from.State == format.Running && j.tag == "" }

// Cancelling returns an Inspector whose cancellations are this person's.
func (i *Inspector) Cancelling(c store.Cancellation) *Inspector {
	with := *i
	c.By = text.Cut(c.By, maxName)
	with.cancellation = c
	return &with
}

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

// cancelOne returns the filter that finds a job again in any state, even once ActiveJob's retry_on has enqueued it anew.
func cancelOne(job *FoundJob) Filter {
	filter := Filter{States: append([]format.State{job.State}, slices.DeleteFunc(Cancel.States(), func(s format.State) bool { return s == job.State })...)}
	if lasting := job.LastingID(); lasting != job.ID {
		filter.Text = lasting
	} else {
		filter.Handle = job.Handle()
	}
	return filter
}

// cancelAll is ApplyAll for Cancel. A job that a worker may take at any moment has to be followed, so it goes by
// who each job is, and not by where it was counted. Running jobs come first, since they are the ones doing harm.
func (i *Inspector) cancelAll(ctx context.Context, bulk *Bulk, log *slog.Logger, report func(Tally)) (Tally, error) {
	m := i.newMover(Cancel)
	m.missed = func(job *FoundJob) { bulk.counted.putBack(Cancel.digestOf(job)) }
	defer m.logChanges(log)
	filter := bulk.filter
	filter.States = slices.Clone(filter.States)
	if n := slices.Index(filter.States, format.Running); n > 0 {
		filter.States = slices.Insert(slices.Delete(filter.States, n, n+1), 0, format.Running)
	}

	for pass := 0; pass < maxPasses && m.cancelsLeft(bulk) > 0; pass++ {
		found, err := m.cancelPass(ctx, bulk, filter, report)
		if err != nil {
			m.giveUp()
			return m.Tally, err
		}
		// Jobs that have started meanwhile are to be asked before any wait.
		if found > 0 && m.cancelsLeft(bulk) > 0 && pass < maxPasses-1 {
			continue
		}
		escaped, err := m.awaitStops(ctx, bulk)
		if err != nil {
			return m.Tally, err
		}
		if escaped {
			filter.States = Cancel.States()
		} else if found == 0 && pass > 0 {
			break
		}
	}
	m.Gone = m.cancelsLeft(bulk)
	return m.Tally, nil
}

// cancelsLeft counts the jobs that have been neither cancelled nor asked for.
func (m *mover) cancelsLeft(bulk *Bulk) int {
	left := bulk.Jobs() - m.Done - len(m.requests)
	for _, stop := range m.Stops {
		if stop.Fate != Stopped {
			left--
		}
	}
	return left
}

// cancelPass returns how many of the counted jobs it came upon.
func (m *mover) cancelPass(ctx context.Context, bulk *Bulk, filter Filter, report func(Tally)) (found int, err error) {
	for matches, err := range m.search(ctx, filter, Cursor{}, true) {
		if err != nil {
			return found, err
		}
		m.Progress = matches.Progress
		jobs := slices.DeleteFunc(matches.Jobs, func(job FoundJob) bool {
			return job.Refusal(Cancel) != nil || !bulk.counted.take(Cancel.digestOf(&job))
		})
		found += len(jobs)
		if err := m.move(ctx, jobs, matches.size); err != nil {
			return found, err
		}
		report(m.Tally)
		if m.cancelsLeft(bulk) == 0 {
			break
		}
	}
	return found, nil
}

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

// lastingHandle is the same for a job in every state.
func (j *FoundJob) lastingHandle() string { return cmp.Or(j.LastingID(), j.Handle()) }
