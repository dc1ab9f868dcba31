package rollout

import (
	"maps"
	"math"
	"slices"
)

const (
	// minBaseline is how many runs of the old revision a comparison waits for. Periods with fewer are joined.
	minBaseline = 10
	// maxCompared bounds the work for one comparison. More runs than this are scaled down.
	maxCompared = 2000
)

// worseBy are the factors by which a bad revision may raise the odds that a job fails.
var worseBy = []float64{5, 50, 5000}

// evidence says how many times likelier the failures are to have fallen as they did if the new revision is worse,
// than if it is as good. In the second case it reaches x in at most one trial of x, however often it is looked at.
//
// Each period is taken with its own number of failures, so an outage that hits both revisions says nothing.
func (c Class) evidence() float64 {
	logRatios := make([]float64, len(worseBy))
	var joined Pair
	for i, period := range slices.Sorted(maps.Keys(c.periods)) {
		joined = joined.plus(c.periods[period])
		if joined.Old.Ran < minBaseline && i < len(c.periods)-1 {
			continue
		}
		for j, factor := range worseBy {
			logRatios[j] += joined.scaled().logRatio(math.Log(factor))
		}
		joined = Pair{}
	}
	return math.Exp(logSum(logRatios)) / float64(len(worseBy))
}

func (p Pair) scaled() Pair {
	by := 1 + min(p.New.Ran, p.Old.Ran, p.Old.Failed+p.New.Failed)/maxCompared
	return Pair{Count{p.Old.Ran / by, p.Old.Failed / by}, Count{p.New.Ran / by, p.New.Failed / by}}
}

// logRatio sets Fisher's noncentral hypergeometric distribution against the central one, at the new revision's failures.
func (p Pair) logRatio(logOdds float64) float64 {
	failed := p.Old.Failed + p.New.Failed
	var weighted []float64
	for onNew := max(0, failed-p.Old.Ran); onNew <= min(failed, p.New.Ran); onNew++ {
		weighted = append(weighted, logChoose(p.New.Ran, onNew)+logChoose(p.Old.Ran, failed-onNew)+float64(onNew-p.New.Failed)*logOdds)
	}
	return logChoose(p.Old.Ran+p.New.Ran, failed) - logSum(weighted)
}

func logChoose(n, k int) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1)) // The sign is that of a factorial.
	return value
}

// logSum adds numbers that are given, and returned, as logarithms.
func logSum(logs []float64) float64 {
	largest, sum := slices.Max(logs), 0.0
	for _, value := range logs {
		sum += math.Exp(value - largest)
	}
	return largest + math.Log(sum)
}
