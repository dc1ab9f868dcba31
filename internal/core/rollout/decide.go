package rollout

import (
	"slices"
	"time"
)

const (
	// haltAt is the evidence that chance gives a good revision in at most one trial of 200.
	haltAt = 200
	// doubtAt is the evidence that keeps a trial going.
	doubtAt = 5
	// Fewer failures than minFailures, or than minExcess of the runs beyond the old revision's share, halt nothing.
	minFailures = 4
	minExcess   = 0.01
)

// Longest is how long a trial of that length goes on while its outcomes leave doubt.
func Longest(trial time.Duration) time.Duration { return 3 * trial }

// Input is all that a decision rests on.
type Input struct {
	// Trial is the length asked for, of which Elapsed has passed.
	Trial, Elapsed time.Duration
	// Earlier was read a moment before Latest. In an outage, one revision's failures reach Redis before the other's.
	Earlier, Latest Outcomes
}

// Verdict is what becomes of a trial.
type Verdict int

// The verdicts.
const (
	Continue Verdict = iota
	Promote
	Halt
)

// Decision is a verdict and its grounds.
type Decision struct {
	Verdict Verdict
	// Cause is what halts the trial, or keeps it going past its length. It has a Name unless no one class does.
	Cause Class
}

// Decide halts a revision that fails or hangs in jobs which the old one does not, and promotes any other at the end of its trial.
func Decide(in Input) Decision {
	last := in.Elapsed >= Longest(in.Trial)
	weight, cause := weigh(in.Latest, last)
	if weight == worse {
		if earlier, _ := weigh(in.Earlier, last); earlier == worse {
			return Decision{Verdict: Halt, Cause: cause}
		}
		return Decision{Cause: cause}
	}
	if in.Elapsed < in.Trial || weight == doubtful && !last {
		return Decision{Cause: cause}
	}
	return Decision{Verdict: Promote}
}

// weight is how badly outcomes speak of the new revision.
type weight int

const (
	fine weight = iota
	doubtful
	worse
)

// weigh looks at failures, and at jobs that hang. With last set, no more outcomes will come.
func weigh(outcomes Outcomes, last bool) (heaviest weight, cause Class) {
	heaviest, cause = weighFailures(outcomes, last)
	classes := outcomes.unfinished()
	for _, class := range classes {
		if found := class.hangWeight(haltAt*len(classes), last); found > heaviest {
			heaviest, cause = found, Class{Name: class.Name, Pair: class.Pair, Hangs: true}
		}
	}
	return heaviest, cause
}

// hangWeight gives the jobs all the time there is to finish. It asks for no least number, since the pod may have few slots.
func (c Class) hangWeight(enough int, last bool) weight {
	if c.New.share() < c.Old.share()+minExcess {
		return fine
	}
	switch evidence := c.evidence(); {
	case evidence >= float64(enough) && last:
		return worse
	case evidence >= doubtAt:
		return doubtful
	default:
		return fine
	}
}

// weighFailures looks at each class, and at all together.
func weighFailures(outcomes Outcomes, last bool) (heaviest weight, cause Class) {
	all, classes := outcomes.Summary()
	// An old revision that counts nothing by class may fail the same one.
	if !slices.ContainsFunc(classes, func(c Class) bool { return c.Old.Ran > 0 }) && all.Old.Failed > 0 {
		classes = nil
	}
	// Every comparison is another chance of a false alarm. The classes share one half of it.
	for _, class := range classes {
		if found := class.weight(2*haltAt*len(classes), last); found > heaviest {
			heaviest, cause = found, class
		}
	}
	if found := all.weight(2*haltAt, last); found > heaviest {
		return found, all
	}
	return heaviest, cause
}

func (c Class) weight(enough int, last bool) weight {
	// Among many classes, a single failure is to be expected.
	if c.New.Failed == 0 || c.New.Failed == 1 && c.Name != "" || c.New.share() < c.Old.share()+minExcess {
		return fine
	}
	// On a quiet Queue, this may be all that there is to see.
	onlyNewFails := c.New.Failed == c.New.Ran && c.Old.Failed == 0
	switch evidence := c.evidence(); {
	case c.New.Failed >= minFailures && (evidence >= float64(enough) || onlyNewFails && last):
		return worse
	case evidence >= doubtAt || onlyNewFails:
		return doubtful
	default:
		return fine
	}
}

func (c Count) share() float64 { return float64(c.Failed) / float64(max(c.Ran, 1)) }
