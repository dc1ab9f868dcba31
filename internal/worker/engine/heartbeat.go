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

type heartbeat struct {
	tally format.Tally
	// last is when the latest beat was sent, and busy whether it showed any job.
	last time.Time
	busy bool
}

// beat returns the worker's description of itself, if one is due.
func (l *loop) beat(now time.Time) *exchange.Beat {
	h := &l.heartbeat
	idle := l.held == 0 && !h.busy && h.tally.Attempts == 0 && l.selfFetching == nil
	if since := now.Sub(h.last); since < busyBeatEvery || idle && since < idleBeatEvery {
		return nil
	}
	beat := &exchange.Beat{
		Quiet: l.drain.quiet, RSSBytes: residentBytes(), RoundTrip: l.lookAhead.roundTrip,
		Busy: l.executor.Running(), Tally: h.tally, Hidden: l.selfFetching != nil,
	}
	*h = heartbeat{last: now, busy: len(beat.Busy) > 0}
	l.meters.Running.Set(float64(len(beat.Busy)))
	return beat
}

// beatSoon has the next exchange, which it makes due, show a change in the worker.
func (l *loop) beatSoon() {
	l.heartbeat.last = time.Time{}
	l.exchangeSoon()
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
