package exchange

import (
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// minTimer lets rates that fall due close together share an exchange. It is well within RateSlack.
const minTimer = 5 * time.Millisecond

// laneWork is a worker's part in its Queue's lanes. The zero value is for a Queue without any.
type laneWork struct {
	layout *lane.Layout
	sorter *lanes.Sorter
	// declared has, by tag, the permits of jobs in flight that were taken under another layout and whose tags lack them.
	declared map[string]string
}

// setLayout follows a change of settings.
func (w *laneWork) setLayout(layout *lane.Layout, queue *store.Queue, inFlight map[string]string) {
	if layout != nil && w.layout != nil && layout.Version == w.layout.Version {
		return
	}
	*w = laneWork{layout: layout}
	if layout == nil {
		return
	}
	w.sorter, w.declared = lanes.NewSorter(layout, queue.Config), map[string]string{}
	for tag, payload := range inFlight {
		job, ticket := w.sorter.Parse(payload), lane.TicketOf(tag)
		for _, rule := range layout.Rules {
			if rule.Concurrency == 0 || !rule.Matches(&job) {
				continue
			}
			if permit := rule.Permit(&job); !ticket.Has(permit) {
				w.declared[tag] += permit
			}
		}
	}
}

// served returns those of the worker's lists whose jobs belong in the lanes.
func (w *laneWork) served(lists []config.List) []config.List {
	if w.layout == nil {
		return lists
	}
	return w.sorter.Served(lists)
}

// laneArguments encodes what lanes.report reads.
func (s *Session) laneArguments(r *Request, args *script.Args) {
	w, start := &s.lanes, len(*args)
	args.Add(0, s.queue.Lanes().Key, w.layout.Version, w.stillDeclared(r), s.queue.Lanes().RecordPrefix)
	addTimes(args, r.Lanes.Unstarted)
	addTimes(args, r.Lanes.SlotTime)
	w.sorter.AddArguments(args, lanes.Sorting{Lists: s.lists.all, Off: s.settings.allowNothing() || r.Capacity.Usable == 0, Overfull: s.memory.Overfull})
	(*args)[start] = len(*args) - start - 1
}

// addTimes adds a count of values: names, each followed by its time in ms.
func addTimes[Name ~string](args *script.Args, times map[Name]time.Duration) {
	args.Add(2 * len(times))
	for name, length := range times {
		args.Add(string(name), float64(length)/float64(time.Millisecond))
	}
}

// stillDeclared returns the declared permits of the jobs that the request leaves in flight.
func (w *laneWork) stillDeclared(r *Request) string {
	if len(w.declared) == 0 {
		return ""
	}
	for _, tag := range r.Acks {
		delete(w.declared, tag)
	}
	for _, outcome := range r.Outcomes {
		delete(w.declared, outcome.Tag)
	}
	permits := make([]string, 0, len(w.declared))
	for _, text := range w.declared {
		permits = append(permits, text)
	}
	slices.Sort(permits)
	return strings.Join(permits, "")
}

// receive reads what lanes.reply has returned. It returns the time within which the next exchange is due, or zero.
func (w *laneWork) receive(a *answer) time.Duration {
	if w.layout == nil {
		return 0
	}
	w.sorter.Receive(script.List(a.lanes[1]))
	switch due := time.Duration(script.Int(a.lanes[0])) * time.Millisecond; {
	case w.sorter.Pending():
		return time.Nanosecond
	case due >= 0:
		return max(due, minTimer)
	default:
		return 0
	}
}
