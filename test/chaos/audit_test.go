package chaos_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// history is what became of one job.
type history struct {
	attempts []runs
	// deaths has the error class of each of the job's entries in the dead set.
	deaths []string
	// framed means that the rig's own kill took the job's last chance.
	framed bool
	// extraCopies is 1 if a failover may have undone a failure while a worker had the retry, so that both go on.
	extraCopies int
}

// runs are those of one attempt.
type runs struct {
	events    []ledger.Event
	unexcused int
}

func (r runs) have(events ...ledger.Event) bool {
	return slices.ContainsFunc(r.events, func(event ledger.Event) bool { return slices.Contains(events, event) })
}

func (r runs) String() string { return fmt.Sprintf("%v", r.events) }

// histories are by job id.
type histories map[int]*history

func (all histories) of(id int) *history {
	if all[id] == nil {
		all[id] = &history{}
	}
	return all[id]
}

func (all histories) add(a attempt, event ledger.Event) *runs {
	h := all.of(a.job)
	h.attempts = append(h.attempts, make([]runs, max(0, a.number-len(h.attempts)))...)
	runs := &h.attempts[a.number-1]
	runs.events = append(runs.events, event)
	return runs
}

// audit holds the ledger and the dead set against each job.
func (r *rig) audit() {
	var violations []string
	var dead, forfeited int
	all, repeats := r.histories()
	r.auditCancellations(all)
	for _, job := range slices.Concat(r.load.jobs, r.followUps(all)) {
		h := all.of(job.ID)
		delete(all, job.ID)
		dead += len(h.deaths)
		lost, wrong := h.judge(job)
		switch {
		case wrong != "":
		case !lost, job.confirmed.IsZero() && len(h.attempts) == 0:
			continue
		case r.record.wasUnreplicated(job.confirmed):
			forfeited++
			continue
		case job.confirmed.IsZero() && !r.record.unreplicated.to.IsZero():
			continue // The old master stored it and died before it could say so.
		default:
			wrong = "was lost"
		}
		violations = append(violations, fmt.Sprintf("%s job %+v %s: %s", job.origin, job.Plan, wrong, h))
	}
	for id, h := range all {
		violations = append(violations, fmt.Sprintf("job %d had no cause to exist: %s", id, h))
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

// followUps are the jobs that the deaths should have enqueued.
func (r *rig) followUps(all histories) (jobs []pushed) {
	policy := r.settings.Policy
	for _, job := range r.load.jobs {
		if policy.OnExhausted != nil && job.origin != unreadable && len(all.of(job.ID).deaths) > 0 && !all.of(job.ID).wasCancelled() {
			jobs = append(jobs, pushed{Plan: followUpOf(job.ID), retries: *policy.MaxRetries, confirmed: time.Now()})
		}
	}
	return jobs
}

func (h *history) String() string { return fmt.Sprintf("attempts %v, deaths %q", h.attempts, h.deaths) }

// judge reports whether a job stopped short of its end, and anything else that is wrong.
func (h *history) judge(job pushed) (lost bool, wrong string) {
	var last runs
	for i, attempt := range h.attempts {
		switch {
		case job.origin == expired:
			return false, "ran"
		case i > job.retries:
			return false, "got an attempt too many"
		case i > 0 && !last.have(ledger.Failed):
			return false, "was charged an attempt that it did not fail"
		case attempt.unexcused > 1+h.extraCopies:
			return false, "was repeated without cause"
		}
		last = attempt
	}
	switch {
	case len(h.deaths) == 0:
		return !last.have(ledger.Succeeded, ledger.Discarded), ""
	case len(h.deaths) > 1+h.extraCopies:
		return false, "died twice"
	case !h.earnedDeath(job, last):
		return false, "died without cause"
	}
	return false, ""
}

func (h *history) earnedDeath(job pushed, last runs) bool {
	switch h.deaths[0] {
	case retry.ClassUnreadable:
		return job.origin == unreadable
	case retry.ClassExpired:
		return (job.origin == expired || job.origin == nearlyExpired) && len(h.attempts) == 0
	case retry.ClassCancelled:
		return true // auditCancellations knows.
	case retry.ClassCrashed:
		return last.have(ledger.Crashed) || h.framed
	default:
		return last.have(ledger.Refused) || last.have(ledger.Failed) && len(h.attempts) > job.retries
	}
}

func runOf(entry ledger.Entry) run {
	return run{int(entry.Worker), attempt{int(entry.Job), int(entry.Attempt)}}
}

func (r *rig) histories() (all histories, repeats int) {
	all = histories{}
	for _, entry := range r.dead() {
		id, isJunk := junkID(entry.Member)
		if !isJunk {
			require.NotEmpty(r, entry.Class, "a damaged job is in the dead set: %s", entry.Member)
			id = planOf(entry.Job).ID
			r.noteTimeouts(entry.Job)
		}
		all.of(id).deaths = append(all.of(id).deaths, entry.Failure.Class)
	}

	excuses := map[run]int{}
	for job := range r.record.inFlight {
		excuses[job.run]++
		if job.lastChance && r.record.killed[job.worker] {
			all.of(job.job).framed = true
		}
	}
	for _, entry := range r.entries() {
		this := runOf(entry)
		runs := all.add(this.attempt, entry.Event)
		if entry.Event != ledger.Started {
			continue
		}
		if len(runs.events) > 1 {
			repeats++
		}
		unreplicated := r.record.wasUnreplicated(time.Unix(0, entry.UnixNano))
		if unreplicated && this.number > 1 {
			all.of(this.job).extraCopies = 1
		}
		if excuses[this] > 0 {
			excuses[this]--
		} else if !unreplicated {
			runs.unexcused++
		}
	}
	for attempt := range r.record.timedOut {
		all.add(attempt, ledger.Failed)
	}
	return all, repeats
}

func (r *rig) dead() (entries []format.Entry) {
	read := r.redis().LRange
	if r.keys.Dead.Kind == format.SortedSet {
		read = r.redis().ZRange
	}
	members, err := read(r.Context(), r.keys.Dead.Key, 0, -1).Result()
	require.NoError(r, err)
	for _, member := range members {
		entry, _ := r.queue.Format.Open(r.keys.Dead, member, "") // An unreadable one has that as its failure.
		entries = append(entries, entry)
	}
	return entries
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
