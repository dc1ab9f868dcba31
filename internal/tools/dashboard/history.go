package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	historyPoints = int(15 * time.Minute / sampleEvery)
	// ratePoints smooth a rate, since workers report in batches.
	ratePoints = 5
)

// point is a Queue's figures at one moment.
type point struct {
	at time.Time
	// known is false where Redis could not be read, which leaves a gap in the charts.
	known             bool
	backlog, replicas int
	wait              time.Duration
	finished, failed  int64
}

func newPoint(at time.Time, v vitals, fleet *Fleet, known bool) point {
	p := point{
		at: at, known: known, backlog: v.Backlog, replicas: len(v.Workers),
		wait: v.OldestAge, finished: v.Finished, failed: v.Failed,
	}
	if fleet != nil {
		p.replicas = fleet.Replicas
	}
	return p
}

// history is the latest points, oldest first.
type history struct {
	mu     sync.Mutex
	points trend
}

// add never changes a point in place, so a trend that has been handed out stays valid.
func (h *history) add(p point) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.points); n == 0 || p.at.Sub(h.points[n-1].at) >= sampleEvery/2 {
		h.points = append(h.points.last(historyPoints-1), p)
	}
}

func (h *history) trend() trend {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.points
}

type trend []point

func (t trend) last(n int) trend { return t[max(0, len(t)-n):] }

// attempts returns how many attempts ended and how many failed, over the time for which both are known.
func (t trend) attempts() (finished, failed float64, over time.Duration) {
	for i := 1; i < len(t); i++ {
		// A counter falls only when Redis has lost it.
		if a, b := t[i-1], t[i]; a.known && b.known && b.finished >= a.finished && b.failed >= a.failed {
			finished, failed, over = finished+float64(b.finished-a.finished), failed+float64(b.failed-a.failed), over+b.at.Sub(a.at)
		}
	}
	return finished, failed, over
}

// rates returns the latest attempts and failures a second. They are NaN until two points are known.
func (t trend) rates() (finished, failed float64) {
	finished, failed, over := t.last(ratePoints + 1).attempts()
	return finished / over.Seconds(), failed / over.Seconds()
}

// series returns the columns that charts.js draws, with nil for a gap.
func (t trend) series() map[string][]any {
	columns := map[string][]any{}
	for i, p := range t {
		columns["time"] = append(columns["time"], float64(p.at.UnixMilli())/1000)
		finished, failed := t[:i+1].rates()
		for name, value := range map[string]float64{
			"backlog": float64(p.backlog), "wait": p.wait.Seconds(), "replicas": float64(p.replicas),
			"throughput": finished, "failures": failed,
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

// The sparkline's viewBox is sparkPoints wide and sparkHeight high.
const sparkPoints, sparkHeight = 120, 24

// sparkline returns the backlog as the points of an SVG polyline.
func (t trend) sparkline() string {
	t = slices.DeleteFunc(slices.Clone(t.last(sparkPoints)), func(p point) bool { return !p.known })
	if len(t) < 2 {
		return ""
	}
	peak := 1
	for _, p := range t {
		peak = max(peak, p.backlog)
	}
	var line strings.Builder
	for i, p := range t {
		fmt.Fprintf(&line, "%.1f,%.1f ", float64(i*sparkPoints)/float64(len(t)-1), sparkHeight*(1-float64(p.backlog)/float64(peak)))
	}
	return line.String()
}
