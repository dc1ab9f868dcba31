package exchange

import (
	"time"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// laneAnswer is what lanes.reply returns.
type laneAnswer struct {
	// due is negative if no time is set for the next exchange.
	due time.Duration
	// name stands for the staged jobs, and is empty if none are shown.
	name             string
	staged, returned []any
}

func decodeLanes(reply []any) laneAnswer {
	if len(reply) == 0 {
		return laneAnswer{due: -1}
	}
	return laneAnswer{
		due:  time.Duration(script.Int(reply[0])) * time.Millisecond,
		name: script.Text(reply[1]), staged: script.List(reply[2]), returned: script.List(reply[3]),
	}
}

// sorted is the lanes of some jobs, in the shape that sorting.link reads.
type sorted struct {
	name      string
	unlimited int
	// links has ids, each followed by the next in its lane. heads and tails have the first and last of each lane.
	links, lanes, heads, tails []string
	// returned has ids, each followed by its lane.
	returned []string
	bytes    int
}

func sortJobs(layout *lane.Layout, queue *store.Queue, shown laneAnswer) sorted {
	s := sorted{name: shown.name}
	eachJob := func(runs []any, add func(id string, in lane.Lane)) {
		for _, run := range runs {
			fields := script.List(run)
			laneOf, first := layout.Sorter(script.Text(fields[0])), script.Text(fields[1])
			for i, payload := range script.List(fields[2]) {
				job := parse(queue, script.Text(payload))
				s.bytes += len(script.Text(payload))
				add(lane.JobAfter(first, i), laneOf(&job))
			}
		}
	}

	places := map[lane.Lane]int{}
	eachJob(shown.staged, func(id string, in lane.Lane) {
		if !in.Limited() {
			s.unlimited++
		}
		if place, known := places[in]; known {
			s.links, s.tails[place] = append(s.links, s.tails[place], id), id
			return
		}
		places[in] = len(s.lanes)
		s.lanes, s.heads, s.tails = append(s.lanes, string(in)), append(s.heads, id), append(s.tails, id)
	})
	eachJob(shown.returned, func(id string, in lane.Lane) { s.returned = append(s.returned, id, string(in.Unchained())) })
	return s
}

func (s *sorted) any() bool { return s.name != "" || len(s.returned) > 0 }

func (s *sorted) addTo(args *script.Args) {
	args.Add(s.name, s.unlimited)
	for _, texts := range [][]string{s.links, s.lanes, s.heads, s.tails, s.returned} {
		args.AddAll(texts)
	}
}
