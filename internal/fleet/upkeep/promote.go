package upkeep

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// promoteEvery bounds how late a job can be that somebody adds just before it is due.
	promoteEvery = 100 * time.Millisecond
	// blockedFor is how long a job whose list refuses it stands back for the others.
	blockedFor = 5 * time.Second
	// maxRun full batches are moved from one source before the next has its turn.
	maxRun = 8
)

// promoter moves due jobs to their lists, a few batches from each source in turn.
type promoter struct {
	space *store.Keyspace
	// ownOnly leaves the stock sources to the stock servers.
	ownOnly bool
	metrics *Metrics
}

func (p *promoter) leaves(source format.Source) bool { return p.ownOnly && source.Stock }

// hasWork reports whether the format has any source that is not left to others.
func (p *promoter) hasWork() bool {
	return len(slices.DeleteFunc(p.space.Keys.Sources([]string{format.DefaultList}), p.leaves)) > 0
}

// dueJob is a member of a batch.
type dueJob struct {
	index  int
	member string
	// payload is the job as it will be in its list.
	payload, list string
	// unreadable, if set, is why it goes to the dead set instead.
	unreadable error
}

// origin says where and when some jobs were read.
type origin struct {
	source source
	from   format.Collection
	now    time.Time
}

func (p *promoter) step(ctx context.Context) (time.Duration, error) {
	return p.stepWithin(ctx, promoteEvery)
}

// stepWithin is a step after which the pause is at most the longest given.
func (p *promoter) stepWithin(ctx context.Context, longest time.Duration) (time.Duration, error) {
	next := time.Now().Add(longest)
	sources, failed := p.space.Sources(ctx)
	if failed == nil {
		sources, failed = p.space.WorthReading(ctx, slices.DeleteFunc(sources, p.leaves))
	}
	for _, source := range sources {
		wait, err := p.promote(ctx, readerOf(p.space, source))
		if wait < time.Until(next) {
			next = time.Now().Add(wait)
		}
		failed = errors.Join(failed, err)
	}
	return time.Until(next), failed
}

// promote moves some batches from the source, and returns how long to wait before the next.
func (p *promoter) promote(ctx context.Context, source source) (time.Duration, error) {
	from, due, readErr := source.read(ctx)
	if len(due.Members) == 0 {
		if readErr != nil || due.Earliest.IsZero() {
			return restEvery, readErr
		}
		return due.Earliest.Sub(due.Now), nil
	}

	o := origin{source, from, due.Now}
	for run, members := 1, due.Members; len(members) > 0; run++ {
		// Redis reads the next batch while this one is parsed.
		var next []string
		var reading sync.WaitGroup
		if len(members) == maxPromoted && run < maxRun {
			reading.Go(func() { next, _ = source.readAfter(ctx, maxPromoted) }) // The next step meets a lasting error.
		}
		jobs := p.open(o, members)
		reading.Wait()

		sum, err := p.moveAll(ctx, o, jobs)
		if sum.moved > 0 {
			p.metrics.promoted.Add(float64(sum.moved))
			p.metrics.lateness.Observe(due.Now.Sub(due.Earliest).Seconds())
		}
		if err != nil {
			return promoteEvery, err
		}
		// Unless the whole batch has moved, what was read after it may not be next.
		if sum.moved < len(members) {
			return 0, errors.Join(readErr, sum.refusal)
		}
		members = next
	}
	return 0, readErr
}

func (p *promoter) open(o origin, members []string) []dueJob {
	jobs := make([]dueJob, len(members))
	var parsed format.Job
	for i, member := range members {
		parsed = format.Job{Payload: member}
		job := dueJob{index: i, member: member, payload: member, unreadable: p.space.Format.Parse(&parsed, "")}
		if job.unreadable == nil {
			job.payload, job.list = p.space.Format.Stamp(o.source.release(member), o.now), o.from.ListOf(member)
		}
		jobs[i] = job
	}
	return jobs
}

// moveAll moves each job to its list, or else out of the others' way.
func (p *promoter) moveAll(ctx context.Context, o origin, jobs []dueJob) (sum results, err error) {
	err = p.move(ctx, o, byList(jobs), &sum)
	// A group moves whole or not at all. If a rival took one of its jobs, the rest go singly.
	if err == nil && len(sum.gone) > 0 {
		err = p.move(ctx, o, slices.Collect(slices.Chunk(sum.gone, 1)), &sum)
	}
	if err == nil && len(sum.blocked) > 0 {
		err = o.source.postpone(ctx, sum.blocked, o.now.Add(blockedFor))
	}
	return sum, err
}

// byList groups the jobs of each list, in order. An unreadable job, which has no list, is a group of its own.
func byList(jobs []dueJob) [][]dueJob {
	slices.SortStableFunc(jobs, func(a, b dueJob) int { return strings.Compare(a.list, b.list) })
	var groups [][]dueJob
	first := 0
	for i, job := range jobs {
		if i+1 == len(jobs) || jobs[i+1].list != job.list || job.unreadable != nil {
			groups, first = append(groups, jobs[first:i+1]), i+1
		}
	}
	return groups
}

// results add up what became of a batch's jobs.
type results struct {
	moved         int
	gone, blocked []dueJob
	// refusal is why jobs were blocked.
	refusal error
}

// move makes one call for all the groups, and adds what became of them to sum.
func (p *promoter) move(ctx context.Context, o origin, groups [][]dueJob, sum *results) error {
	moves := make([]store.Move, len(groups))
	for i, group := range groups {
		moves[i] = p.plan(o, group)
	}
	moved, refusal, err := p.space.Move(ctx, o.from, moves)
	sum.refusal = errors.Join(sum.refusal, refusal)
	for i, result := range moved {
		switch result {
		case store.Done:
			sum.moved += len(groups[i])
		case store.Gone:
			sum.gone = append(sum.gone, groups[i]...)
		case store.Blocked:
			sum.blocked = append(sum.blocked, groups[i]...)
		}
	}
	return err
}

// plan sends a group to its list, or to the dead set if it is an unreadable job.
func (p *promoter) plan(o origin, group []dueJob) store.Move {
	move := store.Move{Members: make([]string, len(group)), Indexes: make([]int, len(group))}
	payloads := make([]string, len(group))
	var unindex []format.Write
	for i, job := range group {
		move.Members[i], move.Indexes[i], payloads[i] = job.member, job.index, job.payload
		unindex = append(unindex, o.source.unindex(job.member)...)
	}
	if first := group[0]; first.unreadable == nil {
		move.Store = p.space.Keys.Push(first.list, payloads...)
	} else {
		move.Change = outcome.OfUnreadable(&format.Job{Payload: first.member, List: o.from.List}, first.unreadable, format.Process{}, o.now).Change(p.space.Format)
	}
	move.Store = append(move.Store, unindex...)
	return move
}
