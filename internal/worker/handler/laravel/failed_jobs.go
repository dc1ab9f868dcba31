package laravel

import (
	"context"
	"errors"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/store"
)

// The app's store of failed jobs is the truth, and nothing tells Drover when queue:retry, queue:forget,
// queue:flush or queue:prune-failed changes it. So one of a Queue's workers keeps comparing the dead set with it.
const (
	compareEvery = 3 * time.Second
	// restFactor times as long as a comparison took passes before the next, so that a large dead set is no load.
	restFactor = 50
	// comparePage is how many rows one request looks up, for which a slot's next job has to wait.
	comparePage = 100
	// settleTime lets a new row reach a database's replicas.
	settleTime = 2 * time.Second
	// borrowTime is how long a busy slot is waited for before the next is tried.
	borrowTime = 100 * time.Millisecond
)

var errNoLookup = errors.New("the app's store of failed jobs cannot be read")

func (r *Runner) followFailedJobs(ctx context.Context) {
	duty, holder := "failed-jobs:"+r.queue.Name, format.NewID()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), borrowTime)
		defer cancel()
		_, _ = r.store.Claim(ctx, duty, holder, 0, false) // It lapses too.
	}()
	var latest map[string]time.Time
	for rest, insist := compareEvery, false; ; {
		if mine, _ := r.store.Claim(ctx, duty, holder, 2*rest, insist); mine { // Without Redis there is nothing to compare.
			c := comparison{Runner: r, before: latest, latest: map[string]time.Time{}}
			if err := c.run(ctx); err != nil && ctx.Err() == nil {
				r.log.Debug("the dead set was not compared with the app's failed jobs", "error", err)
			}
			latest, rest = c.latest, max(compareEvery, restFactor*c.worked)
		}
		select {
		case <-ctx.Done():
			return
		case <-r.rowAdded:
			insist = true
		case <-time.After(rest):
			insist = false
		}
	}
}

// comparison is one walk through the dead set.
type comparison struct {
	*Runner
	// latest has the time of each row's newest copy, and before what the last walk found.
	// A job that was retried and has died again has a new row with the id of the old one.
	latest, before map[string]time.Time
	worked         time.Duration
}

func (c *comparison) run(ctx context.Context) error {
	dead := c.format.Keys().Dead
	for skip := 0; ; {
		began := time.Now()
		page, err := c.store.ReadDue(ctx, dead.Key, skip, comparePage)
		c.worked += time.Since(began)
		if err != nil || len(page.Members) == 0 {
			return err
		}
		moves, dropped, err := c.plan(ctx, page)
		if err == nil && len(moves) > 0 {
			_, _, err = c.store.Move(ctx, dead, moves)
		}
		if err != nil {
			return err
		}
		skip += len(page.Members) - dropped
	}
}

// plan drops the copies whose row has gone, and gives a cancelled job the row that its later hooks have made.
func (c *comparison) plan(ctx context.Context, page store.Due) (moves []store.Move, dropped int, err error) {
	dead := c.format.Keys().Dead
	var copies []format.Entry
	var lookups []lookup
	for _, member := range page.Members {
		entry, err := c.format.Open(dead, member, "")
		row := entry.Row()
		if err != nil || !c.queue.Serves(entry.List) || row == "" && entry.Failure.Class != retry.ClassCancelled {
			continue
		}
		c.latest[row] = entry.FailedAt
		copies, lookups = append(copies, entry), append(lookups, lookup{Row: row, UUID: entry.ID})
	}
	if len(copies) == 0 {
		return nil, 0, nil
	}
	found, err := c.lookUp(ctx, lookups)
	if err != nil {
		return nil, 0, err
	}
	for i, entry := range copies {
		move := store.Move{Members: []string{entry.Member}}
		switch row := lookups[i].Row; {
		case row == "" && found[i] != "":
			move.Change = outcome.Change{Store: []format.Write{dead.Add(entry.FailedAt, entry.WithRow(found[i]))}}
			moves = append(moves, move)
		case row == "":
		case entry.FailedAt.Before(c.before[row]), found[i] == "" && page.Now.Sub(entry.FailedAt) > settleTime:
			moves, dropped = append(moves, move), dropped+1
		}
	}
	return moves, dropped, nil
}

// lookUp borrows a process between two of its jobs, and returns the id of each row that exists.
func (c *comparison) lookUp(ctx context.Context, lookups []lookup) ([]string, error) {
	for i := 0; ctx.Err() == nil; i++ {
		s := &c.slots[i%len(c.slots)]
		waiting, cancel := context.WithTimeout(ctx, borrowTime)
		err := s.take(waiting)
		cancel()
		if err != nil {
			continue
		}
		began := time.Now()
		answer, err := s.ask(ctx, request{Do: doFindRows, Lookups: lookups}, eventRows)
		c.worked += time.Since(began)
		s.release()
		if err == nil && len(answer.Rows) != len(lookups) {
			err = errNoLookup
		}
		return answer.Rows, err
	}
	return nil, ctx.Err()
}
