package sampling_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/history"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func queueWithHistory(t *testing.T) *store.Queue {
	conn, err := store.Dial(testredis.Start(t).Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.Queue(config.Queue{Name: "shop/mail", Lists: []config.List{{Name: "mail"}}})
}

func TestTheHistoryMarksGapsAndDeploysAndRests(t *testing.T) {
	t.Parallel()
	q, start := queueWithHistory(t), time.Now().Truncate(time.Minute)
	var recorder sampling.Recorder
	look := func(seconds, backlog int, revision string) history.Day {
		sample, err := sampling.Once(t.Context(), q)
		require.NoError(t, err)
		sample.At, sample.Backlog = start.Add(time.Duration(seconds)*time.Second), backlog
		require.NoError(t, recorder.Record(t.Context(), q, config.Worker{}, config.Settings{Rollout: config.Rollout{Revision: revision}}, sample))
		day, err := sampling.ReadDay(t.Context(), q)
		require.NoError(t, err)
		return day
	}
	look(0, 90, "a")
	idle := look(10, 0, "a")
	require.Len(t, idle.Minutes, 1)
	assert.Equal(t, 90, idle.Minutes[0].Peak.Backlog)
	assert.Empty(t, idle.Deploys, "the first revision is no deploy")
	assert.Equal(t, idle, look(3600, 0, "a"), "nothing is written while nothing changes")

	watched := look(3605, 5, "b")
	assert.False(t, watched.Minutes[0].Gap)
	assert.Equal(t, []history.Deploy{{At: time.UnixMilli(start.UnixMilli() + 3605_000), Revision: "b"}}, watched.Deploys)
	assert.True(t, look(4000, 6, "b").Minutes[0].Gap)

	for _, part := range []string{"history", "history:minutes", "history:deploys"} {
		assert.InDelta(t, 25*time.Hour, q.Client.PTTL(t.Context(), q.Key(part)).Val(), float64(time.Minute), part)
	}
}

func TestWorkersThatAddClassesAtOnceLoseNone(t *testing.T) {
	t.Parallel()
	q, now := queueWithHistory(t), time.Now()
	var tally format.Tally
	tally.Add("A", time.Second, false)
	add := func(at time.Time) {
		for done := false; !done; {
			var err error
			if done, err = sampling.AddClasses(t.Context(), q, &tally, at); !assert.NoError(t, err) {
				return
			}
		}
	}
	add(now.Add(-25 * time.Hour))
	add(now.Add(-3 * time.Hour))
	var workers sync.WaitGroup
	for range 20 {
		workers.Go(func() { add(now) })
	}
	workers.Wait()
	for span, attempts := range map[time.Duration]int{time.Hour: 20, history.Span: 21} {
		sum, _, err := sampling.ReadClasses(t.Context(), q, span, now)
		require.NoError(t, err)
		assert.Equal(t, attempts, sum.Attempts, span)
	}
}
