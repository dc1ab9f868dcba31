package engine

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// maxBlocked outcomes may wait for Redis to accept them before the worker takes fewer jobs.
const maxBlocked = 1000

// outbox holds what Redis has not been told yet.
type outbox struct {
	acks     []string
	outcomes []store.Outcome
	// returns go to the head of their lists, so their order matters.
	returns []store.Outcome
	totals  store.Totals

	// blocked outcomes were refused, as by a key of the wrong type. They are tried again each second.
	blocked   []store.Outcome
	blockedAt time.Time
}

func (o *outbox) add(tag string, writes []format.Write) {
	if len(writes) == 0 {
		o.acks = append(o.acks, tag)
		return
	}
	o.outcomes = append(o.outcomes, store.Outcome{Tag: tag, Writes: writes})
}

func (o *outbox) giveBack(tag string, writes []format.Write) {
	o.returns = append(o.returns, store.Outcome{Tag: tag, Writes: writes})
}

func (o *outbox) block(outcomes []store.Outcome, now time.Time) {
	if now.Sub(o.blockedAt) >= renewEvery {
		o.outcomes, o.blocked, o.blockedAt = append(o.outcomes, o.blocked...), nil, now
	}
	o.blocked = append(o.blocked, outcomes...)
}

// size counts the jobs that are ready to be sent.
func (o *outbox) size() int { return len(o.acks) + len(o.outcomes) + len(o.returns) }

// overflow counts the blocked jobs that take up a slot.
func (o *outbox) overflow() int { return max(0, len(o.blocked)-maxBlocked) }

// next removes as much as one request can carry.
func (o *outbox) next() *store.Request {
	request := &store.Request{Totals: o.totals}
	o.totals = store.Totals{}

	acks := min(len(o.acks), store.MaxAcks)
	request.Acks, o.acks = o.acks[:acks], append(make([]string, 0, acks), o.acks[acks:]...)

	// The last one taken goes back first, which restores the order.
	slices.SortFunc(o.returns, func(a, b store.Outcome) int { return store.CompareTags(b.Tag, a.Tag) })
	bytes := 0
	for _, waiting := range []*[]store.Outcome{&o.returns, &o.outcomes} {
		n := 0
		for ; n < len(*waiting) && len(request.Outcomes) < store.MaxOutcomes && bytes < store.MaxOutcomeBytes; n++ {
			request.Outcomes = append(request.Outcomes, (*waiting)[n])
			bytes += (*waiting)[n].Bytes()
		}
		*waiting = slices.Delete(*waiting, 0, n)
	}
	return request
}
