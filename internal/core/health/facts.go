package health

import (
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// Facts are all that a Verdict rests on.
type Facts struct {
	Declared
	// RedisProblem is why Redis cannot be read. Of the rest, only Declared is then known.
	RedisProblem *Finding
	// Settings are those in force. They are zero if none are published, or they are SettingsUnreadable.
	Settings           config.Settings
	SettingsUnreadable bool
	Work
	Keyspace Keyspace
}

// Declared is what is known of a Queue without its Redis.
type Declared struct {
	// Name is "namespace/name".
	Name       string
	TargetWait time.Duration
	// Fleet is nil where nothing scales the Queue.
	Fleet *Fleet
	// Peers are the Queues that are declared on the same keyspace, this one included.
	Peers []Claim
}

// Fleet is what the operator, or `drover dev`, says of a Queue's pods or processes.
type Fleet struct {
	// Replicas are asked for. Starting counts those of them that have yet to boot.
	Replicas, Ready, Starting int
	// Reason says why there are that many.
	Reason string
	// Problem keeps the declared spec from being in place, and so becomes the Verdict's Blocker.
	Problem *Finding
	// Signs means that whoever says all this also signs in to the Queue's keyspace, so that its absence shows.
	Signs bool
}

// Work is a Queue's jobs and workers at one moment.
type Work struct {
	// Now is Redis's time.
	Now time.Time
	// Backlog counts the jobs that lack only a slot, and Held those that a limit rule keeps back.
	Backlog, Held int
	// SplitEstimated means that only the sum of those two is exact.
	SplitEstimated bool
	// OldestAge is zero when nothing waits, or payloads carry no enqueue time. See Wait.
	OldestAge time.Duration
	// Overdue is how long ago a scheduled job or retry fell due that has yet to be moved to its list.
	Overdue time.Duration
	// Finished and Failed total the attempts that have ended. Repeated are the failures of jobs that had just failed before.
	Finished, Failed, Repeated int64
	BreakerOpen                bool
	Workers                    []Worker
	// Reserved counts the jobs that stock workers are running, in a format that does not say which worker has them.
	Reserved int
	// JobTime and StartTime are what the autoscaler has learned of a job and of a pod. Zero means not yet.
	JobTime, StartTime time.Duration
	History            History
	// FinishedDropped is when the finished jobs last made way in a Redis that was short of memory, or zero.
	FinishedDropped time.Time
}

// Worker is one that has shown itself in Redis.
type Worker struct {
	// Name and the texts of Report come from Redis.
	Name string
	// Report is nil for a worker of release 0.1.0.
	Report *capacity.Report
	// Jobs are in flight, and Longest is how long the oldest of them has run.
	Jobs    int
	Longest time.Duration
	// Booting workers are still starting their handler.
	Booting bool
	// Lapsed is how long ago its lease lapsed, or zero. Such a worker is dead or cut off, and runs nothing.
	Lapsed time.Duration
}

// Running counts the jobs that live workers hold.
func (w Work) Running() int {
	jobs := w.Reserved
	for _, worker := range w.Workers {
		if worker.Lapsed == 0 {
			jobs += worker.Jobs
		}
	}
	return jobs
}

// LongestRunning is how long the oldest of those jobs has run.
func (w Work) LongestRunning() (longest time.Duration) {
	for _, worker := range w.Workers {
		if worker.Lapsed == 0 {
			longest = max(longest, worker.Longest)
		}
	}
	return longest
}

// Replicas counts the names of the workers that answer. One that has crashed has its name twice for a while.
func (w Work) Replicas() int {
	names := map[string]bool{}
	for _, worker := range w.Workers {
		if worker.Lapsed == 0 {
			names[worker.Name] = true
		}
	}
	return len(names)
}

// Revision is the newest that is being rolled out, or else the one that all workers have, or else empty.
func (w Work) Revision(settings config.Settings) (revision string) {
	if settings.Rollout.Revision != "" {
		return settings.Rollout.Revision
	}
	for _, worker := range w.Workers {
		switch report := worker.Report; {
		case !worker.live() || report == nil || report.Cause == capacity.Quiet:
		case revision == "" || revision == report.Revision:
			revision = report.Revision
		default:
			return ""
		}
	}
	return revision
}

// Processes counts the forked processes of the live workers. It is zero unless they fork their app.
func (w Work) Processes() (processes int) {
	for _, worker := range w.Workers {
		if worker.Lapsed == 0 && worker.Report != nil {
			processes += worker.Report.Processes.Existing
		}
	}
	return processes
}

// Keyspace is what the Queues under one prefix of one Redis have in common.
type Keyspace struct {
	Memory Memory
	// Refusal is how Redis answers an attempt to write, if it refuses: RedisFull or RedisRefusesWrites.
	Refusal *Finding
	// Sets has the sizes of the scheduled, retry and dead sets. The key of one that has the wrong type is in WrongType instead.
	Sets      map[format.State]int
	WrongType []string
	// Deleted counts the jobs that Drover has deleted, by why.
	Deleted map[format.Deletion]int64
	// Unserved are the lists that hold jobs and that no Queue or worker is known to serve, longest first.
	Unserved []List
	Batches  Batches
	// Overlaps is by Queue. Attended has the Queues for which an operator has signed in lately.
	Overlaps map[string][]Overlap
	Attended map[string]bool
}

// Batches sums up those of a keyspace that have no parent.
type Batches struct {
	Unfinished int `json:"unfinished"`
	// QuietSeconds is the longest that any of them has gone without a change.
	QuietSeconds int `json:"quietSeconds"`
}

// Memory is what Redis uses, in bytes. Used is zero if Redis withholds it, and Limit if it has no maxmemory.
type Memory struct {
	Used  int64 `json:"usedBytes"`
	Limit int64 `json:"limitBytes,omitempty"`
	// Evicts means that Redis makes room by deleting keys, so that it is normal for it to be full.
	Evicts bool `json:"-"`
}

// List is a list of waiting jobs. Its Name comes from Redis.
type List struct {
	Name string `json:"name"`
	Jobs int    `json:"jobs"`
}
