package exchange

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

func TestStrictOrderEmptiesEachListInTurn(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.fill("low", 100, 10)
		r.fill("high", 1, 6)
		assert.Equal(t, []int{1, 2, 3, 4, 5, 6, 100, 101}, r.numbers(r.exchange(r.worker(), Request{Want: 8}).Jobs))
	})
}

func TestAnEmptyListLeavesItsShareToTheOthers(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.Config.Lists = []config.List{{Name: "high", Weight: 9}, {Name: "low"}}
		r.fill("low", 1, 20)
		assert.Len(t, r.exchange(r.worker(), Request{Want: 10}).Jobs, 10)
	})
}

func TestAStarMeansEveryOtherListInNameOrder(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.Config.Lists = []config.List{{Name: "z"}, {Name: "*"}}
		r.fill("b with space", 3, 1)
		r.fill("a", 2, 1)
		r.fill("z", 1, 1)
		jobs := r.exchange(r.worker(), Request{Want: 5}).Jobs
		assert.Equal(t, []int{1, 2, 3}, r.numbers(jobs))
		assert.Equal(t, "b with space", store.ListOfTag(jobs[2].Tag))
	})
}

func TestATakeIsCappedInBytes(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		for range 20 {
			_, err := r.Enqueue(r.ctx, format.Spec{List: "high", Class: "A", Args: `["` + strings.Repeat("x", 400<<10) + `"]`})
			require.NoError(t, err)
		}
		reply := r.exchange(r.worker(), Request{Want: 20})
		assert.Len(t, reply.Jobs, 3)
		assert.Equal(t, Work, reply.Role, "the worker should come straight back")
	})
}

func TestLargeJobsBehindSmallOnesAreNotAllReadAtOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 20)
		for range 100 {
			_, err := r.Enqueue(r.ctx, format.Spec{List: "high", Class: "A", Args: `["` + strings.Repeat("x", 1<<20) + `"]`})
			require.NoError(t, err)
		}
		assert.Len(t, r.exchange(r.worker(), Request{Want: MaxTake}).Jobs, 21)
		memory := r.redis.InfoMap(r.ctx, "memory")
		bytes := func(name string) int {
			value, err := strconv.Atoi(memory.Item("Memory", name))
			require.NoError(t, err)
			return value
		}
		assert.Less(t, bytes("used_memory_peak")-bytes("used_memory"), 40<<20)
	})
}

func TestALostReplyIsReplayedAndCountsOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 9)
		s := r.worker()
		first := r.exchange(s, Request{Want: 2}).Jobs
		request := Request{
			Want: 3, Acks: tagsOf(first[:1]), Totals: Totals{Finished: 2},
			Outcomes: []Outcome{{Tag: first[1].Tag, Change: outcome.Change{Store: r.Keys.Push("low", first[1].Payload)}}},
		}
		r.faults.loseReply = true
		_, err := s.Exchange(r.ctx, &request)
		require.Error(t, err)

		assert.Equal(t, []int{3, 4, 5}, r.numbers(r.exchange(s, request).Jobs))
		assert.Equal(t, []int{2}, r.waiting("low"))
		assert.Equal(t, "2", r.redis.HGet(r.ctx, r.Key(store.CountersPart), "finished").Val())
	})
}

func TestNoLeaseLapsesJustAfterAnOutage(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		s := r.worker()
		r.exchange(s, Request{})
		r.lapse(s)
		r.redis.HSet(r.ctx, r.Keys.Own+"pulse", "seen", time.Now().Add(-time.Minute).UnixMilli())
		assert.Empty(t, r.recoverAll())
		assert.Empty(t, r.recoverAll())
	})
}

func TestAKeyOfTheWrongTypeBlocksOnlyItsOwnJobs(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.fill("low", 1, 3)
		r.redis.Set(r.ctx, r.Keys.List("high").Key, "oops", 0)
		r.redis.Set(r.ctx, r.Keys.Retrying.Key, "oops", 0)
		s := r.worker()
		taken := r.exchange(s, Request{Want: 2}).Jobs
		retry := Outcome{Tag: taken[0].Tag, Change: outcome.Change{Store: []format.Write{r.Keys.Retrying.Add(time.Now(), taken[0].Payload)}}}
		reply := r.exchange(s, Request{Acks: tagsOf(taken[1:]), Outcomes: []Outcome{retry}})
		assert.Equal(t, []Outcome{retry}, reply.Refused)
		require.ErrorContains(t, reply.Warning, r.Keys.Retrying.Key)

		r.redis.Del(r.ctx, r.Keys.Retrying.Key)
		assert.Empty(t, r.exchange(s, Request{Outcomes: reply.Refused}).Refused)
		assert.EqualValues(t, 1, r.redis.ZCard(r.ctx, r.Keys.Retrying.Key).Val())
	})
}

func TestAFullRedisStillDrains(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 3)
		require.NoError(t, r.redis.ConfigSet(r.ctx, "maxmemory", "1").Err())
		_, err := r.Enqueue(r.ctx, format.Spec{List: "high", Class: "A", Args: "[]"})
		require.Error(t, err)
		assert.Contains(t, store.Diagnose(err).Message, "maxmemory")
		assert.Len(t, r.exchange(r.worker(), Request{Want: 5}).Jobs, 3)
	})
}

func TestOneIdleWorkerWatchesAndPassesTheWatchOn(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		first, second := r.worker(), r.worker()
		r.redis.Del(r.ctx, r.Key(store.DoorbellPart))
		waiters := []*Waiter{NewWaiter(r.Queue), NewWaiter(r.Queue)}
		for i, s := range []*Session{first, second} {
			defer waiters[i].Close()
			reply := r.exchange(s, Request{Want: 1})
			require.Equal(t, []Role{Watch, Listen}[i], reply.Role)
			waiters[i].Wait(reply)
		}
		r.fill("low", 1, 3)
		<-waiters[0].Woken
		assert.Empty(t, waiters[1].Woken)
		assert.Equal(t, []int{1, 2, 3}, r.waiting("low"), "watching moves nothing")

		r.exchange(first, Request{Want: 1})
		<-waiters[1].Woken
		assert.Equal(t, Watch, r.exchange(second, Request{Want: 5}).Role)
	})
}
