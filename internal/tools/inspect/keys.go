package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/scan"
)

const (
	// busiestKeys are listed for fairness, and as many for the rules.
	busiestKeys = 10
	// Every job is read up to these bounds. Past them, a sample is.
	censusJobs, censusBytes = 2000, 4 << 20
	// minSampled keeps out the keys that are in a sample by chance.
	minSampled = 3
)

// BusyKey is a key that has jobs waiting or held.
type BusyKey struct {
	Key
	// Jobs includes Held. Under a rule, Held counts only the jobs that this rule keeps back.
	Jobs Count `json:"jobs"`
	Held Count `json:"held"`
	// Hold is that of the oldest such job that was read. It is nil for fairness.
	Hold *Hold `json:"hold,omitempty"`
}

// BusiestKeys returns the keys with the most jobs under fairness, and then under the rules,
// at a cost that does not grow with the number of jobs.
func (i *Inspector) BusiestKeys(ctx context.Context) ([]BusyKey, error) {
	size, layout, err := i.openLanes(ctx)
	if layout == nil {
		return nil, err
	}
	read, exact, err := i.surveyLanes(ctx, size)
	if err != nil {
		return nil, err
	}
	jobs := i.openAll(read, Filter{})
	for chunk := range slices.Chunk(jobs, scan.MaxMembers) {
		if err := i.markHeld(ctx, layout, chunk); err != nil {
			return nil, err
		}
	}
	fair, limited := tallyKeys(layout, jobs)
	busiest := append(fair.busiest(), limited.busiest()...)
	if exact {
		return busiest, nil
	}
	busiest = slices.DeleteFunc(busiest, func(key BusyKey) bool { return key.Jobs.Jobs < minSampled })
	scale := float64(size) / float64(max(1, len(jobs)))
	for n := range busiest {
		key := &busiest[n]
		key.Jobs, key.Held = estimate(float64(key.Jobs.Jobs)*scale), estimate(float64(key.Held.Jobs)*scale)
	}
	return busiest, nil
}

// surveyLanes returns jobs oldest first.
func (i *Inspector) surveyLanes(ctx context.Context, size int) (jobs []lanes.Job, exact bool, err error) {
	for after, bytes := "", 0; size <= censusJobs && len(jobs) <= censusJobs && bytes < censusBytes; after = jobs[len(jobs)-1].ID {
		read, more, err := i.queue.Lanes().Read(ctx, after, scan.MaxMembers)
		jobs = append(jobs, read...)
		if err != nil || !more {
			return jobs, true, err
		}
		for _, job := range read {
			bytes += len(job.Payload)
		}
	}
	jobs, err = i.queue.Lanes().Survey(ctx, scan.MaxMembers)
	slices.SortFunc(jobs, func(a, b lanes.Job) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(jobs), false, err
}

// keyTally is by digest, since clipped keys may look alike.
type keyTally map[string]*BusyKey

func tallyKeys(layout *lane.Layout, jobs []FoundJob) (fair, limited keyTally) {
	fair, limited = keyTally{}, keyTally{}
	for n := range jobs {
		job := &jobs[n]
		if layout.Fair() {
			value := layout.FairKeyOf(job.sorted())
			fair.add(lane.Digest(value), Key{Path: layout.FairPath, Value: excerpt(value)}, job.Hold != nil)
		}
		for r := range layout.Rules {
			if rule := &layout.Rules[r]; rule.Matches(job.sorted()) {
				held := job.Hold != nil && job.Hold.Rule == rule.Number
				if key := limited.add(rule.Permit(job.sorted()), ruleKey(rule, job), held); held && key.Hold == nil {
					key.Hold = job.Hold
				}
			}
		}
	}
	return fair, limited
}

func (t keyTally) add(digest string, key Key, held bool) *BusyKey {
	if t[digest] == nil {
		t[digest] = &BusyKey{Key: key}
	}
	t[digest].Jobs.Jobs++
	if held {
		t[digest].Held.Jobs++
	}
	return t[digest]
}

func (t keyTally) busiest() (keys []BusyKey) {
	for _, key := range slices.SortedFunc(maps.Values(t), func(a, b *BusyKey) int {
		return cmp.Or(b.Jobs.Jobs-a.Jobs.Jobs, b.Held.Jobs-a.Held.Jobs, a.Rule-b.Rule, cmp.Compare(a.Value, b.Value))
	})[:min(len(t), busiestKeys)] {
		keys = append(keys, *key)
	}
	return keys
}
