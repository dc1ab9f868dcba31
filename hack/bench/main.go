// Command bench runs Drover and its peers on one Redis, and prints medians and ratios.
// Run it from the repository's root, on an otherwise idle machine: `make bench`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"text/tabwriter"
)

// A scenario returns one round's figures, with the same names in every round.
type scenario struct {
	name string
	run  func(*lab) []figure
	// long scenarios measure over many seconds, and run once.
	long bool
}

type figure struct {
	name  string
	value float64
	unit  string
}

var scenarios = []scenario{
	{name: "go", run: goHandler},
	{name: "delay", run: goHandlerWithDelay},
	{name: "loose", run: looseLimits},
	{name: "ruby", run: rubyHandler},
	{name: "processes", run: twoProcesses},
	{name: "php", run: phpHandler},
	{name: "laravel", run: laravelHandler},
	{name: "exec", run: execHandler},
	{name: "http", run: httpHandler},
	{name: "retry", run: failOnce},
	{name: "promote", run: promote},
	{name: "enqueue", run: bulkEnqueue},
	{name: "shapes", run: shapes},
	{name: "keys", run: oneForEachKey},
	{name: "batches", run: goBatches},
	{name: "gem", run: rubyBatch},
	{name: "held", run: heldJobs, long: true},
	{name: "fairness", run: fairness, long: true},
	{name: "lateness", run: lateness, long: true},
	{name: "pickup", run: pickup, long: true},
	{name: "slots", run: slotUse, long: true},
	{name: "limits", run: limits, long: true},
	{name: "breaker", run: breaker, long: true},
}

func main() {
	only := flag.String("only", "", "run the scenarios that match this regular expression")
	rounds := flag.Int("rounds", 3, "rounds of which to take the median")
	flag.Parse()
	log.SetFlags(0)
	if flag.Arg(0) == postCommand {
		fmt.Println(postLoop(flag.Arg(1), must(strconv.Atoi(flag.Arg(2)))))
		return
	}
	wanted := must(regexp.Compile(*only))

	l := newLab()
	defer l.close()
	fmt.Println(l.describe())
	for _, s := range scenarios {
		if !wanted.MatchString(s.name) {
			continue
		}
		var results [][]figure
		for len(results) == 0 || len(results) < *rounds && !s.long {
			results = append(results, s.run(l))
		}
		report(s.name, results)
	}
}

func report(name string, rounds [][]figure) {
	fmt.Printf("\n%s\n", name)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, f := range rounds[0] {
		var values []float64
		for _, round := range rounds {
			values = append(values, round[i].value)
		}
		fmt.Fprintf(table, "  %s\t%s %s\t", f.name, rounded(quantile(values, 0.5)), f.unit)
		if len(values) > 1 {
			fmt.Fprintf(table, "(%s to %s)", rounded(slices.Min(values)), rounded(slices.Max(values)))
		}
		fmt.Fprintln(table)
	}
	check(table.Flush())
}

func rounded(value float64) string {
	if value >= 1000 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}

// check panics, so that deferred calls still end the processes that were started.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
