package format

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/retry"
)

// DefaultList is where a job goes when its payload names no list.
const DefaultList = "default"

// Job is a payload and the few facts read from it.
type Job struct {
	Payload string
	List    string

	// ID is empty for the many Resque payloads that have none.
	ID string
	// Class is the real class, behind any wrapper.
	Class string
	// Args is the JSON array of arguments, byte for byte.
	Args string
	// EnqueuedAt is when the job last entered a list, or zero if the payload does not say.
	EnqueuedAt time.Time
	// Failures counts the attempts that have failed.
	Failures int
	// Membership is empty unless the job is in a batch.
	Membership Membership
	// trail is the JSON of Trail, and empty for a job to which nothing has happened.
	trail string
}

// LastingID is the job's id, or the one that ActiveJob keeps when retry_on enqueues the job anew.
func (j *Job) LastingID() string {
	if wrapper := gjson.GetMany(j.Args, "0.job_class", "0.job_id"); wrapper[0].Exists() {
		return cmp.Or(wrapper[1].Str, j.ID)
	}
	return j.ID
}

// Spec describes a job to enqueue.
type Spec struct {
	List  string
	Class string
	// Args is a valid JSON array.
	Args string
	// MaxRetries, if set, is the job's own limit.
	MaxRetries *int
	// At is when the job is due. Zero, or a time that has passed, means now.
	At time.Time
	// FollowUp marks the job as enqueued by onExhausted.
	FollowUp bool
	// Bare leaves the job's options to its class, as a follow-up always does. The Ruby and Laravel runners
	// complete such a payload through the app's own client, and a stock Sidekiq asks the class for `retry`.
	Bare bool
}

const bareField = "drover_bare"

func (s Spec) isBare() bool { return s.Bare || s.FollowUp }

func (s Spec) bareMark() field {
	if s.isBare() {
		return field{bareField, "true"}
	}
	return field{}
}

func (s Spec) trail() field {
	if s.FollowUp {
		return field{trailField, `{"follow_up":true}`}
	}
	return field{key: trailField}
}

// Entry is a job as found in a collection.
type Entry struct {
	Job
	// Member is the stored text: the payload, or a failure record around it.
	Member string
	// Failure and FailedAt describe the latest failed attempt, if there was one.
	Failure  retry.Failure
	FailedAt time.Time
	// Worker is who reported the failure, where a failure record says.
	Worker string
	// Retried means that a stock tool has enqueued the job again, and kept this record.
	Retried bool
	// Sweepable means that a stock worker left the failure, and nobody has dealt with it.
	Sweepable bool
}

// readLastFailure takes the failure from the trail, for a payload that has no fields for it.
func (e *Entry) readLastFailure() {
	if last, found := e.LastAttempt(); found {
		e.Failure, e.FailedAt = retry.Failure{Class: last.ErrorClass, Message: last.Message}, last.Failed
	}
}

// NewID returns 24 random hex digits, which is the shape of a Sidekiq job id.
func NewID() string {
	var random [16]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	var text [24]byte
	hex.Encode(text[:], random[:12])
	return string(text[:])
}
