package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// shownClasses are listed, and the rest are put together.
const shownClasses = 15

// Classes says what fills a Queue: the jobs that wait now, and the attempts since some time.
type Classes struct {
	Since time.Time `json:"since"`
	// Heaviest are in order of their largest share of the waiting jobs, the attempts, the failures or the time.
	Heaviest []Class `json:"heaviest"`
	// Other is nil if they leave nothing out.
	Other *Class `json:"other,omitempty"`
}

// Class is a row of Classes. Its Name comes from anyone who can enqueue.
type Class struct {
	Name string `json:"name,omitempty"`
	// Waiting includes held jobs. OldestAt is when the oldest of those that were read was enqueued.
	Waiting  Count     `json:"waiting"`
	OldestAt time.Time `json:"oldestAt,omitzero"`

	Attempts int `json:"attempts"`
	Failures int `json:"failures"`
	// Seconds is the time used, and TimeShare its part of all classes'.
	Seconds   float64 `json:"seconds"`
	TimeShare float64 `json:"timeShare"`
	// P95Seconds is about the time within which 95% of the successes ended, or zero.
	P95Seconds float64 `json:"p95Seconds,omitempty"`
	// AtLeast means that some of its attempts may be under Other.
	AtLeast bool `json:"atLeast,omitempty"`

	use    format.Use
	weight float64
}

// FailureShare is the part of the attempts that failed.
func (c Class) FailureShare() float64 { return share(c.Failures, c.Attempts) }

// Time is Seconds as a duration.
func (c Class) Time() time.Duration { return c.use.Took }

// P95 is P95Seconds as a duration.
func (c Class) P95() time.Duration { return time.Duration(c.P95Seconds * float64(time.Second)) }

func share[N ~int | ~int64](part, whole N) float64 { return float64(part) / float64(max(whole, 1)) }

func (c *Class) setUse(use, all format.Use) {
	c.use, c.Attempts, c.Failures, c.Seconds, c.TimeShare = use, use.Attempts, use.Failures, use.Took.Seconds(), share(use.Took, all.Took)
	c.weight = max(c.weight, c.TimeShare, share(use.Attempts, all.Attempts), share(use.Failures, all.Failures))
}

// Classes reads them for a span before now, at a cost that grows with neither the jobs nor the classes.
func (i *Inspector) Classes(ctx context.Context, span time.Duration, now time.Time) (Classes, error) {
	ran, since, err := sampling.ReadClasses(ctx, i.queue, span, now)
	if err != nil {
		return Classes{}, err
	}
	byName, waiting, err := i.waitingClasses(ctx, now)
	if err != nil {
		return Classes{}, err
	}
	for name, counted := range ran.Classes() {
		name = excerpt(name)
		class := byName[name]
		class.Name, class.P95Seconds, class.AtLeast = name, counted.P95().Seconds(), !counted.Exact()
		class.setUse(counted.Use, ran.Use)
		byName[name] = class
	}
	sorted := slices.SortedFunc(maps.Values(byName), func(a, b Class) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.Name, b.Name)) })
	classes := Classes{Since: since.UTC(), Heaviest: append([]Class{}, sorted[:min(len(sorted), shownClasses)]...)}

	other, rest := Class{Waiting: waiting}, ran.Use
	for n := range classes.Heaviest {
		class := &classes.Heaviest[n]
		other.Waiting.Jobs -= class.Waiting.Jobs
		class.Waiting = class.Waiting.rounded()
		rest = rest.Plus(format.Use{Attempts: -class.Attempts, Failures: -class.Failures, Took: -class.Time()})
	}
	other.Waiting = other.Waiting.rounded()
	other.setUse(rest, ran.Use)
	if other.Attempts > 0 || other.Waiting.Jobs > 0 {
		classes.Other = &other
	}
	return classes, nil
}

// rounded keeps of an estimate only the digits that a sample is good for.
func (c Count) rounded() Count {
	switch {
	case c.Jobs <= 0:
		return Count{}
	case c.Estimated:
		return estimate(float64(c.Jobs))
	default:
		return c
	}
}

// classSample is the jobs that were read of one place where they wait.
type classSample struct {
	jobs   map[string]int
	oldest map[string]time.Time
	read   int
}

func (s *classSample) add(job FoundJob, now time.Time) {
	if s.jobs == nil {
		s.jobs, s.oldest = map[string]int{}, map[string]time.Time{}
	}
	name := excerpt(job.Class)
	s.read++
	s.jobs[name]++
	if at := job.EnqueuedAt; at.Unix() > 0 && at.Before(cmp.Or(s.oldest[name], now)) {
		s.oldest[name] = at
	}
}

// addTo scales the sample up to size jobs.
func (s *classSample) addTo(classes map[string]Class, size int, exact bool) {
	for name, jobs := range s.jobs {
		if name == "" || !exact && jobs < minSampled {
			continue
		}
		if !exact {
			jobs = jobs * size / s.read
		}
		class := classes[name]
		class.Name, class.Waiting = name, Count{class.Waiting.Jobs + jobs, class.Waiting.Estimated || !exact}
		if at := s.oldest[name]; class.OldestAt.IsZero() || !at.IsZero() && at.Before(class.OldestAt) {
			class.OldestAt = at.UTC()
		}
		classes[name] = class
	}
}

// waitingClasses reads the lists and the lanes, or a sample of large ones.
func (i *Inspector) waitingClasses(ctx context.Context, now time.Time) (classes map[string]Class, all Count, err error) {
	names, err := i.queue.Lists(ctx)
	if err != nil {
		return nil, all, err
	}
	lists := make([]format.Collection, len(names))
	for n, list := range names {
		lists[n] = i.keys.List(list.Name)
	}
	var inLists, inLanes classSample
	survey, err := scan.ReadSurvey(ctx, i.queue.Keyspace, lists, func(member string) { inLists.add(i.open(lists[0], member, ""), now) })
	if err != nil {
		return nil, all, err
	}
	classes, all = map[string]Class{}, Count{survey.Size, !survey.Complete}
	inLists.addTo(classes, survey.Size, survey.Complete)

	size, _, err := i.openLanes(ctx)
	if err != nil {
		return nil, all, err
	}
	if size > 0 {
		read, exact, err := i.surveyLanes(ctx, size)
		if err != nil {
			return nil, all, err
		}
		for _, job := range i.openAll(read, Filter{}) {
			inLanes.add(job, now)
		}
		inLanes.addTo(classes, size, exact)
		all = Count{all.Jobs + size, all.Estimated || !exact}
	}
	for name, class := range classes {
		class.weight = share(class.Waiting.Jobs, all.Jobs)
		classes[name] = class
	}
	return classes, all, nil
}
