package upkeep

import (
	"context"
	"errors"
	"slices"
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
)

// promoter moves due jobs to their lists, one batch from each source in turn.
type promoter struct {
	space   *store.Keyspace
	sources []source
	metrics *Metrics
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

// batch is what one read of a source gave.
type batch struct {
	source source
	from   format.Collection
	now    time.Time
}

func (p *promoter) step(ctx context.Context) (time.Duration, error) {
	next := time.Now().Add(promoteEvery)
	var failed error
	for _, source := range p.sources {
		wait, err := p.promote(ctx, source)
		if wait < time.Until(next) {
			next = time.Now().Add(wait)
		}
		failed = errors.Join(failed, err)
	}
	return time.Until(next), failed
}

// promote moves a batch from the source, and returns how long to wait before the next.
func (p *promoter) promote(ctx context.Context, source source) (time.Duration, error) {
	from, due, readErr := source.read(ctx)
	if len(due.Members) == 0 {
		if readErr != nil || due.Earliest.IsZero() {
			return promoteEvery, readErr
		}
		return due.Earliest.Sub(due.Now), nil
	}

	b := batch{source, from, due.Now}
	var sum results
	err := p.move(ctx, b, byList(p.open(due)), &sum)
	// A group moves whole or not at all. If a rival took one of its jobs, the rest go singly.
	if rest := sum.gone; err == nil && len(rest) > 0 {
		err = p.move(ctx, b, slices.Collect(slices.Chunk(rest, 1)), &sum)
	}
	if err == nil && len(sum.blocked) > 0 {
		err = source.postpone(ctx, sum.blocked, due.Now.Add(blockedFor))
	}
	if sum.moved > 0 {
		p.metrics.promoted.Add(float64(sum.moved))
		p.metrics.lateness.Observe(due.Now.Sub(due.Earliest).Seconds())
	}
	if err != nil {
		return promoteEvery, err
	}
	return 0, errors.Join(readErr, sum.refusal)
}

func (p *promoter) open(due store.Due) []dueJob {
	jobs := make([]dueJob, len(due.Members))
	var parsed format.Job
	for i, member := range due.Members {
		parsed = format.Job{Payload: member}
		job := dueJob{index: i, member: member, payload: member, unreadable: p.space.Format.Parse(&parsed, "")}
		if job.unreadable == nil {
			job.payload, job.list = p.space.Format.Stamp(member, due.Now), format.ListOf(member)
		}
		jobs[i] = job
	}
	return jobs
}

// byList groups the jobs of each list, in order. An unreadable job is a group of its own.
func byList(jobs []dueJob) [][]dueJob {
	var groups [][]dueJob
	places := map[string]int{}
	for i, job := range jobs {
		place, found := places[job.list]
		if found && job.unreadable == nil {
			groups[place] = append(groups[place], job)
			continue
		}
		places[job.list] = len(groups)
		groups = append(groups, slices.Clip(jobs[i:i+1]))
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
func (p *promoter) move(ctx context.Context, b batch, groups [][]dueJob, sum *results) error {
	moves := make([]store.Move, len(groups))
	for i, group := range groups {
		moves[i] = p.plan(b, group)
	}
	moved, refusal, err := p.space.Move(ctx, b.from, moves)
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
func (p *promoter) plan(b batch, group []dueJob) store.Move {
	move := store.Move{Members: make([]string, len(group)), Indexes: make([]int, len(group))}
	payloads := make([]string, len(group))
	var unindex []format.Write
	for i, job := range group {
		move.Members[i], move.Indexes[i], payloads[i] = job.member, job.index, job.payload
		unindex = append(unindex, b.source.unindex(job.member)...)
	}
	if first := group[0]; first.unreadable == nil {
		move.Store = p.space.Keys.Push(first.list, payloads...)
	} else {
		move.Change = outcome.OfUnreadable(&format.Job{Payload: first.member}, first.unreadable, format.Process{}, b.now).Change(p.space.Format)
	}
	move.Store = append(move.Store, unindex...)
	return move
}
