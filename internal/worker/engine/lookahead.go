package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// quickJob is the longest job for which a round trip between jobs is a noticeable loss.
	quickJob = 25 * time.Millisecond
	// roundTripsAhead is how long the look-ahead should last. Half of it is spent before it is refilled.
	roundTripsAhead = 4
	// leastAhead is for a Redis that is near, where an exchange costs more in CPU time than in waiting.
	// Half of it lasts as long as finished jobs linger.
	leastAhead        = 2 * lingerFor
	maxLookAhead      = 2 * exchange.MaxTake
	maxLookAheadBytes = 4 << 20
	// period is the step by which finished jobs are forgotten.
	period = 25 * time.Millisecond
)

// lookAhead sizes the reserve of jobs that keeps the slots busy during a round trip.
type lookAhead struct {
	roundTrip    time.Duration
	payloadBytes int

	// The quick jobs that finished in this period and the one before.
	current, previous quickJobs
	periodStart       time.Time
}

type quickJobs struct {
	count int
	took  time.Duration
}

func (l *lookAhead) advance(now time.Time) {
	switch elapsed := now.Sub(l.periodStart); {
	case elapsed >= 2*period:
		l.previous, l.current, l.periodStart = quickJobs{}, quickJobs{}, now
	case elapsed >= period:
		l.previous, l.current, l.periodStart = l.current, quickJobs{}, now
	}
}

func (l *lookAhead) observeJob(took time.Duration) {
	if took < quickJob {
		l.current.count++
		l.current.took += took
	}
}

func (l *lookAhead) observeExchange(took time.Duration, jobs []store.Taken) {
	l.roundTrip += (took - l.roundTrip) / 4
	if len(jobs) > 0 {
		bytes := 0
		for _, job := range jobs {
			bytes += len(job.Payload)
		}
		l.payloadBytes = bytes / len(jobs)
	}
}

// size never passes the number of jobs that have just finished, so that the
// reserve is soon used even when the slots share one core.
func (l *lookAhead) size(slots int) int {
	count := l.current.count + l.previous.count
	if count == 0 {
		return 0
	}
	jobTime := float64(l.current.took+l.previous.took+1) / float64(count)
	needed := float64(slots) * float64(max(roundTripsAhead*l.roundTrip, leastAhead)) / jobTime
	// Jobs of equal length end in clumps, which empty more slots at once than the mean suggests.
	needed = max(needed, float64(slots/2))
	return min(int(min(needed, maxLookAhead-1))+1, count, maxLookAheadBytes/(l.payloadBytes+1))
}
