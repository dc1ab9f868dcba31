package engine

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
)

// maxBlocked outcomes may wait for Redis to accept them before the worker takes fewer jobs.
const maxBlocked = 1000

// outbox holds what Redis has not been told yet.
type outbox struct {
	acks     []string
	outcomes []exchange.Outcome
	// returns go to the head of their lists, so their order matters.
	returns []exchange.Outcome
	totals  exchange.Totals

	// blocked outcomes were refused, as by a key of the wrong type. They are tried again each second.
	blocked   []exchange.Outcome
	blockedAt time.Time
}

func (o *outbox) add(tag string, end outcome.Outcome, f format.Format) {
	switch {
	case end.Plain():
		o.acks = append(o.acks, tag)
	case end.Kind.ToHead():
		o.returns = append(o.returns, exchange.Outcome{Tag: tag, Change: end.Change(f)})
	default:
		o.outcomes = append(o.outcomes, exchange.Outcome{Tag: tag, Change: end.Change(f)})
	}
}

func (o *outbox) block(outcomes []exchange.Outcome, now time.Time) {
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
func (o *outbox) next() *exchange.Request {
	request := &exchange.Request{Totals: o.totals}
	o.totals = exchange.Totals{}

	acks := min(len(o.acks), exchange.MaxAcks)
	request.Acks, o.acks = o.acks[:acks], append(make([]string, 0, acks), o.acks[acks:]...)

	// The last one taken goes back first, which restores the order.
	slices.SortFunc(o.returns, func(a, b exchange.Outcome) int { return store.CompareTags(b.Tag, a.Tag) })
	bytes := 0
	for _, waiting := range []*[]exchange.Outcome{&o.returns, &o.outcomes} {
		n := 0
		for ; n < len(*waiting) && len(request.Outcomes) < exchange.MaxOutcomes && bytes < exchange.MaxOutcomeBytes; n++ {
			request.Outcomes = append(request.Outcomes, (*waiting)[n])
			bytes += (*waiting)[n].Bytes()
		}
		*waiting = slices.Delete(*waiting, 0, n)
	}
	return request
}
