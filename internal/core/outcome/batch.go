package outcome

import (
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// MemberState is how far a member of a batch has come.
type MemberState string

// The states, as batches.lua names them.
const (
	MemberUnrun     MemberState = "unrun"
	MemberFailing   MemberState = "failing"
	MemberDead      MemberState = "dead"
	MemberSucceeded MemberState = "succeeded"
	// MemberRetried is MemberFailing for a job that the app has enqueued again. The copy may
	// have died before this is counted, and then the member stays dead.
	MemberRetried MemberState = "retried"
)

// MemberState returns what the outcome makes of the job in its batch, or "" if it is in none or stays as it was.
func (o Outcome) MemberState() MemberState {
	if o.Job == nil || o.Job.Membership == "" {
		return ""
	}
	switch kind := o.Kind; {
	case kind == Succeeded && !o.EnqueuedAgain:
		return MemberSucceeded
	case kind == Failed && o.Report.Action == config.Retry, kind == Requeued:
		return MemberFailing
	case (kind == Rescued || kind == Failed) && o.EnqueuedAgain:
		return MemberRetried
	case kind == Rescued, kind == Failed, kind == Unreadable, kind == Deleted:
		return MemberDead
	default:
		return ""
	}
}

// Counts gathers outcomes into one effect for each batch, group and state.
type Counts struct {
	Effects []Effect
	// places are indexes in Effects, or -1 for a key that is not a batch's.
	places map[counted]int
}

type counted struct {
	batchKey string
	group    format.Group
	state    MemberState
}

// Add counts a member. It ignores a membership that Drover cannot have written.
func (c *Counts) Add(member format.Membership, state MemberState) {
	group, id, batchKey := member.Split()
	key := counted{batchKey, group, state}
	place, known := c.places[key]
	if !known {
		place = -1
		if home, _ := format.SplitBatchKey(batchKey); home != "" && (group == format.Jobs || group == format.Callbacks) {
			place, c.Effects = len(c.Effects), append(c.Effects, Effect{"count", batchKey, string(group), string(state)})
		}
		if c.places == nil {
			c.places = map[counted]int{}
		}
		c.places[key] = place
	}
	if place >= 0 {
		c.Effects[place] = append(c.Effects[place], id)
	}
}
