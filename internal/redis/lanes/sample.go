package lanes

import (
	"time"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

// SampleScript takes the lanes' Key and no argument. DecodeSample reads its reply.
var SampleScript = script.New(script.Read(scripts, "index", "permits", "sample"))

// Sample is the lanes at one moment.
type Sample struct {
	// Jobs counts all that are in the lanes, and Startable those that lack only a slot. Past a hundred keys, that is an estimate.
	Jobs, Startable int
	// Unsorted means that some have no lane yet, and need a worker to give them one.
	Unsorted bool
	// NextStart is when a rate next lets one start. It is negative if none waits for a rate.
	NextStart time.Duration
	// Oldest is when the oldest job that no rule limits was sorted, or zero.
	Oldest time.Time
}

// DecodeSample reads the reply of SampleScript.
func DecodeSample(reply []any) Sample {
	return Sample{
		Jobs: int(script.Int(reply[0])), Startable: int(script.Int(reply[1])), Unsorted: script.Int(reply[2]) == 1,
		NextStart: time.Duration(script.Int(reply[3])) * time.Millisecond, Oldest: lane.SortedAt(script.Text(reply[4])),
	}
}
