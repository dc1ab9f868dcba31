package lanes

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

var holdsScript = script.New(SampleLibrary, script.Read(scripts, "holds"))

// Cause is what a held job waits for.
type Cause string

// The causes, as holds.lua names them.
const (
	// Concurrency means that as many jobs are running as the rule allows.
	Concurrency Cause = "concurrency"
	// Rate means that the rule allows no start yet.
	Rate Cause = "rate"
	// Earlier means that the rule has room, which other jobs get first.
	Earlier Cause = "earlier"
)

// Hold is what keeps a job from starting. It is zero for one that lacks only a slot.
type Hold struct {
	Cause  Cause
	Permit string
	// Until is a Rate's next start, which may go to an earlier job.
	Until time.Time
}

// Holds returns the Hold of each of a few hundred jobs, given by their ids and their Limited lanes.
// While the lanes have another layout, no job is held.
func (l Lanes) Holds(ctx context.Context, layout *lane.Layout, ids []string, in []lane.Lane) ([]Hold, error) {
	args := script.Args{layout.Version, 2 * len(ids)}
	for i, id := range ids {
		args.Add(id, string(in[i]))
	}
	reply, err := holdsScript.Run(ctx, l.Client, []string{l.Key}, args...).Slice()
	holds := make([]Hold, len(ids))
	for i, entry := range reply {
		fields := script.List(entry)
		holds[i] = Hold{Cause: Cause(script.Text(fields[0])), Permit: script.Text(fields[1])}
		if holds[i].Cause == Rate {
			holds[i].Until = time.UnixMilli(script.Int(fields[2]))
		}
	}
	return holds, err
}
