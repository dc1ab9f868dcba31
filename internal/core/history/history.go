// Package history turns a Queue's points into a day's worth, and those into charts and answers. It is pure.
package history

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
)

const (
	// Span is how far back the history reaches.
	Span = 24 * time.Hour
	// MinutesKept cover it, since there is at most one for each minute.
	MinutesKept = int(Span/time.Minute) + 1
	// GapAfter is the longest that a Queue may go unwatched without a gap in its history.
	GapAfter = 30 * time.Second
)

// Minute is a minute's last point. Its Gap is that of any of them.
type Minute struct {
	health.Point
	Peak Peak `json:"peak,omitzero"`
}

// Peak has the highest figures of some time.
type Peak struct {
	Backlog  int   `json:"backlog,omitempty"`
	WaitMS   int64 `json:"wait_ms,omitempty"`
	Replicas int32 `json:"replicas,omitempty"`
}

// peakAt returns the figures at a time up to which the point has held.
func peakAt(p health.Point, at int64) Peak {
	peak := Peak{Backlog: p.Backlog, Replicas: p.Replicas}
	if p.Oldest > 0 {
		peak.WaitMS = max(at-p.Oldest, 0)
	}
	return peak
}

func (p Peak) with(other Peak) Peak {
	return Peak{max(p.Backlog, other.Backlog), max(p.WaitMS, other.WaitMS), max(p.Replicas, other.Replicas)}
}

func minuteStart(at int64) int64 { return at - at%time.Minute.Milliseconds() }

// MinuteOf sums up the minute of a new point, given the points before it. It also reports whether that minute has begun already.
func MinuteOf(point health.Point, before health.History) (minute Minute, begun bool) {
	minute = Minute{Point: health.Point{At: point.At, Gap: point.Gap, Figures: point.Figures}, Peak: peakAt(point, point.At)}
	for _, p := range before {
		if minuteStart(p.At) != minuteStart(point.At) {
			break
		}
		minute.Peak, minute.Gap, begun = minute.Peak.with(peakAt(p, p.At)), minute.Gap || p.Gap, true
	}
	return minute, begun
}

// Deploy is when a revision was first seen. Revision comes from Redis.
type Deploy struct {
	At       time.Time `json:"at"`
	Revision string    `json:"revision"`
}

// Day is what Redis holds beyond the latest points. Both are newest first.
type Day struct {
	Minutes []Minute
	Deploys []Deploy
}

// Past is a Queue's history up to the present, at the finest that is known of each time.
type Past struct {
	now time.Time
	// changes are oldest first. The figures of each hold until the next begins.
	changes []change
	deploys []Deploy
}

// change is a point, and the time over which the figures came to be so.
type change struct {
	Minute
	from int64
}

// changeTime is how long before a point the change that it records may have come.
const changeTime = health.PointEvery * 3 / 2

// NewPast joins a Day, which may be empty, to the latest points and the present.
func NewPast(facts health.Facts, day Day) Past {
	past := Past{now: facts.Now, deploys: day.Deploys}
	add := func(minute Minute, from int64) {
		if last := len(past.changes) - 1; last >= 0 {
			from = max(from, past.changes[last].At)
		}
		// The clock may have stepped back.
		if from < minute.At {
			past.changes = append(past.changes, change{minute, from})
		}
	}
	present := facts.Point(facts.Settings, 0)
	points := slices.DeleteFunc(slices.Clone(facts.History), func(p health.Point) bool { return p.At > present.At })
	firstPoint := present.At
	if len(points) > 0 {
		last := points[0]
		firstPoint = points[len(points)-1].At
		changed := last.Backlog != present.Backlog || last.Finished != present.Finished || last.Replicas != present.Replicas
		present.Gap = changed && present.At-last.At > GapAfter.Milliseconds() && !isWatched(facts)
	}
	for _, minute := range slices.Backward(day.Minutes) {
		if minute.At < firstPoint {
			add(minute, minuteStart(minute.At)-health.PointEvery.Milliseconds())
		}
	}
	for _, p := range slices.Backward(slices.Insert(points, 0, present)) {
		from := p.At - changeTime.Milliseconds()
		if p.At == firstPoint && len(past.changes) > 0 {
			from = minuteStart(p.At) - health.PointEvery.Milliseconds() // The points before it in its minute are gone.
		}
		add(Minute{Point: p, Peak: peakAt(p, p.At)}, from)
	}
	return past
}

// isWatched reports whether an operator or a worker is there to record a change. Workers of release 0.1.0 record none.
func isWatched(facts health.Facts) bool {
	return facts.Keyspace.Attended[facts.Name] ||
		slices.ContainsFunc(facts.Workers, func(w health.Worker) bool { return w.Lapsed == 0 && w.Report != nil })
}

// Deploys returns those of the last span, oldest first.
func (p Past) Deploys(span time.Duration) (deploys []Deploy) {
	for _, deploy := range slices.Backward(p.deploys) {
		if p.now.Sub(deploy.At) <= span {
			deploys = append(deploys, deploy)
		}
	}
	return deploys
}
