package dashboard

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

// Bounds on the questions that wait for an answer. A counted job takes eight bytes.
const (
	maxQuestions   = 100
	maxCountedJobs = 10_000_000
	questionLife   = 15 * time.Minute
)

// questions keeps what was counted for each "Delete 120 jobs?", so that the answer touches just those.
type questions struct {
	// maxJobs bounds the counted jobs of all the questions together.
	maxJobs int

	mu sync.Mutex
	// open has the oldest first.
	open []question
}

type question struct {
	// address names the Queue, the action and the filter.
	token, address string
	bulk           *inspect.Bulk
	asked          time.Time
}

func (q question) jobs() int { return q.bulk.Jobs() + q.bulk.Repeats() }

// add returns the token that answers the question. It forgets the oldest ones to make room.
func (q *questions) add(address string, bulk *inspect.Bulk, now time.Time) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	token := rand.Text()
	q.open = append(q.open, question{token, address, bulk, now})
	jobs := 0
	for _, open := range q.open {
		jobs += open.jobs()
	}
	for len(q.open) > maxQuestions || jobs > q.maxJobs {
		jobs -= q.open[0].jobs()
		q.open = slices.Delete(q.open, 0, 1)
	}
	return token
}

// answer returns what was counted, once only. It returns nil for a token that is used, old or another question's.
func (q *questions) answer(address, token string, now time.Time) *inspect.Bulk {
	q.expire(now)
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.open, func(open question) bool { return open.token == token && open.address == address })
	if i < 0 {
		return nil
	}
	bulk := q.open[i].bulk
	q.open = slices.Delete(q.open, i, i+1)
	return bulk
}

func (q *questions) expire(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open = slices.DeleteFunc(q.open, func(open question) bool { return now.Sub(open.asked) > questionLife })
}
