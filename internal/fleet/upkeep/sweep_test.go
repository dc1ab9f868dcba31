package upkeep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

func record(list string, attempts int, extra string) string {
	return fmt.Sprintf(`{"failed_at":"2026-03-05T07:04:00+00:00","payload":{"class":"A","args":[[]],"attempts":%d},`+
		`"exception":"Boom","error":"no","backtrace":[],"worker":"pod:7:mail","queue":%q%s}`, attempts, list, extra)
}

var sweeping = config.Policy{SweepFailed: true, Retries: config.Retries{MaxRetries: new(3)}}

// sweep does all there is to do, as a process that has just started.
func (r rig) sweep() { r.settle((&sweeper{queue: r.queue}).step) }

// fail adds a record for each id from first to last. They are all stamped alike, and long ago.
func (r rig) fail(list string, first, last int) {
	var records []any
	for id := first; id <= last; id++ {
		records = append(records, numbered(list, id))
	}
	require.NoError(r.t, r.redis.RPush(r.ctx, "resque:failed", records...).Err())
}

func numbered(list string, id int) string {
	return strings.Replace(record(list, 0, ""), "[[]]", fmt.Sprintf("[%d]", id), 1)
}

// retried returns the ids of the jobs that have been swept.
func (r rig) retried() []int {
	var ids []int
	for _, payload := range r.redis.ZRange(r.ctx, r.keys.Retrying.Key, 0, -1).Val() {
		ids = append(ids, int(gjson.Get(payload, "args.0").Int()))
	}
	slices.Sort(ids)
	return ids
}

func TestASweepRetriesOnlyThisQueuesOpenRecords(t *testing.T) {
	r := newRig(t, config.Resque)
	r.publish(sweeping)
	kept := []string{"", "junk", `{"payload":null,"queue":"mail"}`, record("other", 0, ""), record("mail", 3, ""), record("mail", 0, `,"retried_at":"x"`)}
	for _, stays := range kept {
		r.redis.RPush(r.ctx, "resque:failed", stays, record("mail", 1, ""))
	}
	var rivals sync.WaitGroup
	for range 2 {
		rivals.Go(r.sweep)
	}
	rivals.Wait()

	assert.Equal(t, kept, r.redis.LRange(r.ctx, "resque:failed", 0, -1).Val())
	retries := r.redis.ZRange(r.ctx, r.keys.Retrying.Key, 0, -1).Val()
	require.Len(t, retries, len(kept), "identical records stay separate jobs")
	assert.Equal(t, `[2,[[]],"mail"]`, gjson.Get(retries[0], "[attempts,args,queue]").Raw)
}

func TestASweepWaitsWhileRedisIsFarPastMaxmemory(t *testing.T) {
	const records = 20_000
	r := newRig(t, config.Resque)
	r.publish(sweeping)
	r.fail("mail", 1, records)
	used := func() int {
		bytes, err := strconv.Atoi(r.redis.InfoMap(r.ctx, "memory").Item("Memory", "used_memory"))
		require.NoError(t, err)
		return bytes
	}
	limit := used()
	require.NoError(t, r.redis.ConfigSet(r.ctx, "maxmemory", strconv.Itoa(limit)).Err())

	s := &sweeper{queue: r.queue}
	r.settle(s.step)
	assert.NotEmpty(t, r.retried(), "retries are how a Redis that is full of failures drains")
	assert.Less(t, used(), limit*7/4)

	require.NoError(t, r.redis.ConfigSet(r.ctx, "maxmemory", "0").Err())
	r.settle(s.step)
	assert.Len(t, r.retried(), records)
}

func TestASweepPushesAFollowUpOnce(t *testing.T) {
	r := newRig(t, config.Resque)
	policy := sweeping
	policy.OnExhausted = &config.Enqueue{Class: "Alert", List: "alerts"}
	r.publish(policy)
	r.redis.RPush(r.ctx, "resque:failed", record("mail", 3, ""))
	r.sweep()
	r.sweep()
	assert.Len(t, r.list("alerts"), 1)
	assert.EqualValues(t, 1, r.redis.LLen(r.ctx, "resque:failed").Val())
}

func TestASweepTakesOnlyWhatFailsAfterItIsTurnedOn(t *testing.T) {
	// No sweeper runs until the end, so each case is also one of a restart.
	for name, meanwhile := range map[string]func(r rig, old int){
		"nothing":              func(rig, int) {},
		"cleared":              func(r rig, _ int) { r.redis.Del(r.ctx, "resque:failed") },
		"the first removed":    func(r rig, _ int) { r.redis.LPop(r.ctx, "resque:failed") },
		"the last third gone":  func(r rig, old int) { r.redis.LTrim(r.ctx, "resque:failed", 0, int64(old*2/3)) },
		"the first third gone": func(r rig, old int) { r.redis.LTrim(r.ctx, "resque:failed", int64(old/3), -1) },
		"the last retried by hand": func(r rig, _ int) {
			r.redis.LSet(r.ctx, "resque:failed", -1, record("mail", 0, `,"retried_at":"x"`))
		},
	} {
		for _, old := range []int{3, 2500} {
			t.Run(fmt.Sprint(name, " of ", old), func(t *testing.T) {
				r := newRig(t, config.Resque)
				r.fail("mail", 1, old)
				r.publish(sweeping)
				meanwhile(r, old)
				r.fail("mail", 9001, 9002)
				r.publish(sweeping)
				r.sweep()
				r.sweep()
				assert.Equal(t, []int{9001, 9002}, r.retried())
			})
		}
	}
}

func TestANewFailureIsSweptThoughAnOldOneIsJustTheSame(t *testing.T) {
	r := newRig(t, config.Resque)
	r.fail("mail", 1, 1)
	r.publish(sweeping)
	r.fail("mail", 1, 1)
	r.sweep()
	assert.Equal(t, []int{1}, r.retried())
	assert.EqualValues(t, 1, r.redis.LLen(r.ctx, "resque:failed").Val())
}

func TestFailuresWhileASweepIsOffStay(t *testing.T) {
	r := newRig(t, config.Resque)
	s := &sweeper{queue: r.queue}
	for id, policy := range []config.Policy{{}, sweeping, {}, sweeping} {
		r.publish(policy)
		r.fail("mail", id, id)
		r.settle(s.step)
	}
	assert.Equal(t, []int{1, 3}, r.retried())
}

func TestASweepThatReleaseOneTurnedOnGoesOn(t *testing.T) {
	r := newRig(t, config.Resque)
	r.redis.HSet(r.ctx, r.queue.Key(store.SettingsPart), "version", "1", "json", `{"policy":{"maxRetries":3,"sweepFailed":true}}`)
	r.fail("mail", 1, 1)
	r.publish(sweeping)
	r.sweep()
	assert.Equal(t, []int{1}, r.retried())
}

func TestWorkersOfReleaseOneGetNoTurnToSweepOldRecords(t *testing.T) {
	r := newRig(t, config.Resque)
	r.fail("mail", 1, 1)
	r.publish(sweeping)
	held, err := r.queue.Claim(r.ctx, "sweep:shop/mail", "old worker", claimLife, false)
	require.NoError(t, err)
	assert.False(t, held)

	r.fail("mail", 2, 2)
	r.start(Options{})
	r.eventually("this release sweeps all the same", func() bool { return slices.Equal(r.retried(), []int{2}) })
}

func TestQueuesOnOneListEachSweepFromTheirOwnStart(t *testing.T) {
	mail := newRig(t, config.Resque)
	other := mail.another("other")
	mail.publish(sweeping)
	mail.fail("mail", 1, 2)
	mail.fail("other", 3, 3)
	mail.fail("mail", 4, 4)
	other.publish(sweeping)
	mail.fail("other", 5, 5)
	mail.sweep()
	other.sweep()
	assert.Equal(t, []int{1, 2, 4, 5}, mail.retried())
}

func TestASweepKeepsItsPlaceInALongListThatShrinks(t *testing.T) {
	r := newRig(t, config.Resque)
	r.fail("mail", 1, 24_000)
	r.publish(sweeping)
	s := &sweeper{queue: r.queue}
	var want []int
	for id := 100_001; r.redis.LLen(r.ctx, "resque:failed").Val() > 0; id++ {
		r.redis.LTrim(r.ctx, "resque:failed", 0, -4001)
		r.fail("mail", id, id)
		want = append(want, id)
		r.settle(s.step)
	}
	assert.Equal(t, want, r.retried())
	for range 24 {
		r.settle(s.step)
	}
	assert.Empty(t, r.redis.Keys(r.ctx, "*sweep:old").Val(), "the digests go with the records")
}

func TestASweepResumesWhereItWasEvenAfterOthersRemoveRecords(t *testing.T) {
	r := newRig(t, config.Resque)
	r.publish(sweeping)
	r.fail("other", 1, 3000)
	s := &sweeper{queue: r.queue}
	r.settle(s.step)
	r.redis.RPop(r.ctx, "resque:failed")
	r.fail("mail", 9001, 9001)

	failures, err := s.readOn(r.ctx)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, failures.First, 2000)
	r.settle(s.step)
	assert.Equal(t, []int{9001}, r.retried())
}

func TestOneStepSweepsOneLargeRecord(t *testing.T) {
	r := newRig(t, config.Resque)
	r.publish(sweeping)
	r.fail("other", 1, 20)
	for range 3 {
		r.redis.RPush(r.ctx, "resque:failed", record("mail", 0, `,"more":"`+strings.Repeat("x", 1<<20)+`"`))
	}
	_, err := (&sweeper{queue: r.queue}).step(r.ctx)
	require.NoError(t, err)
	assert.Len(t, r.retried(), 1)
}
