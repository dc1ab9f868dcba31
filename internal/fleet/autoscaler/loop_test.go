package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// paperFleet has a size and no workers.
type paperFleet struct {
	// onResize runs first, and can block or fail the resize.
	onResize func(context.Context) error
	// frozen fleets go on reporting their old size.
	frozen bool

	mu      sync.Mutex
	state   FleetState
	resizes []Resize
	reports []Report
}

func (f *paperFleet) Observe(context.Context) (FleetState, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state, nil
}

func (f *paperFleet) Resize(ctx context.Context, to Resize) error {
	if f.onResize != nil {
		if err := f.onResize(ctx); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.resizes = append(f.resizes, to); !f.frozen {
		f.state.Desired = to.To
	}
	return nil
}

func (f *paperFleet) Reserve(context.Context, string, int) error { return nil }

func (f *paperFleet) target(list string) Target {
	return Target{
		Spec:  Spec{Scaling: config.Scaling{MaxReplicas: 20, TargetWait: 5 * time.Second}, Slots: 10},
		Queue: config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: "test/" + list, Lists: []config.List{{Name: list}}},
		Fleet: f,
		Report: func(report Report) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.reports = append(f.reports, report)
		},
	}
}

// await returns the first report from now on that passes the test.
func (f *paperFleet) await(t *testing.T, test func(Report) bool) (found Report) {
	t.Helper()
	f.mu.Lock()
	f.reports = nil
	f.mu.Unlock()
	require.Eventually(t, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		i := slices.IndexFunc(f.reports, test)
		if i >= 0 {
			found = f.reports[i]
		}
		return i >= 0
	}, time.Minute, 10*time.Millisecond)
	return found
}

func (f *paperFleet) resized() []Resize {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.resizes)
}

func sized(pods int) func(Report) bool {
	return func(r Report) bool { return r.RedisErr == nil && r.Fleet.Desired == pods }
}

func startLoop(t testing.TB, server *testredis.Server, targets ...Target) (loop *Loop, stop func()) {
	t.Helper()
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	loop = NewLoop(sampling.NewSampler(conn), slog.New(slog.DiscardHandler))
	for _, target := range targets {
		loop.Set(target)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop.Run(ctx) })
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		assert.NoError(t, conn.Close())
	})
	t.Cleanup(stop)
	return loop, stop
}

func push(t testing.TB, server *testredis.Server, list string, jobs int) {
	t.Helper()
	require.NoError(t, server.Client.LPush(t.Context(), "queue:"+list, slices.Repeat([]any{`{"class":"A"}`}, jobs)...).Err())
}

func TestLoopScalesFromZeroAndBack(t *testing.T) {
	t.Parallel()
	server, fleet := testredis.Start(t), &paperFleet{}
	startLoop(t, server, fleet.target("a"))
	fleet.await(t, sized(0))
	push(t, server, "a", 2000)
	fleet.await(t, sized(20))

	require.NoError(t, server.Client.HSet(t.Context(), "drover:v1:sidekiq:queue:test/a:running", "pod:1:x", 2).Err())
	require.NoError(t, server.Client.Del(t.Context(), "queue:a").Err())
	fleet.await(t, sized(1))
	resizes := fleet.resized()
	assert.Equal(t, 20, resizes[0].To)
	assert.Contains(t, resizes[0].Reason, "2,000 jobs are waiting")
	assert.Equal(t, map[string]int{"pod": 2}, resizes[len(resizes)-1].Costs)
}

func TestLoopWakesForAScheduledJob(t *testing.T) {
	t.Parallel()
	server, ours, theirs := testredis.Start(t), &paperFleet{}, &paperFleet{}
	startLoop(t, server, ours.target("a"), theirs.target("b"))
	ours.await(t, sized(0))
	require.NoError(t, server.Client.Do(t.Context(), "ZADD", "schedule", format.Score(time.Now().Add(8*time.Second)), `{"queue":"a"}`).Err())
	assert.Contains(t, ours.await(t, sized(1)).Decision.Reason, "1 job is due")
	theirs.await(t, sized(0))
	assert.Empty(t, theirs.resized())
}

func TestLoopHoldsThroughAnOutage(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string][2]func(*testredis.Server) error{
		"killed": {func(s *testredis.Server) error { s.Kill(); return nil }, (*testredis.Server).Restart},
		"frozen": {
			func(s *testredis.Server) error { return s.Signal(syscall.SIGSTOP) },
			func(s *testredis.Server) error { return s.Signal(syscall.SIGCONT) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, asleep, awake := testredis.Start(t), &paperFleet{}, &paperFleet{}
			push(t, server, "awake", 2000)
			startLoop(t, server, asleep.target("asleep"), awake.target("awake"))
			awake.await(t, sized(20))

			require.NoError(t, outage[0](server))
			asleep.await(t, func(r Report) bool { return r.RedisErr != nil && r.Fleet.Desired == 1 })
			require.NoError(t, outage[1](server))
			awake.await(t, sized(20))
			assert.Len(t, awake.resized(), 1)
			asleep.await(t, sized(1))
		})
	}
}

func TestLoopResumesAfterARestart(t *testing.T) {
	t.Parallel()
	server, fleet := testredis.Start(t), &paperFleet{state: FleetState{Desired: 20}}
	require.NoError(t, server.Client.HSet(t.Context(), "drover:v1:sidekiq:queue:test/a:learned", "start_us", 30_000_000).Err())
	startLoop(t, server, fleet.target("a"))
	decision := fleet.await(t, sized(20)).Decision
	assert.Equal(t, 20, decision.Replicas)
	assert.Equal(t, 30*time.Second, decision.StartTime)
}

func TestAHungFleetDelaysNoOtherAndEndsWithItsQueue(t *testing.T) {
	t.Parallel()
	entered, left := make(chan struct{}), make(chan struct{})
	server, healthy := testredis.Start(t), &paperFleet{}
	hung := &paperFleet{onResize: func(ctx context.Context) error {
		close(entered)
		<-ctx.Done()
		close(left)
		return ctx.Err()
	}}
	push(t, server, "hung", 1)
	loop, _ := startLoop(t, server, hung.target("hung"), healthy.target("healthy"))
	<-entered
	push(t, server, "healthy", 1)
	healthy.await(t, sized(1))

	loop.Remove("test/hung")
	replacement := &paperFleet{}
	loop.Set(replacement.target("hung"))
	<-left
	replacement.await(t, sized(1))
}

func TestAFailedResizeIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	refusal, refuse := errors.New("refused"), make(chan struct{})
	server := testredis.Start(t)
	fleet := &paperFleet{onResize: func(context.Context) error {
		select {
		case <-refuse:
			return nil
		default:
			return refusal
		}
	}}
	push(t, server, "a", 1)
	startLoop(t, server, fleet.target("a"))
	fleet.await(t, func(r Report) bool { return errors.Is(r.FleetErr, refusal) })
	close(refuse)
	assert.NoError(t, fleet.await(t, sized(1)).FleetErr)
}

func TestALaggingFleetIsResizedOnce(t *testing.T) {
	fleet, s := &paperFleet{frozen: true}, &scaler{log: slog.New(slog.DiscardHandler)}
	for range 5 {
		s.act(t.Context(), fleet.target("a"), timedReading{sampling.Reading{Sample: &sampling.Sample{Backlog: 1}}, time.Now()})
	}
	assert.Len(t, fleet.resized(), 1)
}

func TestAChangedTargetTakesEffect(t *testing.T) {
	t.Parallel()
	server, fleet := testredis.Start(t), &paperFleet{}
	target := fleet.target("a")
	target.Paused = true
	push(t, server, "a", 2000)
	loop, _ := startLoop(t, server, target)
	assert.Contains(t, fleet.await(t, sized(0)).Decision.Reason, "paused")
	target.Paused, target.Limits.Concurrency = false, 30
	loop.Set(target)
	assert.Contains(t, fleet.await(t, sized(3)).Decision.Reason, "limits.concurrency")
}

// BenchmarkQuietQueues reports the share of a core that 1,000 quiet Queues on 10 servers take.
func BenchmarkQuietQueues(b *testing.B) {
	for range 10 {
		targets := make([]Target, 100)
		for i := range targets {
			targets[i] = (&paperFleet{}).target(fmt.Sprint("list", i))
			targets[i].Report = nil
		}
		startLoop(b, testredis.Start(b), targets...)
	}
	cpu := func() float64 {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := cpu()
	for b.Loop() {
		time.Sleep(5 * time.Second)
	}
	b.ReportMetric((cpu()-before)/float64(b.Elapsed()), "cores")
}
