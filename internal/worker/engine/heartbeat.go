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
	// listing is the one that it showed.
	listing *format.Listing
}

// beat returns the worker's description of itself, if one is due.
func (l *loop) beat(now time.Time) *exchange.Beat {
	h := &l.heartbeat
	idle := l.inFlight == 0 && !h.busy && h.tally.Attempts == 0 && l.selfFetching == nil
	listing, pid := l.listing()
	if since := now.Sub(h.last); listing == h.listing && (since < busyBeatEvery || idle && since < idleBeatEvery) {
		return nil
	}
	beat := &exchange.Beat{
		Quiet: l.drain.quiet, RSSBytes: residentBytes(pid), RoundTrip: l.lookAhead.roundTrip,
		Busy: l.executor.Running(), Tally: h.tally, Hidden: l.selfFetching != nil, Listing: listing,
	}
	if listing != h.listing {
		beat.Replaced = h.listing
	}
	l.classes.add(&beat.Tally)
	*h = heartbeat{last: now, busy: len(beat.Busy) > 0, listing: listing}
	l.newRevision.countUnfinished(beat.Busy, now)
	l.meters.Running.Set(float64(len(beat.Busy)))
	return beat
}

// listing returns the app's own process, if the stock tools are to see that, and the id of the process that they see.
func (l *loop) listing() (listing *format.Listing, pid int) {
	if l.appServer != nil {
		listing = l.appServer.Listing()
	}
	if listing == nil {
		return nil, l.host.session.Process().PID
	}
	return listing, listing.PID
}

// beatSoon has the next exchange, which it makes due, show a change in the worker.
func (l *loop) beatSoon() {
	l.heartbeat.last = time.Time{}
	l.exchangeSoon()
}

// residentBytes is zero where there is no /proc.
func residentBytes(pid int) int {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return stat.ResidentMemory()
}
