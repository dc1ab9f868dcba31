// Package retry decides what becomes of a failed job. It is pure: the caller
// supplies the time and the randomness.
package retry

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// Classes of the failures that Drover itself reports.
const (
	ClassTimeout      = "Drover::Timeout"
	ClassCancelled    = "Drover::Cancelled"
	ClassCrashed      = "Drover::Crashed"
	ClassDeleted      = "Drover::Deleted"
	ClassExpired      = "Drover::Expired"
	ClassPanic        = "Drover::Panic"
	ClassUnreadable   = "Drover::Unreadable"
	ClassUnknownClass = "Drover::UnknownClass"
)

// Failure describes one failed attempt.
type Failure struct {
	Class string
	// Ancestors are further class names that a rule may match.
	Ancestors []string
	Message   string
	Backtrace []string

	// Permanent means that a retry cannot help, whatever the policy allows.
	Permanent bool
	// Unrun means that the job was never started. It is always kept in the dead set.
	Unrun bool
	// Cancelled means that a person has stopped the job. It is always kept in the dead set too.
	Cancelled bool

	// Action and Delay are the job's own wishes, such as sidekiq_retry_in's
	// answer or a Retry-After header. A matching rule outranks them.
	Action config.Action
	Delay  *time.Duration
	// MaxRetries is the class's own limit, for a payload that states none.
	MaxRetries *int
	// SkipDead keeps an exhausted job out of the dead set, as its exhaustion hook may ask.
	SkipDead bool
	// RetryFor says how the job's own window and the count of retries combine.
	RetryFor WindowRule
}

// WindowRule is a meaning of a job's retry_for, which Sidekiq has changed.
type WindowRule string

// With no rule, a count applies only if somebody has stated one.
const (
	// WindowAndCount ends the retries at whichever comes first, even the default count.
	WindowAndCount WindowRule = "andCount"
	// WindowAlone sets aside every count but a matching rule's.
	WindowAlone WindowRule = "alone"
)

func (f *Failure) Error() string { return f.Class + ": " + f.Message }

// Job is what a payload says about its own retries.
type Job struct {
	Class string
	// Failures counts the attempts that failed before this one.
	Failures int
	// FirstFailure is zero when this is the first.
	FirstFailure time.Time
	// FollowUp means that onExhausted enqueued the job.
	FollowUp bool

	NoRetry    bool
	SkipDead   bool
	MaxRetries *int
	RetryFor   time.Duration
	// NoRetriesAs is how the job says that its limit is zero, if not as `retry: 0`.
	NoRetriesAs string
	// Until, if set, is when the job's retries end. It sets aside every count but a matching rule's.
	Until time.Time
	// Delay is the job's own backoff for this failure. DefaultDelay is its format's, for a retry that no policy grants.
	Delay, DefaultDelay *time.Duration
}
