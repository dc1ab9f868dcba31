package controllers

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Figures such as the backlog change all the time. They reach a Queue's status
// at most once in figuresEvery, and all statuses at most figuresPerSecond times a second.
const (
	figuresEvery     = 5 * time.Second
	figuresPerSecond = 20
)

// liveQueues is where the reconcilers and the work on Redis meet.
type liveQueues struct {
	servers *servers
	waker   waker
	budget  *rate.Limiter

	mu     sync.Mutex
	queues map[types.NamespacedName]*liveQueue
}

func newLiveQueues(servers *servers) *liveQueues {
	return &liveQueues{
		servers: servers,
		budget:  rate.NewLimiter(figuresPerSecond, figuresPerSecond),
		queues:  map[types.NamespacedName]*liveQueue{},
	}
}

func (l *liveQueues) track(q *v1alpha1.Queue) *liveQueue {
	key := client.ObjectKeyFromObject(q)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues[key] == nil {
		l.queues[key] = &liveQueue{parent: l, key: key}
	}
	return l.queues[key]
}

func (l *liveQueues) forget(key types.NamespacedName) {
	l.mu.Lock()
	q := l.queues[key]
	delete(l.queues, key)
	l.mu.Unlock()
	if q != nil {
		q.disconnect()
	}
}

func (l *liveQueues) all() []*liveQueue {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.queues))
}

// store returns a Queue's data in Redis, or nil while it is not connected.
func (l *liveQueues) store(key types.NamespacedName) *store.Queue {
	l.mu.Lock()
	q := l.queues[key]
	l.mu.Unlock()
	if q == nil {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.server == nil {
		return nil
	}
	return q.server.conn.Queue(q.target.Queue)
}

// liveQueue is one Queue's place on a server, and what was last seen there.
type liveQueue struct {
	parent *liveQueues
	key    types.NamespacedName
	// credentials belong to the reconciler, which never runs twice at once for a Queue.
	credentials *credentials

	mu     sync.Mutex
	server *server
	target autoscaler.Target
	gauges *gauges
	// latest is nil until the server has been asked once.
	latest  *autoscaler.Report
	shown   queueView
	shownAt time.Time
	// refresh is set while newer figures wait for their turn to be shown.
	refresh *time.Timer
}

// connect has the Queue scaled and kept up on the server that the credentials lead to.
func (q *liveQueue) connect(creds *credentials, target autoscaler.Target) error {
	endpoint := newEndpoint(creds.redis, q.key.Namespace)
	if q.server != nil && q.server.key != endpoint.key() {
		q.disconnect()
	}
	q.credentials = creds
	if q.server != nil && reflect.DeepEqual(q.target, target) {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.server == nil {
		var err error
		if q.server, err = q.parent.servers.acquire(endpoint); err != nil {
			return err
		}
	}
	q.target = target
	server := q.server
	target.Report = func(report autoscaler.Report) { q.report(server, report) }
	server.add(target, q.wake)
	return nil
}

func (q *liveQueue) disconnect() {
	q.credentials = nil
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.server != nil {
		q.server.remove(q.target.Queue.Name)
		q.parent.servers.release(q.server)
	}
	q.server, q.latest, q.shown = nil, nil, queueView{}
}

func (q *liveQueue) wake() { q.parent.waker.wake(q.key) }

// report shows a change of state at once, and a change of figures in its turn.
func (q *liveQueue) report(from *server, report autoscaler.Report) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if from != q.server {
		return
	}
	first := q.latest == nil
	q.latest = &report
	switch view := viewOf(report); {
	case first || view.queueEvents != q.shown.queueEvents:
		q.show()
	case view != q.shown && q.refresh == nil:
		turn := q.parent.budget.Reserve().Delay()
		q.refresh = time.AfterFunc(max(turn, figuresEvery-time.Since(q.shownAt)), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if q.refresh = nil; q.latest != nil {
				q.show()
			}
		})
	}
}

func (q *liveQueue) show() {
	if q.refresh != nil {
		q.refresh.Stop()
	}
	q.shown, q.shownAt, q.refresh = viewOf(*q.latest), time.Now(), nil
	q.wake()
}

// view returns what the status should say, and whether Redis has been heard from.
func (q *liveQueue) view() (queueView, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.latest == nil {
		return queueView{}, false
	}
	view := q.shown
	view.server = q.server.health()
	return view, view.server.asked || view.problem() != nil
}

func (q *liveQueue) setGauges(g gauges) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.gauges = &g
}

// figures returns nil gauges until it is known whether Redis can be read, and a nil sample if it cannot.
func (q *liveQueue) figures() (*gauges, *sampling.Sample) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.server != nil && q.latest == nil:
		return nil, nil
	case q.latest == nil || q.latest.RedisErr != nil:
		return q.gauges, nil
	}
	return q.gauges, &q.latest.Sample
}

// queueView is the part of a report that a status shows.
type queueView struct {
	queueEvents
	backlog, running   int
	oldestWait, reason string
	server             serverHealth
}

// queueEvents is the part of a view whose changes cannot wait.
type queueEvents struct {
	redis, resize                 problem
	sampled, decided, breakerOpen bool
	replicas, stuck               int
	limit                         autoscaler.Limit
}

func viewOf(report autoscaler.Report) queueView {
	view := queueView{
		queueEvents: queueEvents{
			redis:       *cmp.Or(redisProblem(cmp.Or(report.RedisErr, report.SettingsErr)), &problem{}),
			sampled:     report.RedisErr == nil,
			decided:     report.Decision.Reason != "",
			breakerOpen: report.Sample.BreakerOpen,
			replicas:    report.Decision.Replicas,
			stuck:       report.Fleet.Count(autoscaler.Stuck),
			limit:       report.Decision.Limit,
		},
		backlog: report.Sample.Backlog,
		running: report.Sample.Running(),
		reason:  report.Decision.Reason,
	}
	if refusal, _ := splitProblem(report.FleetErr); refusal != nil {
		view.resize = *refusal
	}
	if age := report.Sample.OldestAge; age > 0 {
		// The older, the coarser, so that a standing backlog is rarely written again.
		view.oldestWait = duration.HumanDuration(age)
	}
	return view
}

// problem prefers the server's own refusal, which explains the errors that follow from it.
func (v queueView) problem() *problem {
	return cmp.Or(v.server.refusal, v.redis).orNil()
}
