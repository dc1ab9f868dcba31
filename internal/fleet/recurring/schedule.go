// Package recurring enqueues jobs on a cron schedule.
package recurring

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"
	_ "time/tzdata" // The images carry no zone files.

	"github.com/robfig/cron/v3"
)

const everyHour = 1<<24 - 1

// Schedule gives the same ticks in every process, whenever it started.
type Schedule struct {
	every time.Duration
	// clock matches wall-clock readings, which are written as UTC times.
	clock *cron.SpecSchedule
	zone  *time.Location
}

// Parse reads five cron fields or a descriptor. An empty zone is UTC.
func Parse(schedule, timeZone string) (Schedule, error) {
	zone, err := time.LoadLocation(timeZone)
	if err != nil || zone == time.Local {
		return Schedule{}, fmt.Errorf("spec.timeZone: %q is not an IANA time zone, such as Europe/Paris", timeZone)
	}
	parsed, err := parse(strings.TrimSpace(schedule), zone)
	if err != nil {
		return Schedule{}, fmt.Errorf("spec.schedule: %q: %w", schedule, err)
	}
	return parsed, nil
}

func parse(schedule string, zone *time.Location) (Schedule, error) {
	if strings.Contains(schedule, "TZ=") {
		return Schedule{}, errors.New("set the zone in timeZone")
	}
	if text, found := strings.CutPrefix(schedule, "@every "); found {
		every, err := time.ParseDuration(strings.TrimSpace(text))
		if err != nil || every < time.Second || every%time.Second != 0 {
			return Schedule{}, errors.New("@every takes a duration in whole seconds, such as 10s or 1h30m")
		}
		return Schedule{every: every}, nil
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return Schedule{}, err
	}
	clock := parsed.(*cron.SpecSchedule) // Only @every gives another type.
	clock.Location = time.UTC
	if clock.Next(time.Unix(0, 0)).IsZero() {
		return Schedule{}, errors.New("no date matches it")
	}
	return Schedule{clock: clock, zone: zone}, nil
}

// Next returns the first tick after a time. @every counts from the Unix epoch.
//
// When the clocks change, a schedule that runs in every hour follows them. Any
// other runs once a day as meant: a skipped time fires as the clocks jump, and
// a repeated time fires on its first occurrence.
func (s Schedule) Next(after time.Time) time.Time {
	if s.clock == nil {
		period := int64(s.every / time.Second)
		return time.Unix((after.Unix()/period+1)*period, 0).UTC()
	}
	fixedHours := s.clock.Hour&everyHour != everyHour
	// Each round searches one stretch of time in which the zone's offset is constant.
	for inside := after; ; {
		start, end := s.stretch(inside)
		offset := s.offset(inside)
		reading := after.Add(offset)
		if fixedHours && !start.IsZero() {
			lastSecond := start.Add(-time.Second)
			reading = later(reading, lastSecond.Add(s.offset(lastSecond)))
		}
		reading = s.clock.Next(reading.UTC())
		if tick := reading.Add(-offset); end.IsZero() || tick.Before(end) {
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
