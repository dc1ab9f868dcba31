package format

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// Status is the state of a job that php-resque tracks.
type Status int

// php-resque has no state for a job between attempts, which is waiting again.
const (
	StatusWaiting Status = iota + 1
	StatusRunning
	StatusFailed
	StatusComplete
)

// endStatusTTL is php-resque's.
const endStatusTTL = 24 * time.Hour

// IsEnd reports whether the job is over.
func (s Status) IsEnd() bool { return s == StatusFailed || s == StatusComplete }

// ReadStatus reads the value of a StatusKey. It is zero for a job that is not tracked.
func ReadStatus(stored string) Status { return Status(gjson.Get(stored, "status").Int()) }

// StatusKey is where php-resque tracks a job.
func (k *Keys) StatusKey(job *Job) string {
	name := job.ID
	// To PHP, "0" is empty too.
	if prefix := gjson.Get(job.Payload, "prefix").String(); prefix != "" && prefix != "0" {
		name = prefix + "_" + name
	}
	return k.Prefix + "job:" + name + ":status"
}

// SetStatus returns the writes that update a job's php-resque status. A payload
// does not say whether it is tracked, so they change only a key that exists.
// The result is JSON, or empty.
func (k *Keys) SetStatus(job *Job, status Status, result string, now time.Time) []Write {
	if job.ID == "" {
		return nil
	}
	// Despite its name, `started` is when the job was first enqueued.
	started := job.EnqueuedAt
	if history := job.Trail().History; len(history) > 0 {
		started = history[0].Due
	}
	if started.IsZero() {
		started = now
	}
	write := Write{"SET", k.StatusKey(job), object(
		field{"status", strconv.Itoa(int(status))},
		field{"updated", strconv.FormatInt(now.Unix(), 10)},
		field{"started", strconv.FormatInt(started.Unix(), 10)},
		field{"result", cmp.Or(result, "null")},
	), "XX"}
	if status.IsEnd() {
		write = append(write, "EX", strconv.Itoa(int(endStatusTTL.Seconds())))
	}
	return []Write{write}
}
