// Simulate compares Drover's autoscaler with KEDA and the HPA. It drives the
// product's own decision function, and gives the same output on every run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// defaults are the conditions of the published comparison. The stop time is what KEDA's measured runs imply.
var defaults = setup{
	slots: 10, minPods: 1, maxPods: 50, targetWait: 5 * time.Second,
	start: 5 * time.Second, grace: time.Hour, stop: 2500 * time.Millisecond,
	processes: 1, resizing: 2 * time.Second,
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "simulate:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	s, flags := defaults, flag.NewFlagSet("simulate", flag.ContinueOnError)
	var ours drover
	var traces []workload
	flags.Func("trace", "a CSV `file` of arrival_s,duration_s rows; may be repeated", func(path string) error {
		trace, err := traceWorkload(path)
		traces = append(traces, trace)
		return err
	})
	names := flags.String("workloads", "", "standard, further, or workloads' `names` with commas (default standard, or none with --trace)")
	seeds := flags.Int("seeds", 5, "runs of each workload")
	svg := flags.String("svg", "", "draw backlog and pods over time to this `file`")
	flags.IntVar(&s.slots, "slots", s.slots, "jobs that a process runs at once")
	flags.IntVar(&s.minPods, "min", s.minPods, "fewest pods")
	flags.IntVar(&s.maxPods, "max", s.maxPods, "most pods")
	flags.IntVar(&s.processes, "processes", s.processes, "most processes in one of Drover's pods; KEDA gets that many times --max pods")
	flags.DurationVar(&s.resizing, "resize", s.resizing, "time that a pod takes to be resized")
	flags.Float64Var(&s.refused, "refuse", s.refused, "`share` of the requests to grow a pod that are refused, from 0 to 1")
	flags.DurationVar(&s.start, "start", s.start, "time that a pod takes to start")
	flags.DurationVar(&s.grace, "grace", s.grace, "time that a removed pod's jobs get")
	flags.DurationVar(&s.targetWait, "target-wait", s.targetWait, "Drover's targetWait, except for the built-in long jobs")
	flags.BoolVar(&ours.untimed, "resque", false, "payloads carry no enqueue time")
	flags.BoolVar(&ours.native, "native", false, "workers report no completions, and running jobs every 10 s")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: give a trace with --trace", flags.Arg(0))
	case min(*seeds, s.slots, s.maxPods, s.processes) < 1:
		return errors.New("--seeds, --slots, --max and --processes must be at least 1")
	case s.refused < 0 || s.refused > 1 || math.IsNaN(s.refused):
		return errors.New("--refuse must be between 0 and 1")
	case ours.native && s.processes > 1:
		return errors.New("--native workers cannot have --processes")
	case s.minPods < 0 || s.minPods > s.maxPods:
		return errors.New("--min must be between 0 and --max")
	case min(s.start, s.resizing, s.grace, s.targetWait) < 0:
		return errors.New("--start, --resize, --grace and --target-wait cannot be negative")
	case strings.Trim(*names, ", ") == "" && len(traces) == 0:
		*names = "standard"
	}
	workloads, err := selectWorkloads(*names)
	if err != nil {
		return err
	}

	var comparisons []comparison
	for _, w := range append(workloads, traces...) {
		comparisons = append(comparisons, compare(s, w, ours, *seeds))
	}
	if err := writeTable(out, comparisons); err != nil || *svg == "" {
		return err
	}
	return os.WriteFile(*svg, []byte(chart(comparisons)), 0o644)
}

func selectWorkloads(names string) ([]workload, error) {
	groups := map[string][]workload{"standard": standard, "further": further}
	known := []string{"standard", "further"}
	for _, w := range slices.Concat(standard, further) {
		groups[w.name], known = []workload{w}, append(known, w.name)
	}
	var selected []workload
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' }) {
		if groups[name] == nil {
			return nil, fmt.Errorf("no workload is named %q: choose from %s", name, strings.Join(known, ", "))
		}
		selected = append(selected, groups[name]...)
	}
	return selected, nil
}
