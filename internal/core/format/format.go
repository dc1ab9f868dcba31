// Package format knows the wire formats: what the payloads of Sidekiq, Resque and
// Laravel look like, which keys hold them, and what their tools expect to find there.
// It does no I/O. Changes to Redis leave it as Writes, which the packages under redis apply.
//
// Payloads are edited in place as text, so arguments and unknown fields keep their bytes.
package format

import (
	"cmp"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Write is one Redis command. In a series, the first is the one that stores
// the job: the others run only if it succeeds, and may fail without harm.
type Write []string

// Format is one wire format under one key prefix.
type Format interface {
	// Keys says where things are.
	Keys() *Keys
	// Defaults returns those of the stock worker.
	Defaults() Defaults

	// CheckSpec refuses a job that no worker of the format could be given.
	CheckSpec(spec Spec) error
	// New builds the payload of a fresh job.
	New(spec Spec, now time.Time) Job
	// Parse fills in job from its Payload. It fails for a payload that cannot be run.
	Parse(job *Job, classPath string) error
	// Stamp returns the payload as it enters a list at the given time.
	Stamp(payload string, now time.Time) string
	// RetryFacts returns what the payload says about its own retries.
	RetryFacts(job *Job) retry.Job

	// Fail returns the payload after a failed attempt, and the writes that carry out the decision.
	Fail(job *Job, report Report) (payload string, writes []Write)
	// SetAside returns the writes that put an unreadable payload in the dead set, intact.
	SetAside(job *Job, report Report) []Write
	// Open reads a member of one of the Keys' collections. The entry is usable even with an error.
	Open(from Collection, member, classPath string) (Entry, error)
	// Requeue returns the payload with which a retrying or dead job is run again by hand.
	Requeue(job *Job, now time.Time) string

	// Register returns the writes that show a worker and its running jobs to the stock tools.
	Register(p Process, busy []Busy, now time.Time) []Write
	// Unregister undoes Register.
	Unregister(p Process) []Write
	// Count returns the writes that add a tally to the stock counters.
	Count(p Process, tally *Tally, now time.Time) []Write

	StockRegistry
}

// Defaults are those of a format's own worker.
type Defaults struct {
	Concurrency int
	Retries     int
	// Retention is zero where dead jobs are kept for ever.
	Retention Retention
}

// Retention bounds the dead set.
type Retention struct {
	Jobs int
	Age  time.Duration
}

// usualRetention is Sidekiq's.
var usualRetention = Retention{Jobs: 10_000, Age: 180 * 24 * time.Hour}

// For returns the format of a keyspace. Package config refuses a name that is not known.
func For(space config.Keyspace) Format {
	if space.Format == config.Laravel {
		return newLaravel(space.Prefix)
	}
	prefix := strings.TrimSuffix(space.Prefix, ":")
	if space.Format == config.Resque {
		return newResque(cmp.Or(prefix, "resque") + ":")
	}
	if prefix != "" {
		prefix += ":"
	}
	return newSidekiq(prefix)
}
