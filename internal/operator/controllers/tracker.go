package controllers

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Figures such as the backlog change all the time. They reach a Queue's status
// at most once in figuresEvery, and all statuses at most figuresPerSecond times a second.
const (
	figuresEvery     = 5 * time.Second
	figuresPerSecond = 20
)

// tracker keeps what the coordinator reports of each Queue, for statuses and metrics.
type tracker struct {
	waker  waker
	budget *rate.Limiter

	// mu guards the fields of every trackedQueue too.
	mu     sync.Mutex
	queues map[types.NamespacedName]*trackedQueue
}

// trackedQueue is what is kept of a Queue between reconciles.
type trackedQueue struct {
	tracker *tracker
	key     types.NamespacedName
	// credentials and lanes need no lock: they belong to the reconciler, which never runs twice at once for a Queue.
	credentials *credentials
	lanes       laneState

	conn   *store.Conn
	gauges *gauges
	// latest is nil until there is a report from conn.
	latest  *coordinator.Report
	shown   queueView
	shownAt time.Time
	// declared is as of the last reconcile, which arrived at verdict.
	declared *health.Declared
	verdict  health.Verdict
	absences absences
	// disconnected is what absences last found.
	disconnected string
	// refresh is set while newer figures wait for their turn to be shown.
	refresh *time.Timer
}

func newTracker() *tracker {
	return &tracker{budget: rate.NewLimiter(figuresPerSecond, figuresPerSecond), queues: map[types.NamespacedName]*trackedQueue{}}
}

func (t *tracker) track(key types.NamespacedName) *trackedQueue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues[key] == nil {
		t.queues[key] = &trackedQueue{tracker: t, key: key}
	}
	return t.queues[key]
}

func (t *tracker) forget(key types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.queues, key)
}

// snapshot returns a copy of what the metrics need of each Queue.
func (t *tracker) snapshot() []trackedQueue {
	t.mu.Lock()
	defer t.mu.Unlock()
	queues := make([]trackedQueue, 0, len(t.queues))
	for _, q := range t.queues {
		queues = append(queues, trackedQueue{key: q.key, conn: q.conn, gauges: q.gauges, latest: q.latest})
	}
	return queues
}

// follow drops the reports, past and to come, from any Redis but conn's. conn may be nil.
func (q *trackedQueue) follow(conn *store.Conn) {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	if conn != q.conn {
		q.conn, q.latest, q.shown, q.declared = conn, nil, queueView{}, nil
	}
}

// record shows a change of state at once, and a change of figures in its turn.
func (q *trackedQueue) record(from *store.Conn, report coordinator.Report) {
	view := viewOf(report)
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	if from != q.conn {
		return
	}
	q.latest = &report
	q.disconnected = q.absences.observe(report, time.Now())
	view.disconnected = q.disconnected
	switch {
	case view.viewState != q.shown.viewState || !slices.Equal(view.unusable, q.shown.unusable) || !slices.Equal(view.longJobs, q.shown.longJobs),
		q.declared != nil && !reflect.DeepEqual(judge(*q.declared, q.latest), q.verdict):
		q.show()
	case view.viewFigures != q.shown.viewFigures && q.refresh == nil:
		turn := q.tracker.budget.Reserve().Delay()
		q.refresh = time.AfterFunc(max(turn, figuresEvery-time.Since(q.shownAt)), func() {
			q.tracker.mu.Lock()
			defer q.tracker.mu.Unlock()
			q.refresh = nil
			if q.latest != nil {
				q.show()
			}
		})
	}
}

func (q *trackedQueue) show() {
	if q.refresh != nil {
		q.refresh.Stop()
	}
	q.shown, q.shownAt, q.refresh = viewOf(*q.latest), time.Now(), nil
	q.shown.disconnected = q.disconnected
	q.tracker.waker.wake(q.key)
}

func (q *trackedQueue) view() queueView {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	return q.shown
}

// judge returns the Queue's health, and has a later report that changes it ask for a reconcile.
func (q *trackedQueue) judge(declared health.Declared, expectedInRedis []string) health.Verdict {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	q.declared, q.verdict, q.absences.expected = &declared, judge(declared, q.latest), expectedInRedis
	return q.verdict
}

func (q *trackedQueue) setGauges(g gauges) {
	q.tracker.mu.Lock()
	defer q.tracker.mu.Unlock()
	q.gauges = &g
}
