// Package recurring enqueues jobs on a cron schedule.
package recurring

import (
	"sort"
	"time"
)

// Schedule gives the same ticks in every process, whenever it started.
type Schedule struct {
	every    time.Duration
	calendar *calendar
	zone     *time.Location
}

// Next returns the first tick after a time. @every counts from the Unix epoch.
//
// When the clocks change, a schedule that runs in every hour follows them. Any
// other runs once a day as meant: a skipped time fires as the clocks jump, and
// a repeated time fires on its first occurrence.
func (s Schedule) Next(after time.Time) time.Time {
	if s.calendar == nil {
		period := int64(s.every / time.Second)
		return time.Unix((after.Unix()/period+1)*period, 0).UTC()
	}
	fixedHours := len(s.calendar.hours) < 24
	// Each round searches one stretch of time in which the zone's offset is constant.
	for inside := after; ; {
		start, end := s.stretch(inside)
		offset := s.offset(inside)
		reading := after.Add(offset)
		if fixedHours && !start.IsZero() {
			lastSecond := start.Add(-time.Second)
			reading = later(reading, lastSecond.Add(s.offset(lastSecond)))
		}
		reading, found := s.calendar.next(reading.UTC())
		if tick := reading.Add(-offset); !found || end.IsZero() || tick.Before(end) {
			return tick
		}
		if fixedHours && reading.Before(end.Add(s.offset(end))) {
			return end.UTC()
		}
		inside, after = end, end.Add(-time.Second)
	}
}

// Latest returns the last tick that is not after now, given an earlier one.
func (s Schedule) Latest(tick, now time.Time) time.Time {
	seconds := sort.Search(int(now.Sub(tick)/time.Second), func(i int) bool {
		return s.Next(tick.Add(time.Duration(i) * time.Second)).After(now)
	})
	return tick.Add(time.Duration(seconds) * time.Second)
}

func (s Schedule) stretch(t time.Time) (start, end time.Time) {
	start, end = t.In(s.zone).ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		end = end.Add(24 * time.Hour) // ZoneBounds ends a leap year a day early.
	}
	return start, end
}

func (s Schedule) offset(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
