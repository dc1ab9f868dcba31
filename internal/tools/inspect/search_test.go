package inspect_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// pageThrough follows the cursors as a browser would, through their text.
func (r *rig) pageThrough(filter inspect.Filter, size int) (jobs []inspect.Brief) {
	for from := (inspect.Cursor{}); ; {
		var page inspect.Page
		var err error
		for page, err = range r.Page(r.Context(), filter, from, size) {
			require.NoError(r, err)
		}
		require.True(r, page.Complete)
		jobs = append(jobs, page.Jobs...)
		if page.Next.IsZero() {
			return jobs
		}
		require.Len(r, page.Jobs, size)
		from, err = inspect.ParseCursor(page.Next.String())
		require.NoError(r, err)
	}
}

func argsOfBriefs(jobs []inspect.Brief) (args []string) {
	for _, job := range jobs {
		args = append(args, job.Args)
	}
	return args
}

func TestListsOnlyTheQueuesJobsInOrder(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for _, state := range stored {
			r.fill(state, 400, 1)
			want := numbered(400)
			if state == format.Dead {
				slices.Reverse(want)
			}
			assert.Equal(r, want, argsOf(r.list(in(state))), state)
		}
		assert.Equal(r, argsOf(r.list(inspect.Filter{})), argsOfBriefs(r.pageThrough(inspect.Filter{}, 170)))
	})
}

func TestPagesThroughEqualTimes(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for _, state := range stored {
			r.fill(state, 300, 130)
			filter := inspect.Filter{States: []format.State{state}, Class: "J*"}
			assert.ElementsMatch(r, numbered(300), argsOfBriefs(r.pageThrough(filter, 47)), state)
		}
	})
}

func TestFilters(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.write(slices.Concat(
			r.put(format.Dead, ours, `Billing\Charge`, `["https:\/\/shop.example\/a"]`, 3),
			r.put(format.Dead, ours, `Billing\ChargeAgain`, `["Zo\u00eb \u003cb\u003e"]`, 2),
			r.put(format.Dead, ours, "Mail", `["ÉCOLE"]`, 1),
			r.put(format.Waiting, ours, "Fresh", `["bad"]`, 0),
		)...)
		charge, again := `Billing\Charge`, `Billing\ChargeAgain`
		for _, c := range []struct {
			filter inspect.Filter
			want   []string
		}{
			{inspect.Filter{Class: charge}, []string{charge}},
			{inspect.Filter{Class: `Billing\*`}, []string{charge, again}},
			{inspect.Filter{Class: "Charge"}, nil},
			{inspect.Filter{Error: "mailerror: BAD"}, []string{"Mail"}},
			{inspect.Filter{Error: ":"}, []string{charge, again, "Mail"}},
			{inspect.Filter{Text: "https://SHOP.example/a"}, []string{charge}},
			{inspect.Filter{Text: "zoë <b>"}, []string{again}},
			{inspect.Filter{Text: "école"}, []string{"Mail"}},
			{inspect.Filter{Text: "bad", Class: "F*"}, []string{"Fresh"}},
			{inspect.Filter{Group: &inspect.GroupKey{Class: charge, ErrorClass: charge + "Error"}}, []string{charge}},
		} {
			var got []string
			for _, job := range r.list(c.filter) {
				got = append(got, job.Class)
			}
			assert.ElementsMatch(r, c.want, got, "%+v", c.filter)
		}
	})
}

func TestSearchMissesNothingWhileACollectionShifts(t *testing.T) {
	eachFormat(t, func(r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, state := range stored {
			r.fill(state, 1500, 700)
			filter := inspect.Filter{States: []format.State{state}, Class: "Job"}
			untouched := r.list(filter)
			var seen []string
			for matches, err := range r.Search(r.Context(), filter, inspect.Cursor{}) {
				require.NoError(r, err)
				seen = append(seen, argsOf(matches.Jobs)...)
				// Others remove jobs on both sides of the search, the next one to be read included, and add some.
				victims := []int{min(len(seen), len(untouched)-1)}
				for range 8 {
					victims = append(victims, random.IntN(len(untouched)-9))
				}
				for _, n := range victims {
					require.NoError(r, r.Apply(r.Context(), inspect.Delete, untouched[n], noLog))
					untouched = slices.Delete(untouched, n, n+1)
				}
				r.write(r.put(state, ours, "New", "[]", 0)...)
				for range 20 {
					r.write(r.keys.PushFront(ours, `{"class":"Returned"}`)...)
				}
			}
			assert.Empty(r, slices.DeleteFunc(argsOf(untouched), func(args string) bool { return slices.Contains(seen, args) }), state)
		}
	})
}

func TestResquesDelayedJobsAreScheduled(t *testing.T) {
	r := newRig(t, config.Resque)
	r.write(r.put(format.Scheduled, ours, "Job", "[0]", 0)...)
	for n := 1; n < 20; n++ {
		r.delay(n/3, fmt.Sprintf(`{"class":"Job","args":[%d],"queue":"mail"}`, n))
		r.delay(n/3, `{"class":"Job","args":[],"queue":"other"}`)
	}
	jobs := r.pageThrough(in(format.Scheduled), 2)
	assert.Equal(t, numbered(20), argsOfBriefs(jobs))
	assert.WithinDuration(t, epoch.Add(6*time.Second), jobs[19].Time, 0)
	counts, err := r.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, inspect.Count{Jobs: 20}, counts.Scheduled)
}

func TestOnlyARandomIDMayBeShortened(t *testing.T) {
	r := newRig(t, config.Resque)
	const random = "41ab5f2c9a0011223344aabb"
	r.write(r.keys.Push(ours, `{"class":"A","id":"12"}`, `{"class":"B","id":"123"}`, `{"class":"C","id":"order-412"}`,
		`{"class":"D"}`, `{"class":"E","id":"`+random+`"}`)...)
	r.write(r.keys.Push(theirs, `{"class":"F","id":"9"}`)...)
	jobs := r.list(in(format.Waiting))
	anonymous := jobs[3].Handle()
	for typed, class := range map[string]string{"12": "A", "123": "B", anonymous: "D", anonymous[:8]: "D", random[:6]: "E"} {
		job, err := r.FindTyped(t.Context(), typed+"\n")
		require.NoError(t, err, typed)
		assert.Equal(t, class, job.Class, typed)
	}
	assert.Len(t, r.list(inspect.Filter{Text: anonymous}), 1)

	for typed, handles := range map[string][]string{"1": {"12", "123"}, "order-41": {"order-412"}, "41": {random}} {
		var ambiguous *inspect.AmbiguousError
		_, err := r.FindTyped(t.Context(), typed)
		require.ErrorAs(t, err, &ambiguous)
		assert.ElementsMatch(t, handles, ambiguous.Handles)
	}
	for _, handle := range []string{"9", "", "order-41", random[:6]} {
		for _, near := range []inspect.Cursor{{}, jobs[2].At} {
			_, err := r.Find(t.Context(), handle, near)
			assert.ErrorIs(t, err, inspect.ErrNotFound)
		}
	}
}

func TestAVersionNamesOneOfTheRecordsThatShareAnID(t *testing.T) {
	r := newRig(t, config.Resque)
	record := func(message string) string {
		return `{"payload":{"class":"A","id":"7"},"queue":"mail","error":"` + message + `"}`
	}
	r.write(format.Write{"RPUSH", r.keys.Dead.Key, record("first")})
	seen := r.list(in(format.Dead))[0]
	r.write(format.Write{"RPUSH", r.keys.Dead.Key, record("second")}, format.Write{"LPUSH", r.keys.Dead.Key, record("other")})
	job, err := r.FindUnchanged(t.Context(), "7", seen.Version(), seen.At)
	require.NoError(t, err)
	assert.Equal(t, "first", job.Failure.Message)

	require.NoError(t, r.Apply(t.Context(), inspect.Delete, job, noLog))
	_, err = r.FindUnchanged(t.Context(), "7", seen.Version(), seen.At)
	assert.ErrorIs(t, err, inspect.ErrGone)
}

func TestSearchFindsAJobThatMovesBehindIt(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for _, to := range []format.State{format.Dead, format.Retrying, format.Scheduled} {
			r.write(format.Write{"FLUSHDB"})
			r.write(r.put(format.Waiting, ours, "Needle", "[]", 0)...)
			r.fill(format.Waiting, 1000, 1)
			var found []format.State
			moved := false
			for matches, err := range r.Search(r.Context(), inspect.Filter{States: inspect.SearchOrder, Text: "needle"}, inspect.Cursor{}) {
				require.NoError(r, err)
				for _, job := range matches.Jobs {
					found = append(found, job.State)
				}
				if matches.Read > 0 && !moved {
					moved = true
					r.write(format.Write{"DEL", r.keys.List(ours).Key})
					r.write(r.put(to, ours, "Needle", "[]", 0)...)
				}
			}
			assert.Equal(r, []format.State{to}, found)
		}
	})
}

func TestTheLargestGroupIsFirstAmongThousands(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	var writes []format.Write
	for n := range 5000 {
		class := fmt.Sprint("Rare", n)
		// Its newest job comes long before the others, so the group is forgotten in between.
		if n < 9 || n == 4999 {
			class = "Zoo"
		}
		writes = append(writes, r.put(format.Dead, ours, class, "[]", n)...)
	}
	r.write(writes...)
	var summary inspect.Summary
	var err error
	for summary, err = range r.Failures(t.Context(), in(format.Dead)) {
		require.NoError(t, err)
	}
	largest := summary.Groups[0]
	assert.Equal(t, []any{"Zoo", 10, 4791, 4791}, []any{largest.Class, largest.Jobs, summary.SmallerGroups, summary.Ungrouped})
	assert.WithinDuration(t, at(4999), largest.Latest, 0)
}

func TestUnreadableJobsAreVisible(t *testing.T) {
	eachFormat(t, func(r *rig) {
		junk := format.Job{Payload: "\xff not JSON", List: ours}
		r.write(r.keys.Push(ours, junk.Payload)...)
		r.write(r.keys.Retrying.Add(epoch, "[]"), r.keys.Retrying.Add(epoch, `{"queue":"other"}`))
		r.write(outcome.OfUnreadable(&junk, assert.AnError, format.Process{}, epoch).Change(r.queue.Format).Store...)

		jobs := r.list(inspect.Filter{Error: retry.ClassUnreadable})
		require.Len(r, jobs, 3)
		for _, job := range jobs {
			assert.True(r, job.Unreadable)
			assert.Error(r, r.Apply(r.Context(), inspect.Retry, job, noLog))
			found, err := r.Find(r.Context(), job.Handle(), job.At)
			require.NoError(r, err)
			assert.NoError(r, r.Apply(r.Context(), inspect.Delete, found, noLog))
		}
		assert.Empty(r, r.list(inspect.Filter{}))
	})
}

func TestRunningJobsAndTheirWorkers(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.fill(format.Waiting, 5, 1)
		require.NoError(r, r.queue.Publish(r.Context(), config.Settings{}))
		for _, name := range []string{"pod-a", "pod-b"} {
			session := exchange.NewSession(r.queue, format.Process{Name: name, Concurrency: 3})
			_, err := session.Exchange(r.Context(), &exchange.Request{}) // It reads the settings.
			require.NoError(r, err)
			reply, err := session.Exchange(r.Context(), &exchange.Request{Want: 2})
			require.NoError(r, err)
			first := format.Job{Payload: reply.Jobs[0].Payload, List: ours}
			require.NoError(r, r.queue.Format.Parse(&first, ""))
			_, err = session.Exchange(r.Context(), &exchange.Request{Permits: exchange.Permits{Count: 2}, Beat: &exchange.Beat{Busy: []format.Busy{{Job: first, Started: epoch}}}})
			require.NoError(r, err)
		}

		workers, err := r.Workers(r.Context())
		require.NoError(r, err)
		require.Len(r, workers, 2)
		assert.Equal(r, []any{"pod-a", 3, 2, 1}, []any{workers[0].Name, workers[0].Concurrency, workers[0].InFlight, len(workers[0].Busy)})
		assert.WithinDuration(r, time.Now(), workers[0].LastSeen, time.Minute)

		assert.Equal(r, numbered(4), argsOfBriefs(r.pageThrough(in(format.Running), 3)))
		jobs := r.list(in(format.Running))
		require.Equal(r, numbered(4), argsOf(jobs))
		assert.Equal(r, "pod-b", jobs[2].Worker)
		assert.WithinDuration(r, epoch, jobs[2].Started, time.Second)
		assert.Zero(r, jobs[3].Started)
		assert.ErrorContains(r, r.Apply(r.Context(), inspect.Delete, jobs[0], noLog), "running")
	})
}
