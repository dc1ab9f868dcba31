package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// Count is a number of jobs.
type Count struct {
	Jobs int `json:"jobs"`
	// Estimated means that the collection is large, and Jobs comes from a sample of it.
	Estimated bool `json:"estimated,omitempty"`
}

// String marks an estimate with a tilde.
func (c Count) String() string {
	if c.Estimated {
		return "~" + humanize.Comma(int64(c.Jobs))
	}
	return humanize.Comma(int64(c.Jobs))
}

// Counts are the Queue's jobs in the shared collections.
type Counts struct {
	Scheduled, Retrying, Dead Count
	// Finished are those that are kept.
	Finished Count
}

// Counts counts the Queue's scheduled, retrying, dead and finished jobs, at a cost that does not grow with their number.
func (i *Inspector) Counts(ctx context.Context) (Counts, error) {
	var counts Counts
	group, ctx := errgroup.WithContext(ctx)
	for _, state := range stateTable {
		if state.inCounts == nil || state.State == Finished {
			continue
		}
		group.Go(func() (err error) {
			*state.inCounts(&counts), err = i.count(ctx, &state)
			return err
		})
	}
	group.Go(func() error {
		extent, err := i.queue.FinishedExtent(ctx)
		counts.Finished.Jobs = extent.Jobs()
		return err
	})
	err := group.Wait()
	return counts, err
}

func (i *Inspector) count(ctx context.Context, state *StateInfo) (Count, error) {
	sets, err := i.sets(ctx, state.State)
	if err != nil {
		return Count{}, err
	}
	var collections []format.Collection
	for _, set := range sets {
		if !set.Buckets {
			collections = append(collections, set.Collection)
		}
	}
	jobs, exact, err := i.share(ctx, collections...)
	if index := slices.IndexFunc(sets, func(s set) bool { return s.Buckets }); index >= 0 && err == nil {
		var delayed float64
		var delayedExact bool
		delayed, delayedExact, err = i.delayed(ctx, sets[index].Collection)
		jobs, exact = jobs+delayed, exact && delayedExact
	}
	if exact {
		return Count{Jobs: int(jobs)}, err
	}
	return estimate(jobs), err
}

// estimate rounds, since a sample is good for two digits at best.
func estimate(jobs float64) Count {
	unit := math.Pow(10, max(0, math.Floor(math.Log10(jobs))-1))
	return Count{Jobs: int(math.Round(jobs/unit) * unit), Estimated: true}
}

// share returns how many of the collections' members are the Queue's.
func (i *Inspector) share(ctx context.Context, collections ...format.Collection) (jobs float64, exact bool, err error) {
	if i.queue.Config.ServesAll() {
		sizes, err := scan.Sizes(ctx, i.queue.Keyspace, collections...)
		for _, size := range sizes {
			jobs += float64(size)
		}
		return jobs, true, err
	}
	survey, err := scan.ReadSurvey(ctx, i.queue.Keyspace, collections, func(member string) {
		if job := i.open(collections[0], member, ""); job.State == collections[0].State && i.shows(&job) {
			jobs++
		}
	})
	if survey.Complete {
		return jobs, true, err
	}
	return jobs * float64(survey.Size) / float64(max(1, survey.Read)), false, err
}

// delayed is share for the buckets of delayed jobs, which may themselves be too many to read.
func (i *Inspector) delayed(ctx context.Context, index format.Collection) (jobs float64, exact bool, err error) {
	var buckets []format.Collection
	seconds, err := scan.ReadSurvey(ctx, i.queue.Keyspace, []format.Collection{index}, func(second string) {
		buckets = append(buckets, i.keys.Bucket(second))
	})
	if err != nil || len(buckets) == 0 {
		return 0, true, err
	}
	jobs, exact, err = i.share(ctx, buckets...)
	if seconds.Complete {
		return jobs, exact, err
	}
	return jobs * float64(seconds.Size) / float64(len(buckets)), false, err
}
