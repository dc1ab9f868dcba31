package exchange

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

func (r *rig) toLow(job store.Taken) Outcome {
	return Outcome{Tag: job.Tag, Change: outcome.Change{Store: r.Keys.Push("low", job.Payload)}}
}

func TestAFailoverThatUndoesAnOutcomeStrandsNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 2)
		s := r.worker()
		taken, id := r.exchange(s, Request{Want: 2}).Jobs, s.Process().ID
		r.exchange(s, Request{Acks: tagsOf(taken[:1])})
		// The new master never saw the acknowledgement.
		r.redis.HSet(r.ctx, r.InFlight(id).Key, taken[0].Tag, taken[0].Payload)
		r.redis.HSet(r.ctx, r.RecordKey(id), "exchange", 2)

		assert.Equal(t, []int{1}, r.numbers(r.exchange(s, Request{}).Jobs))
	})
}

func TestARedisThatGoesBackInTimeGetsOnlyTheJobsThatItNeverHad(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		s := r.worker()
		old := r.Format.New(format.Spec{List: "high", Class: "A", Args: "[1]"}, time.Now().Add(-time.Hour)).Payload
		require.NoError(t, r.Apply(r.ctx, r.Keys.Push("high", old)))
		r.fill("high", 2, 1)
		taken, id := r.exchange(s, Request{Want: 2}).Jobs, s.Process().ID

		r.redis.Del(r.ctx, r.InFlight(id).Key)
		r.redis.HSet(r.ctx, r.RecordKey(id), "exchange", 1)
		r.redis.ZAdd(r.ctx, r.LeasesKey(), redis.Z{Score: float64(time.Now().Add(store.Lease - time.Minute).UnixMilli()), Member: s.lease()})
		require.NoError(t, r.Apply(r.ctx, r.Keys.Push("high", old)))

		r.exchange(s, Request{Outcomes: []Outcome{r.toLow(taken[0]), r.toLow(taken[1])}})
		assert.Equal(t, [][]int{{1}, {2}}, [][]int{r.waiting("high"), r.waiting("low")})
	})
}

func TestAnEmptyRedisGetsBackTheJobsInFlightAfterAnyTime(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 600)
		s := r.worker()
		taken, id := r.exchange(s, Request{Want: 600}).Jobs, s.Process().ID
		r.redis.FlushAll(r.ctx)
		r.recoverAll()
		s.registration.lastSeen = s.registration.lastSeen.Add(-time.Hour)

		reply := r.exchange(s, Request{Outcomes: []Outcome{r.toLow(taken[0])}, Permits: Permits{Count: 599}})
		assert.Empty(t, reply.Jobs)
		assert.Equal(t, []int{1}, r.waiting("low"))
		assert.ElementsMatch(t, tagsOf(taken[1:]), r.redis.HKeys(r.ctx, r.InFlight(id).Key).Val())
		assert.Equal(t, "599", r.redis.HGet(r.ctx, r.Key(store.RunningPart), id).Val())
	})
}

func TestAWorkerThatTheFirstReleaseRecoveredRestoresNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 1)
		s := r.worker()
		r.exchange(s, Request{Want: 1})
		r.lapse(s)
		r.recoverAll()
		r.redis.Del(r.ctx, r.RecoveredKey())
		s.registration.lastSeen = s.registration.lastSeen.Add(-store.Lease)

		_, err := s.Exchange(r.ctx, &Request{})
		require.ErrorIs(t, err, ErrFenced)
	})
}

func TestARecoveredWorkerCanWriteNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 4)
		s := r.worker()
		taken := r.exchange(s, Request{Want: 3, Beat: &Beat{}}).Jobs
		r.exchange(s, Request{Suspect: taken[1].Tag, Unrun: tagsOf(taken[2:])})
		old := s.Process().ID
		r.lapse(s)
		assert.Equal(t, []store.Recovery{{Worker: old, Queue: "shop/mail", Jobs: 3}}, r.recoverAll())
		assert.Empty(t, r.redis.Keys(r.ctx, "*pod*").Val(), "nothing of the worker is left")
		assert.Zero(t, r.redis.Exists(r.ctx, r.Key(store.RunningPart), r.Key(store.CapacityPart)).Val())
		assert.Equal(t, []int{1, 2, 3, 4}, r.waiting("high"))
		renewed, err := s.Renew(r.ctx)
		require.NoError(t, err)
		assert.False(t, renewed)

		late := Request{Want: 3, Outcomes: []Outcome{r.toLow(taken[0])}}
		_, err = s.Exchange(r.ctx, &late)
		require.ErrorIs(t, err, ErrFenced)
		again := r.exchange(s, late).Jobs
		assert.NotEqual(t, old, s.Process().ID)
		assert.Empty(t, r.waiting("low"))
		for i, want := range []format.Marks{{Crashes: 1}, {Crashes: 1, SuspectCrashes: 1}, {HookCrashes: 1}} {
			assert.Equal(t, want, r.job(again[i].Payload).Marks())
		}
	})
}

func TestACrashDoesNotReviveAJobThatWasTakenExpired(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		policy := config.Policy{Retries: config.Retries{ExpireAfter: time.Hour}}
		r.set(config.Settings{Policy: policy})
		w := r.worker()
		for range 2 {
			for _, age := range []time.Duration{2 * time.Hour, 0} {
				job := r.Format.New(format.Spec{List: "high", Class: "A", Args: "[]"}, time.Now().Add(-age))
				require.NoError(t, r.Apply(r.ctx, r.Keys.Push("high", job.Payload)))
			}
			require.Len(t, r.exchange(w, Request{Want: 2}).Jobs, 2)
		}
		r.lapse(w)
		r.recoverAll()

		var expired []bool
		for _, taken := range r.exchange(r.worker(), Request{Want: 4}).Jobs {
			expired = append(expired, r.job(taken.Payload).HasExpired(&policy, time.Now().Add(2*time.Hour)))
		}
		assert.Equal(t, []bool{true, false, true, false}, expired, "only a job that may have started is safe from expiry")
	})
}

func TestRenewingKeepsALeaseFromLapsing(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		s := r.worker()
		r.lapse(s)
		renewed, err := s.Renew(r.ctx)
		require.NoError(t, err)
		assert.True(t, renewed)
		assert.Empty(t, r.recoverAll())
	})
}

func TestCapacityIsPublishedAndThatOfVanishedWorkersIsRemoved(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.redis.HSet(r.ctx, r.Key(store.CapacityPart), "vanished", "{}")
		s := r.worker()
		r.exchange(s, Request{Capacity: capacity.Report{Slots: capacity.Slots{Usable: 1, Cause: capacity.Restarting}, Revision: "abc"}})
		assert.Equal(t, map[string]string{s.Process().ID: `{"usable":1,"cause":"Restarting","revision":"abc"}`},
			r.redis.HGetAll(r.ctx, r.Key(store.CapacityPart)).Val())
	})
}

func TestSettingsArriveOnceAndComeBackWhenRedisLosesThem(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		s, settings := r.worker(), config.Settings{Limits: config.Limits{Concurrency: 7}}
		r.fill("high", 1, 1)
		r.set(settings)
		changed := r.exchange(s, Request{Want: 1})
		assert.Equal(t, &settings, changed.Settings)
		assert.Empty(t, changed.Jobs, "no job is taken under settings that the worker has not read")
		assert.Equal(t, Work, changed.Role)
		assert.Nil(t, r.exchange(s, Request{}).Settings)

		r.redis.Del(r.ctx, r.Key(store.SettingsPart))
		assert.Empty(t, r.exchange(s, Request{Want: 1}).Jobs, "no job is taken without its limits")
		stored, err := r.Settings(r.ctx)
		require.NoError(t, err)
		assert.Equal(t, &settings, stored)
		assert.Empty(t, r.exchange(s, Request{Want: 1}).Jobs, "the other workers have yet to count their jobs")
		require.Eventually(t, func() bool { return len(r.exchange(s, Request{Want: 1}).Jobs) == 1 }, time.Minute, 50*time.Millisecond)
	})
}

func TestSettingsFromALaterReleaseLetNoJobBeTakenAndAreNotReplaced(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		s := r.worker()
		r.fill("high", 1, 1)
		r.redis.HSet(r.ctx, r.Key(store.SettingsPart), "version", "later", "json", `{"affinity":{}}`)
		require.ErrorContains(t, r.exchange(s, Request{Want: 1}).SettingsErr, "affinity")
		r.exchange(s, Request{Want: 1})
		r.redis.Del(r.ctx, r.Key(store.SettingsPart))
		r.exchange(s, Request{Want: 1})
		assert.Zero(t, r.redis.Exists(r.ctx, r.Key(store.SettingsPart)).Val())
		assert.Equal(t, []int{1}, r.waiting("high"))
	})
}
