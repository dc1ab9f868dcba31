package autoscaler

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// answerWithin is how long a request for resources may go unmet before it counts as refused.
	answerWithin = 15 * time.Second
	// After a refusal a pod waits before it asks again, twice as long each time.
	firstPause, longestPause = time.Second, time.Minute
	// refusalLife is how long a refusal is shown, and makes the next request smaller.
	refusalLife = 5 * time.Minute
	// countSettles is how long a lowered count has to stand. Until then a report may be older than a higher one that the worker has read.
	countSettles = time.Second
	// memoryMargin keeps a lowered memory limit clear of what the pod uses.
	memoryMargin = 1.2
)

// Size is what to do about one worker's processes.
type Size struct {
	Worker string
	// Run is the number to run, all of which have their resources.
	Run int
	// Reserve is the number whose resources are to be asked for, or zero to leave them as they are.
	Reserve int
}

// elasticPod follows one pod through its changes of size. It grows by reserving resources and then
// running more processes, and shrinks by running fewer and then, once they have gone, reserving less.
type elasticPod struct {
	name string
	Room
	slots capacity.Slots
	// processes is zero if the worker has published nothing.
	processes capacity.Processes
	jobs      int

	// want is its share of the fleet's processes. run is what it has been told since runSince.
	want, run int
	runSince  time.Time
	// request is the one under way, if any.
	request request
	// reached is what it had when it was last refused, or its maximum if it has grown since. It is zero until it tries.
	reached int
	refused refusal
}

type request struct {
	processes int
	growing   bool
	at        time.Time
}

// refusal is the latest of those that have come in a row.
type refusal struct {
	request
	cause string
	pause time.Duration
}

func (r refusal) pausing(now time.Time) bool { return now.Sub(r.at) < r.pause }
func (r refusal) recent(now time.Time) bool  { return now.Sub(r.at) < refusalLife }

// observe takes in what the Fleet and the worker show. It also returns how long the pod took to grow, if it just has.
func (p elasticPod) observe(in Input, worker Worker) (_ elasticPod, grewIn time.Duration) {
	if worker.Room.Outdated && p.name != "" {
		// A request that was granted as it was being withdrawn shows resources that are about to go.
		worker.Room.Reserved = min(worker.Room.Reserved, p.Reserved)
	}
	p.Room, p.slots, p.jobs = worker.Room, in.slotsOf(worker.Name), in.jobsOf(worker.Name)
	p.processes = in.Sample.Capacity[worker.Name].Processes
	if p.name == "" {
		p.name, p.want = worker.Name, p.Bounds.Clamp(p.processes.Wanted)
	}
	if p.Unmetered {
		p.Requested, p.Reserved, p.reached = p.Bounds.Max, p.Bounds.Max, p.Bounds.Max
	}
	if p.request.processes == 0 && p.Requested > p.Reserved {
		p.request = request{p.Requested, true, in.Now} // An earlier operator made it.
	}

	asked := p.request
	switch waited := in.Now.Sub(asked.at); {
	case asked.processes == 0:
	case p.Requested == asked.processes && p.Reserved == asked.processes:
		if asked.growing {
			p.reached, grewIn = p.Bounds.Max, waited
		}
		if asked.growing == p.refused.growing {
			p.refused = refusal{}
		}
		p.request = request{}
	case p.Refusal != "" || waited > answerWithin:
		if asked.growing {
			p.reached = p.Bounds.Clamp(p.Reserved)
		}
		asked.at, p.request = in.Now, request{}
		cause := cmp.Or(p.Refusal, "its node has not done so within "+text.Duration(answerWithin))
		p.refused = refusal{asked, cause, min(max(2*p.refused.pause, firstPause), longestPause)}
	}
	return p, grewIn
}

// ceiling is the most processes that the pod may be given now.
func (p *elasticPod) ceiling(now time.Time) int {
	has := max(min(p.Requested, p.Reserved), p.request.processes)
	switch {
	case p.slots.Cause == capacity.Quiet:
		return p.Bounds.Min
	case p.slots.Usable == 0:
		return p.Bounds.Clamp(min(p.want, has))
	case !p.refused.growing || !p.refused.recent(now):
		return p.Bounds.Max
	case p.refused.pausing(now) || p.request.growing:
		return p.Bounds.Clamp(has)
	default:
		// There may be room for a part of what was refused.
		return p.Bounds.Clamp(max(has+1, (has+p.refused.processes)/2))
	}
}

// lost counts the processes that it has been told to run, and that its trouble keeps from serving.
func (p *elasticPod) lost(slots int) int {
	if p.slots.Cause == "" {
		return 0
	}
	return max(min(p.want, p.Bounds.Clamp(p.processes.Wanted))-p.slots.Usable/slots, 0)
}

// nextSize takes the next step towards want.
func (p *elasticPod) nextSize(now time.Time) Size {
	reserve := p.toReserve(now)
	if reserve > 0 {
		p.request = request{reserve, reserve > p.Requested, now}
	}
	if run := p.Bounds.Clamp(min(p.want, p.Requested, p.Reserved)); run != p.run {
		p.run, p.runSince = run, now
	}
	return Size{Worker: p.name, Run: p.run, Reserve: reserve}
}

func (p *elasticPod) toReserve(now time.Time) int {
	idle := p.request.processes == 0
	switch {
	case p.Unmetered:
		return 0
	case idle && p.Requested > p.Reserved:
		// A refused request is withdrawn: it would hold quota, and could be granted when nobody needs it.
		return p.Bounds.Clamp(p.Reserved)
	case p.want > max(p.Requested, p.request.processes) && (idle || p.request.growing):
		// Not while it shrinks, for its status would then show resources that are about to go.
		return p.want
	case !idle || p.processes.Wanted == 0 || now.Sub(p.runSince) < countSettles || !p.refused.growing && p.refused.pausing(now):
		return 0
	}
	if inUse := max(p.want, p.run, p.processes.Wanted, p.processes.Existing, p.memoryInUse()); inUse < p.Requested {
		return inUse
	}
	return 0
}

// memoryInUse is the number of processes whose share of the memory limit the pod needs.
func (p *elasticPod) memoryInUse() int {
	if p.MemoryEach == 0 {
		return 0
	}
	return int(min(math.Ceil(memoryMargin*float64(p.processes.MemoryBytes)/float64(p.MemoryEach)), float64(p.Bounds.Max)))
}

func (p *elasticPod) describeRefusal(now time.Time) string {
	refused := p.refused
	if !refused.recent(now) {
		// A node goes on trying to shrink a pod after it has taken the resources back.
		refused = refusal{request: request{processes: p.Requested}, cause: p.Refusal}
	}
	if refused.cause == "" {
		return ""
	}
	return fmt.Sprintf("Pod %s could not be resized for %s: %s.", p.name, text.Count(refused.processes, "process"), text.Clip(refused.cause, capacity.MaxDetail))
}
