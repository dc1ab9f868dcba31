package lanes

import (
	"time"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

// SampleLibrary is the Lua of sample_lanes, whose result DecodeSample reads.
var SampleLibrary = script.Read(scripts, "index", "permits", "sample")

// Sample is a Queue's jobs at one moment, in its lanes and its lists together.
type Sample struct {
	// Startable jobs lack only a slot, and Held ones a rule's permit. Past a hundred keys, the split is an estimate.
	Startable, Held int
	// NextStart is when a rate next lets one start. It is negative if none waits for a rate.
	NextStart time.Duration
	// Oldest is when the oldest job in the lanes that no rule limits left its list, or zero.
	Oldest time.Time
}

// exactBelow is MAX_TICKETS in sample.lua.
const exactBelow = 100

// Estimated reports whether the split may be off. The sum never is.
func (s Sample) Estimated() bool { return s.Held > 0 && s.Startable >= exactBelow }

// DecodeSample returns false for a Queue that has no lanes.
func DecodeSample(reply []any) (Sample, bool) {
	if len(reply) == 0 {
		return Sample{}, false
	}
	return Sample{
		Startable: int(script.Int(reply[0])), Held: int(script.Int(reply[1])),
		NextStart: time.Duration(script.Int(reply[2])) * time.Millisecond, Oldest: lane.SortedAt(script.Text(reply[3])),
	}, true
}

// ReadyKey exists while a job in the lanes may be able to start.
func (l Lanes) ReadyKey() string { return l.Key + ":ready" }
