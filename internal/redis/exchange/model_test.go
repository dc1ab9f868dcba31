package exchange

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

// model is where every job should be, by number.
type model struct {
	*rig
	pushed   int
	lists    map[string][]int
	retrying []int
	workers  []*modelWorker
}

type modelWorker struct {
	session  *Session
	inFlight []store.Taken
	// stale jobs have been recovered behind the worker's back.
	stale  []store.Taken
	fenced bool
}

// Whatever the order of exchanges, lost and late messages, crashes and
// promotions, each job is in exactly the place, and the position, that the model says.
func TestTheStoreFollowsItsModel(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		rapid.Check(t, func(t *rapid.T) {
			r.t, r.faults.sent = t, nil
			r.redis.FlushAll(r.ctx)
			r.set(config.Settings{})
			m := &model{rig: r, lists: map[string][]int{}, workers: []*modelWorker{{session: r.worker()}, {session: r.worker()}}}
			t.Repeat(map[string]func(*rapid.T){
				"push": m.push, "exchange": m.work, "exchange again": m.work,
				"deliver late": m.deliverLate, "crash": m.crash, "promote": m.promote, "": m.check,
			})
		})
	})
}

func (m *model) push(t *rapid.T) {
	list, count := rapid.SampledFrom([]string{"high", "low"}).Draw(t, "list"), rapid.IntRange(1, 6).Draw(t, "count")
	m.fill(list, m.pushed, count)
	for range count {
		m.lists[list] = append(m.lists[list], m.pushed)
		m.pushed++
	}
}

func (m *model) work(t *rapid.T) {
	w := m.workers[rapid.IntRange(0, 1).Draw(t, "worker")]
	request := &Request{Want: rapid.IntRange(0, 7).Draw(t, "want")}
	for _, job := range w.stale {
		request.Outcomes = append(request.Outcomes, Outcome{Tag: job.Tag, Change: outcome.Change{Store: m.Keys.Push("high", job.Payload)}})
	}
	w.inFlight = slices.DeleteFunc(w.inFlight, func(job store.Taken) bool {
		switch rapid.SampledFrom([]string{"keep", "ack", "retry", "return"}).Draw(t, "fate") {
		case "keep":
			return false
		case "ack":
			request.Acks = append(request.Acks, job.Tag)
		case "retry":
			request.Outcomes = append(request.Outcomes, Outcome{Tag: job.Tag, Change: outcome.Change{Store: []format.Write{m.Keys.Retrying.Add(time.Unix(1, 0), job.Payload)}}})
			m.retrying = append(m.retrying, m.number(job.Payload))
		case "return":
			request.Outcomes = append(request.Outcomes, Outcome{Tag: job.Tag, Change: outcome.Change{Store: m.Keys.PushFront(job.List, job.Payload)}})
			m.lists[job.List] = slices.Insert(m.lists[job.List], 0, m.number(job.Payload))
		}
		return true
	})

	for range rapid.IntRange(0, 2).Draw(t, "failed tries") {
		m.faults.loseReply, m.faults.loseRequest = true, rapid.Bool().Draw(t, "request lost")
		_, err := w.session.Exchange(m.ctx, request)
		require.Error(t, err)
	}
	reply, err := w.session.Exchange(m.ctx, request)
	if w.fenced {
		require.ErrorIs(t, err, ErrFenced)
		w.fenced = false
		m.exchange(w.session, Request{})
		return
	}
	require.NoError(t, err)

	want := []int{}
	for _, list := range []string{"high", "low"} {
		n := min(request.Want-len(want), len(m.lists[list]))
		want, m.lists[list] = append(want, m.lists[list][:n]...), m.lists[list][n:]
	}
	require.Equal(t, want, m.numbers(reply.Jobs))
	require.Empty(t, reply.Refused)
	w.inFlight, w.stale = append(w.inFlight, reply.Jobs...), nil
}

func (m *model) deliverLate(t *rapid.T) {
	if n := len(m.faults.sent); n > 0 {
		require.NoError(t, m.redis.Do(m.ctx, m.faults.sent[rapid.IntRange(0, n-1).Draw(t, "request")]...).Err())
	}
}

func (m *model) crash(t *rapid.T) {
	w := m.workers[rapid.IntRange(0, 1).Draw(t, "worker")]
	m.lapse(w.session)
	m.recoverAll()
	for _, job := range slices.Backward(w.inFlight) {
		m.lists[job.List] = slices.Insert(m.lists[job.List], 0, m.number(job.Payload))
	}
	w.inFlight, w.stale, w.fenced = nil, append(w.stale, w.inFlight...), w.session.registration.joined
}

// promote moves the due retries twice over, as two promoters would.
func (m *model) promote(t *rapid.T) {
	due, err := m.ReadDue(m.ctx, m.Keys.Retrying.Key, 0, 1000)
	require.NoError(t, err)
	var moves []store.Move
	for _, member := range due.Members {
		list := format.ListOf(member)
		moves = append(moves, store.Move{Members: []string{member}, Change: outcome.Change{Store: m.Keys.Push(list, member)}})
		m.lists[list] = append(m.lists[list], m.number(member))
	}
	_, _, err = m.Move(m.ctx, m.Keys.Retrying, append(moves, moves...))
	require.NoError(t, err)
	m.retrying = nil
}

func (m *model) check(t *rapid.T) {
	for _, list := range []string{"high", "low"} {
		require.Equal(t, append([]int{}, m.lists[list]...), m.waiting(list), list)
	}
	require.EqualValues(t, len(m.retrying), m.redis.ZCard(m.ctx, m.Keys.Retrying.Key).Val())
	for _, w := range m.workers {
		require.ElementsMatch(t, tagsOf(w.inFlight), m.redis.HKeys(m.ctx, m.InFlight(w.session.Process().ID).Key).Val())
	}
}
