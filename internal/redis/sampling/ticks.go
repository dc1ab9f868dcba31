package sampling

import (
	"cmp"
	"slices"
	"time"
)

// lateTick is how long a tick may take to be enqueued. One that is later is failing to be, and needs no worker.
const lateTick = 2 * time.Second

// WithTicks returns the Sample with a job about to fall due for each tick of a recurring job. Redis holds none of those.
func (s *Sample) WithTicks(ticks []time.Time, now time.Time) *Sample {
	if len(ticks) == 0 {
		return s
	}
	with := *s
	with.Due = slices.Clone(s.Due)
	for _, tick := range ticks {
		if in := tick.Sub(now); in > -lateTick {
			with.Due = append(with.Due, Due{In: in, Jobs: 1})
		}
	}
	slices.SortStableFunc(with.Due, func(a, b Due) int { return cmp.Compare(a.In, b.In) })
	return &with
}
