package inspect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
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
	// Hold is nil unless the job is Held.
	Hold *Hold
	// Finished is nil unless the job is. Such a job has no Payload.
	Finished *finished.Job
	// At is where the job was seen.
	At Cursor

	from format.Collection
	// tag names a job in flight to its worker. It is empty unless that worker can be asked to cancel it.
	tag string
	// lastSeen is when an orphaned job's worker last answered.
	lastSeen time.Time
}

// Handle names the job: its id or, if it has none, a digest of its stored text.
func (j *FoundJob) Handle() string {
	if j.ID != "" && len(j.ID) <= maxID {
		return strings.Clone(j.ID) // A part of the payload would keep all of it in memory.
	}
	return handlePrefix + shortDigest(j.Member)
}

// Version changes whenever the job moves, fails again or is given another due time.
func (j *FoundJob) Version() string { return shortDigest(j.from.Key, j.At.Score, j.Member) }

func shortDigest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Time is the moment that matters in the job's state, which StateInfo.Event names. It may be zero.
func (j *FoundJob) Time() time.Time { return About(j.State).time(j) }

// open reads a member. list is empty unless the collection says which list the job belongs to.
func (i *Inspector) open(from format.Collection, member, list string) FoundJob {
	entry, err := i.queue.Format.Open(from, member, i.queue.Config.ClassPath)
	job := FoundJob{Entry: entry, State: from.StateOf(&entry.Job), Unreadable: err != nil || entry.Class == retry.ClassUnreadable, from: from}
	job.List = cmp.Or(list, job.List)
	if err != nil && job.List == "" && format.Check(member) == nil {
		job.List = gjson.Get(member, "queue").Str
	}
	return job
}

// shows reports whether the Queue lists the job. One that names no list is shown by all, or nobody would see it.
func (i *Inspector) shows(job *FoundJob) bool {
	serves := func(queue config.Queue) bool { return job.List == "" || queue.Serves(job.List) }
	return serves(i.queue.Config) && !slices.ContainsFunc(i.earlier, serves)
}
