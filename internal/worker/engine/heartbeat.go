package engine

import (
	"time"

	"github.com/prometheus/procfs"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
)

// A beat rides on an exchange. It is more frequent while there is something to show.
const (
	busyBeatEvery = 900 * time.Millisecond
	idleBeatEvery = 5 * time.Second
)

type heart struct {
	tally format.Tally
	// last is when the latest beat was sent, and busy whether it showed any job.
	last time.Time
	busy bool
}

// beat returns the worker's description of itself, if one is due.
func (f *fetcher) beat(now time.Time) *exchange.Beat {
	h := &f.heart
	idle := f.held == 0 && !h.busy && h.tally.Attempts == 0 && f.supervisor == nil
	if since := now.Sub(h.last); since < busyBeatEvery || idle && since < idleBeatEvery {
		return nil
	}
	beat := &exchange.Beat{
		Quiet: f.drain.quiet, RSSBytes: residentBytes(), RoundTrip: f.lookAhead.roundTrip,
		Busy: f.executor.Running(), Tally: h.tally, Hidden: f.supervisor != nil,
	}
	*h = heart{last: now, busy: len(beat.Busy) > 0}
	f.meters.Running.Set(float64(len(beat.Busy)))
	return beat
}

// residentBytes is zero where there is no /proc.
func residentBytes() int {
	self, err := procfs.Self()
	if err != nil {
		return 0
	}
	stat, _ := self.Stat()
	return stat.ResidentMemory()
}
