package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheLookAheadLastsForSomeRoundTripsAndAtLeastTenMilliseconds(t *testing.T) {
	const near = 50 * time.Microsecond
	for name, c := range map[string]struct {
		roundTrip, jobTime time.Duration
		finished, want     int
	}{
		"a near Redis":       {near, time.Millisecond, 200, 40},
		"a far Redis":        {5 * time.Millisecond, time.Millisecond, 200, 80},
		"few jobs have come": {near, time.Millisecond, 3, 3},
		"slow jobs":          {near, quickJob, 200, 0},
	} {
		l := lookAhead{roundTrip: c.roundTrip}
		for range c.finished {
			l.observeJob(c.jobTime)
		}
		assert.Equal(t, c.want, l.size(4), name)
	}
}
