package history

import (
	"time"

	"github.com/drover-queue/drover/internal/core/health"
)

// Step is a stretch of a Queue's past. Each figure is nil where it is not known.
type Step struct {
	// End is when it ends. The last ends at the present.
	End time.Time `json:"end"`
	// These three are the highest that they were.
	Backlog     *float64 `json:"backlog"`
	WaitSeconds *float64 `json:"waitSeconds"`
	Replicas    *float64 `json:"replicas"`
	// These two are attempts a second.
	Throughput *float64 `json:"throughput"`
	Failures   *float64 `json:"failures"`
}

// stepSums are what is known of a Step. Times are in milliseconds.
type stepSums struct {
	peak                    Peak
	timeless                bool
	known, unknown, counted int64
	finished, failed        float64
}

// Steps divides the last span into steps of a length, which end at multiples of it so that they stay still from call to call.
func (p Past) Steps(span, length time.Duration) []Step {
	now, each := p.now.UnixMilli(), length.Milliseconds()
	start := (now - span.Milliseconds() + each - 1) / each * each
	sums := make([]stepSums, max((now-start+each-1)/each, 0))
	// cover visits the steps that a time overlaps, with how much of each it takes and up to when.
	cover := func(from, to int64, visit func(s *stepSums, overlap, until int64)) {
		for from, to = max(from, start), min(to, now); from < to; {
			n := (from - start) / each
			until := min(start+(n+1)*each, to)
			visit(&sums[n], until-from, until)
			from = until
		}
	}
	for i, c := range p.changes {
		if i > 0 {
			before := p.changes[i-1].Point
			cover(before.At, c.from, func(s *stepSums, overlap, until int64) { s.hold(before, c.Gap, overlap, until) })
			// Totals that have gone down were lost, and say nothing.
			if finished, failed := c.Finished-before.Finished, c.Failed-before.Failed; !c.Gap && finished >= 0 && failed >= 0 {
				cover(c.from, c.At, func(s *stepSums, overlap, _ int64) { s.counted += overlap })
				since := c.attemptsFrom(before)
				cover(since, c.At, func(s *stepSums, overlap, _ int64) {
					share := float64(overlap) / float64(c.At-since)
					s.finished, s.failed = s.finished+share*float64(finished), s.failed+share*float64(failed)
				})
			}
		}
		cover(c.from, c.At, func(s *stepSums, overlap, _ int64) { s.see(c.Peak, overlap) })
	}
	steps := make([]Step, len(sums))
	for n := range sums {
		steps[n] = sums[n].step(time.UnixMilli(min(start+int64(n+1)*each, now)))
	}
	return steps
}

// attemptsFrom is when the attempts that a change adds are taken to have begun. A short time with no point
// may only mean that the recorder was late, and to count it as idle would make a steady rate jagged.
func (c change) attemptsFrom(before health.Point) int64 {
	if c.from-before.At <= GapAfter.Milliseconds() {
		return before.At
	}
	return c.from
}

// hold adds a time after a point in which nothing changed, or nobody looked.
func (s *stepSums) hold(point health.Point, gap bool, overlap, until int64) {
	if gap {
		s.unknown += overlap
		return
	}
	s.see(peakAt(point, until), overlap)
	s.counted += overlap
}

func (s *stepSums) see(peak Peak, overlap int64) {
	s.peak, s.known = s.peak.with(peak), s.known+overlap
	s.timeless = s.peak.Backlog > 0 && s.peak.WaitMS == 0
}

func (s *stepSums) step(end time.Time) Step {
	step := Step{End: end}
	if s.known <= s.unknown {
		return step
	}
	step.Backlog, step.Replicas = new(float64(s.peak.Backlog)), new(float64(s.peak.Replicas))
	if !s.timeless {
		step.WaitSeconds = new(float64(s.peak.WaitMS) / 1000)
	}
	if seconds := float64(s.counted) / 1000; seconds > 0 {
		step.Throughput, step.Failures = new(s.finished/seconds), new(s.failed/seconds)
	}
	return step
}

// StepFor returns a round length of which a span has at most so many.
func StepFor(span time.Duration, steps int) time.Duration {
	for _, seconds := range []int{5, 10, 15, 30, 60, 2 * 60, 5 * 60, 10 * 60, 15 * 60, 30 * 60, 3600} {
		if length := time.Duration(seconds) * time.Second; span <= length*time.Duration(steps) {
			return length
		}
	}
	return 2 * time.Hour
}
