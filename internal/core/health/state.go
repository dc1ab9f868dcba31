// Package health decides whether a Queue's jobs run, and if not, why. The conditions,
// the CLI, the dashboard and the metrics all show the answer of one function, Judge.
package health

import "slices"

// State names what is the matter with a Queue. It is fit for the reason of a condition.
type State string

// The states that Judge finds itself. Others come with Facts.RedisProblem and Fleet.Problem.
const (
	Ready           State = "Ready"
	Behind          State = "Behind"
	Held            State = "Held"
	Paused          State = "Paused"
	WorkersStarting State = "WorkersStarting"
	// RolloutInProgress comes with Fleet.Problem, while a new revision boots or is on trial.
	RolloutInProgress State = "RolloutInProgress"
	// RolloutHalted comes with it too, and leaves the Queue serving.
	RolloutHalted State = "RolloutHalted"
	// Pending and Connecting mean that the operator has yet to see the Queue, and to hear from its Redis.
	Pending    State = "Pending"
	Connecting State = "Connecting"
	// Unobserved means that a tool could not get as far as asking Redis, as when its user may not read the Secret.
	Unobserved State = "Unknown"

	Failing             State = "Failing"
	Stalled             State = "Stalled"
	CircuitOpen         State = "CircuitOpen"
	NoWorkers           State = "NoWorkers"
	NoUsableSlots       State = "NoUsableSlots"
	HandlerAway         State = "HandlerAway"
	WorkersTooOld       State = "WorkersTooOld"
	WorkersLost         State = "WorkersLost"
	WorkersDisconnected State = "WorkersDisconnected"
	RedisFull           State = "RedisFull"
	RedisRefusesWrites  State = "RedisRefusesWrites"
	WrongKeyType        State = "WrongKeyType"
	UnreadableSettings  State = "UnreadableSettings"
	OperatorDown        State = "OperatorDown"
	ListTaken           State = "ListTaken"

	// These are only ever warnings.
	SharedList          State = "SharedList"
	UnservedLists       State = "UnservedLists"
	FinishedJobsDropped State = "FinishedJobsDropped"
)

// Severity says how much a State should worry whoever is on call.
type Severity string

// The severities.
const (
	OK Severity = "ok"
	// Notice is for what somebody has asked for, or what passes by itself.
	Notice Severity = "notice"
	// Unknown is for a Queue of which too little is known yet.
	Unknown Severity = "unknown"
	Alarm   Severity = "alarm"
)

// Severity is Alarm for any State that is not known to be less.
func (s State) Severity() Severity {
	switch s {
	case Ready:
		return OK
	case Behind, Held, Paused, WorkersStarting, RolloutInProgress:
		return Notice
	case Pending, Connecting, Unobserved:
		return Unknown
	default:
		return Alarm
	}
}

// Finding is a State and its cause.
type Finding struct {
	State State `json:"state"`
	// Cause is whole sentences. It holds no unchecked text from Redis, and no figure that changes while the State lasts.
	Cause string `json:"cause"`
}

// Verdict is a Queue's health. Its Finding is the most pressing one.
type Verdict struct {
	Finding
	// Serving means that workers run jobs as they come, or that one would be started for them.
	Serving bool
	// Blocker is why a deploy tool should not take the Queue for ready, if anything is.
	// A pause, failing jobs and a full Redis are no such reason.
	Blocker *Finding
	// Warnings need attention too, whatever the State.
	Warnings []Finding
}

// Find returns the Verdict's own Finding, or a warning, that has one of the states.
func (v Verdict) Find(states ...State) *Finding {
	for _, found := range append([]Finding{v.Finding}, v.Warnings...) {
		if slices.Contains(states, found.State) {
			return &found
		}
	}
	return nil
}
