package chaos_test

import (
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// attempt is one attempt of one job, counted from 1.
type attempt struct{ job, number int }

// run is an attempt on one worker.
type run struct {
	worker int
	attempt
}

// jobInFlight is an entry of an in-flight record.
type jobInFlight struct {
	run
	tag string
	// lastChance means that one more crash makes the job dead.
	lastChance bool
}

// record is what the faults did. It alone can excuse a repeat or a loss.
type record struct {
	sync.Mutex
	faults map[string]int
	// inFlight has what was in the record of a worker that died, lost its lease or its handler, or ran out of drain time.
	inFlight map[jobInFlight]bool
	// killed has the workers that the rig killed, or whose handler it killed, among jobs that were under suspicion.
	killed map[int]bool
	// timedOut has the attempts that really ran past the timeout, as any can on a busy machine.
	timedOut map[attempt]bool
	// unreplicated is the time in which a master took writes that its successor may lack.
	unreplicated struct{ from, to time.Time }
	recoveries   []time.Duration
}

func (r *rig) note(fault string) {
	r.record.Lock()
	defer r.record.Unlock()
	r.record.faults[fault]++
}

// excuse lets each job that the worker now holds run once more. It reports whether the worker may still be registered.
func (r *rig) excuse(w *worker) bool {
	inFlight, registered, err := r.holdings(w)
	r.record.excuse(inFlight...)
	return registered || err != nil
}

func (c *record) excuse(inFlight ...jobInFlight) {
	c.Lock()
	defer c.Unlock()
	for _, job := range inFlight {
		c.inFlight[job] = true
	}
}

// noteTimeouts reads them from a job's history.
func (r *rig) noteTimeouts(job format.Job) {
	r.record.Lock()
	defer r.record.Unlock()
	for _, past := range job.Trail().History {
		// The clock that times a job starts a moment before the job does.
		if limit := r.timeout(); limit > 0 && past.ErrorClass == retry.ClassTimeout && past.Failed.Sub(past.Started) > limit*9/10 {
			r.record.timedOut[attempt{planOf(job).ID, past.Number}] = true
		}
	}
}

func (c *record) wasUnreplicated(at time.Time) bool {
	return at.After(c.unreplicated.from) && at.Before(c.unreplicated.to)
}
