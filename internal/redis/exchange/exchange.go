// Package exchange is a worker's conversation with Redis: a numbered series of calls,
// each of which renews its lease, ends the jobs that it has finished and takes new ones.
package exchange

import (
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Bounds on one Request, which keep the script short and within Lua's stack.
const (
	MaxTake     = 1000
	MaxAcks     = 2000
	MaxOutcomes = 250
	MaxCounts   = 100
	// MaxOutcomeBytes is passed by the last outcome only.
	MaxOutcomeBytes = 1 << 20
)

// RateSlack is how long a token of the rate limit keeps, beyond a round trip.
const RateSlack = 50 * time.Millisecond

// Request is a worker's side of one exchange.
type Request struct {
	// Acks are the tags of jobs that leave nothing behind.
	Acks []string
	// Counts count those of them that are in batches.
	Counts   []outcome.Effect
	Outcomes []Outcome
	Permits  Permits
	// Finished are what is kept of those jobs, and of any that earlier requests had no room for.
	Finished []finished.Entry

	// Ask is the tag of a suspect that the worker holds, and wants a permit for.
	Ask string
	// Want is the most jobs to take. Each comes with a permit.
	Want int
	// Slots is the most jobs that the worker could ever run at once, or zero if nothing bounds them. Any more are its look-ahead.
	Slots int
	// OnTrial means that the worker is the one pod of a rollout's trial, for which a concurrency limit leaves a place.
	OnTrial bool

	// Suspect is the tag of the suspect that has a permit, and Unrun has those
	// of jobs that are not to run. Recovery goes by them if the worker dies.
	Suspect string
	Unrun   []string

	Lanes LaneNews
	Hooks store.HookNews

	Totals   Totals
	Capacity capacity.Report
	// Beat, if set, refreshes what the tools see of the worker.
	Beat *Beat
}

// Outcome takes a job out of flight.
type Outcome struct {
	Tag    string
	Ending outcome.Ending
	outcome.Change
}

// Permits is what has become of a worker's permits since its last exchange.
type Permits struct {
	// Count counts the jobs that have one now.
	Count int
	// Unused counts, by list, the jobs that gave theirs back without starting. Their lists' weights are not spent.
	Unused map[string]int
	// Tokens is how many of those give a token back to the rate limit.
	Tokens int

	// Succeeded, and the ids in Failed, are the runs that tell the breaker something.
	Succeeded int
	Failed    []string
	Trial     TrialResult
	TrialList string
}

// LaneNews is what has become of a worker's jobs from lanes since its last exchange.
type LaneNews struct {
	// SlotTime is how long jobs have run, by their share.
	SlotTime map[string]time.Duration
	// Unstarted has the jobs that give back their rules' tokens, and how long each has kept them.
	Unstarted map[lane.Ticket]time.Duration
}

// TrialResult is how a trial of the breaker ended. It is empty if none did.
type TrialResult string

// The results, as breaker.lua names them.
const (
	Passed TrialResult = "passed"
	Failed TrialResult = "failed"
	// Void trials say nothing, so the next one is due at once.
	Void TrialResult = "void"
)

// Totals describe the attempts that have ended since the last exchange.
type Totals struct {
	Finished, Failed int
	// Repeated is the part of Failed that came from jobs that had just failed before.
	Repeated int
	// Cancelled counts the jobs that a handler has ended so. They are not attempts.
	Cancelled int
	Worked    time.Duration
	Trial     TrialRuns
}

// TrialRuns are those attempts by revision and class. There are none unless a new revision is on trial.
type TrialRuns struct {
	Trial string
	Runs  map[rollout.Run]int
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
	// Listings are the processes to show there in place of the worker, and Gone those that were shown and are no longer.
	Listings, Gone []format.Listing
	// Concurrency is the worker's present number of slots. Zero keeps the last.
	Concurrency int
	Processes   []capacity.Process
}

// Reply is Redis's side of one exchange.
type Reply struct {
	Jobs []store.Taken
	// Granted answers Ask.
	Granted bool
	// Trial is the tag of the job that the open breaker has let through, if any.
	Trial string
	// Refused outcomes could not be stored. Their jobs are still in flight.
	Refused []Outcome
	// Cancels has the requests to cancel jobs that are still in flight, by tag.
	Cancels map[string]store.Cancellation
	// Replaced outcomes end such jobs as cancelled, in place of those that were sent. They are to be sent next.
	Replaced []Outcome
	// HooksOwed means that cancelled jobs wait for their hooks, and Hooks are those that the worker has claimed.
	HooksOwed bool
	Hooks     []store.OwedHooks
	// Warning is an error that the exchange survived.
	Warning error

	Role Role
	// Wait, if not zero, is how long a pause, a limit or the breaker holds the fleet back.
	Wait time.Duration
	// MostAhead is the largest look-ahead that the limits allow now.
	MostAhead int
	// Within, if not zero, is how soon the lanes need another exchange.
	Within      time.Duration
	BreakerOpen bool
	// Overfull means that Redis is well past its maxmemory.
	Overfull bool
	// When the settings have changed, either Settings or SettingsErr is set. No job is taken in that exchange.
	Settings    *config.Settings
	SettingsErr error
	Signal      format.Signal

	lists    []config.List
	hasLanes bool
}

// Role is what a worker should do until its next exchange.
type Role string

// The roles, as role.lua names them.
const (
	// Work means that the worker should ask again as soon as it has room.
	Work Role = "work"
	// Watch means that it is the one idle worker that blocks on the lists.
	Watch Role = "watch"
	// Listen means that it waits to be woken by another worker.
	Listen Role = "listen"
)
