package inspect_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// byKey has a job's key as its second argument.
var byKey = config.Settings{
	Fairness: config.Fairness{Key: "args.1"},
	Limits: config.Limits{Rules: []config.LimitRule{
		{Classes: []string{"Call"}, Key: "args.1", Rate: config.Rate{Jobs: 1, Per: time.Hour}},
		{Classes: []string{"Sync"}, Key: "args.1", Concurrency: 1},
		{Classes: []string{"Export"}, Concurrency: 2},
	}},
}

// pushKeyed pushes jobs whose first arguments count from 0.
func (r *rig) pushKeyed(class, key string, jobs int) {
	var writes []format.Write
	for n := range jobs {
		writes = append(writes, r.put(format.Waiting, ours, class, fmt.Sprintf("[%d,%s]", n, key), 0)...)
	}
	r.write(writes...)
}

func (r *rig) sort() {
	require.NoError(r, r.queue.Publish(r.Context(), byKey))
	sorter := lanes.NewSorter(lane.NewLayout(byKey, r.queue.Config), r.queue.Config)
	for more := true; more; more = sorter.Pending() {
		require.NoError(r, r.queue.Lanes().Tidy(r.Context(), sorter, lanes.Sorting{Lists: r.queue.Config.Lists}, time.Minute))
	}
}

// startAll has a worker take every job that may start.
func (r *rig) startAll() {
	worker := exchange.NewSession(r.queue, format.Process{Name: "pod"})
	for range 4 {
		_, err := worker.Exchange(r.Context(), &exchange.Request{Want: 20, Capacity: capacity.Report{Slots: capacity.Slots{Usable: 20}}})
		require.NoError(r, err)
	}
}

// holds counts the held jobs by what they wait for, and checks both lists against the Queue's figures.
func (r *rig) holds() map[string]int {
	r.Helper()
	sample, err := sampling.Once(r.Context(), r.queue)
	require.NoError(r, err)
	for _, state := range []format.State{format.Waiting, inspect.Held} {
		count, _ := inspect.About(state).Count(sample.Work(), nil)
		assert.Equal(r, inspect.Count{Jobs: len(r.list(in(state)))}, count, state)
	}
	holds := map[string]int{}
	for _, job := range r.list(in(inspect.Held)) {
		holds[fmt.Sprint(job.Hold.Limit(), " ", job.Hold.Name(), " ", job.Hold.WaitsFor)]++
		assert.Equal(r, job.Hold.WaitsFor == lanes.Rate, job.Hold.Until.After(time.Now()))
	}
	return holds
}

func TestHeldJobsSayWhatTheyWaitForAndMatchTheCounts(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.pushKeyed("Call", `"a"`, 3)
		r.pushKeyed("Sync", `"a"`, 4)
		r.pushKeyed("Sync", "null", 2)
		r.pushKeyed("Export", `"a"`, 6)
		r.pushKeyed("Free", `"b"`, 5)
		r.write(r.keys.Push(ours, "junk")...)
		r.sort()
		assert.Len(r, r.list(inspect.Filter{}), 21)
		assert.Equal(r, map[string]int{"rule 1 a earlier": 2, "rule 2 a earlier": 3, "rule 2 (none) earlier": 1, "rule 3 (all) earlier": 4}, r.holds())

		r.startAll()
		assert.Equal(r, map[string]int{"rule 1 a rate": 2, "rule 2 a concurrency": 3, "rule 2 (none) concurrency": 1, "rule 3 (all) concurrency": 4}, r.holds())

		keys, err := r.BusiestKeys(r.Context())
		require.NoError(r, err)
		var rows []string
		for _, key := range keys {
			rows = append(rows, fmt.Sprint(key.Limit(), " ", key.Name(), " ", key.Jobs, " ", key.Held))
		}
		assert.Equal(r, []string{"fairness a 9 9", "fairness (none) 1 1", "rule 3 (all) 4 4", "rule 2 a 3 3", "rule 1 a 2 2", "rule 2 (none) 1 1"}, rows)
	})
}

func TestPagesGoThroughHeldJobsAndThenTheList(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.pushKeyed("Free", "1", 1100)
	r.pushKeyed("Sync", "1", 150)
	r.sort()
	r.pushKeyed("Free", "2", 80)
	for _, filter := range []inspect.Filter{{}, {Class: "*"}, {States: inspect.SearchOrder}} {
		seen, jobs := map[string]bool{}, 0
		for from, more := (inspect.Cursor{}), true; more; more = !from.IsZero() {
			var last inspect.Page
			for page, err := range r.Page(t.Context(), filter, from, 70) {
				require.NoError(t, err)
				last = page
			}
			for _, job := range last.Jobs {
				seen[job.Handle], jobs = true, jobs+1
			}
			var err error
			from, err = inspect.ParseCursor(last.Next.String())
			require.NoError(t, err)
		}
		assert.Equal(t, []int{1330, 1330}, []int{len(seen), jobs}, filter)
	}
}

func TestHeldJobsAreDeletedWhereverTheyWereCounted(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	ignore, log := func(inspect.Tally) {}, slog.New(slog.DiscardHandler)
	r.pushKeyed("Free", "1", 3)
	r.pushKeyed("Sync", "1", 4)
	inList, err := r.CountFor(t.Context(), inspect.Delete, inspect.Filter{States: []format.State{format.Waiting}, Class: "Free"}, ignore)
	require.NoError(t, err)
	r.sort()
	tally, err := r.ApplyAll(t.Context(), inList, log, ignore)
	require.NoError(t, err)
	assert.Equal(t, 3, tally.Done)

	jobs := r.list(inspect.Filter{})
	second := jobs[1].BulkOfOne(inspect.Delete)
	require.NoError(t, r.Apply(t.Context(), inspect.Delete, jobs[0], log))
	assert.Equal(t, []string{"[1,1]"}, argsOf(r.list(in(format.Waiting))))
	tally, err = r.ApplyAll(t.Context(), second, log, ignore)
	require.NoError(t, err)
	assert.Equal(t, 1, tally.Done, "it is no longer held, and still the job that was meant")

	r.startAll()
	assert.Equal(t, []string{"[2,1]"}, argsOf(r.list(in(format.Running))))
	assert.Equal(t, []string{"[3,1]"}, argsOf(r.list(in(inspect.Held))))
}

func TestTheBusiestKeysOfManyJobsAreEstimated(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	long := strings.Repeat("x", 400)
	r.pushKeyed("Sync", `"`+long+`1"`, 6000)
	r.pushKeyed("Sync", `"`+long+`2"`, 2000)
	r.pushKeyed("Sync", `"rare"`, 2)
	r.sort()
	keys, err := r.BusiestKeys(t.Context())
	require.NoError(t, err)
	require.Len(t, keys, 4)
	for n, key := range keys {
		assert.True(t, key.Jobs.Estimated)
		assert.InEpsilon(t, []int{6000, 2000}[n%2], key.Held.Jobs, 0.1)
		assert.Less(t, len(key.Value), len(long))
	}
}
