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
	// arrivalWindow is the shortest time over which arrivals are counted, in seconds.
	arrivalWindow = 0.7
	// dueSmoothing is the time over which scheduled work comes to count as routine, in seconds.
	dueSmoothing = 60.0
)

// meter turns successive samples into rates and ages. Times are in seconds.
type meter struct {
	at               time.Time
	backlog, running int
	held, starting   int
	finished         int64
	worked           time.Duration

	// busy and throughput are short averages of the running jobs and of the completions a second.
	busy, throughput float64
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
	sample, last := in.Sample, m
	m.at, m.backlog, m.held = in.Now, sample.Backlog, sample.Running()
	m.finished, m.worked = sample.Finished, sample.Worked
	m.running, _ = occupancy(in)
	m.starting = max(in.Fleet.Desired-in.Fleet.Count(Ready), 0)
	if last.at.IsZero() {
		m.busy = float64(m.running)
		if learned.JobTime > 0 {
			m.timed = jobTimeSpan / 5 // Worth something, but the code may have changed since.
		}
		return m, learned.JobTime
	}
	elapsed := max(in.Now.Sub(last.at), time.Millisecond).Seconds()

	jobTime := learned.JobTime
	grown := float64(m.backlog + m.held - last.backlog - last.held)
	var finished float64
	switch {
	case in.Native:
		// The only completions that show are those that shorten the backlog without filling a new slot.
		grown = float64(m.backlog - last.backlog)
		finished = max(-grown-float64(max(m.running-last.running, 0)), 0)
	case m.finished > last.finished && m.worked >= last.worked:
		finished = float64(m.finished - last.finished)
		mean := float64(m.worked-last.worked) / finished
		weight := finished / (m.timed + finished)
		jobTime = max(jobTime+time.Duration(weight*(mean-float64(jobTime))), time.Microsecond)
		m.timed = min(m.timed+finished, jobTimeSpan)
	}

	m.busy = smooth(m.busy, float64(m.running), elapsed, smoothing)
	m.throughput = smooth(m.throughput, finished/elapsed, elapsed, smoothing)
	m.stalled, m.finishing = m.stalled+elapsed, finished > 0
	if m.finishing || last.running == 0 {
		m.stalled = 0
	}
	arrived := max(grown+finished, 0)
	if m.sinceArrival += elapsed; arrived > 0 || in.Native && m.held > last.held {
		m.sinceArrival = 0
	}
	m.arrivals = m.arrivals.advance(arrived, elapsed, max(arrivalWindow, jobTime.Seconds()/3))
	m.backlogAge = m.backlogAge.advance(last.backlog, m.backlog, arrived, elapsed)
	m.runningAge = m.runningAge.advance(last.running, m.running, finished+float64(m.running-last.running), elapsed)
	m.startingAge = m.startingAge.advance(last.starting, m.starting, 0, elapsed)

	learned.JobTime = jobTime
	m.routineDue = smooth(m.routineDue, m.workload(in, learned).dueSlots(), elapsed, dueSmoothing)
	return m, jobTime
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

// occupancy counts the slots in use and the workers using them, leaving out those that are draining.
func occupancy(in Input) (slots, workers int) {
	for _, jobs := range in.Sample.Held {
		if jobs > 0 {
			// Jobs beyond a worker's slots are look-ahead.
			slots, workers = slots+min(jobs, in.Slots), workers+1
		}
	}
	for _, worker := range in.Fleet.Workers {
		if jobs := in.Sample.Held[worker.Name]; jobs > 0 && worker.Phase == Draining {
			slots, workers = slots-min(jobs, in.Slots), workers-1
		}
	}
	if in.Native && in.Sample.Backlog > 0 {
		// The reported count is old, but a job waits only when every slot is taken.
		slots = max(slots, in.Fleet.Count(Ready)*in.Slots)
	}
	return slots, workers
}

// learnStartTime takes the median of the ready workers' start times, if any has one.
func learnStartTime(known time.Duration, fleet FleetState) time.Duration {
	var times []time.Duration
	for _, worker := range fleet.Workers {
		if worker.Phase == Ready && worker.StartTime > 0 {
			times = append(times, worker.StartTime)
		}
	}
	if len(times) == 0 {
		return known
	}
	slices.Sort(times)
	return times[len(times)/2]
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
