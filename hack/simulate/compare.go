package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// result is one run, or the sum of several.
type result struct {
	// waits run from each job's arrival to the start of the run that finished it.
	waits                              []time.Duration
	processSeconds                     float64
	podStarts, interrupted, unfinished int
	// overcommitted counts the times that a pod had more processes than resources.
	resizes, overcommitted int
	// changes and timeline are those of the first run. The timeline has a point a second.
	changes  []change
	timeline []point
}

type change struct {
	at       time.Duration
	replicas int
}

type point struct{ backlog, processes int }

func (r *result) add(run result) {
	if r.timeline == nil {
		r.changes, r.timeline = run.changes, run.timeline
	}
	r.waits = append(r.waits, run.waits...)
	r.processSeconds += run.processSeconds
	r.podStarts += run.podStarts
	r.interrupted += run.interrupted
	r.unfinished += run.unfinished
	r.resizes += run.resizes
	r.overcommitted += run.overcommitted
}

func (r result) p95() float64 {
	slices.Sort(r.waits)
	return r.waits[(len(r.waits)*95+99)/100-1].Seconds()
}

// comparison is one workload under each contender, over several seeds.
type comparison struct {
	name    string
	seeds   int
	elastic bool
	// other is default KEDA or, where Drover's pods are elastic, Drover with as many pods of one process.
	drover, tuned, other result
}

func compare(s setup, w workload, ours drover, seeds int) comparison {
	c := comparison{name: w.name, seeds: seeds, elastic: s.bounds().Elastic()}
	s.targetWait = cmp.Or(w.targetWait, s.targetWait)
	plain := s
	plain.processes = 1
	// KEDA may have a pod for each process that Drover may.
	wide := plain
	wide.maxPods *= s.bounds().Max
	for seed := range uint64(seeds) {
		jobs, other := w.jobs(rand.New(rand.NewPCG(seed, 0))), defaultKEDA(s)
		if c.elastic {
			other = new(ours)
		}
		runs := []result{simulate(s, jobs, new(ours), seed), simulate(wide, jobs, tunedKEDA(s), seed), simulate(plain, jobs, other, seed)}
		longest := max(len(runs[0].timeline), len(runs[1].timeline), len(runs[2].timeline))
		for i, total := range []*result{&c.drover, &c.tuned, &c.other} {
			// A contender that settles early still pays for its minimum fleet until the last has.
			runs[i].processSeconds += float64(s.minPods * (longest - len(runs[i].timeline)))
			total.add(runs[i])
		}
	}
	return c
}

func (c comparison) costRatio() float64 { return c.drover.processSeconds / c.tuned.processSeconds }

// meanCostRatio is a geometric mean. It leaves out any workload for which KEDA never started a pod.
func meanCostRatio(comparisons []comparison) float64 {
	var logs, count float64
	for _, c := range comparisons {
		if c.tuned.processSeconds > 0 {
			logs, count = logs+math.Log(c.costRatio()), count+1
		}
	}
	return math.Exp(logs / count)
}

func formatRatio(ratio float64) string {
	if math.IsNaN(ratio) || math.IsInf(ratio, 0) {
		return "-"
	}
	return fmt.Sprintf("%.2f", ratio)
}

// writeTable prints Markdown. Each cell gives the three contenders.
func writeTable(out io.Writer, comparisons []comparison) error {
	var text strings.Builder
	cost, other := "Pod-seconds", "default KEDA"
	if comparisons[0].elastic {
		cost, other = "Process-seconds", "Drover without processes"
	}
	fmt.Fprintf(&text, "| Workload | p95 wait, s | Ratio | %s | Ratio | Pods started | Jobs cut |\n|---|---|---|---|---|---|---|\n", cost)
	for _, c := range comparisons {
		each := func(format string, value func(result) float64) string {
			return fmt.Sprintf(format+" / "+format+" / "+format, value(c.drover), value(c.tuned), value(c.other))
		}
		seeds := float64(c.seeds)
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s |\n", c.name,
			each("%.1f", result.p95), formatRatio(c.drover.p95()/c.tuned.p95()),
			each("%.0f", func(r result) float64 { return r.processSeconds / seeds }), formatRatio(c.costRatio()),
			each("%.0f", func(r result) float64 { return float64(r.podStarts) / seeds }),
			each("%.0f", func(r result) float64 { return math.Ceil(float64(r.interrupted) / seeds) }))
	}
	fmt.Fprintf(&text, "\nCells are Drover / tuned KEDA / %s, and ratios are to tuned KEDA. %s in geometric mean: %s.\n",
		other, cost, formatRatio(meanCostRatio(comparisons)))
	for _, c := range comparisons {
		if left := c.drover.unfinished + c.tuned.unfinished + c.other.unfinished; left > 0 {
			fmt.Fprintf(&text, "%s: %d / %d / %d jobs had not finished %s after the last arrival.\n",
				c.name, c.drover.unfinished, c.tuned.unfinished, c.other.unfinished, overtime)
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
