package dashboard

import (
	"time"

	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// bar is one part of a whole, placed in percent of its width.
type bar struct {
	Kind     string
	X, Width float64
}

// stack lays the parts that are not empty end to end.
func stack[N int | time.Duration](kinds []string, parts []N, whole N) []bar {
	var bars []bar
	x := 0.0
	for i, kind := range kinds {
		if parts[i] > 0 && whole > 0 {
			width := 100 * float64(parts[i]) / float64(whole)
			bars, x = append(bars, bar{kind, x, width}), x+width
		}
	}
	return bars
}

func gapBars(gap inspect.Gap) []bar {
	// Negative jitter shortens the backoff.
	return stack([]string{"backoff", "jitter", "wait"}, []time.Duration{gap.Backoff + min(gap.Jitter, 0), gap.Jitter, gap.Wait}, gap.Total())
}

// tallyBars shows how a group's members stand. What the bars leave has yet to run.
func tallyBars(tally batches.Tally) []bar {
	return stack([]string{"succeeded", "retrying", "dead"}, []int{tally.Succeeded, tally.Failing, tally.Dead}, tally.Total)
}
