package text

import (
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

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
