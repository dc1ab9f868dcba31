package autoscaler

import (
	"math"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/redis/sampling"
)

const (
	// Until they are measured, a job and a pod's start are taken to last this long.
	assumedJobTime   = time.Second
	assumedStartTime = 5 * time.Second
	// jobTimeSpan is roughly the number of recent jobs that the job time averages.
	jobTimeSpan = 50
	// smoothing is the time constant of the short averages, in seconds.
	smoothing = 1.0
	// steadySmoothing is that of the average which evens out the chance bunching of jobs.
	steadySmoothing = 10.0
	// arrivalWindow is the shortest time over which arrivals are counted, in seconds.
	arrivalWindow = 0.7
	// dueSmoothing is the time over which scheduled work comes to count as routine, in seconds.
	dueSmoothing = 60.0
)

// counts are what one sample shows.
type counts struct {
	at time.Time
	// inFlight is all the jobs that workers have, and running is those in slots that will be filled again.
	backlog, inFlight, running int
	// starting is the pods that have been asked for, and have not booted.
	starting int
	finished int64
	worked   time.Duration
}

// waiting counts the death hooks of cancelled jobs as one job. They need a worker, and are in no hurry.
func (in Input) waiting() int {
	if in.Sample.OwesHooks && !in.Native {
		return max(in.Sample.Backlog, 1)
	}
	return in.Sample.Backlog
}

func countsOf(in Input) counts {
	running, _ := occupancy(in)
	return counts{
		at: in.Now, backlog: in.waiting(), inFlight: in.Sample.Running(), running: running,
		starting: max(in.Fleet.Desired-in.Fleet.Count(Ready)-in.Fleet.Count(Unusable), 0),
		finished: in.Sample.Finished, worked: in.Sample.Worked,
	}
}

// interval is what happened between two samples.
type interval struct {
	from, to          counts
	seconds           float64
	arrived, finished float64
	// worked is the time that the finished jobs took, if timed is set.
	worked time.Duration
	timed  bool
	// anyArrived is also set for jobs that cannot be counted.
	anyArrived bool
}

func between(from, to counts, native bool) interval {
	i := interval{from: from, to: to, seconds: max(to.at.Sub(from.at), time.Millisecond).Seconds()}
	grown := float64(to.backlog + to.inFlight - from.backlog - from.inFlight)
	switch {
	case native:
		// The only completions that show are those that shorten the backlog without filling a new slot.
		grown = float64(to.backlog - from.backlog)
		i.finished = max(-grown-float64(max(to.running-from.running, 0)), 0)
	case to.finished > from.finished && to.worked >= from.worked:
		i.finished, i.worked, i.timed = float64(to.finished-from.finished), to.worked-from.worked, true
	}
	i.arrived = max(grown+i.finished, 0)
	i.anyArrived = i.arrived > 0 || native && to.inFlight > from.inFlight
	return i
}

// meter turns successive samples into rates and ages. Times are in seconds.
type meter struct {
	counts

	// busy and throughput are short averages of the running jobs and of the completions a second.
	busy, throughput float64
	// steadyBusy is a longer average of the running jobs.
	steadyBusy float64
	// finishing is true if a job has finished since the sample before.
	finishing bool
	// timed is the number of jobs behind the learned job time, up to jobTimeSpan.
	timed float64
	// stalled is how long jobs have been running with none finishing.
	stalled float64
	// sinceArrival is how long ago a job was last seen to arrive.
	sinceArrival float64
	// routineDue is a long average of the slots that scheduled jobs have called for.
	routineDue float64

	backlogAge, runningAge, startingAge age
	arrivals                            arrivals
}

// advance takes in a sample. It also returns the job time, updated by any jobs that have finished.
func (m meter) advance(in Input, learned sampling.Learned) (meter, time.Duration) {
	if m.at.IsZero() {
		return firstMeter(countsOf(in), learned), learned.JobTime
	}
	past := between(m.counts, countsOf(in), in.Native)
	m.counts = past.to
	learned.JobTime = m.timeJobs(past, learned.JobTime)
	m.measureRates(past, learned.JobTime)
	m.measureAges(past)
	// This rests on all of the above.
	m.routineDue = smooth(m.routineDue, m.workload(in, learned).dueSlots(), past.seconds, dueSmoothing)
	return m, learned.JobTime
}

func firstMeter(first counts, learned sampling.Learned) meter {
	m := meter{counts: first, busy: float64(first.running), steadyBusy: float64(first.running)}
	if learned.JobTime > 0 {
		m.timed = jobTimeSpan / 5 // Worth something, but the code may have changed since.
	}
	return m
}

// timeJobs returns the job time with the jobs that have just finished averaged in.
func (m *meter) timeJobs(past interval, jobTime time.Duration) time.Duration {
	if !past.timed {
		return jobTime
	}
	mean, weight := float64(past.worked)/past.finished, past.finished/(m.timed+past.finished)
	m.timed = min(m.timed+past.finished, jobTimeSpan)
	return max(jobTime+time.Duration(weight*(mean-float64(jobTime))), time.Microsecond)
}

func (m *meter) measureRates(past interval, jobTime time.Duration) {
	m.finishing = past.finished > 0
	m.busy = smooth(m.busy, float64(past.to.running), past.seconds, smoothing)
	m.steadyBusy = smooth(m.steadyBusy, float64(past.to.running), past.seconds, steadySmoothing)
	m.throughput = smooth(m.throughput, past.finished/past.seconds, past.seconds, smoothing)
	m.arrivals = m.arrivals.advance(past.arrived, past.seconds, max(arrivalWindow, jobTime.Seconds()/3))
}

func (m *meter) measureAges(past interval) {
	from, to := past.from, past.to
	m.backlogAge = m.backlogAge.advance(from.backlog, to.backlog, past.arrived, past.seconds)
	m.runningAge = m.runningAge.advance(from.running, to.running, past.finished+float64(to.running-from.running), past.seconds)
	m.startingAge = m.startingAge.advance(from.starting, to.starting, 0, past.seconds)
	m.stalled += past.seconds
	if past.finished > 0 || from.running == 0 {
		m.stalled = 0
	}
	m.sinceArrival += past.seconds
	if past.anyArrived {
		m.sinceArrival = 0
	}
}

// jobTime is the measured mean, unless the jobs now running are proving to be slower.
func (m meter) jobTime(measured time.Duration) float64 {
	if measured == 0 {
		measured = assumedJobTime
	}
	// By Little's law, slots in use over throughput is the time that a job holds a slot.
	slower := float64(m.runningAge)
	if m.throughput > 0 {
		slower = min(slower, m.busy/m.throughput)
	}
	return max(measured.Seconds(), slower)
}

// occupancy counts the usable slots in use and the workers with jobs, leaving out those that are draining.
func occupancy(in Input) (slots, workers int) {
	// Jobs beyond a worker's usable slots are look-ahead, or free no slot when they end.
	inUse := func(name string) int { return min(in.jobsOf(name), in.slotsOf(name).Usable) }
	for name, jobs := range in.Sample.InFlight {
		if jobs > 0 {
			slots, workers = slots+inUse(name), workers+1
		}
	}
	for _, worker := range in.Fleet.Workers {
		if worker.Phase == Draining && in.Sample.InFlight[worker.Name] > 0 {
			slots, workers = slots-inUse(worker.Name), workers-1
		}
	}
	if in.Native && in.Sample.Backlog > 0 {
		// The reported count is old, but a job waits only when every slot is taken.
		slots = max(slots, in.Fleet.Count(Ready)*in.Slots)
	}
	return slots, workers
}

func smooth(average, value, elapsed, timeConstant float64) float64 {
	return value + (average-value)*math.Exp(-elapsed/timeConstant)
}

// age estimates, from counts alone, how many seconds the members of a group
// have been in it. It is exact for a group that formed at once, and by Little's
// law for one that turns over steadily.
type age float64

func (a age) advance(before, after int, joined, elapsed float64) age {
	if before == 0 || after == 0 {
		return 0
	}
	joined = max(joined, float64(after-before), 0)
	return (a + age(elapsed)) * age(float64(before)/(float64(before)+joined))
}

// arrivals tells a flow of jobs from a batch. A batch is already in the backlog and says nothing of what will follow.
type arrivals struct {
	jobs, seconds float64
	// rates are those of the last windows. A batch can straddle two, but not three.
	rates [3]float64
}

func (a arrivals) advance(jobs, elapsed, window float64) arrivals {
	a.jobs, a.seconds = a.jobs+jobs, a.seconds+elapsed
	if a.seconds >= window {
		a.rates = [3]float64{a.jobs / a.seconds, a.rates[0], a.rates[1]}
		a.jobs, a.seconds = 0, 0
	}
	return a
}

// sustained is the rate that every recent window has reached.
func (a arrivals) sustained() float64 { return slices.Min(a.rates[:]) }
