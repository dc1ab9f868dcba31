package exchange

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// laneModel knows, by number, which jobs have yet to start and which are running.
type laneModel struct {
	*rig
	settings config.Settings
	jobs     []modelJob
	pending  map[int]bool
	workers  []*modelWorker
}

type modelJob struct {
	list, class string
	keys        map[string]string
	// unordered jobs were running when the rules changed. If they come back, they go before all that waited.
	unordered bool
}

// Whatever the rules, and the order of exchanges, lost messages, returns, crashes, deletions and changes:
// no limit is passed, no job passes an earlier one that it must follow, a job that can start does, and nothing is left over.
func TestLanesFollowTheirModel(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		rapid.Check(t, func(t *rapid.T) {
			r.t, r.faults.sent = t, nil
			r.redis.FlushAll(r.ctx)
			m := &laneModel{rig: r, settings: drawLaneSettings(t), pending: map[int]bool{}}
			r.set(m.settings)
			m.workers = []*modelWorker{{session: r.worker()}, {session: r.worker()}}
			t.Repeat(map[string]func(*rapid.T){
				"push": m.push, "push again": m.push, "work": m.work, "work again": m.work, "work once more": m.work,
				"crash": m.crash, "delete": m.delete, "change": m.change, "": m.check,
			})
			m.finish(t)
		})
	})
}

func drawLaneSettings(t *rapid.T) config.Settings {
	settings := rules(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) config.LimitRule {
		return config.LimitRule{
			Classes:     rapid.SampledFrom([][]string{nil, {"A"}, {"B"}}).Draw(t, "classes"),
			Key:         rapid.SampledFrom([]string{"", "args.1", "args.2"}).Draw(t, "key"),
			Concurrency: rapid.IntRange(1, 3).Draw(t, "concurrency"),
		}
	}), 0, 3).Draw(t, "rules")...)
	if len(settings.Limits.Rules) == 0 || rapid.Bool().Draw(t, "fair") {
		settings.Fairness = config.Fairness{Key: "args.1", Weights: map[string]int{"a": 3}}
	}
	return settings
}

func (m *laneModel) push(t *rapid.T) {
	key := rapid.SampledFrom([]string{"a", "b", "c"})
	for range rapid.IntRange(1, 6).Draw(t, "count") {
		job := modelJob{
			list: rapid.SampledFrom([]string{"high", "low"}).Draw(t, "list"), class: rapid.SampledFrom([]string{"A", "B"}).Draw(t, "class"),
			keys: map[string]string{"args.1": key.Draw(t, "first key"), "args.2": key.Draw(t, "second key")},
		}
		_, err := m.Enqueue(m.ctx, format.Spec{List: job.list, Class: job.class, Args: fmt.Sprintf("[%d,%q,%q]", len(m.jobs), job.keys["args.1"], job.keys["args.2"])})
		require.NoError(t, err)
		m.pending[len(m.jobs)], m.jobs = true, append(m.jobs, job)
	}
}

func (m *laneModel) shares(rule config.LimitRule, a, b modelJob) bool {
	matches := func(job modelJob) bool { return rule.Classes == nil || rule.Classes[0] == job.class }
	return matches(a) && matches(b) && a.keys[rule.Key] == b.keys[rule.Key]
}

// obstacle says why a job must not start now or, with orMight, why it might not.
func (m *laneModel) obstacle(number int, orMight bool) string {
	job := m.jobs[number]
	for _, rule := range m.settings.Limits.Rules {
		running := 0
		for _, w := range m.workers {
			for _, other := range m.numbers(w.inFlight) {
				if m.shares(rule, job, m.jobs[other]) {
					running++
				}
			}
		}
		if running >= rule.Concurrency {
			return fmt.Sprintf("%d run under %+v", running, rule)
		}
		for other := range m.pending {
			before := m.jobs[other].list == job.list && other < number
			if other != number && (job.unordered || m.jobs[other].unordered) {
				before = orMight
			}
			if rule.Concurrency == 1 && before && m.shares(rule, job, m.jobs[other]) {
				return fmt.Sprintf("job %d comes first under %+v", other, rule)
			}
		}
	}
	return ""
}

func (m *laneModel) send(t *rapid.T, w *modelWorker, request *Request) *Reply {
	request.Capacity = canWork
	request.Permits.Count = len(w.inFlight)
	if rapid.IntRange(0, 5).Draw(t, "loss") == 5 && request.Want > 0 {
		m.faults.loseReply, m.faults.loseRequest = true, rapid.Bool().Draw(t, "request lost")
		_, err := w.session.Exchange(m.ctx, request)
		require.Error(t, err)
	}
	return m.exchange(w.session, *request)
}

func (m *laneModel) work(t *rapid.T) {
	w := m.workers[rapid.IntRange(0, 1).Draw(t, "worker")]
	m.workWith(t, w, rapid.SampledFrom([]string{"keep", "ack", "return"}), rapid.IntRange(1, 7).Draw(t, "want"))
}

func (m *laneModel) workWith(t *rapid.T, w *modelWorker, fate *rapid.Generator[string], want int) {
	var request Request
	w.inFlight = slices.DeleteFunc(w.inFlight, func(job store.Taken) bool {
		switch fate.Draw(t, "fate") {
		case "keep":
			return false
		case "ack":
			request.Acks = append(request.Acks, job.Tag)
		default:
			request.Outcomes, m.pending[m.number(job.Payload)] = append(request.Outcomes, m.returned(job)), true
		}
		return true
	})
	request.Permits.Count = len(w.inFlight)
	m.sortAll(w.session, request)

	taken := m.send(t, w, &Request{Want: want}).Jobs
	// After a lost reply the jobs come in another order than they were taken in, so each is checked when the others have started.
	for _, job := range taken {
		require.True(t, m.pending[m.number(job.Payload)], "job %d was taken twice", m.number(job.Payload))
		delete(m.pending, m.number(job.Payload))
	}
	for _, job := range taken {
		require.Empty(t, m.obstacle(m.number(job.Payload), false), "job %d started", m.number(job.Payload))
		w.inFlight = append(w.inFlight, job)
	}
	for number := range m.pending {
		if len(taken) < want {
			require.NotEmpty(t, m.obstacle(number, true), "job %d could have started", number)
		}
	}
}

func (m *laneModel) crash(t *rapid.T) {
	w := m.workers[rapid.IntRange(0, 1).Draw(t, "worker")]
	m.lapse(w.session)
	m.recoverAll()
	m.tidy()
	for _, number := range m.numbers(w.inFlight) {
		m.pending[number] = true
	}
	*w = modelWorker{session: m.worker()}
}

func (m *laneModel) delete(t *rapid.T) {
	if held := m.heldJobs(); len(held) > 0 {
		job := rapid.SampledFrom(held).Draw(t, "job")
		m.deleteHeld(job)
		delete(m.pending, m.number(job.Payload))
	}
}

func (m *laneModel) change(t *rapid.T) {
	m.settings = drawLaneSettings(t)
	m.set(m.settings)
	for _, w := range m.workers {
		for _, number := range m.numbers(w.inFlight) {
			m.jobs[number].unordered = true
		}
		m.sortAll(w.session, Request{Permits: Permits{Count: len(w.inFlight)}})
	}
}

func (m *laneModel) check(t *rapid.T) {
	m.tidy()
	stored := slices.Concat(m.waiting("high"), m.waiting("low"))
	for _, job := range m.heldJobs() {
		stored = append(stored, m.number(job.Payload))
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(m.pending)), stored)
}

func (m *laneModel) finish(t *rapid.T) {
	for range len(m.pending) + 2 {
		for _, w := range m.workers {
			m.workWith(t, w, rapid.Just("ack"), 50)
		}
		if len(m.pending)+len(m.workers[0].inFlight)+len(m.workers[1].inFlight) == 0 {
			break
		}
	}
	require.Empty(t, m.pending)
	m.tidy()
	require.Empty(t, m.laneKeys())
}
