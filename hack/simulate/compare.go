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
	podSeconds                         float64
	podStarts, interrupted, unfinished int
	// changes and timeline are those of the first run. The timeline has a point a second.
	changes  []change
	timeline []point
}

type change struct {
	at       time.Duration
	replicas int
}

type point struct{ backlog, pods int }

func (r *result) add(run result) {
	if r.timeline == nil {
		r.changes, r.timeline = run.changes, run.timeline
	}
	r.waits = append(r.waits, run.waits...)
	r.podSeconds += run.podSeconds
	r.podStarts += run.podStarts
	r.interrupted += run.interrupted
	r.unfinished += run.unfinished
}

func (r result) p95() float64 {
	slices.Sort(r.waits)
	return r.waits[(len(r.waits)*95+99)/100-1].Seconds()
}

// comparison is one workload under each contender, over several seeds.
type comparison struct {
	name                 string
	seeds                int
	drover, tuned, stock result
}

func compare(s setup, w workload, ours drover, seeds int) comparison {
	c := comparison{name: w.name, seeds: seeds}
	s.targetWait = cmp.Or(w.targetWait, s.targetWait)
	for seed := range uint64(seeds) {
		jobs, fresh := w.jobs(rand.New(rand.NewPCG(seed, 0))), ours
		runs := []result{simulate(s, jobs, &fresh, seed), simulate(s, jobs, tunedKEDA(s), seed), simulate(s, jobs, defaultKEDA(s), seed)}
		longest := max(len(runs[0].timeline), len(runs[1].timeline), len(runs[2].timeline))
		for i, total := range []*result{&c.drover, &c.tuned, &c.stock} {
			// A contender that settles early still pays for its minimum fleet until the last has.
			runs[i].podSeconds += float64(s.minPods * (longest - len(runs[i].timeline)))
			total.add(runs[i])
		}
	}
	return c
}

func (c comparison) costRatio() float64 { return c.drover.podSeconds / c.tuned.podSeconds }

// meanCostRatio is a geometric mean. It leaves out any workload for which KEDA never started a pod.
func meanCostRatio(comparisons []comparison) float64 {
	var logs, count float64
	for _, c := range comparisons {
		if c.tuned.podSeconds > 0 {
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

// writeTable prints Markdown. Each cell gives Drover, tuned KEDA and default KEDA.
func writeTable(out io.Writer, comparisons []comparison) error {
	var text strings.Builder
	text.WriteString("| Workload | p95 wait, s | Ratio | Pod-seconds | Ratio | Pods started | Jobs cut |\n|---|---|---|---|---|---|---|\n")
	for _, c := range comparisons {
		each := func(format string, value func(result) float64) string {
			return fmt.Sprintf(format+" / "+format+" / "+format, value(c.drover), value(c.tuned), value(c.stock))
		}
		seeds := float64(c.seeds)
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s |\n", c.name,
			each("%.1f", result.p95), formatRatio(c.drover.p95()/c.tuned.p95()),
			each("%.0f", func(r result) float64 { return r.podSeconds / seeds }), formatRatio(c.costRatio()),
			each("%.0f", func(r result) float64 { return float64(r.podStarts) / seeds }),
			each("%.0f", func(r result) float64 { return math.Ceil(float64(r.interrupted) / seeds) }))
	}
	fmt.Fprintf(&text, "\nCells are Drover / tuned KEDA / default KEDA, and ratios are to tuned KEDA. Pod-seconds in geometric mean: %s.\n",
		formatRatio(meanCostRatio(comparisons)))
	for _, c := range comparisons {
		if left := c.drover.unfinished + c.tuned.unfinished + c.stock.unfinished; left > 0 {
			fmt.Fprintf(&text, "%s: %d / %d / %d jobs had not finished %s after the last arrival.\n",
				c.name, c.drover.unfinished, c.tuned.unfinished, c.stock.unfinished, overtime)
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
