package retry

import (
	"cmp"
	"math"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// MaxDelay bounds every delay, so that no curve overflows.
const MaxDelay = 365 * 24 * time.Hour

// delayAfter returns the wait for a job that had failed `earlier` times before this failure.
func delayAfter(b config.Backoff, earlier int, random float64) (delay, jitter time.Duration) {
	n := float64(earlier)
	var base, spread float64
	switch {
	case b.Constant != nil:
		base = float64(*b.Constant)
	case b.Linear != nil:
		base = float64(*b.Linear) * (n + 1)
	case b.Exponential != nil:
		base = float64(b.Exponential.Initial) * min(math.Pow(b.Exponential.Factor, n), float64(MaxDelay))
	case len(b.Steps) > 0:
		base = float64(b.Steps[min(earlier, len(b.Steps)-1)])
	default:
		base = (n*n*n*n + 15) * float64(time.Second)
		spread = 10 * (n + 1) * float64(time.Second)
	}

	ceiling := float64(min(cmp.Or(b.Max, MaxDelay), MaxDelay))
	base = max(0, min(base, ceiling))
	if b.JitterPercent != nil {
		spread = base * float64(*b.JitterPercent) / 100
	}
	offset := min(spread, base) * random
	// Clipping at the ceiling would bring every job back at the same moment.
	if base+offset > ceiling {
		offset = -offset
	}
	return time.Duration(base), time.Duration(offset)
}
