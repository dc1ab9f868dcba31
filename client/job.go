package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
)

// Job is a job to enqueue.
type Job struct {
	Class string
	// Args are positional, and are encoded with encoding/json. php-resque
	// classes read only the first, so give them one map.
	Args []any
	// Queue names the list. It defaults to "default".
	Queue string
	// At is when the job is due. Zero, or a time that has passed, means now.
	At time.Time
	// MaxRetries, if set, outranks the limits of the policy and the class. A matching rule outranks it, unless it is 0.
	MaxRetries *int
	// Unique, if set, drops the job when it repeats a recent one.
	Unique Unique
}

// Unique lets one job with a Key be enqueued in each Period, counted from that
// job's enqueueing. Keys are shared by all classes and queues under a prefix.
type Unique struct {
	Key    string
	Period time.Duration
}

func (j Job) isUnique() bool { return j.Unique != Unique{} }

func toSpecs(jobs []Job) ([]format.Spec, error) {
	specs := make([]format.Spec, len(jobs))
	var args bytes.Buffer
	encoder := json.NewEncoder(&args)
	encoder.SetEscapeHTML(false)
	for i, job := range jobs {
		specs[i] = format.Spec{List: cmp.Or(job.Queue, format.DefaultList), Class: job.Class, Args: "[]", MaxRetries: job.MaxRetries, At: job.At, Bare: true}
		if len(job.Args) == 0 {
			continue
		}
		args.Reset()
		if err := encoder.Encode(job.Args); err != nil {
			return nil, fmt.Errorf("client: the arguments of a %s job: %w", job.Class, err)
		}
		specs[i].Args = string(bytes.TrimSpace(args.Bytes()))
	}
	return specs, nil
}
