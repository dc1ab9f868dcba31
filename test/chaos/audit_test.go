package chaos_test

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// run is one attempt of one job on one worker.
type run struct{ worker, job, attempt int }

// heldJob is an entry of an in-flight record.
type heldJob struct {
	run
	tag string
}

// record is what the faults did. It alone can excuse a repeat or a loss.
type record struct {
	sync.Mutex
	faults map[string]int
	// held has what was in the record of a worker that died, lost its lease or ran out of drain time.
	held map[heldJob]bool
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
	held, registered, err := r.holdings(w)
	r.record.Lock()
	defer r.record.Unlock()
	for _, job := range held {
		r.record.held[job] = true
	}
	return registered || err != nil
}

func (c *record) wasUnreplicated(at time.Time) bool {
	return at.After(c.unreplicated.from) && at.Before(c.unreplicated.to)
}

// history is what became of one job. Its arrays are by attempt, and the last place stands for any higher one.
type history struct {
	started, unexcused, ended [maxRetries + 3]int
	// deaths has the error class of each of the job's entries in the dead set.
	deaths []string
}

// audit holds the ledger and the dead set against each job's plan.
func (r *rig) audit() {
	var violations []string
	var dead, repeats, forfeited int
	for id, h := range r.histories() {
		job := r.load.jobs[id]
		dead += len(h.deaths)
		for _, runs := range h.started {
			repeats += max(0, runs-1)
		}
		lost, wrong := h.judge(job.Plan)
		switch {
		case wrong != "":
		case !lost, job.confirmed.IsZero() && h.started[1] == 0:
			continue
		case r.record.wasUnreplicated(job.confirmed):
			forfeited++
			continue
		case job.confirmed.IsZero() && !r.record.unreplicated.to.IsZero():
			continue // The old master stored it and died before it could say so.
		default:
			wrong = "was lost"
		}
		violations = append(violations, fmt.Sprintf("job %+v %s: %+v", job.Plan, wrong, h))
	}
	assert.Empty(r, violations[:min(len(violations), 10)], "%d violations with -seed %d", len(violations), *seed)

	r.Logf("%d jobs, %d dead, %d repeats; faults: %v", r.load.confirmed.Load(), dead, repeats, r.record.faults)
	if !r.record.unreplicated.to.IsZero() {
		r.Logf("%d confirmed jobs had not been replicated, and were lost", forfeited)
	}
	if times := r.record.recoveries; len(times) > 0 {
		r.Logf("%d recoveries: median %.1f s, longest %.1f s", len(times), median(times).Seconds(), slices.Max(times).Seconds())
	}
}

// judge reports whether a job stopped short of its end, and anything else that is wrong.
func (h history) judge(plan ledger.Plan) (lost bool, wrong string) {
	last := min(plan.Failures, maxRetries) + 1
	mortal := plan.Failures > maxRetries || plan.Ending == ledger.Refuse || plan.Ending == ledger.Poison
	for attempt := 1; attempt < len(h.started); attempt++ {
		switch {
		case attempt > last && h.started[attempt] > 0:
			return false, "got an attempt too many"
		case h.unexcused[attempt] > 1:
			return false, "was repeated without cause"
		case attempt <= last && h.ended[attempt] == 0 && plan.Ending != ledger.Poison:
			lost = true
		}
	}
	switch {
	case len(h.deaths) > 1:
		return false, "died twice"
	case len(h.deaths) == 1 && (!mortal || (h.deaths[0] == retry.ClassCrashed) != (plan.Ending == ledger.Poison)):
		return false, "died without cause"
	}
	return lost || mortal && len(h.deaths) == 0, ""
}

func (r *rig) histories() []history {
	excuses := map[run]int{}
	for job := range r.record.held {
		excuses[job.run]++
	}
	histories := make([]history, len(r.load.jobs))
	for _, entry := range r.entries() {
		h := &histories[entry.Job]
		attempt := min(int(entry.Attempt), len(h.started)-1)
		switch this := (run{int(entry.Worker), int(entry.Job), attempt}); entry.Event {
		case ledger.Started:
			h.started[attempt]++
			if excuses[this] > 0 {
				excuses[this]--
			} else if !r.record.wasUnreplicated(time.Unix(0, entry.UnixNano)) {
				h.unexcused[attempt]++
			}
		case ledger.Ended:
			h.ended[attempt]++
		case ledger.Interrupted:
		}
	}

	read := r.redis().LRange
	if r.keys.Dead.Kind == format.SortedSet {
		read = r.redis().ZRange
	}
	members, err := read(r.Context(), r.keys.Dead.Key, 0, -1).Result()
	require.NoError(r, err)
	for _, member := range members {
		entry, err := r.queue.Format.Open(r.keys.Dead, member, "")
		require.NoError(r, err, member)
		h := &histories[planID(entry.Job)]
		h.deaths = append(h.deaths, entry.Failure.Class)
	}
	return histories
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
