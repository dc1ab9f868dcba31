package coordinator

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/redis/store"
)

// trialReadGap is the least time between two readings. It is a little under syncEvery, so that no round is skipped.
const trialReadGap = 900 * time.Millisecond

// TrialReading is a trial's outcomes, as read at a time and once before.
type TrialReading struct {
	At              time.Time
	Earlier, Latest rollout.Outcomes
	// Resumed is when Redis last answered after it had failed to, if it has.
	Resumed time.Time

	// trial is empty once Redis has been rid of the outcomes.
	trial string
	twice bool
	// failed means that a later reading has.
	failed bool
}

// Trial returns the latest reading of a Queue's trial, once there have been two.
func (c *Coordinator) Trial(name, trial string) (reading TrialReading, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q := c.queues[name]; q != nil {
		reading = q.reading
	}
	return reading, reading.trial == trial && reading.twice
}

// readTrials reads the outcomes of the trials that run, and deletes those of any that has ended.
func (s *server) readTrials(ctx context.Context) {
	type due struct {
		store   *store.Queue
		rollout config.Rollout
		last    TrialReading
	}
	trials := map[*queue]due{}
	s.owner.mu.Lock()
	for _, q := range s.queues {
		if (q.Settings.Rollout.Trial != "" || q.reading.trial != "") && time.Since(q.reading.At) >= trialReadGap {
			trials[q] = due{q.store, q.Settings.Rollout, q.reading}
		}
	}
	s.owner.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for q, t := range trials {
		reading, err := readTrial(ctx, t.store, t.rollout, t.last)
		if err != nil {
			// It shows in the Queue's reports, and its trial waits.
			reading = t.last
			reading.failed = true
		}
		s.owner.mu.Lock()
		q.reading = reading
		s.owner.mu.Unlock()
	}
}

func readTrial(ctx context.Context, q *store.Queue, now config.Rollout, last TrialReading) (TrialReading, error) {
	if now.Trial == "" {
		return TrialReading{}, q.ForgetTrial(ctx)
	}
	reading := TrialReading{At: time.Now(), Earlier: last.Latest, Resumed: last.Resumed, trial: now.Trial, twice: last.trial == now.Trial}
	if last.failed {
		reading.Resumed = reading.At
	}
	var err error
	reading.Latest, err = q.ReadTrial(ctx, now)
	return reading, err
}
