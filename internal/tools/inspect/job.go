package inspect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

const (
	// handlePrefix starts the handle of a job that has no usable id.
	handlePrefix = "raw-"
	// maxID is the longest id that serves as a handle.
	maxID = 1 << 10
)

// FoundJob is a job as it was found. Its text comes from anyone who can enqueue: escape it before showing it.
type FoundJob struct {
	format.Entry
	State format.State
	// Due is when a scheduled or retrying job is to run.
	Due time.Time
	// Started is when a running job began. It is zero until its worker's next heartbeat.
	Started time.Time
	// Unreadable means that the payload cannot be run. Failure says why, and Class may be empty.
	Unreadable bool
	// At is where the job was seen.
	At Cursor

	from format.Collection
}

// Handle names the job: its id or, if it has none, a digest of its stored text.
func (j *FoundJob) Handle() string {
	if j.ID != "" && len(j.ID) <= maxID {
		return strings.Clone(j.ID) // A part of the payload would keep all of it in memory.
	}
	sum := sha256.Sum256([]byte(j.Member))
	return handlePrefix + hex.EncodeToString(sum[:8])
}

// Time is the moment that matters in the job's state: when it was enqueued, started, is due, or died. It may be zero.
func (j *FoundJob) Time() time.Time {
	switch j.State {
	case format.Waiting:
		return j.EnqueuedAt
	case format.Running:
		return j.Started
	case format.Dead:
		return j.FailedAt
	default:
		return j.Due
	}
}

// open reads a member. list is empty unless the collection says which list the job belongs to.
func (i *Inspector) open(from format.Collection, member, list string) FoundJob {
	entry, err := i.queue.Format.Open(from, member, i.queue.Config.ClassPath)
	job := FoundJob{Entry: entry, State: from.State, Unreadable: err != nil || entry.Class == retry.ClassUnreadable, from: from}
	job.List = cmp.Or(list, job.List)
	if err != nil && job.List == "" && format.Check(member) == nil {
		job.List = gjson.Get(member, "queue").Str
	}
	return job
}

// shows reports whether the Queue lists the job. One that names no list is shown by all, or nobody would see it.
func (i *Inspector) shows(job *FoundJob) bool {
	return job.List == "" || i.queue.Config.Serves(job.List)
}
