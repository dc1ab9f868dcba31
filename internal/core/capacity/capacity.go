// Package capacity is how a worker says what it can do right now. The autoscaler and the status go by it.
package capacity

import "github.com/drover-queue/drover/internal/core/text"

// Cause is why a worker can use fewer slots than its concurrency.
type Cause string

// The causes. A reader must expect others, from a later release.
const (
	// Quiet workers have been told to take no more jobs.
	Quiet Cause = "Quiet"
	// Restarting handlers are replacing a process, or letting its jobs end first.
	Restarting Cause = "Restarting"
	// Unresponsive handlers have a process that starts no job, as in a long native call.
	Unresponsive Cause = "Unresponsive"
	// Suspects are jobs that have been through several crashes, and keep others from starting.
	Suspects Cause = "Suspects"
	// HandlerAway means that what runs the jobs cannot be reached or started.
	HandlerAway Cause = "HandlerAway"
	// RedisFull means that Redis is well past maxmemory, and failing jobs are adding to it.
	RedisFull Cause = "RedisFull"
	// LowMemory means that the worker's container is too near its memory limit for another job or process.
	LowMemory Cause = "LowMemory"
	// Booting workers are still starting their handler.
	Booting Cause = "Booting"
	// Unsupported means that the worker is too old for one of the Queue's settings.
	Unsupported Cause = "Unsupported"
	// StockPause means that somebody has paused the workers by the library's own means: Resque's key pause-all-workers, or Laravel's maintenance mode.
	StockPause Cause = "StockPause"
)

// Shared reports whether another worker of the Queue would likely have the same trouble.
func (c Cause) Shared() bool {
	return c == HandlerAway || c == RedisFull || c == Unsupported || c == StockPause
}

// Slots says how many jobs could run at once, those that are running included.
type Slots struct {
	Usable int `json:"usable"`
	// Cause and Detail are empty while every slot is usable. Detail is one clause for a person, and holds no secret.
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// MaxDetail keeps a published report small.
const MaxDetail = 300

// Describe says why some slots cannot be used, or nothing if all can. The text is the worker's own.
func (s Slots) Describe() string {
	cause, detail := text.Clip(string(s.Cause), MaxDetail), text.Clip(s.Detail, MaxDetail)
	if cause == "" || detail == "" {
		return cause + detail
	}
	return detail + " (" + cause + ")"
}

// Report is what a worker publishes. Workers of release 0.1.0 publish none.
type Report struct {
	Slots
	// Suspects counts the jobs that the worker holds and cannot start, each of which another worker could.
	Suspects int `json:"suspects,omitempty"`
	// Revision names the pod template, or local configuration, that the worker was started from.
	Revision string `json:"revision,omitempty"`
	// Processes is zero unless the worker forks its app.
	Processes Processes `json:"processes,omitzero"`
}
