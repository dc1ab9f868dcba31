package health

import (
	"cmp"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// PointEvery is the least time between two points.
	PointEvery = 5 * time.Second
	// HistorySpan is how far back they are looked at.
	HistorySpan = 15 * time.Minute
)

// Point is a Queue at one moment. It is stored as JSON, so a later release can add to it.
type Point struct {
	// At is Redis's time, in epoch milliseconds.
	At int64 `json:"at"`
	// Gap means that the figures have changed since the point before, at a time when nobody was looking.
	Gap bool `json:"gap,omitempty"`
	Figures
	// Stock has the stock workers' own totals, for a Queue whose attempts are counted from them.
	Stock *Attempts `json:"stock,omitempty"`
}

// Figures are what a Point records. The counts of attempts are totals, so any two points give a rate.
type Figures struct {
	Backlog  int   `json:"backlog,omitempty"`
	Running  int   `json:"running,omitempty"`
	Finished int64 `json:"finished,omitempty"`
	Failed   int64 `json:"failed,omitempty"`
	Repeated int64 `json:"repeated,omitempty"`
	// Oldest is when the oldest waiting job was enqueued, in epoch milliseconds, if its payload says.
	Oldest int64 `json:"oldest,omitempty"`
	// Replicas counts the pods whose workers have shown themselves, and answer.
	Replicas int32 `json:"replicas,omitempty"`
	// Overdue means that a job had fallen due, and had been left out of its list.
	Overdue bool `json:"overdue,omitempty"`
	// Free means that a worker had a slot in which a job was allowed to start.
	Free bool `json:"free,omitempty"`
	// Stopped means that a pause or the breaker held every job back.
	Stopped bool `json:"stopped,omitempty"`
}

// Attempts counts attempts that have ended, and those of them that failed.
type Attempts struct {
	Finished int64 `json:"finished"`
	Failed   int64 `json:"failed"`
}

// Share is the part of the attempts that failed, or zero if there were none.
func (a Attempts) Share() float64 { return float64(a.Failed) / float64(max(a.Finished, 1)) }

// History is a Queue's points, newest first. Each holds until the next, for none is added while nothing changes.
type History []Point

// Point returns the present moment. A worker that has published no slots has concurrency of them.
func (w Work) Point(settings config.Settings, concurrency int) Point {
	slots := 0
	for _, worker := range w.Workers {
		if worker.live() {
			slots += worker.slots(settings, concurrency).Usable
		}
	}
	if limit := settings.Limits.Concurrency; limit > 0 {
		slots = min(slots, limit)
	}
	var oldest int64
	if w.Backlog > 0 && w.OldestAge > 0 {
		oldest = w.Now.Add(-w.OldestAge).UnixMilli()
	}
	running := w.Running()
	return Point{At: w.Now.UnixMilli(), Figures: Figures{
		Backlog: w.Backlog, Running: running, Finished: w.Finished, Failed: w.Failed, Repeated: w.Repeated, Oldest: oldest, Replicas: int32(w.Replicas()),
		Overdue: w.Overdue > upkeepTime, Free: running < slots, Stopped: settings.Paused || w.pausedByStock() || w.BreakerOpen,
	}}
}

func (w Work) pausedByStock() bool { return w.stockPause() != "" }

// stockPause returns a worker's words for such a pause, or nothing.
func (w Work) stockPause() string {
	for _, worker := range w.Workers {
		if worker.live() && worker.Report != nil && worker.Report.Cause == capacity.StockPause {
			return cmp.Or(text.Clip(worker.Report.Detail, capacity.MaxDetail), "the app has paused them")
		}
	}
	return ""
}

func (w Worker) live() bool { return !w.Booting && w.Lapsed == 0 }

func (w Worker) slots(settings config.Settings, concurrency int) capacity.Slots {
	switch {
	case w.Report != nil:
		return w.Report.Slots
	case settings.Level() > 1:
		return capacity.Slots{Cause: capacity.Unsupported}
	default:
		return capacity.Slots{Usable: concurrency}
	}
}

// PointDue reports whether it is time for another point.
func (w Work) PointDue() bool { return len(w.History) == 0 || w.age(w.History[0]).Abs() >= PointEvery }

func (w Work) age(p Point) time.Duration { return w.Now.Sub(time.UnixMilli(p.At)) }

func (w Work) attemptsSince(p Point) Attempts {
	// Totals that have gone down were lost, and say nothing.
	return Attempts{Finished: max(w.Finished-p.Finished, 0), Failed: max(w.Failed-p.Failed, 0)}
}

// jobsFailedSince counts a job once, however often it has been retried.
func (w Work) jobsFailedSince(p Point) int64 {
	return w.attemptsSince(p).Failed - max(w.Repeated-p.Repeated, 0)
}

// Recent returns the attempts of the last minute.
func (w Work) Recent() Attempts { return w.attemptsSince(w.pointBefore(time.Minute)) }

// Rates returns the latest attempts and failures a second. They are not known without a history, or across a gap in it.
func (w Work) Rates() (finished, failed float64, known bool) {
	var next time.Duration
	for _, p := range w.History {
		age, attempts := w.age(p), w.attemptsSince(p)
		// An old point that is still the latest cannot say when the attempts since were made.
		if age < PointEvery && p.Gap || next == 0 && age > 3*PointEvery && attempts.Finished > 0 {
			break
		}
		if age >= PointEvery {
			// Its figures held until shortly before the next point.
			seconds := min(age, next+2*PointEvery).Seconds()
			return float64(attempts.Finished) / seconds, float64(attempts.Failed) / seconds, true
		}
		next = age
	}
	return 0, 0, w.Finished == 0
}

// pointBefore returns how the totals stood a span ago, or as long ago as is known.
func (w Work) pointBefore(span time.Duration) Point {
	point := Point{Figures: Figures{Finished: w.Finished, Failed: w.Failed, Repeated: w.Repeated}}
	for _, p := range w.History {
		point = p
		if w.age(p) >= span {
			break
		}
	}
	return point
}

// lasted returns for how long every point has passed a test.
func (w Work) lasted(holds func(Point) bool) (span time.Duration) {
	for _, p := range w.History {
		if !holds(p) {
			break
		}
		span = w.age(p)
	}
	return span
}

// Wait is the age of the oldest waiting job. Where payloads carry no time it is not exact, but the
// least that the history proves: fewer jobs have started since then than were already waiting.
func (w Work) Wait() (wait time.Duration, exact bool) {
	if w.Backlog == 0 || w.OldestAge > 0 {
		return w.OldestAge, true
	}
	running := w.Running()
	return w.lasted(func(p Point) bool {
		return int64(p.Backlog) > max(w.attemptsSince(p).Finished+int64(running-p.Running), 0)
	}), false
}
