package format

import (
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// MembershipField holds a job's Membership.
const MembershipField = "drover_batch"

// Membership is a job's place in a batch, as its payload has it: a Group, the member's id
// and the batch's key. The id outlasts the job's own, which ActiveJob's retry_on changes.
type Membership string

// Group is one kind of a batch's members.
type Group string

// The groups, as batches.lua names them.
const (
	Jobs      Group = "jobs"
	Children  Group = "children"
	Callbacks Group = "callbacks"
)

// NewMembership is the inverse of Split.
func NewMembership(group Group, id, batchKey string) Membership {
	return Membership(string(group) + " " + id + " " + batchKey)
}

// Split returns the parts, which come from anyone who can enqueue.
func (m Membership) Split() (group Group, id, batchKey string) {
	name, rest, _ := strings.Cut(string(m), " ")
	id, batchKey, _ = strings.Cut(rest, " ")
	return Group(name), id, batchKey
}

// BatchID is empty for a job that is in no batch.
func (m Membership) BatchID() string {
	_, _, key := m.Split()
	_, id := SplitBatchKey(key)
	return id
}

// BatchKey returns the key of a batch that was made in this keyspace.
func (k *Keys) BatchKey(id string) string { return k.Own + "batch:" + id }

var batchKeyShape = regexp.MustCompile(`(?s)^((?:.*:)?drover:` + LayoutVersion + `:\w+:)batch:([\w-]{1,64})$`)

// SplitBatchKey returns a batch's id, and the Keys.Own of its keyspace. Both are empty for any other text.
func SplitBatchKey(key string) (home, id string) {
	if parts := batchKeyShape.FindStringSubmatch(key); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// Enrol returns a new job's payload as a member of a batch. `bid` is for Sidekiq, which logs it.
func (j *Job) Enrol(batchKey string) string {
	id := batchKey[strings.LastIndexByte(batchKey, ':')+1:]
	return j.Payload[:len(j.Payload)-1] + `,"bid":"` + id + `","` + MembershipField + `":` + quote(string(NewMembership(Jobs, j.ID, batchKey))) + "}"
}

// wrappedMembership finds the one that the Ruby runner gives to an ActiveJob that enqueues itself again.
func wrappedMembership(job *Job) Membership {
	if !strings.Contains(job.Args, MembershipField) {
		return ""
	}
	return Membership(gjson.Get(job.Args, "0."+MembershipField).Str)
}

// Batching is a Format whose jobs can be in a batch.
type Batching interface {
	// Callback builds a job whose first argument, and the time of whose enqueueing, are left for batches.lua to fill in.
	// With a parentKey, it is a member of that batch.
	Callback(spec Spec, parentKey string, now time.Time) Job
}

// JSON cannot hold these bytes, so no argument is taken for one.
const statusBlank, secondsBlank = "\x01", "\x02"

func (s sidekiq) Callback(spec Spec, parentKey string, now time.Time) Job {
	return s.callback(s.New(spec, now), parentKey)
}

func (r resque) Callback(spec Spec, parentKey string, now time.Time) Job {
	return r.callback(r.New(spec, now), parentKey)
}

func (f *fields) callback(job Job, parentKey string) Job {
	args := "[" + statusBlank + "]"
	if gjson.Get(job.Args, "#").Int() > 0 {
		args = "[" + statusBlank + "," + strings.TrimSpace(job.Args)[1:]
	}
	membership := field{key: MembershipField}
	if parentKey != "" {
		membership.json = quote(string(NewMembership(Callbacks, job.ID, parentKey)))
	}
	job.Payload = edit(job.Payload, field{"args", args}, field{f.enqueuedAt, secondsBlank}, membership)
	return job
}
