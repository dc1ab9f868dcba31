package engine

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/worker/memory"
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
	// listings and concurrency are those that it showed.
	listings    []format.Listing
	concurrency int
	// processes is how many it showed the memory of.
	processes int
}

// beat returns the worker's description of itself, if one is due.
func (l *loop) beat(now time.Time) *exchange.Beat {
	h := &l.heartbeat
	idle := l.inFlight == 0 && !h.busy && h.tally.Attempts == 0 && l.selfFetching == nil
	listings, concurrency, measured := l.listings(), l.concurrency(), l.host.processes.measured.Load()
	same := concurrency == h.concurrency && slices.Equal(listings, h.listings) && len(measured.each) == h.processes
	if since := now.Sub(h.last); same && (since < busyBeatEvery || idle && since < idleBeatEvery) {
		return nil
	}
	beat := &exchange.Beat{
		Quiet: l.drain.quiet, RSSBytes: int(memory.Resident(l.host.session.Process().PID)), RoundTrip: l.lookAhead.roundTrip,
		Busy: l.executor.Running(), Tally: h.tally, Hidden: l.selfFetching != nil, Listings: slices.Clone(listings),
		Concurrency: concurrency, Processes: measured.each,
	}
	for i, listing := range listings {
		beat.Listings[i].RSSBytes = int(memory.Resident(listing.PID))
	}
	for _, shown := range h.listings {
		if !slices.Contains(listings, shown) {
			beat.Gone = append(beat.Gone, shown)
		}
	}
	l.classes.add(&beat.Tally)
	*h = heartbeat{last: now, busy: len(beat.Busy) > 0, listings: listings, concurrency: concurrency, processes: len(measured.each)}
	l.newRevision.countUnfinished(beat.Busy, now)
	l.meters.Running.Set(float64(len(beat.Busy)))
	return beat
}

// listings returns the app's own processes, if the stock tools are to see those.
func (l *loop) listings() []format.Listing {
	if l.appServer == nil {
		return nil
	}
	return l.appServer.Listings()
}

// beatSoon has the next exchange, which it makes due, show a change in the worker.
func (l *loop) beatSoon() {
	l.heartbeat.last = time.Time{}
	l.exchangeSoon()
}
