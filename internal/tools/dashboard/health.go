package dashboard

import (
	"slices"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// tones are the CSS classes of the severities.
var tones = map[health.Severity]string{health.OK: "good", health.Notice: "warn", health.Unknown: "quiet", health.Alarm: "bad"}

// judge passes on what is known now, and never facts that have grown old.
func judge(declared health.Declared, read result[vitals]) health.Verdict {
	switch {
	case read.Err != nil:
		return health.Judge(sampling.Unobserved(declared, store.Diagnose(read.Err)).Facts)
	case !read.Known():
		return health.Verdict{Finding: health.Finding{State: health.Connecting, Cause: "Redis has yet to answer."}}
	default:
		return health.Judge(read.Value.Facts)
	}
}

// Tone is the CSS class of the Queue's state.
func (q *queueView) Tone() string { return tones[q.Health.State.Severity()] }

// Warnings leaves out the unserved lists, if the page names them itself.
func (q *queueView) Warnings() []health.Finding {
	return slices.DeleteFunc(slices.Clone(q.Health.Warnings), func(w health.Finding) bool {
		return w.State == health.UnservedLists && len(q.Keyspace().Unserved) > 0
	})
}

// Keyspace is what is known now of the Queue's Redis.
func (q *queueView) Keyspace() health.Keyspace {
	if !q.Vitals.Known() {
		return health.Keyspace{}
	}
	return q.Vitals.Value.Keyspace
}

// queuesBody is the list of Queues.
type queuesBody []*queueView

// Summary counts the Queues in each state.
func (queues queuesBody) Summary() map[health.State]int {
	summary := map[health.State]int{}
	for _, q := range queues {
		summary[q.Health.State]++
	}
	return summary
}

// Unserved has each unserved list once, however many Queues share its Redis.
func (queues queuesBody) Unserved() (lists []health.List) {
	for _, q := range queues {
		for _, list := range q.Keyspace().Unserved {
			if !slices.ContainsFunc(lists, func(other health.List) bool { return other.Name == list.Name }) {
				lists = append(lists, list)
			}
		}
	}
	return lists
}

// Estimated reports whether any count comes from a sample.
func (queues queuesBody) Estimated() bool { return slices.ContainsFunc(queues, (*queueView).Estimated) }
