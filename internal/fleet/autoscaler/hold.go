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
	// Each lull moves a hold's score this share of the way to 1 if it was short, or to 0.
	lullWeight = 0.35
	// A hold with at least this score waits out its lulls. From nothing, that takes three short ones.
	patientScore = 0.6
)

// patience is how long a pod is kept after it was last needed.
type patience struct {
	short, long time.Duration
	// flap is how soon after its removal a pod has to be needed again for that to have been a plain mistake.
	flap time.Duration
}

func patienceFor(startTime float64, in Input) patience {
	start := time.Duration(startTime * float64(time.Second))
	p := patience{short: max(start/2, 3*time.Second), long: start + 30*time.Second}
	// Work that finds the fleet at rest is a new burst, however soon it comes.
	if in.Fleet.Desired > in.Scaling.MinReplicas {
		p.flap = start
	}
	if in.Native {
		p.short, p.long = p.short+nativeLag, p.long+nativeLag
	}
	return p
}

// holds has the history of each place in the fleet: the first pod, the second,
// and so on. A place whose need keeps coming back is kept through its lulls,
// while one that served a single burst is given up quickly.
type holds []hold

type hold struct {
	needed time.Time
	score  float64
	// unproven marks a pod that was there before the Queue came into view.
	unproven bool
}

func holdAll(pods int, now time.Time) holds {
	return slices.Repeat(holds{{needed: now, unproven: true}}, max(pods, 0))
}

// advance returns a copy that records the present need.
func (h holds) advance(need int, now time.Time, p patience) holds {
	for len(h) > need && now.Sub(h[len(h)-1].needed) > max(forgetAfter, p.long) {
		h = h[:len(h)-1]
	}
	if need == 0 {
		return h
	}
	next := make(holds, max(need, len(h)))
	copy(next, h)
	for i := range need {
		place := &next[i]
		switch lull := now.Sub(place.needed); {
		case lull > p.long:
			place.score -= lullWeight * place.score
		case lull > p.short+p.flap:
			place.score += lullWeight * (1 - place.score)
		case lull > p.short:
			place.score = max(place.score+lullWeight*(1-place.score), patientScore)
		}
		place.needed, place.unproven = now, false
	}
	return next
}

// size is the number of the fleet's pods that are still held, and whether only for want of history.
func (h holds) size(fleet int, now time.Time, p patience) (pods int, unproven bool) {
	if pods, unproven = h.heldAt(fleet, now, p); pods == fleet {
		return pods, unproven
	}
	return h.heldAt(fleet, now.Add(together), p)
}

func (h holds) heldAt(fleet int, now time.Time, p patience) (pods int, unproven bool) {
	for i := min(fleet, len(h)) - 1; i >= 0; i-- {
		wait := p.short
		if h[i].unproven || h[i].score >= patientScore {
			wait = p.long
		}
		if now.Sub(h[i].needed) < wait {
			return i + 1, h[i].unproven
		}
	}
	return 0, false
}
