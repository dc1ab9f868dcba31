package coordinator_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/fleet/recurring"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is one Queue, and its Fleet of one ready worker.
type rig struct {
	*testing.T
	work   *coordinator.Coordinator
	queue  coordinator.Queue
	stored *store.Queue
	latest atomic.Pointer[coordinator.Report]
}

func newRig(t *testing.T, keepStored bool) *rig {
	t.Parallel()
	conn, err := store.Dial(testredis.Start(t).Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	r := &rig{T: t, work: coordinator.New(coordinator.Options{Log: slog.New(slog.DiscardHandler), KeepStoredSettings: keepStored})}
	t.Cleanup(r.work.Close)
	r.stored = conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: "test/a", Lists: []config.List{{Name: "a"}}})
	r.queue = coordinator.Queue{
		Conn: conn, Worker: config.Worker{Queue: r.stored.Config, Concurrency: 1}, Scaling: config.Scaling{MinReplicas: 1, MaxReplicas: 1},
		Settings: config.Settings{Limits: config.Limits{Concurrency: 4}}, Fleet: r,
		Report: func(report coordinator.Report) { r.latest.Store(&report) },
	}
	return r
}

func (r *rig) Observe(context.Context) (autoscaler.FleetState, error) {
	return autoscaler.FleetState{Desired: 1, Workers: []autoscaler.Worker{{Name: "pod", Phase: autoscaler.Ready, StartTime: time.Minute}}}, nil
}

func (r *rig) Reserve(context.Context, string, int) error { return nil }

func (r *rig) Resize(context.Context, autoscaler.Resize) error { return nil }

func (r *rig) do(args ...any) { require.NoError(r, r.stored.Client.Do(r.Context(), args...).Err()) }

func (r *rig) await(what string, holds func(coordinator.Report) bool) {
	r.Helper()
	r.latest.Store(nil)
	require.Eventually(r, func() bool {
		report := r.latest.Load()
		return report != nil && holds(*report)
	}, time.Minute, 10*time.Millisecond, what)
}

func (r *rig) holds(want config.Settings) func(coordinator.Report) bool {
	return func(report coordinator.Report) bool {
		stored, _ := r.stored.Settings(r.Context())
		return report.SettingsErr == nil && assert.ObjectsAreEqual(&want, stored)
	}
}

func TestSettingsArePublishedFirstAndKeptInForce(t *testing.T) {
	r := newRig(t, false)
	r.work.Set(r.queue)
	r.await("a decision", func(coordinator.Report) bool { return true })
	assert.True(t, r.holds(r.queue.Settings)(coordinator.Report{}))

	require.NoError(t, r.stored.Publish(t.Context(), config.Settings{Paused: true}))
	r.await("another's change to be undone", r.holds(r.queue.Settings))
	r.do("FLUSHALL")
	r.await("a loss to be made good", r.holds(r.queue.Settings))
	r.queue.Settings.Paused = true
	r.work.Set(r.queue)
	r.await("a change", r.holds(r.queue.Settings))
}

func TestStoredSettingsCanBeLeftToStand(t *testing.T) {
	r := newRig(t, true)
	paused := config.Settings{Paused: true}
	require.NoError(t, r.stored.Publish(t.Context(), paused))
	r.work.Set(r.queue)
	r.await("the Queue's own, at first", r.holds(r.queue.Settings))

	require.NoError(t, r.stored.Publish(t.Context(), paused))
	r.await("the autoscaler to follow", func(report coordinator.Report) bool { return strings.Contains(report.Decision.Reason, "paused") })
	r.do("FLUSHALL")
	r.await("a loss to be made good", r.holds(r.queue.Settings))
}

func TestSettingsFromALaterReleaseAreLeftAlone(t *testing.T) {
	const later = `{"limits":{"byKey":{"concurrency":1}}}`
	r := newRig(t, true)
	key := r.stored.Key(store.SettingsPart)
	r.do("HSET", key, "version", "later", "json", later)
	r.work.Set(r.queue)
	r.await("an error", func(report coordinator.Report) bool { return report.SettingsErr != nil })
	assert.Equal(t, later, r.stored.Client.HGet(t.Context(), key, "json").Val())

	r.do("DEL", key)
	r.await("the Queue's own", r.holds(r.queue.Settings))
}

func TestARedisThatRefusesWritesIsStillRead(t *testing.T) {
	r := newRig(t, false)
	r.do("LPUSH", "queue:a", "{}")
	r.do("ACL", "SETUSER", "default", "-@write")
	r.work.Set(r.queue)
	r.await("a sample and an error", func(report coordinator.Report) bool {
		return report.Sample.Backlog == 1 && report.SettingsErr != nil && store.Diagnose(report.SettingsErr).Reason == store.PermissionDenied
	})
}

func TestWhatIsLearnedIsSaved(t *testing.T) {
	r := newRig(t, false)
	r.work.Set(r.queue)
	r.await("the start time", func(report coordinator.Report) bool { return report.Saved == sampling.Learned{StartTime: time.Minute} })
}

func TestScheduledAndRecurringJobsReachTheirList(t *testing.T) {
	r := newRig(t, false)
	r.do("ZADD", "schedule", format.Score(time.Now()), `{"class":"A","args":[],"queue":"a"}`)
	_, stop, err := r.work.StartRecurring("test/a", recurring.Job{
		Recurring: config.Recurring{Name: "test/yearly", Schedule: "@yearly", List: "a", Class: "B", Args: "[]"},
		Since:     time.Now().AddDate(-1, 0, -1),
	})
	require.NoError(t, err)
	defer stop()
	r.work.Set(r.queue)
	r.await("both jobs", func(report coordinator.Report) bool { return report.Sample.Backlog == 2 })
}
