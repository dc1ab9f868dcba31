package dashboard_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const patience, pollEvery = time.Minute, 20 * time.Millisecond

// rig is a dashboard on a real Redis. It is also the dashboard's Source.
type rig struct {
	testing.TB
	redis *testredis.Server
	conn  *store.Conn
	url   string
	log   sharedLog

	mu     sync.Mutex
	queues []dashboard.Queue
	err    error
}

type sharedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	r := &rig{TB: tb, redis: testredis.Start(tb)}
	r.conn = dial(tb, r.redis)
	return r
}

func dial(tb testing.TB, server *testredis.Server) *store.Conn {
	tb.Helper()
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

// background runs until the test ends, or stop is called.
func (r *rig) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r, run(ctx)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func (r *rig) serve() (stop func()) {
	listener, err := dashboard.Listen(r.Context(), "127.0.0.1:0")
	require.NoError(r, err)
	r.url = "http://" + listener.Addr().String()
	return r.background(func(ctx context.Context) error {
		return dashboard.Serve(ctx, listener, r, slog.New(slog.NewTextHandler(&r.log, nil)))
	})
}

func (r *rig) Queues(context.Context) ([]dashboard.Queue, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queues := slices.Clone(r.queues)
	for i, q := range queues {
		for _, peer := range queues {
			if q.Store != nil && peer.Store != nil && q.Store.Config.Keyspace == peer.Store.Config.Keyspace {
				queues[i].Peers = append(queues[i].Peers, health.Claim{Queue: peer.Store.Config})
			}
		}
	}
	return queues, r.err
}

func (r *rig) SetPaused(ctx context.Context, name string, paused bool) error {
	queues, _ := r.Queues(ctx)
	queue := queues[slices.IndexFunc(queues, func(q dashboard.Queue) bool { return q.Name == name })]
	return queue.Store.Publish(ctx, config.Settings{Paused: paused})
}

// change edits what the Source returns.
func (r *rig) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
}

// addQueue adds "shop/name", which serves the list of that name.
func (r *rig) addQueue(name string, f config.Format) *store.Queue {
	queue := r.conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: f}, Name: "shop/" + name, Lists: []config.List{{Name: name}}})
	r.change(func() {
		r.queues = append(r.queues, dashboard.Queue{
			Declared: health.Declared{Name: queue.Config.Name, TargetWait: 5 * time.Second},
			Store:    queue, Scaling: config.Scaling{MaxReplicas: 10, TargetWait: 5 * time.Second},
		})
	})
	return queue
}

func (r *rig) enqueue(queue *store.Queue, count int, class, args string) []string {
	ids, err := queue.Enqueue(r.Context(), slices.Repeat([]format.Spec{{List: queue.Config.Lists[0].Name, Class: class, Args: args}}, count)...)
	require.NoError(r, err)
	return ids
}

type jobFunc func(context.Context, *handler.Job) error

func (f jobFunc) Run(ctx context.Context, job *handler.Job) error { return f(ctx, job) }

// work runs a real worker.
func (r *rig) work(queue *store.Queue, settings *config.Settings, run jobFunc) (stop func()) {
	cfg := config.Worker{Queue: queue.Config, Redis: r.redis.Config(), Concurrency: 5, Settings: settings}
	return r.background(func(ctx context.Context) error {
		return engine.Run(ctx, cfg, handler.NewPool(run, cfg.Concurrency, 0), slog.New(slog.DiscardHandler))
	})
}

// retries are the settings of so many quick retries.
func retries(count int) *config.Settings {
	backoff := &config.Backoff{Constant: new(50 * time.Millisecond), JitterPercent: new(50)}
	return &config.Settings{Policy: config.Policy{Retries: config.Retries{MaxRetries: &count, Backoff: backoff}}}
}

// overview is what Redis says of a Queue.
type overview struct {
	health.Work
	inspect.Counts
	Paused bool
}

func (r *rig) overview(queue *store.Queue) overview {
	seen := new(sampling.Observer).Observe(r.Context(), queue, health.Declared{})
	counts, err := inspect.New(queue).Counts(r.Context())
	assert.NoError(r, errors.Join(seen.Err, err))
	return overview{seen.Work, counts, seen.Settings.Paused}
}

func (r *rig) awaitDead(queue *store.Queue, jobs int) {
	r.Helper()
	require.Eventually(r, func() bool { return r.overview(queue).Dead.Jobs == jobs }, patience, pollEvery)
}
