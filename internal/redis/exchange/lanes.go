package exchange

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// sortEvery is how often a worker with no room looks for jobs to sort, which the autoscaler cannot count until then.
	sortEvery = 200 * time.Millisecond
	// minTimer lets rates that fall due close together share an exchange. It is well within RateSlack.
	minTimer = 5 * time.Millisecond
	// mostHeldWhenOverfull stops the sorting, which makes a job take more memory, once there is enough to work on.
	mostHeldWhenOverfull = 10_000
)

// laneWork is a worker's part in its Queue's lanes. The zero value is for a Queue without any.
type laneWork struct {
	layout *lane.Layout
	// sorted is what the next exchange links.
	sorted sorted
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
	w.declared = map[string]string{}
	for tag, payload := range inFlight {
		job, ticket := parse(queue, payload), lane.TicketOf(tag)
		for _, rule := range layout.Rules {
			if rule.Concurrency > 0 && rule.Matches(&job) && !ticket.Has(rule.Permit(&job)) {
				w.declared[tag] += rule.Permit(&job)
			}
		}
	}
}

// parse leaves no class on a job that cannot be read. The worker that takes it sets it aside.
func parse(queue *store.Queue, payload string) format.Job {
	job := format.Job{Payload: payload}
	if queue.Format.Parse(&job, queue.Config.ClassPath) != nil {
		return format.Job{Args: "[]"}
	}
	return job
}

// served returns those of the worker's lists whose jobs belong in the lanes.
func (w *laneWork) served(lists []config.List) []config.List {
	if w.layout == nil {
		return lists
	}
	return slices.DeleteFunc(slices.Clone(lists), func(l config.List) bool { return !w.layout.Serves(l.Name) })
}

// laneArguments encodes what lanes.report reads.
func (s *Session) laneArguments(r *Request, args *script.Args) {
	w, start := &s.lanes, len(*args)
	lanes := s.queue.Lanes()
	args.Add(0, lanes.Key, w.layout.Version, w.stillDeclared(r), lanes.RecordPrefix)
	addTimes(args, r.Lanes.Unstarted)
	addTimes(args, r.Lanes.SlotTime)
	w.sorted.addTo(args)

	lists := w.served(s.lists.all)
	if s.queue.Config.Weighted() {
		// A flood in one list must not keep the others from being sorted.
		rand.Shuffle(len(lists), func(i, j int) { lists[i], lists[j] = lists[j], lists[i] })
	}
	args.Add(s.queue.Keys.HeadIsRight, 3*len(lists))
	for _, list := range lists {
		args.Add(s.queue.Keys.List(list.Name).Key, list.Name, lane.ListID(list.Name))
	}
	args.Add(s.mostHeld(r))
	(*args)[start] = len(*args) - start - 1
}

// addTimes adds a count of values: names, each followed by its time in ms.
func addTimes[Name ~string](args *script.Args, times map[Name]time.Duration) {
	args.Add(2 * len(times))
	for name, length := range times {
		args.Add(string(name), float64(length)/float64(time.Millisecond))
	}
}

func (s *Session) mostHeld(r *Request) int {
	switch {
	case s.settings.allowNothing() || r.Capacity.Usable == 0:
		return 0
	case s.memory.Overfull:
		return mostHeldWhenOverfull
	default:
		return math.MaxInt32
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

// receive sorts the jobs that an exchange has shown, and returns the time within which the next is due, or zero.
func (w *laneWork) receive(queue *store.Queue, a *answer) time.Duration {
	if w.layout == nil {
		return 0
	}
	w.sorted = sortJobs(w.layout, queue, a.lanes)
	switch {
	case w.sorted.any():
		return time.Nanosecond
	case a.lanes.due >= 0 && a.Role == Work:
		return min(max(a.lanes.due, minTimer), sortEvery)
	case a.lanes.due >= 0:
		return max(a.lanes.due, minTimer)
	case a.Role == Work:
		return sortEvery
	default:
		return 0
	}
}
