package dashboard

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// queueView is what the templates know of a Queue.
type queueView struct {
	Queue
	Vitals result[vitals]
	Counts result[inspect.Counts]
	trend  trend
}

func (w watched) view() *queueView {
	return &queueView{Queue: w.Queue, Vitals: w.vitals.get(), Counts: w.counts.get(), trend: w.history.trend()}
}

// Namespace is the first half of the name.
func (q *queueView) Namespace() string {
	namespace, _, _ := strings.Cut(q.Name, "/")
	return namespace
}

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

// IsPaused reports whether the Queue asks for a pause, or its workers have been told of one.
func (q *queueView) IsPaused() bool { return q.Paused || q.Vitals.Value.Paused }

// Replicas counts the fleet or, where there is none, the workers.
func (q *queueView) Replicas() int {
	if q.Fleet != nil {
		return q.Fleet.Replicas
	}
	return len(q.Vitals.Value.Workers)
}

// Count returns the number of jobs in a state as text.
func (q *queueView) Count(state format.State) string {
	vitals, counts := q.Vitals.Value, q.Counts.Value
	switch {
	case state == format.Waiting && q.Vitals.Known():
		return humanize.Comma(int64(vitals.Backlog))
	case state == format.Running && q.Vitals.Known():
		return humanize.Comma(int64(vitals.Running()))
	case state == format.Scheduled && q.Counts.Known():
		return counts.Scheduled.String()
	case state == format.Retrying && q.Counts.Known():
		return counts.Retrying.String()
	case state == format.Dead && q.Counts.Known():
		return counts.Dead.String()
	default:
		return unknown
	}
}

// Estimated reports whether any count comes from a sample.
func (q *queueView) Estimated() bool {
	counts := q.Counts.Value
	return counts.Scheduled.Estimated || counts.Retrying.Estimated || counts.Dead.Estimated
}

// Wait is the age of the oldest waiting job as text.
func (q *queueView) Wait() string {
	if vitals := q.Vitals.Value; q.Vitals.Known() && (vitals.Backlog == 0 || vitals.OldestAge > 0) {
		return text.RoughDuration(vitals.OldestAge)
	}
	return unknown
}

// Throughput is the attempts a second as text.
func (q *queueView) Throughput() string {
	finished, _ := q.trend.rates()
	return rate(finished)
}

// Failures is the failed attempts a second as text.
func (q *queueView) Failures() string {
	_, failed := q.trend.rates()
	return rate(failed)
}

// Series is the data of the charts.
func (q *queueView) Series() map[string][]any { return q.trend.series() }

// Sparkline is the recent backlog.
func (q *queueView) Sparkline() string { return q.trend.sparkline() }
