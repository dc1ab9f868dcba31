// Package rollout judges a new revision by how its jobs end beside the old
// revision's, and holds its one pod back while they fail. It is pure.
package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// periodsPerTrial is how finely a trial is divided. Only runs that began at about the same time are compared.
const periodsPerTrial = 30

// PeriodOf numbers the part of a trial in which a time falls.
func PeriodOf(at time.Time, trial time.Duration) int64 {
	return at.UnixMilli() / max(trial/periodsPerTrial, time.Second).Milliseconds()
}

// LongRun is how long a job runs in a trial of that length before it counts as unfinished.
func LongRun(trial time.Duration) time.Duration { return trial / 3 }

// Run is all that is counted of one run of a job.
type Run struct {
	// New means that the revision on trial ran it.
	New bool `json:"new,omitempty"`
	// Period is that of its start.
	Period int64  `json:"period"`
	Class  string `json:"class"`
	// Error is the class of its error, and empty if it succeeded.
	Error string `json:"error,omitempty"`
	// Unfinished means that it has gone on for LongRun, and still does. It has no Period, and is taken back when it ends.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Count is a number of runs, and how many of them failed.
type Count struct{ Ran, Failed int }

// Plus adds two counts.
func (c Count) Plus(other Count) Count { return Count{c.Ran + other.Ran, c.Failed + other.Failed} }

// Minus is never below zero, even for totals that have been lost.
func (c Count) Minus(other Count) Count {
	ran := max(c.Ran-other.Ran, 0)
	return Count{ran, min(max(c.Failed-other.Failed, 0), ran)}
}

// Pair has a Count for each revision.
type Pair struct{ Old, New Count }

func (p Pair) plus(other Pair) Pair { return Pair{p.Old.Plus(other.Old), p.New.Plus(other.New)} }

// Outcomes are what has been counted of a trial.
type Outcomes struct {
	Runs map[Run]int
	// Totals are running totals, earliest first, whose Old is the Queue's own count less the new revision's.
	// They stand in for an old revision that counts nothing by class, as workers of release 0.1.0 do not.
	Totals []Pair
}

// Class is what both revisions have made of one class of job.
type Class struct {
	// Name is empty for all classes together.
	Name string
	Pair
	// Error is the class of the new revision's commonest error.
	Error string
	// Hangs means that the runs counted as failed are those that have not finished.
	Hangs bool

	periods map[int64]Pair
	errors  map[string]int
}

func (c *Class) add(run Run, times int) {
	if c.periods == nil {
		c.periods, c.errors = map[int64]Pair{}, map[string]int{}
	}
	count := Count{Ran: times}
	if run.Error != "" {
		count.Failed = times
	}
	pair := Pair{Old: count}
	if run.New {
		pair = Pair{New: count}
	}
	c.Pair, c.periods[run.Period] = c.plus(pair), c.periods[run.Period].plus(pair)
	if pair.New.Failed > 0 {
		c.errors[run.Error] += times
		if cmp.Or(cmp.Compare(c.errors[run.Error], c.errors[c.Error]), cmp.Compare(c.Error, run.Error)) > 0 {
			c.Error = run.Error
		}
	}
}

// Summary returns all classes together, and each by itself with those that the new revision failed most first.
func (o Outcomes) Summary() (all Class, classes []Class) {
	byName := map[string]Class{}
	for run, times := range o.Runs {
		if run.Unfinished {
			continue
		}
		class := byName[run.Class]
		class.Name = run.Class
		class.add(run, times)
		byName[run.Class] = class
		all.add(run, times)
	}
	classes = slices.SortedFunc(maps.Values(byName), func(a, b Class) int {
		return cmp.Or(cmp.Compare(b.New.Failed, a.New.Failed), cmp.Compare(b.New.Ran+b.Old.Ran, a.New.Ran+a.Old.Ran), cmp.Compare(a.Name, b.Name))
	})
	if all.Old.Ran == 0 && len(o.Totals) > 1 {
		all.useTotals(o.Totals)
	}
	return all, classes
}

// unfinished returns each class as if its unfinished runs, and no others, had failed.
func (o Outcomes) unfinished() []Class {
	runs := map[Run]int{}
	for run, times := range o.Runs {
		counted := Run{New: run.New, Class: run.Class}
		if run.Unfinished {
			counted.Error = "unfinished"
		}
		runs[counted] += times
	}
	_, classes := Outcomes{Runs: runs}.Summary()
	return classes
}

func (c *Class) useTotals(totals []Pair) {
	c.periods = map[int64]Pair{}
	for i, before := range totals[:len(totals)-1] {
		step := Pair{totals[i+1].Old.Minus(before.Old), totals[i+1].New.Minus(before.New)}
		c.Old, c.periods[int64(i)] = c.Old.Plus(step.Old), step
	}
}
