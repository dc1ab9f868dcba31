package config

import "time"

// Rollout is set while a Queue has two revisions. It is the one setting that
// raises no Level: a worker that ignores it runs as it always has, and must go on doing so.
type Rollout struct {
	// Revision is the newer one.
	Revision string `json:"revision"`
	// Trial is the id of its trial, and Length how long that is to be, for as long as it runs.
	Trial  string        `json:"trial,omitempty"`
	Length time.Duration `json:"length,omitempty"`
	// Began is the Unix time from which Length counts. It moves on after an outage.
	Began int64 `json:"began,omitempty"`
}
