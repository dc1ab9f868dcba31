// Package finished is what a Queue keeps of the jobs that leave no other trace. A worker packs
// those of an exchange into one entry, which Redis stores without reading. It does no I/O.
package finished

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/pack"
)

// Part is one of the two lists of entries that a Queue has, each with bounds of its own.
type Part int

// The parts.
const (
	// Main has every job that is not in a Flood.
	Main Part = iota
	// Flood has the jobs of a class while they outnumber all others, so that they push out only one another.
	Flood
	// Parts is their number.
	Parts
)

// The bounds of each Part.
const (
	MaxJobs  = 50_000
	MaxBytes = 2 << 20
	MaxAge   = 24 * time.Hour
)

// Result is how a job finished.
type Result int

// The results. Their numbers are stored.
const (
	Succeeded Result = iota
	Discarded
	// Rescued jobs failed, and the app dealt with the error, as by enqueueing a new job.
	Rescued
)

func (r Result) String() string {
	return [...]string{Succeeded: "succeeded", Discarded: "discarded", Rescued: "rescued"}[r]
}

// Job is what is kept of one.
type Job struct {
	ID, Class, List string
	Result          Result
	// Enqueued and Started are zero where they are not known. All three are by Redis's clock.
	Enqueued, Started, Ended time.Time
	// Failures counts the attempts that failed, which include the last unless the job Succeeded.
	Failures int
	// Args is empty unless the Queue keeps arguments. Long ones are clipped.
	Args string
	// Worker ran the last attempt.
	Worker string

	// history is the JSON of its attempts, which few readers need.
	history string
}

// Took is how long the last attempt ran.
func (j *Job) Took() time.Duration { return j.Ended.Sub(cmp.Or(j.Started, j.Ended)) }

// History returns the first failed attempt and the latest ones.
func (j *Job) History() (attempts []format.Attempt) {
	if j.history != "" {
		_ = json.Unmarshal([]byte(j.history), &attempts) // The rest of the job is still worth showing.
	}
	return attempts
}

// An entry has its version, the worker's name and a time in microseconds, then these for each job:
//
//	flags, with the Result in the lowest bits
//	class, list   each the number of an earlier name in the entry, or zero and the name
//	id
//	the end, in microseconds since the entry's time
//	the start in microseconds before the end, and the enqueue in milliseconds before it, each if flagged
//	failures and history, then arguments, each if flagged
const (
	version = 1

	resultBits   = 3
	hasStarted   = 1 << 2
	hasEnqueued  = 1 << 3
	hasFailures  = 1 << 4
	hasArguments = 1 << 5
	allFlags     = 1<<6 - 1

	// maxNumbered names of an entry can be referred to. They are searched one by one.
	maxNumbered = 16
)

// Unpack returns an entry's jobs, oldest first. It returns none of one that is damaged, or from a later release.
func Unpack(entry string) (jobs []Job) {
	r := pack.NewReader(entry)
	if r.Int() != version {
		return nil
	}
	worker, base := r.Text(), r.Int()
	var names []string
	name := func() string {
		if number := r.UpTo(len(names)); number > 0 {
			return names[number-1]
		}
		read := r.Text()
		if len(names) < maxNumbered {
			names = append(names, read)
		}
		return read
	}
	for r.More() {
		flags := r.UpTo(allFlags)
		job := Job{Result: min(Result(flags&resultBits), Rescued), Worker: worker, Class: name(), List: name(), ID: r.Text()}
		job.Ended = time.UnixMicro(base + r.Int())
		if flags&hasStarted != 0 {
			job.Started = job.Ended.Add(-time.Duration(r.Int()) * time.Microsecond)
		}
		if flags&hasEnqueued != 0 {
			job.Enqueued = time.UnixMilli(job.Ended.UnixMilli() - r.Int())
		}
		if flags&hasFailures != 0 {
			job.Failures, job.history = int(r.Int()), r.Text()
		}
		if flags&hasArguments != 0 {
			job.Args = r.Text()
		}
		jobs = append(jobs, job)
	}
	if r.Err() != nil {
		return nil
	}
	return jobs
}
