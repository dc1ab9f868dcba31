package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
)

const (
	// rateSpan smooths a rate, since workers report in batches.
	rateSpan = 5 * sampleEvery
	// Points further apart than longestStep have a gap between them, as when the dashboard was suspended.
	longestStep = sampleEvery + 2*overdueAfter
)

// point is a Queue's figures at one moment.
type point struct {
	at time.Time
	// known is false where Redis could not be read, which leaves a gap in the charts.
	known bool
	// recorded means that it comes from the history in Redis.
	recorded         bool
	backlog          int
	finished, failed int64
	// wait is in seconds. These two are NaN where they are not known.
	wait, replicas float64
}

func newPoint(at time.Time, v vitals) point {
	p := point{at: at, known: true, backlog: v.Backlog, finished: v.Finished, failed: v.Failed, wait: math.NaN(), replicas: float64(v.replicas())}
	if wait, exact := v.Wait(); exact || wait > 0 {
		p.wait = wait.Seconds()
	}
	return p
}

// recordedPoints returns what Redis remembers of the time before the dashboard started.
func recordedPoints(v vitals) (points trend) {
	until := v.Now
	for _, recorded := range v.History {
		p := point{
			known: true, recorded: true, backlog: recorded.Backlog, finished: recorded.Finished, failed: recorded.Failed,
			wait: math.NaN(), replicas: math.NaN(),
		}
		// Each holds until shortly before the next.
		from := time.UnixMilli(recorded.At)
		for at := until.Add(-health.PointEvery); at.After(from) && v.Now.Sub(at) < health.HistorySpan; at = at.Add(-health.PointEvery) {
			p.at = at.Add(-v.Skew)
			points = append(points, p)
		}
		p.at, until = from.Add(-v.Skew), from
		points = append(points, p)
	}
	slices.Reverse(points)
	return points
}

// history is the latest points, oldest first.
type history struct {
	mu     sync.Mutex
	points trend
}

// observe adds the outcome of a read.
func (h *history) observe(at time.Time, v vitals, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.points = h.points.with(point{at: at})
		return
	}
	if len(h.points) == 0 {
		h.points = recordedPoints(v)
	}
	h.points = h.points.with(newPoint(at, v))
}

func (h *history) trend() trend {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.points
}

type trend []point

// with never changes a point in place, so a trend that has been handed out stays valid.
func (t trend) with(p point) trend {
	if len(t) > 0 {
		switch since := p.at.Sub(t[len(t)-1].at); {
		case since < sampleEvery/2:
			return t
		case since > longestStep:
			t = append(t, point{at: p.at.Add(-since / 2)})
		}
	}
	return append(t, p).last(health.HistorySpan)
}

func (t trend) last(span time.Duration) trend {
	first := slices.IndexFunc(t, func(p point) bool { return t[len(t)-1].at.Sub(p.at) <= span })
	return t[max(0, first):]
}

// rates returns the latest attempts and failures a second. They are NaN unless the last two points are known.
func (t trend) rates() (finished, failed float64) {
	var over time.Duration
	for i := len(t) - 1; i > 0 && over < rateSpan; i-- {
		a, b := t[i-1], t[i]
		if !a.known || !b.known || a.recorded != b.recorded {
			break
		}
		// A counter falls only when Redis has lost it.
		if b.finished >= a.finished && b.failed >= a.failed {
			finished, failed, over = finished+float64(b.finished-a.finished), failed+float64(b.failed-a.failed), over+b.at.Sub(a.at)
		}
	}
	return finished / over.Seconds(), failed / over.Seconds()
}

// series returns the columns that charts.js draws, with nil for a gap.
func (t trend) series() map[string][]any {
	columns := map[string][]any{}
	for i, p := range t {
		columns["time"] = append(columns["time"], float64(p.at.UnixMilli())/1000)
		finished, failed := t[:i+1].rates()
		for name, value := range map[string]float64{
			"backlog": float64(p.backlog), "wait": p.wait, "replicas": p.replicas, "throughput": finished, "failures": failed,
		} {
			var cell any
			if p.known && !math.IsNaN(value) {
				cell = math.Round(value*1000) / 1000
			}
			columns[name] = append(columns[name], cell)
		}
	}
	return columns
}

// The sparkline's viewBox is sparkWidth by sparkHeight, and it covers up to sparkSpan.
const (
	sparkWidth, sparkHeight = 120, 24
	sparkSpan               = 2 * time.Minute
)

// sparkline returns the backlog as the points of an SVG polyline.
func (t trend) sparkline() string {
	t = slices.DeleteFunc(slices.Clone(t.last(sparkSpan)), func(p point) bool { return !p.known })
	if len(t) < 2 {
		return ""
	}
	peak, span := 1, t[len(t)-1].at.Sub(t[0].at)
	for _, p := range t {
		peak = max(peak, p.backlog)
	}
	var line strings.Builder
	for _, p := range t {
		fmt.Fprintf(&line, "%.1f,%.1f ", sparkWidth*p.at.Sub(t[0].at).Seconds()/span.Seconds(), sparkHeight*(1-float64(p.backlog)/float64(peak)))
	}
	return line.String()
}
