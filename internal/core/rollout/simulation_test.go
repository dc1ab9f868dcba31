package rollout

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var firstSeed = flag.Uint64("seed", 1, "the first of the simulations' seeds")

const (
	simulations = 1000
	trial       = 30 * time.Second
	step        = 20 * time.Millisecond
)

// world is one Queue in a trial. Its first class has a tenth of the traffic.
type world struct {
	*rand.Rand
	jobsPerSecond  float64
	oldPods, slots int
	classes        []string
	// failing is each class's steady share of failures, under either revision.
	failing []float64
	// A job takes jobTime on average, and failTime if it fails.
	jobTime, failTime time.Duration
	backlog           int
	// broken is how many classes the new revision always fails.
	broken int
	// From diesAt until backAt, the first dependent classes fail under both.
	diesAt, backAt time.Duration
	dependent      int
	// totalsOnly means that the old revision counts nothing by class.
	totalsOnly bool
}

// newWorld has 20 jobs a second. In half of them the old pods are full, and in the others they have room.
func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), jobsPerSecond: 20}
	w.oldPods, w.slots = 1+w.IntN(10), []int{1, 5, 10}[w.IntN(3)]
	w.jobTime = time.Duration(float64(w.oldPods*w.slots) / w.jobsPerSecond * float64(time.Second))
	if w.IntN(2) == 0 {
		w.backlog = 3000
	} else {
		w.jobTime = time.Duration(float64(w.jobTime) * (0.05 + 0.7*w.Float64()))
	}
	w.failTime = []time.Duration{step, w.jobTime}[w.IntN(2)]
	steady, alike := 0.3*w.Float64(), w.IntN(2) == 0
	for i := range 2 + w.IntN(19) {
		w.classes, w.failing = append(w.classes, fmt.Sprint("Job", i)), append(w.failing, steady)
		if !alike {
			w.failing[i] = 0.3 * w.Float64()
		}
	}
	return w
}

type running struct {
	Run
	started, ends time.Duration
}

// simulation is a world's state. The pod on trial has the real Throttle.
type simulation struct {
	*world
	now      time.Duration
	waiting  []int
	running  []running
	onNew    int
	throttle Throttle
	outcomes Outcomes
	total    Pair
}

type result struct {
	Decision
	took      time.Duration
	newFailed int
}

func (w *world) run() result {
	s := &simulation{world: w, outcomes: Outcomes{Runs: map[Run]int{}}}
	s.enqueue(w.backlog)
	var earlier Outcomes
	// The old pods are already at work when the trial begins.
	s.now = -trial / 3
	for nextJob := s.now; ; s.now += step {
		for ; nextJob <= s.now; nextJob += time.Duration(w.ExpFloat64() / w.jobsPerSecond * float64(time.Second)) {
			s.enqueue(1)
		}
		s.finishJobs()
		s.startJobs()
		if s.now < 0 || s.now%time.Second != 0 {
			continue
		}
		s.outcomes.Totals = append(s.outcomes.Totals, s.total)
		decision := Decide(Input{Trial: trial, Elapsed: s.now, Earlier: earlier, Latest: s.outcomes})
		if decision.Verdict != Continue {
			return result{decision, s.now, s.total.New.Failed}
		}
		earlier = Outcomes{Runs: maps.Clone(s.outcomes.Runs), Totals: s.outcomes.Totals}
	}
}

func (s *simulation) clock() time.Time { return time.Unix(1e9, 0).Add(s.now) }

func (s *simulation) enqueue(jobs int) {
	for range jobs {
		class := 0
		if s.Float64() >= 0.1 {
			class = 1 + s.IntN(len(s.classes)-1)
		}
		s.waiting = append(s.waiting, class)
	}
}

// startJobs gives a job to either revision alike, if both have room.
func (s *simulation) startJobs() {
	for len(s.waiting) > 0 {
		class := s.waiting[0]
		oldHasRoom, newHasRoom := len(s.running)-s.onNew < s.oldPods*s.slots, s.now >= 0 && s.onNew < min(s.slots, s.throttle.Slots(s.clock()))
		onNew := newHasRoom && (!oldHasRoom || s.IntN(2) == 0) && s.throttle.Admit(s.classes[class], false, s.clock())
		if !onNew && !oldHasRoom {
			return
		}
		job := running{Run: Run{New: onNew, Period: PeriodOf(s.clock(), trial), Class: s.classes[class]}}
		took := s.jobTime
		if s.Float64() < s.failing[class] || onNew && class < s.broken || class < s.dependent && s.diesAt <= s.now && s.now < s.backAt {
			job.Error, took = "Boom", s.failTime
		}
		job.started, job.ends = s.now, s.now+time.Duration(s.ExpFloat64()*float64(took))
		place, _ := slices.BinarySearchFunc(s.running, job, func(a, b running) int { return cmp.Compare(a.ends, b.ends) })
		s.waiting, s.running = s.waiting[1:], slices.Insert(s.running, place, job)
		if onNew {
			s.onNew++
		}
	}
}

func (s *simulation) finishJobs() {
	for ; len(s.running) > 0 && s.running[0].ends <= s.now; s.running = s.running[1:] {
		job := s.running[0]
		count := Count{Ran: 1, Failed: min(len(job.Error), 1)}
		if job.started >= 0 && (job.New || !s.totalsOnly) {
			s.outcomes.Runs[job.Run]++
		}
		if !job.New {
			s.total.Old = s.total.Old.Plus(count)
			continue
		}
		s.onNew, s.total.New = s.onNew-1, s.total.New.Plus(count)
		if job.Error == "" {
			s.throttle.Succeeded(job.Class, s.slots)
		} else {
			s.throttle.Failed(job.Class, s.clock())
		}
	}
}

// simulate returns the share of so many worlds whose release is halted, and the most runs that one failed.
func simulate(t *testing.T, worlds int, adjust func(*world)) (halted float64, mostFailed int) {
	t.Helper()
	halts, prolonged := 0, 0
	for i := range worlds {
		w := newWorld(*firstSeed + uint64(i))
		adjust(w)
		end := w.run()
		mostFailed = max(mostFailed, end.newFailed)
		if end.Verdict == Halt {
			halts++
		}
		if end.took > trial {
			prolonged++
		}
	}
	t.Logf("of %d trials, %d were halted and %d ran past their length; the most runs failed was %d", worlds, halts, prolonged, mostFailed)
	return float64(halts) / float64(worlds), mostFailed
}

// anyRate is from one job in ten seconds to 50 a second.
func anyRate(w *world) {
	faster := 0.005 * math.Pow(500, w.Float64())
	w.jobsPerSecond *= faster
	w.jobTime, w.failTime = time.Duration(float64(w.jobTime)/faster), max(step, time.Duration(float64(w.failTime)/faster))
	w.totalsOnly = w.IntN(4) == 0
}

func TestGoodReleasesWithSteadyFailuresPass(t *testing.T) {
	halted, _ := simulate(t, simulations, anyRate)
	assert.Less(t, halted, 0.01)
}

func TestGoodReleasesPassThoughADependencyDies(t *testing.T) {
	halted, _ := simulate(t, simulations, func(w *world) {
		anyRate(w)
		w.diesAt, w.dependent = time.Duration(w.Int64N(int64(trial))), []int{1, len(w.classes)}[w.IntN(2)]
		w.backAt = w.diesAt + []time.Duration{3 * time.Second, time.Hour}[w.IntN(2)]
	})
	assert.Less(t, halted, 0.01)
}

func TestAReleaseThatBreaksATenthOfTheJobsIsHalted(t *testing.T) {
	halted, _ := simulate(t, simulations, func(w *world) { w.broken = 1 })
	assert.GreaterOrEqual(t, halted, 0.95)
}

func TestAReleaseThatFailsEverythingIsHaltedWithinAFewRuns(t *testing.T) {
	halted, mostFailed := simulate(t, simulations/5, func(w *world) { w.broken, w.totalsOnly = len(w.classes), w.IntN(2) == 0 })
	assert.GreaterOrEqual(t, halted, 0.99)
	assert.LessOrEqual(t, mostFailed, 25)
}
