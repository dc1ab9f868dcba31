package worker

import "time"

// Permanent marks an error that no retry can mend. The job goes to the dead set at once.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &markedError{error: err, permanent: true}
}

// RetryAfter asks for the next attempt after a delay, in place of the policy's
// backoff. The limits on retries still hold, and a matching rule's backoff outranks it.
func RetryAfter(delay time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &markedError{error: err, delay: &delay}
}

type markedError struct {
	error
	permanent bool
	delay     *time.Duration
}

func (e *markedError) Unwrap() error { return e.error }
