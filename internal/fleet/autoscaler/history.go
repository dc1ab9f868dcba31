package autoscaler

import (
	"slices"
	"time"
)

const (
	// nativeLag is how old a stock worker's count of its running jobs can be.
	nativeLag = 10 * time.Second
	// together is how much early a pod may go, so that a fleet shrinks in a few steps and not pod by pod.
	together = 1500 * time.Millisecond
	// forgetAfter is how long a pod's history outlasts the last need for it.
	forgetAfter = 15 * time.Minute
	// Each lull moves a place's score this share of the way to 1 if it was short, or to 0.
	lullWeight = 0.35
	// A place with at least this score waits out its lulls. From nothing, that takes three short ones.
	longDelayScore = 0.6
)

// shrinkDelays are how long a pod, or a process, is kept after it was last needed.
type shrinkDelays struct {
	short, long time.Duration
	// flap is how soon after its removal a pod has to be needed again for that to have been a plain mistake.
	flap time.Duration
}

// shrinkDelays are for a fleet that is at rest, or above its least size.
func (w workload) shrinkDelays(atRest bool) shrinkDelays {
	start := time.Duration(w.unit.startTime * float64(time.Second))
	p := shrinkDelays{short: max(start/2, 3*time.Second), long: start + 30*time.Second}
	// Work that finds the fleet at rest is a new burst, however soon it comes.
	if !atRest {
		p.flap = start
	}
	if w.Native {
		p.short, p.long = p.short+nativeLag, p.long+nativeLag
	}
	return p
}

// history has the past of each place in the fleet: the first pod, the second,
// and so on. A place whose need keeps coming back is kept through its lulls,
// while one that served a single burst is given up quickly.
type history []place

type place struct {
	needed time.Time
	score  float64
	// unproven marks a pod that was there before the Queue came into view.
	unproven bool
}

func unknownHistory(pods int, now time.Time) history {
	return slices.Repeat(history{{needed: now, unproven: true}}, max(pods, 0))
}

// advance returns a copy that records the present need.
func (h history) advance(need int, now time.Time, p shrinkDelays) history {
	for len(h) > need && now.Sub(h[len(h)-1].needed) > max(forgetAfter, p.long) {
		h = h[:len(h)-1]
	}
	if need == 0 {
		return h
	}
	next := make(history, max(need, len(h)))
	copy(next, h)
	for i := range need {
		pod := &next[i]
		switch lull := now.Sub(pod.needed); {
		case lull > p.long:
			pod.score -= lullWeight * pod.score
		case lull > p.short+p.flap:
			pod.score += lullWeight * (1 - pod.score)
		case lull > p.short:
			pod.score = max(pod.score+lullWeight*(1-pod.score), longDelayScore)
		}
		pod.needed, pod.unproven = now, false
	}
	return next
}

// size is the number of the fleet's pods that are still kept, and whether only for want of history.
func (h history) size(fleet int, now time.Time, p shrinkDelays) (pods int, unproven bool) {
	pods, unproven = h.keptAt(fleet, now, p)
	if pods == fleet {
		return pods, unproven
	}
	return h.keptAt(fleet, now.Add(together), p)
}

func (h history) keptAt(fleet int, now time.Time, p shrinkDelays) (pods int, unproven bool) {
	for i := min(fleet, len(h)) - 1; i >= 0; i-- {
		wait := p.short
		if h[i].unproven || h[i].score >= longDelayScore {
			wait = p.long
		}
		if now.Sub(h[i].needed) < wait {
			return i + 1, h[i].unproven
		}
	}
	return 0, false
}
