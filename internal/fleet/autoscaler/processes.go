package autoscaler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
)

// assumedResizeTime is how long a pod is taken to need to grow, until that is measured.
const assumedResizeTime = 2 * time.Second

// processMemory is the part of a Memory that concerns elastic pods.
type processMemory struct {
	// pods are the elastic ones that have booted and are not draining.
	pods []elasticPod
	// podSize is the number of processes that a pod can be expected to reach.
	podSize int
	// sizeOf is the bounds of the pods that have shown that size, if they were all the Queue's own.
	sizeOf     config.Processes
	resizeTime time.Duration
	history    history
	// starting is the processes that have been asked for and do not serve yet, as of at.
	starting    int
	startingAge age
	at          time.Time
}

// observe returns a copy that has the fleet's present pods, and what has become of their requests.
func (m processMemory) observe(in Input) processMemory {
	known := make(map[string]elasticPod, len(m.pods))
	for _, pod := range m.pods {
		known[pod.name] = pod
	}
	m.pods = nil
	tried, reached, sizeOf := 0, 0, in.Processes
	for _, worker := range in.Fleet.Workers {
		if worker.Phase != Ready && worker.Phase != Unusable {
			continue
		}
		size := max(in.slotsOf(worker.Name).Usable/in.Slots, 1)
		if worker.Room.Bounds.Elastic() {
			pod, grewIn := known[worker.Name].observe(in, worker)
			if grewIn > 0 {
				m.resizeTime = (cmp.Or(m.resizeTime, grewIn)*2 + grewIn) / 3
			}
			size, m.pods = pod.reached, append(m.pods, pod)
		}
		// While a rollout replaces pods of another size, the work still takes as many. They say nothing of their successors.
		if worker.Room.Bounds != in.Processes {
			size, sizeOf = cmp.Or(size, worker.Room.Bounds.Max), config.Processes{}
		}
		if size > 0 {
			tried, reached = tried+1, reached+size
		}
	}
	// A pod that has not tried to grow, or does not exist yet, is expected to fare as the others have.
	if tried > 0 {
		m.podSize, m.sizeOf = in.Processes.Clamp(reached/tried), sizeOf
	} else if m.sizeOf != in.Processes {
		m.podSize, m.sizeOf = in.Processes.Clamp(in.Processes.Max), config.Processes{}
	}
	return m
}

// addProcesses completes a decision on elastic pods. The booted ones get the processes that the work calls for, as far as they have room.
func (w workload) addProcesses(pods Decision, memory Memory, first bool) (Decision, Memory) {
	m := &memory.processes
	present, least, room, lost := 0, 0, 0, 0
	for _, pod := range m.pods {
		present, least, room, lost = present+pod.want, least+pod.Bounds.Min, room+pod.ceiling(w.Now), lost+pod.lost(w.Slots)
	}
	work := w.inProcesses(m, present-lost)
	slack := work.slack(m.pods)
	called := work.processNeed(slack)
	if w.measuredJobTime > 0 && !w.morePodsAreUseless() {
		memory.Learned.Burst = w.rememberBurst(memory.Learned.Burst, called.count)
	}

	wanted := called
	if w.morePodsAreUseless() {
		wanted.limitTo(present, "but none is added while %s", sharedCauses[w.sharedCause])
	} else if wanted.count > 0 && !w.Paused {
		wanted.count += lost
	}
	delays := work.shrinkDelays(present <= least)
	if slack > 0 {
		delays.long = delays.short // Removing a process is no mistake if it can be back in time.
	}
	if first {
		m.history = unknownHistory(present, w.Now)
	}
	m.history = m.history.advance(min(wanted.count, w.Scaling.MaxReplicas*w.Processes.Max), w.Now, delays)
	switch kept, _ := m.history.size(present, w.Now, delays); {
	case kept > max(wanted.count, least):
		wanted.count, wanted.reason = kept, "Fewer processes would do, but they go only once the need has stayed lower for a while."
	case wanted.count > room && room > 0:
		wanted.reason = amend(wanted.reason, "but the pods that have booted hold %s", text.Count(room, "process"))
	case wanted.count < least:
		wanted.reason = amend(wanted.reason, "so each pod runs %s", text.Count(w.Processes.Min, "process"))
	}
	share(m.pods, wanted.count, w.Slots, w.Now)
	m.noteStarting(w.Input)

	for i := range m.pods {
		pods.Sizes = append(pods.Sizes, m.pods[i].nextSize(w.Now))
		pods.Refusal = cmp.Or(pods.Refusal, m.pods[i].describeRefusal(w.Now))
	}
	pods.burstPods = w.podsForBurst(memory.Learned.Burst)
	if pods.burstPods > max(pods.Replicas, w.Scaling.MinReplicas) {
		pods.Replicas = pods.burstPods
		pods.Reason = fmt.Sprintf("A recent burst took %s, so the fleet keeps %s for the next.",
			text.Count(memory.Learned.Burst.Processes, "process"), text.Count(pods.Replicas, "pod"))
	}
	pods.Reason = wanted.reason + " " + pods.Reason
	return pods, memory
}

// keepSizes is for a Queue that is no longer elastic. Its old pods keep their processes until they are replaced.
func (m *processMemory) keepSizes(now time.Time) (sizes []Size) {
	for i := range m.pods {
		pod := &m.pods[i]
		pod.want = min(pod.want, pod.Bounds.Clamp(pod.Reserved))
		sizes = append(sizes, pod.nextSize(now))
	}
	return sizes
}

// inProcesses returns the workload as if any number of processes could be had in the time of one resize.
func (w workload) inProcesses(m *processMemory, serving int) workload {
	resizeTime := cmp.Or(m.resizeTime, assumedResizeTime)
	lead := Lead(resizeTime)
	if !slices.ContainsFunc(m.pods, func(pod elasticPod) bool { return pod.reached > 0 }) {
		lead = max(lead, w.unit.lead) // If the first resize is refused, there is still time to start pods.
	}
	w.unit = unit{
		noun: "process", slots: w.Slots, serving: serving, starting: min(m.unserved(w.Input), serving),
		startTime: resizeTime.Seconds(), startedAgo: float64(m.startingAge), lead: lead,
	}
	return w
}

// slack is how long a job can wait before a process has to be asked for. There is none while the answer may be no.
func (w workload) slack(pods []elasticPod) float64 {
	if slices.ContainsFunc(pods, func(pod elasticPod) bool { return pod.refused.growing && pod.refused.recent(w.Now) }) {
		return 0
	}
	return w.target - w.unit.startTime
}

func (w workload) processNeed(slack float64) need {
	if w.Paused {
		return need{count: w.runningUnits(), reason: "Processes go as their jobs end."}
	}
	// While there is time to add a process later, none is added or kept for a moment's rush, or as a margin.
	if w.waited < slack {
		steady := w.steadyBusy / flowMargin
		w.busy, w.arrivalRate = min(w.busy, steady), min(w.arrivalRate, steady/w.jobTime)
	}
	return w.withinLimits(w.need())
}

// unserved counts the processes that have been asked for, and are neither serving nor lost.
func (m *processMemory) unserved(in Input) (processes int) {
	for _, pod := range m.pods {
		processes += max(pod.want-pod.lost(in.Slots)-pod.slots.Usable/in.Slots, 0)
	}
	return processes
}

func (m *processMemory) noteStarting(in Input) {
	starting := m.unserved(in)
	m.startingAge = m.startingAge.advance(m.starting, starting, 0, in.Now.Sub(m.at).Seconds())
	m.starting, m.at = starting, in.Now
}

// share moves the pods' wants to a total, as far as their bounds allow, and changes no more of them than it must.
func share(pods []elasticPod, total, slots int, now time.Time) {
	var open []*elasticPod
	for i := range pods {
		pod := &pods[i]
		pod.want = min(pod.want, pod.ceiling(now))
		total, open = total-pod.want, append(open, pod)
	}
	// Room that is reserved already serves at once. After that the pods grow evenly, which asks the least of each node.
	grows := func(a, b *elasticPod) int {
		return cmp.Or(cmp.Compare(max(b.Requested-b.want, 0), max(a.Requested-a.want, 0)), cmp.Compare(a.want, b.want))
	}
	// The pod with most idle slots is the soonest rid of a process.
	shrinks := func(a, b *elasticPod) int { return cmp.Compare(b.want*slots-b.jobs, a.want*slots-a.jobs) }
	step, order := 1, grows
	if total < 0 {
		step, order = -1, shrinks
	}
	for ; total != 0; total -= step {
		open = slices.DeleteFunc(open, func(pod *elasticPod) bool { return pod.want+step > pod.ceiling(now) || pod.want+step < pod.Bounds.Min })
		if len(open) == 0 {
			return
		}
		slices.MinFunc(open, order).want += step
	}
}
