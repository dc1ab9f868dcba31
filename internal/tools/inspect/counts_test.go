package inspect_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

func TestCountsAreExactWhileSetsAreSmall(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for i, state := range stored {
			r.fill(state, 301+i, 1)
		}
		keys := r.redis.DBSize(r.Context()).Val()
		counts, err := r.Counts(r.Context())
		require.NoError(r, err)
		assert.Equal(r, inspect.Counts{
			Scheduled: inspect.Count{Jobs: 302}, Retrying: inspect.Count{Jobs: 303}, Dead: inspect.Count{Jobs: 304},
		}, counts)
		assert.Equal(r, keys, r.redis.DBSize(r.Context()).Val(), "looking publishes nothing")
	})
}

func TestLargeSetsAreEstimated(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Retrying, 2500, 1)
		r.fill(format.Dead, 2500, 1)
		counts, err := r.Counts(r.Context())
		require.NoError(r, err)
		for _, count := range []inspect.Count{counts.Retrying, counts.Dead} {
			assert.InEpsilon(r, 2500, count.Jobs, 0.2, "five standard deviations of a random sample")
			assert.Regexp(r, `^~\d,\d00$`, count.String())
		}

		all := r.queue.Config
		all.Lists = []config.List{{Name: config.AllLists}}
		counts, err = inspect.New(r.conn.Queue(all)).Counts(r.Context())
		require.NoError(r, err)
		assert.Equal(r, "5,000", counts.Dead.String(), "a Queue of every list needs no sample")
	})
}

func (r *rig) summary() (summary inspect.Summary) {
	var err error
	for summary, err = range r.Failures(r.Context(), in(format.Dead)) {
		require.NoError(r, err)
	}
	require.True(r, summary.Complete)
	return summary
}

func TestFailuresAreGroupedByClassAndError(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Dead, 300, 1)
		r.write(r.put(format.Dead, ours, "Rare", "[]", 500)...)
		groups := r.summary().Groups
		require.Len(r, groups, 2)
		assert.WithinDuration(r, epoch.Add(299*time.Second), groups[0].Latest, 0)
		groups[0].Latest = time.Time{}
		assert.Equal(r, inspect.Group{GroupKey: inspect.GroupKey{Class: "Job", ErrorClass: "JobError"}, Jobs: 300, Message: "bad [299]"}, groups[0])

		var writes [][]format.Write
		for n := range 250 {
			writes = append(writes, r.put(format.Dead, ours, fmt.Sprint("Class", n), "[]", 600))
		}
		r.write(slices.Concat(writes...)...)
		summary := r.summary()
		assert.Len(r, summary.Groups, 200)
		assert.Equal(r, 52, summary.Ungrouped)
	})
}
