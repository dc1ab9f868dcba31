package dashboard

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// queueView is what the templates know of a Queue.
type queueView struct {
	Queue
	Health health.Verdict
	Vitals result[vitals]
	Counts result[inspect.Counts]
	// BusiestKeys and Past are read only for the overview.
	BusiestKeys []inspect.BusyKey
	Past        *pastView
	allowed     Permission
}

func (w watched) view() *queueView {
	view := &queueView{Queue: w.Queue, Vitals: w.vitals.get(), Counts: w.counts.get(), allowed: w.allowed}
	view.Health = judge(w.Declared, view.Vitals)
	if w.confined {
		view.confine()
	}
	return view
}

// Namespace is the first half of the name.
func (q *queueView) Namespace() string { return namespaceOf(q.Name) }

// ShortName is the second half of the name.
func (q *queueView) ShortName() string { return strings.TrimPrefix(q.Name, q.Namespace()+"/") }

// URL returns the address of one of the Queue's pages. The query is in pairs, and empty values are left out.
func (q *queueView) URL(page string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if value := fmt.Sprint(pairs[i+1]); value != "" {
			query.Set(fmt.Sprint(pairs[i]), value)
		}
	}
	return q.link(page, query)
}

func (q *queueView) link(page string, query url.Values) string {
	return (&url.URL{Path: "/queues/" + q.Name + page, RawQuery: query.Encode()}).String()
}

// Now is the time by Redis's clock.
func (q *queueView) Now() time.Time { return time.Now().Add(q.Vitals.Value.Skew) }

// IsPaused reports whether the Queue asks for a pause, or its workers were last known to have been told of one.
func (q *queueView) IsPaused() bool { return q.Paused || q.Vitals.Value.Settings.Paused }

// MayBePaused also holds while Redis does not say.
func (q *queueView) MayBePaused() bool { return q.IsPaused() || !q.Vitals.Known() }

// BreakerOpen reports whether the circuit breaker is known to be open.
func (q *queueView) BreakerOpen() bool { return q.Vitals.Known() && q.Vitals.Value.BreakerOpen }

// CurrentFleet is the Fleet, if it is known to be up to date.
func (q *queueView) CurrentFleet() *health.Fleet {
	if !q.Vitals.Known() {
		return nil
	}
	return q.Vitals.Value.fleet()
}

// Replicas counts the fleet or, where there is none, the workers, as text.
func (q *queueView) Replicas() string {
	if !q.Vitals.Known() {
		return unknown
	}
	return strconv.Itoa(q.Vitals.Value.replicas())
}

// States are those that a page names: all but the rare ones that hold no job and are not also asked for.
func (q *queueView) States(also ...format.State) []format.State {
	return slices.DeleteFunc(slices.Clone(inspect.States), func(state format.State) bool {
		count, _ := q.count(state)
		return inspect.About(state).Rare && count.Jobs == 0 && !slices.Contains(also, state)
	})
}

func (q *queueView) count(state format.State) (count inspect.Count, known bool) {
	if !q.Vitals.Known() {
		return count, false
	}
	var counts *inspect.Counts
	if q.Counts.Known() {
		counts = &q.Counts.Value
	}
	return inspect.About(state).Count(q.Vitals.Value.Work, counts)
}

// Count returns the number of jobs in a state as text.
func (q *queueView) Count(state format.State) string {
	if count, known := q.count(state); known {
		return count.String()
	}
	return unknown
}

// Estimated reports whether any count comes from a sample.
func (q *queueView) Estimated() bool {
	return slices.ContainsFunc(inspect.States, func(state format.State) bool {
		count, _ := q.count(state)
		return count.Estimated
	})
}

// Wait is the age of the oldest waiting job as text. Where payloads carry no time, it is the least that it can be.
func (q *queueView) Wait() string {
	switch wait, exact := q.Vitals.Value.Wait(); {
	case !q.Vitals.Known() || !exact && wait == 0:
		return unknown
	case !exact:
		return "> " + text.RoughDuration(wait)
	default:
		return text.RoughDuration(wait)
	}
}

// Throughput is the attempts a second as text.
func (q *queueView) Throughput() string {
	finished, _, known := q.Vitals.Value.Rates()
	return rate(finished, known && q.Vitals.Known())
}

// Failures is the failed attempts a second as text.
func (q *queueView) Failures() string {
	_, failed, known := q.Vitals.Value.Rates()
	return rate(failed, known && q.Vitals.Known())
}
