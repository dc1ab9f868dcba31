package inspect

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// waiting reads the lanes, whose jobs left the lists and so run first. To miss none on its way there, it reads them last.
func (w *walk) waiting(ctx context.Context, state *StateInfo) bool {
	inLanes, inLists := w.from.Score != "", w.from.part != ""
	if w.exhaustive {
		return (inLanes || w.lists(ctx)) && w.lanes(ctx, state)
	}
	return (inLists || w.lanes(ctx, state)) && w.lists(ctx)
}

// lanes walks the waiting jobs there or the held ones, which differ only in whether they have their permits.
func (w *walk) lanes(ctx context.Context, state *StateInfo) bool {
	after := w.resumeInLanes()
	size, layout, err := w.openLanes(ctx)
	if err != nil {
		return w.fail(err)
	}
	if size == 0 || state.State == Held && (layout == nil || len(layout.Rules) == 0) {
		return true
	}
	w.progress.Total += size
	for limit := firstScan; ; limit = scan.MaxMembers {
		read, more, err := w.queue.Lanes().Read(ctx, after, limit)
		if err != nil {
			return w.fail(err)
		}
		w.progress.Read += len(read)
		w.progress.Total = max(w.progress.Total, w.progress.Read)
		jobs := w.openAll(read, w.filter)
		if err := w.markHeld(ctx, layout, jobs); err != nil {
			return w.fail(err)
		}
		jobs = slices.DeleteFunc(jobs, func(job FoundJob) bool { return job.State != state.State })
		if wanted := w.yield(Matches{Jobs: jobs, Progress: w.progress}, nil); !wanted || !more {
			return wanted
		}
		after = read[len(read)-1].ID
	}
}

// resumeInLanes returns the id after which to read. A cursor in the lanes has a job's id for its Score.
func (w *walk) resumeInLanes() (after string) {
	id := w.from.Score
	w.from = Cursor{}
	if before := lane.JobAfter(id, -1); len(before) == len(id) && lane.IsJob(id) {
		return before
	}
	return ""
}

// openLanes counts their jobs. The layout is nil if there are none, or the settings do not say how they were sorted.
func (i *Inspector) openLanes(ctx context.Context) (size int, layout *lane.Layout, err error) {
	sizes, err := scan.Sizes(ctx, i.queue.Keyspace, i.queue.Lanes().Jobs())
	if err != nil || sizes[0] == 0 {
		return 0, nil, err
	}
	settings, err := i.Settings(ctx)
	if errors.Is(err, config.ErrNotUnderstood) {
		return sizes[0], nil, nil
	}
	if settings == nil {
		return sizes[0], nil, err
	}
	return sizes[0], lane.NewLayout(*settings, i.queue.Config), nil
}

// openAll returns those that match, as waiting jobs.
func (i *Inspector) openAll(read []lanes.Job, filter Filter) (jobs []FoundJob) {
	needle, fold := filter.needle()
	from := i.queue.Lanes().Jobs()
	for _, stored := range read {
		if fold && !containsFold(stored.Payload, needle) || !fold && !strings.Contains(stored.Payload, needle) {
			continue
		}
		job := i.open(from, stored.Payload, stored.List)
		job.At = Cursor{state: format.Waiting, Position: scan.Position{Score: stored.ID}}
		if filter.matches(&job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// markHeld changes the state of the jobs that a rule keeps back. The layout may be nil.
func (i *Inspector) markHeld(ctx context.Context, layout *lane.Layout, jobs []FoundJob) error {
	var limited []*FoundJob
	var ids []string
	var in []lane.Lane
	for n := 0; layout != nil && n < len(jobs); n++ {
		job := &jobs[n]
		if its := layout.LanesOf(job.List)(job.sorted()); its.Limited() {
			limited, ids, in = append(limited, job), append(ids, job.At.Score), append(in, its)
		}
	}
	if len(limited) == 0 {
		return nil
	}
	holds, err := i.queue.Lanes().Holds(ctx, layout, ids, in)
	for n, hold := range holds {
		if job := limited[n]; hold.Cause != "" {
			rule := &layout.Rules[slices.IndexFunc(layout.Rules, func(r lane.Rule) bool { return strings.HasPrefix(hold.Permit, r.ID) })]
			job.State, job.At.state = Held, Held
			job.Hold = &Hold{Key: ruleKey(rule, job), WaitsFor: hold.Cause, Until: hold.Until.UTC(), limit: rule.LimitRule}
		}
	}
	return err
}

// sorted is the job as it was sorted. One that cannot be read has no class and no keys.
func (j *FoundJob) sorted() *format.Job {
	if j.Unreadable {
		return &format.Job{}
	}
	return &j.Job
}

func inLanes(job *FoundJob) bool {
	return job.from.Kind == format.Hash && job.from.State == format.Waiting
}
