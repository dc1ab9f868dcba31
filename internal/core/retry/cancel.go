package retry

import "github.com/drover-queue/drover/internal/core/config"

// Cancelled returns the failure of a job that a person has cancelled.
func Cancelled(by string) *Failure {
	return &Failure{Class: ClassCancelled, Message: "cancelled by " + by, Cancelled: true}
}

// keepCancelled is the decision on every cancelled job. Its death hooks run, since they free what it holds.
// It has no follow-up: onExhausted reports a death that nobody knows of, and a filter could start a million.
var keepCancelled = Decision{Action: config.Dead, Reason: "it was cancelled", Exhausted: true, OwnFault: true}
