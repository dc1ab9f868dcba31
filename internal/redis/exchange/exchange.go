// Package exchange is a worker's conversation with Redis: a numbered series of calls,
// each of which renews its lease, ends the jobs that it has finished and takes new ones.
package exchange

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Bounds on one Request, which keep the script short and within Lua's stack.
const (
	MaxTake     = 1000
	MaxAcks     = 2 * 1000
	MaxOutcomes = 250
	// MaxOutcomeBytes is passed by the last outcome only.
	MaxOutcomeBytes = 1 << 20
)

// Request is a worker's side of one exchange.
type Request struct {
	// Want is the most jobs to take.
	Want int
	// Acks are the tags of jobs that leave nothing behind.
	Acks     []string
	Outcomes []Outcome
	// Suspect is the tag of the suspect that the worker runs, or is about to.
	Suspect string

	Totals
	// Beat, if set, refreshes what others see of the worker.
	Beat *Beat
	// Unheld counts jobs that a stock process runs under this worker.
	Unheld int
}

// Totals describe the attempts that have ended since the last exchange.
type Totals struct {
	Finished, Failed int
	Worked           time.Duration
	// Troubled has the ids of the jobs whose failure counts towards the circuit breaker.
	Troubled []string
}

// Outcome takes a job out of flight and stores it somewhere else.
type Outcome struct {
	Tag string
	outcome.Change
}

// Beat is a worker's description of itself.
type Beat struct {
	Quiet     bool
	RSSBytes  int
	RoundTrip time.Duration
	Busy      []format.Busy
	Tally     format.Tally
	// Hidden keeps the worker out of the stock registry.
	Hidden bool
}

// Reply is Redis's side of one exchange.
type Reply struct {
	Jobs []store.Taken
	// Blocked outcomes could not be stored. Their jobs are still in flight.
	Blocked []Outcome
	// Warning is an error that the exchange survived.
	Warning error

	Role Role
	// Wait, if not zero, is how long a pause, a limit or the breaker holds the fleet back.
	Wait        time.Duration
	BreakerOpen bool
	// Settings is nil unless they have changed.
	Settings *config.Settings
	Signal   format.Signal

	lists []config.List
}

// Role is what a worker should do until its next exchange.
type Role string

// The roles, as exchange.lua names them.
const (
	// Work means that the worker got all it asked for, or all that fits in a reply.
	Work Role = "work"
	// Watch means that it is the one idle worker that blocks on the lists.
	Watch Role = "watch"
	// Listen means that it waits to be woken by another worker.
	Listen Role = "listen"
)
