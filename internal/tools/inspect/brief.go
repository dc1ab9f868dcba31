package inspect

import (
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
)

// excerptLength is the most characters that are kept of any one text of a job.
const excerptLength = 300

// excerpt copies, since a part of a payload would keep all of it in memory.
func excerpt(whole string) string { return strings.Clone(text.Clip(whole, excerptLength)) }

// Brief is what a list shows of a job. It is small whatever the size of the job, so many can be kept.
type Brief struct {
	Handle, Class, List string
	// Args is the start of the payload, if the job has no class.
	Args                string
	ErrorClass, Message string
	State               format.State
	// Time is that of FoundJob.Time.
	Time time.Time
	At   Cursor
	// Retried means that Resque's web UI has already retried the job.
	Retried bool
	Hold    *Hold
	// Status is that of FoundJob.Status.
	Status string
}

// Status is the job's state or, if it has finished, how it did.
func (j *FoundJob) Status() string {
	if j.Finished != nil {
		return j.Finished.Result.String()
	}
	return string(j.State)
}

// Brief returns the job's Brief.
func (j *FoundJob) Brief() Brief {
	args := j.Args
	if j.Class == "" {
		args = j.Payload
	}
	return Brief{
		Handle: j.Handle(), Class: excerpt(j.Class), List: excerpt(j.List), Args: excerpt(args),
		ErrorClass: excerpt(j.Failure.Class), Message: excerpt(j.Failure.Message), State: j.State, Time: j.Time(), At: j.At,
		Retried: j.Retried, Hold: j.Hold, Status: j.Status(),
	}
}
