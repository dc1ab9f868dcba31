package engine

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
)

// This many outcomes, or bytes of them, may wait for Redis to accept them before the worker takes fewer jobs.
const maxRefused, maxRefusedBytes = 1000, 16 << 20

// outbox holds what Redis has not been told yet.
type outbox struct {
	acks []string
	// ackBytes is the size of their payloads.
	ackBytes int
	// members are like acks, for jobs that are counted in a batch.
	members []member
	// returns go to the head of their lists, so their order matters.
	returns, others []ended
	totals          exchange.Totals

	// refused outcomes met a key of the wrong type, or the like. Each second they become due again.
	refused, due []exchange.Outcome
	refusedAt    time.Time
}

type ended struct {
	tag string
	outcome.Outcome
	// built is nil unless the change has been built already.
	built *outcome.Change
}

type member struct {
	tag string
	format.Membership
	state outcome.MemberState
}

func (e ended) change(f format.Format) outcome.Change {
	if e.built != nil {
		return *e.built
	}
	return e.Change(f)
}

func (o *outbox) add(end ended) {
	switch {
	case end.Plain() && end.Ending() == outcome.EndedWell:
		o.ackBytes += len(end.Job.Payload)
		if state := end.MemberState(); state != "" {
			o.members = append(o.members, member{end.tag, end.Job.Membership, state})
		} else {
			o.acks = append(o.acks, end.tag)
		}
	case end.ToHead():
		o.returns = append(o.returns, end)
	default:
		o.others = append(o.others, end)
	}
}

func (o *outbox) keepRefused(outcomes []exchange.Outcome, now time.Time) {
	if now.Sub(o.refusedAt) >= renewEvery {
		o.due, o.refused, o.refusedAt = append(o.due, o.refused...), nil, now
	}
	o.refused = append(o.refused, outcomes...)
}

// size counts the jobs that are ready to be sent.
func (o *outbox) size() int {
	return len(o.acks) + len(o.members) + len(o.returns) + len(o.others) + len(o.due)
}

// overflow counts the refused jobs that take up a slot.
func (o *outbox) overflow() int {
	bytes := 0
	for i, refused := range o.refused {
		bytes += refused.Bytes()
		if i == maxRefused || bytes > maxRefusedBytes {
			return len(o.refused) - i
		}
	}
	return 0
}

// next removes as much as one request can carry, and tells grown what each part does to
// Redis's size. A large job's change is built only here, since it has copies of the payload.
func (o *outbox) next(f format.Format, grown func(bytes int)) *exchange.Request {
	request := &exchange.Request{Totals: o.totals}
	grown(-o.ackBytes)
	o.totals, o.ackBytes = exchange.Totals{}, 0

	acks := min(len(o.acks), exchange.MaxAcks)
	request.Acks, o.acks = o.acks[:acks], append(make([]string, 0, acks), o.acks[acks:]...)
	o.addMembers(request)

	// The last one taken goes back first, which restores the order.
	slices.SortFunc(o.returns, func(a, b ended) int { return store.CompareTags(b.tag, a.tag) })
	bytes := 0
	fits := func() bool { return len(request.Outcomes) < exchange.MaxOutcomes && bytes < exchange.MaxOutcomeBytes }
	for _, waiting := range []*[]ended{&o.returns, &o.others} {
		n := 0
		for ; n < len(*waiting) && fits(); n++ {
			end := (*waiting)[n]
			change := end.change(f)
			request.Outcomes, bytes = append(request.Outcomes, exchange.Outcome{Tag: end.tag, Ending: end.Ending(), Change: change}), bytes+change.Bytes()
			if end.Kind == outcome.Succeeded {
				grown(-len(end.Job.Payload))
			} else if end.Report != nil {
				grown(change.Bytes() - len(end.Job.Payload))
			}
		}
		*waiting = slices.Delete(*waiting, 0, n)
	}
	for len(o.due) > 0 && fits() {
		request.Outcomes, bytes = append(request.Outcomes, o.due[0]), bytes+o.due[0].Bytes()
		o.due = slices.Delete(o.due, 0, 1)
	}
	return request
}

// addMembers has each batch counted once for all its members, in the exchange that acknowledges them.
func (o *outbox) addMembers(request *exchange.Request) {
	var counts outcome.Counts
	n := 0
	for ; n < len(o.members) && len(request.Acks) < exchange.MaxAcks && len(counts.Effects) < exchange.MaxCounts; n++ {
		request.Acks = append(request.Acks, o.members[n].tag)
		counts.Add(o.members[n].Membership, o.members[n].state)
	}
	request.Counts, o.members = counts.Effects, slices.Delete(o.members, 0, n)
}
