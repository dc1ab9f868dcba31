package text

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

const day = 24 * time.Hour

// Count writes "1 job" or "1,200 jobs".
func Count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// Duration writes a duration to the millisecond, or from ten minutes up to the second: 1.002s, 1h30m, 2d4h.
func Duration(d time.Duration) string {
	d = d.Round(time.Millisecond)
	if d.Abs() >= 10*time.Minute {
		d = d.Round(time.Second)
	}
	switch {
	case d < 2*day:
		return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return fmt.Sprintf("%dd%s", d/day, Duration(d%day))
	}
}

// RoughDuration is Duration with its two largest units: 4.3s, 3m10s, 3d4h.
func RoughDuration(d time.Duration) string {
	switch length := d.Abs(); {
	case length >= 2*day:
		d = d.Round(time.Hour)
	case length >= time.Hour:
		d = d.Round(time.Minute)
	case length >= time.Minute:
		d = d.Round(time.Second)
	case length >= time.Second:
		d = d.Round(100 * time.Millisecond)
	}
	return Duration(d)
}

// Relative writes a time as "5m ago" or "in 5m", and the zero time as nothing.
func Relative(t, now time.Time) string {
	switch d := t.Sub(now).Round(time.Second); {
	case t.IsZero():
		return ""
	case d > 0:
		return "in " + RoughDuration(d)
	default:
		return RoughDuration(d.Abs()) + " ago"
	}
}

// ShortDuration is RoughDuration, but writes one under a millisecond too: 240µs.
func ShortDuration(d time.Duration) string {
	if d < time.Millisecond {
		return d.Round(time.Microsecond).String()
	}
	return RoughDuration(d)
}

// Percent writes a share from 0 to 1. Only none is 0%, and only all is 100%.
func Percent(share float64) string {
	switch percent := 100 * share; {
	case percent > 0 && percent < 0.1:
		return "<0.1%"
	case percent > 99.9 && percent < 100:
		return ">99.9%"
	default:
		return humanize.FtoaWithDigits(math.Round(percent*10)/10, 1) + "%"
	}
}
