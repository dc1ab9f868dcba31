package upkeep

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

const day = 24 * time.Hour

// die adds dead jobs of an age.
func (r rig) die(jobs int, age time.Duration) {
	members := make([]redis.Z, jobs)
	for n := range members {
		members[n] = redis.Z{Score: float64(time.Now().Add(-age).Unix()), Member: fmt.Sprint(age, " ", n)}
	}
	require.NoError(r.t, r.redis.ZAdd(r.ctx, "dead", members...).Err())
}

func (r rig) share(handler config.Handler, app *format.Retention) {
	_, err := shareStep(r.queue, appLimit(handler, app))(r.ctx)
	require.NoError(r.t, err)
}

// trim takes a step once no more Queues are awaited, and returns the number of jobs left.
func (r rig) trim() int {
	t := &trimmer{space: r.queue.Keyspace, log: slog.New(slog.DiscardHandler), metrics: NewMetrics(nil)}
	before := r.redis.ZCard(r.ctx, "dead").Val()
	r.settle(t.step)
	require.Equal(r.t, before, r.redis.ZCard(r.ctx, "dead").Val(), "a trimmer that has just started waits for Queues")
	t.changed = t.changed.Add(-arrivalGap)
	r.settle(t.step)
	return int(r.redis.ZCard(r.ctx, "dead").Val())
}

var ruby = config.Handler{Ruby: &config.Ruby{}}

func keeping(dead config.DeadJobs) config.Policy { return config.Policy{DeadJobs: dead} }

func TestWhatTheDeadSetKeeps(t *testing.T) {
	// 5 jobs died 200 days ago, 50 died 8 days ago, and 10,020 died 6 days ago.
	const all, recent = 10_075, 10_020
	for name, tc := range map[string]struct {
		arrange func(r rig)
		left    int
	}{
		"by default, the last seven days": {func(r rig) { r.share(config.Handler{}, nil) }, recent},
		"by default, 10,000 and none past 180 days": {func(r rig) {
			r.redis.ZRemRangeByRank(r.ctx, "dead", -41, -1)
			r.share(ruby, &format.Retention{})
		}, 10_000},
		"all while no Queue has a say":     {func(rig) {}, all},
		"all until a Ruby app has booted":  {func(r rig) { r.share(ruby, nil) }, all},
		"all under a stock process":        {func(r rig) { r.share(config.Handler{Native: &config.Command{}}, &format.Retention{}) }, all},
		"an app's larger number":           {func(r rig) { r.share(ruby, &format.Retention{Jobs: 100_000}) }, all - 5},
		"an app's smaller number":          {func(r rig) { r.share(ruby, &format.Retention{Jobs: 42}) }, 42},
		"an app's shorter age":             {func(r rig) { r.share(ruby, &format.Retention{Age: day}) }, 0},
		"an app's limit at zero pods":      {func(r rig) { r.share(ruby, &format.Retention{Jobs: 42}); r.share(ruby, nil) }, 42},
		"all after a change to a Ruby app": {func(r rig) { r.share(config.Handler{}, nil); r.share(ruby, nil) }, all},
		"the limit of the app booted last": {func(r rig) {
			draining := shareStep(r.queue, appLimit(ruby, &format.Retention{Jobs: 1}))
			r.settle(draining)
			r.share(ruby, &format.Retention{Jobs: 42})
			r.settle(draining)
		}, 42},
		"the policy's number over the app's": {func(r rig) {
			r.publish(keeping(config.DeadJobs{MaxJobs: 50}))
			r.share(ruby, &format.Retention{Jobs: 42})
		}, 50},
		"the policy's age before the app has booted": {func(r rig) {
			r.publish(keeping(config.DeadJobs{MaxAge: 100 * day}))
			r.share(ruby, nil)
		}, all - 5},
		"the number and the age together": {func(r rig) {
			r.publish(keeping(config.DeadJobs{MaxJobs: all - 1, MaxAge: 7 * day}))
			r.share(config.Handler{}, nil)
		}, recent},
		"the most generous of two": {func(r rig) {
			r.share(ruby, &format.Retention{Jobs: 42})
			r.another("other").share(config.Handler{}, nil)
		}, recent},
		"what a Queue with no worker wants, once its lost settings are restored": {func(r rig) {
			r.publish(keeping(config.DeadJobs{MaxJobs: 42}))
			r.share(config.Handler{}, nil)
			require.NoError(r.t, r.another("other").queue.Restore(r.ctx, config.Settings{Policy: keeping(config.DeadJobs{MaxJobs: 50})}))
		}, 50},
		"the policy's limits after release 0.1.0 has paused the Queue and this one has resumed it": {func(r rig) {
			r.publish(keeping(config.DeadJobs{MaxJobs: all, MaxAge: 365 * day}))
			r.share(config.Handler{}, nil)
			r.redis.HSet(r.ctx, r.queue.Key(store.SettingsPart), "json", `{"paused":true}`)
			settings, err := r.queue.Settings(r.ctx)
			require.NoError(r.t, err)
			r.publish(settings.Policy)
		}, all},
		"the default once the policy's limits are removed": {func(r rig) {
			r.publish(keeping(config.DeadJobs{MaxJobs: 42}))
			r.publish(config.Policy{})
			r.share(config.Handler{}, nil)
		}, recent},
		"all while a worker of release 0.1.0 has not said": {func(r rig) {
			r.share(config.Handler{}, nil)
			r.redis.ZAdd(r.ctx, r.queue.LeasesKey(), redis.Z{Score: 9e12, Member: "shop/other pod:1:abc"})
		}, all},
		"nothing for a Queue that has long gone": {func(r rig) {
			r.another("other").share(ruby, &format.Retention{Jobs: 100_000})
			r.redis.ZIncrBy(r.ctx, r.keys.Own+"retention:queues", -float64((8 * day).Milliseconds()), "shop/other")
			r.share(config.Handler{}, nil)
		}, recent},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.Sidekiq)
			r.die(5, 200*day)
			r.die(50, 8*day)
			r.die(recent, 6*day)
			tc.arrange(r)
			assert.Equal(t, tc.left, r.trim())
		})
	}
}

func TestNothingIsTrimmedUnderSettingsThatCannotBeRead(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.die(1, 200*day)
	r.share(config.Handler{}, nil)
	r.redis.HSet(r.ctx, r.queue.Key(store.SettingsPart), "json", `{"policy":{"deadJobs":{"maxAge":"for ever"}}}`)
	assert.Equal(t, 1, r.trim())
}

func TestJunkDeletesNoDeadJobAndEveryDeletionIsCountedAndLogged(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.die(3, 8*day)
	r.die(10_500, time.Hour)
	r.add(r.keys.Scheduled, 0, "junk")
	var log strings.Builder
	registry := prometheus.NewRegistry()
	stop := r.start(Options{Log: slog.New(slog.NewTextHandler(&log, nil)), Metrics: NewMetrics(registry)})
	r.eventually("the old jobs are trimmed", func() bool {
		families, _ := registry.Gather()
		for _, family := range families {
			if family.GetName() == "drover_trimmed_dead_jobs_total" {
				return family.GetMetric()[0].GetCounter().GetValue() == 3
			}
		}
		return false
	})
	stop()

	assert.EqualValues(t, 10_501, r.redis.ZCard(r.ctx, "dead").Val())
	assert.Equal(t, "3", r.redis.HGet(r.ctx, r.keys.Own+"deleted", "trimmed").Val())
	assert.Contains(t, log.String(), "jobs=3 set=dead")
}

func TestALimitOnTheDeadSetNeedsWorkersThatKnowOfIt(t *testing.T) {
	assert.Equal(t, 2, config.Settings{Policy: keeping(config.DeadJobs{MaxJobs: 1})}.Level())
}
