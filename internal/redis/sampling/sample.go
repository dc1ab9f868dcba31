// Package sampling reads how much work a Queue has, for the autoscaler and the tools.
package sampling

import (
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
)

// Sample is a Queue's work at one moment.
type Sample struct {
	// Backlog is the number of jobs waiting in all of the Queue's lists.
	Backlog int
	// OldestAge is zero when nothing waits, or payloads carry no enqueue time.
	OldestAge time.Duration
	// Held is the number of jobs in flight, by worker name.
	Held map[string]int
	// Longest is how long each busy worker's oldest job has run, as of its last heartbeat.
	Longest map[string]time.Duration
	// Capacity is what each registered worker has published, by worker name. Its texts come from Redis.
	Capacity map[string]capacity.Report
	// Unreported names the registered workers that have published nothing, as those of release 0.1.0 do not.
	Unreported []string
	// Finished, Failed and Worked total the attempts that have ended. They only grow, unless Redis loses them.
	Finished, Failed int64
	Worked           time.Duration
	// Due lists this Queue's scheduled jobs and retries that fall due soon, earliest first.
	Due []Due
	// BreakerOpen holds until a trial job succeeds.
	BreakerOpen bool
}

// Due is a number of jobs that fall due at about the same time.
type Due struct {
	// In is negative for jobs that are overdue.
	In   time.Duration
	Jobs int
}

// Running is the number of jobs in flight.
func (s Sample) Running() int {
	running := 0
	for _, jobs := range s.Held {
		running += jobs
	}
	return running
}
