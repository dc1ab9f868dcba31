package memory

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// nearPercent of the limit is where growth starts to count against a worker, and what it recycles to get under.
	nearPercent = 85
	// lookEvery is short, since quick jobs can leak a gigabyte in a second.
	lookEvery = 20 * time.Millisecond
	// lookForLimitEvery is for a container that has none.
	lookForLimitEvery = 5 * time.Second
	// growthHolds is how long the growth of past jobs holds back the next.
	growthHolds = 10 * time.Second
)

// Watch decides when a worker has to stop taking jobs and replace its processes.
//
// Being near the limit is not enough, or a large app would be replaced for ever. The container is
// full once jobs have used up half of the room that was left when the first of them ended near the limit,
// or once two more like the last few would pass it. A Watch is not safe for concurrent use.
type Watch struct {
	gauge    Gauge
	usage    Usage
	nextLook time.Time

	// ended counts the jobs since usedAtEnd was read, which is zero if processes have come or gone since.
	ended     int
	usedAtEnd int64
	// steps are the latest, newest last, and growth is what they say that one job adds.
	steps     [10]step
	steppedAt time.Time
	growth    int64

	// mark is the use at which the container is full, or zero if it has not been set.
	mark int64
	full bool
}

// NewWatch returns a Watch that has yet to look.
func NewWatch(gauge Gauge) *Watch { return &Watch{gauge: gauge} }

// JobEnded counts a job that has run.
func (w *Watch) JobEnded() { w.ended++ }

// ProcessesChanged says that a process has come or gone, for which no job is to blame.
func (w *Watch) ProcessesChanged() { w.usedAtEnd, w.nextLook = 0, time.Time{} }

// Due reports whether it is time to Look, or enough jobs have ended to have used an eighth of the room.
func (w *Watch) Due(now time.Time) bool {
	if !now.Before(w.nextLook) {
		return true
	}
	if w.usage.Limit == 0 || w.ended == 0 {
		return false
	}
	// A leak takes three steps to show in growth, so the latest one alone is reason to look.
	latest := w.steps[len(w.steps)-1]
	return latest.jobs == 0 || 8*max(w.growth, latest.bytes/latest.jobs)*int64(w.ended) > max(0, w.usage.Limit-w.usage.Used)
}

// Look reads the gauge. reserved is what the processes that are booting have yet to use.
func (w *Watch) Look(now time.Time, reserved int64) {
	usage, ended := w.gauge(), w.ended
	if usage.Limit != w.usage.Limit {
		w.Accept()
	}
	usage.Used += reserved
	w.usage, w.ended, w.nextLook = usage, 0, now.Add(lookEvery)
	if usage.Limit == 0 {
		w.nextLook = now.Add(lookForLimitEvery)
		return
	}
	if ended > 0 {
		w.step(ended, now)
	}

	room := usage.Limit - usage.Used
	outrun := usage.Used >= usage.Limit/2 && w.growth > 0 && 2*w.growth >= room
	switch {
	case w.Fits(0) && !outrun:
		w.Accept()
	case outrun && ended > 0, w.mark > 0 && usage.Used > w.mark:
		w.full = true
	case w.mark == 0 && ended > 0:
		w.mark = usage.Used + room/2
	}
}

func (w *Watch) step(ended int, now time.Time) {
	if w.usedAtEnd > 0 {
		copy(w.steps[:], w.steps[1:])
		w.steps[len(w.steps)-1] = step{bytes: w.usage.Used - w.usedAtEnd, jobs: int64(ended)}
		w.growth, w.steppedAt = growthOf(w.steps), now
	}
	w.usedAtEnd = w.usage.Used
}

// step is how much the container grew while some jobs ended.
type step struct{ bytes, jobs int64 }

// growthOf leaves out the two largest steps, so that a cache which fills once is no leak.
// It adds up the rest, since a job's growth can be seen a step before its end is.
func growthOf(steps [10]step) int64 {
	slices.SortFunc(steps[:], func(a, b step) int { return cmp.Compare(b.bytes, a.bytes) })
	var sum step
	for _, s := range steps[2:] {
		sum.bytes, sum.jobs = sum.bytes+s.bytes, sum.jobs+s.jobs
	}
	return sum.bytes / max(1, sum.jobs)
}

// Full reports whether the worker must replace processes before it takes another job.
// It stays so until the container is well under its limit, or until Accept.
func (w *Watch) Full() bool { return w.full }

// Accept takes the present use for the app's size, when no process is left to replace.
func (w *Watch) Accept() { w.mark, w.full = 0, false }

// Fits reports whether the container could use so much more, and not be near its limit.
func (w *Watch) Fits(more int64) bool {
	return w.usage.Limit == 0 || w.usage.Used+more < w.usage.Limit/100*nearPercent
}

// MostJobs is how many jobs the processes may have at once, if each is to grow them as the last few did.
func (w *Watch) MostJobs(now time.Time) int {
	if w.growth <= 0 || w.usage.Limit == 0 || w.usage.Used < w.usage.Limit/2 || now.Sub(w.steppedAt) > growthHolds {
		return math.MaxInt32
	}
	// Most of the room is left for an estimate that is too low.
	return int(min(max(1, (w.usage.Limit-w.usage.Used)/4/w.growth), math.MaxInt32))
}
