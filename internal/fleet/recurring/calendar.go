package recurring

import (
	"slices"
	"time"
)

// horizonYears is how far ahead a date is looked for. The 29th of February falls on each weekday within 40 years.
const horizonYears = 50

// firstWeek starts week 0, from which the fugit gem counts the weeks of `mon%2`.
var firstWeek = time.Date(2018, time.December, 31, 0, 0, 0, 0, time.UTC)

// calendar is what a cron line matches. It knows no zone: its times are wall-clock readings, written as UTC.
type calendar struct {
	// These are sorted.
	seconds, minutes, hours, months []int
	// days count from the month's end where they are negative. They and weekdays are nil for `*`.
	days     []int
	weekdays []weekday
	// bothDays asks for a match of both days and weekdays, where cron takes either.
	bothDays bool
}

// weekday is a day of the week, in all weeks or in some.
type weekday struct {
	day time.Weekday
	// nth, if set, is its place in the month, which counts from the end if negative.
	nth int
	// weeks, if set, makes it one week in so many, and offset says which.
	weeks, offset int
}

// next returns the first match after a reading. If there is none, it returns the horizon.
func (c *calendar) next(after time.Time) (reading time.Time, found bool) {
	horizon := after.AddDate(horizonYears, 0, 0)
	for date := after.Truncate(24 * time.Hour); date.Before(horizon); date = date.Add(24 * time.Hour) {
		if !c.matchesDate(date) {
			continue
		}
		if clock, found := c.clockAfter(after.Sub(date)); found {
			return date.Add(clock), true
		}
	}
	return horizon, false
}

// clockAfter returns the first time of day that matches and is later than the given one.
func (c *calendar) clockAfter(after time.Duration) (clock time.Duration, found bool) {
	for _, hour := range c.hours {
		for _, minute := range c.minutes {
			start := time.Duration(hour*60+minute) * time.Minute
			if start+time.Minute <= after {
				continue
			}
			for _, second := range c.seconds {
				if clock := start + time.Duration(second)*time.Second; clock > after {
					return clock, true
				}
			}
		}
	}
	return 0, false
}

func (c *calendar) matchesDate(date time.Time) bool {
	year, month, day := date.Date()
	if !slices.Contains(c.months, int(month)) {
		return false
	}
	fromEnd := day - time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day() - 1
	byDay := c.days == nil || slices.Contains(c.days, day) || slices.Contains(c.days, fromEnd)
	byWeekday := c.weekdays == nil || slices.ContainsFunc(c.weekdays, func(w weekday) bool { return w.matches(date, fromEnd) })
	if c.days == nil || c.weekdays == nil || c.bothDays {
		return byDay && byWeekday
	}
	return byDay || byWeekday
}

// matches takes the date, and its day as counted from the month's end.
func (w weekday) matches(date time.Time, fromEnd int) bool {
	switch {
	case date.Weekday() != w.day:
		return false
	case w.nth != 0:
		return w.nth == (date.Day()+6)/7 || w.nth == (fromEnd-6)/7
	case w.weeks != 0:
		week := int((date.Unix() - firstWeek.Unix()) / (7 * 24 * 60 * 60))
		return (week-w.offset)%w.weeks == 0
	}
	return true
}
