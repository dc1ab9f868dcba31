package lanes

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

// mostWhenOverfull stops the sorting, which makes a job take more memory, once the lanes have enough to work on.
const mostWhenOverfull = 10_000

// Sorter is the Go side of sorting.step. It reads the keys of the jobs that one step shows, for the next step to link.
type Sorter struct {
	layout *lane.Layout
	format format.Format
	queue  config.Queue
	sorted sorted
}

// sorted is the lanes of some jobs.
type sorted struct {
	// name stands for the staged jobs, and unlimited counts those that no rule limits.
	name      string
	unlimited int
	// links has ids, each followed by the next in its lane. heads and tails have the first and last of each lane.
	links, lanes, heads, tails []string
	// returned has the ids of jobs that have come back, each followed by its lane.
	returned []string
	bytes    int
}

// Sorting says what a step may sort.
type Sorting struct {
	// Lists are those of the caller's own configuration, in order.
	Lists []config.List
	// With Off, jobs stay in their lists. With Overfull, most do.
	Off, Overfull bool
}

// NewSorter returns a Sorter with nothing to link.
func NewSorter(layout *lane.Layout, queue config.Queue) *Sorter {
	return &Sorter{layout: layout, format: format.For(queue.Keyspace), queue: queue}
}

// Served returns those of the lists whose jobs belong in the lanes.
func (s *Sorter) Served(lists []config.List) []config.List {
	return slices.DeleteFunc(slices.Clone(lists), func(l config.List) bool { return !s.layout.Serves(l.Name) })
}

// AddArguments adds what sorting.step reads.
func (s *Sorter) AddArguments(args *script.Args, sort Sorting) {
	args.Add(s.sorted.name, s.sorted.unlimited)
	for _, texts := range [][]string{s.sorted.links, s.sorted.lanes, s.sorted.heads, s.sorted.tails, s.sorted.returned} {
		args.AddAll(texts)
	}

	lists, keys := s.Served(sort.Lists), s.format.Keys()
	if s.queue.Weighted() {
		// A flood in one list must not keep the others from being sorted.
		rand.Shuffle(len(lists), func(i, j int) { lists[i], lists[j] = lists[j], lists[i] })
	}
	args.Add(keys.HeadIsRight, keys.TokensSuffix, 3*len(lists))
	for _, list := range lists {
		args.Add(keys.List(list.Name).Key, list.Name, lane.ListID(list.Name))
	}
	switch {
	case sort.Off:
		args.Add(0)
	case sort.Overfull:
		args.Add(mostWhenOverfull)
	default:
		args.Add(math.MaxInt32)
	}
}

// Receive takes what sorting.shown has returned, which also means that what was pending has been linked.
func (s *Sorter) Receive(shown []any) {
	s.sorted = sorted{name: script.Text(shown[0])}
	found, places := &s.sorted, map[lane.Lane]int{}
	s.eachJob(script.List(shown[1]), func(id string, in lane.Lane) {
		if !in.Limited() {
			found.unlimited++
		}
		if place, known := places[in]; known {
			found.links, found.tails[place] = append(found.links, found.tails[place], id), id
			return
		}
		places[in] = len(found.lanes)
		found.lanes, found.heads, found.tails = append(found.lanes, string(in)), append(found.heads, id), append(found.tails, id)
	})
	s.eachJob(script.List(shown[2]), func(id string, in lane.Lane) { found.returned = append(found.returned, id, string(in.Unchained())) })
}

func (s *Sorter) eachJob(runs []any, add func(id string, in lane.Lane)) {
	for _, run := range runs {
		fields := script.List(run)
		laneOf, first := s.layout.LanesOf(script.Text(fields[0])), script.Text(fields[1])
		for i, payload := range script.List(fields[2]) {
			job := s.Parse(script.Text(payload))
			s.sorted.bytes += len(script.Text(payload))
			add(lane.JobAfter(first, i), laneOf(&job))
		}
	}
}

// Parse leaves no class on a job that cannot be read. The worker that takes it sets it aside.
func (s *Sorter) Parse(payload string) format.Job {
	job := format.Job{Payload: payload}
	if s.format.Parse(&job, s.queue.ClassPath) != nil {
		return format.Job{}
	}
	return job
}

// Pending reports whether jobs wait for the next step to link them. No others can be sorted meanwhile.
func (s *Sorter) Pending() bool { return s.sorted.name != "" || len(s.sorted.returned) > 0 }

// Bytes is the size of those jobs.
func (s *Sorter) Bytes() int { return s.sorted.bytes }
