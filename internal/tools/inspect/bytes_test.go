package inspect_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// The large jobs of a test add up to several times what any one step may take.
const largeJobs, largeBytes, stepBytes = 48, 512 << 10, 10 << 20

var padding = strings.Repeat("x", largeBytes)

// fillMixed stores large jobs between runs of small ones, which say nothing of what follows them.
func (r *rig) fillMixed(state format.State) (jobs int) {
	const small = 30
	for n := range 2*small + largeJobs {
		args := fmt.Sprintf("[%d]", n)
		if n >= small && n < small+largeJobs {
			args = fmt.Sprintf(`[%d,"%s"]`, n, padding)
		}
		r.write(r.put(state, ours, "Job", args, n)...)
	}
	return 2*small + largeJobs
}

func (r *rig) redisFigure(section, name string) int {
	r.Helper()
	figure, err := strconv.Atoi(r.redis.InfoMap(r.Context(), section).Item(section, name))
	require.NoError(r, err)
	return figure
}

func TestNoCallTakesRedisMuchMemory(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for _, state := range []format.State{format.Waiting, format.Dead} {
			r.write(format.Write{"FLUSHDB"})
			jobs := r.fillMixed(state)
			stored := r.redisFigure("Memory", "used_memory")

			_, err := r.Counts(r.Context())
			require.NoError(r, err)
			assert.Len(r, r.pageThrough(in(state), 50), jobs)
			assert.Equal(r, jobs, r.applyAll(inspect.Delete, in(state)))
			assert.Less(r, r.redisFigure("Memory", "used_memory_peak")-stored, stepBytes, state)
		}
	})
}

func TestCountingReadsLittleWhereverTheLargeJobsAre(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for n := range 1000 {
		args := "[]"
		if n >= 700 && n < 700+largeJobs {
			args = `["` + padding + `"]`
		}
		r.write(r.put(format.Scheduled, ours, "Job", args, n)...)
	}
	sent := r.redisFigure("Stats", "total_net_output_bytes")
	counts, err := r.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, inspect.Count{Jobs: 1000, Estimated: true}, counts.Scheduled)
	assert.Less(t, r.redisFigure("Stats", "total_net_output_bytes")-sent, stepBytes)
}

func TestEachReadIsBoundedInMembersAndBytes(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.fill(format.Scheduled, 1000, 1)
	inFlight := r.fillMixed(format.Waiting)
	require.NoError(t, r.queue.Publish(t.Context(), config.Settings{}))
	session := exchange.NewSession(r.queue, format.Process{Name: "pod", Concurrency: inFlight})
	for r.size(r.keys.List(ours)) > 0 {
		_, err := session.Exchange(t.Context(), &exchange.Request{Want: inFlight})
		require.NoError(t, err)
	}
	r.fillMixed(format.Waiting)

	for state, want := range map[format.State]int{format.Scheduled: 1000, format.Waiting: inFlight, format.Running: inFlight} {
		var last inspect.Progress
		jobs := 0
		for matches, err := range r.Search(t.Context(), in(state), inspect.Cursor{}) {
			require.NoError(t, err)
			assert.LessOrEqual(t, matches.Read-last.Read, scan.MaxMembers, state)
			assert.Less(t, len(strings.Join(argsOf(matches.Jobs), "")), 4*largeBytes, state)
			last, jobs = matches.Progress, jobs+len(matches.Jobs)
		}
		assert.Equal(t, last.Total, last.Read, state)
		assert.Equal(t, want, jobs, state)
	}
}

func TestPagesAndGroupsKeepLittleOfAJob(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	job := fmt.Sprintf(`{"queue":"mail","jid":%[1]q,"class":%[1]q,"args":[%[1]q],"error_class":%[1]q,"error_message":%[1]q}`, padding)
	r.write(r.keys.Dead.Add(epoch, job))

	page, groups := r.pageThrough(in(format.Dead), 50), r.summary().Groups
	kept, err := json.Marshal([]any{page, groups})
	require.NoError(t, err)
	assert.Less(t, len(kept), 4000)

	_, err = r.Find(t.Context(), page[0].Handle, page[0].At)
	require.NoError(t, err)
	assert.Len(t, r.list(inspect.Filter{Group: &groups[0].GroupKey}), 1)
}

func TestAListIsReadWholePastTheDepthWhereRunsBegin(t *testing.T) {
	eachFormat(t, func(r *rig) {
		const jobs = 41_003
		payloads := make([]string, jobs)
		for n := range payloads {
			payloads[n] = fmt.Sprintf(`{"class":"Job","args":[%d]}`, n)
		}
		r.write(r.keys.Push(ours, payloads...)...)
		assert.True(r, slices.Equal(numbered(jobs), argsOf(r.list(in(format.Waiting)))))
		assert.Equal(r, jobs, r.count(inspect.Delete, in(format.Waiting)).Jobs())
	})
}
