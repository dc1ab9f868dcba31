package worker

import (
	"encoding/json"
	"time"
)

// Job describes the job being run.
type Job struct {
	// ID stays the same from one attempt to the next.
	ID string
	// Class is the real class, behind a wrapper such as ActiveJob's.
	Class string
	// Queue names the list that the job came from.
	Queue string
	// Attempt is 1 on the first run.
	Attempt int
	// EnqueuedAt is when the job entered its list, or zero if its payload does not say.
	EnqueuedAt time.Time

	payload, args string
}

// Payload returns the whole job as it is stored, for fields that middleware reads.
func (j *Job) Payload() json.RawMessage { return json.RawMessage(j.payload) }
