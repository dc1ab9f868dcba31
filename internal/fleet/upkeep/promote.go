package upkeep

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// lookEvery bounds how late a job can be that somebody adds just before it is due.
	lookEvery = 100 * time.Millisecond
	// blockedFor is how long a job whose list refuses it stands back for the others.
	blockedFor = 5 * time.Second
	// maxBuckets due buckets are visited in a step, so that a broken one blocks no other.
	maxBuckets = 16
)

// promoter moves due jobs to their lists, one batch from each source in turn.
type promoter struct {
	space *store.Keyspace
	keys  *format.Keys
	opts  Options

	sets       []format.Collection
	setSizes   [2]batchSize
	bucketSize batchSize
}

func newPromoter(space *store.Keyspace, opts Options) *promoter {
	p := &promoter{space: space, keys: space.Format.Keys(), opts: opts}
	for _, set := range []format.Collection{p.keys.Retrying, p.keys.Scheduled} {
		if !set.Stock || !opts.StockPromotion {
			p.sets = append(p.sets, set)
		}
	}
	return p
}

func (p *promoter) step(ctx context.Context) (time.Duration, error) {
	next := time.Now().Add(lookEvery)
	var failed error
	note := func(wait time.Duration, err error) {
		if failed = errors.Join(failed, err); wait < time.Until(next) {
			next = time.Now().Add(wait)
		}
	}
	for i, set := range p.sets {
		note(p.promoteSet(ctx, set, &p.setSizes[i]))
	}
	if p.keys.Buckets != "" && !p.opts.StockPromotion {
		note(p.promoteBuckets(ctx))
	}
	return time.Until(next), failed
}

// untilRipe is how long to wait for a set of which nothing is due.
func untilRipe(ripe store.Ripe) time.Duration {
	if ripe.Earliest.IsZero() {
		return lookEvery
	}
	return ripe.Earliest.Sub(ripe.Now)
}

func (p *promoter) promoteSet(ctx context.Context, set format.Collection, size *batchSize) (time.Duration, error) {
	ripe, err := p.space.ReadRipe(ctx, set.Key, size.limit())
	size.adapt(ripe.Members)
	if len(ripe.Members) == 0 {
		return untilRipe(ripe), err
	}
	blocked, warning, err := p.move(ctx, set, ripe, "")
	for _, move := range blocked {
		err = cmp.Or(err, p.space.Postpone(ctx, set.Key, ripe.Now.Add(blockedFor), move.Members))
	}
	if err != nil {
		return lookEvery, err
	}
	return 0, warning
}

func (p *promoter) promoteBuckets(ctx context.Context) (time.Duration, error) {
	seconds, err := p.space.ReadRipe(ctx, p.keys.Buckets, maxBuckets)
	if len(seconds.Members) == 0 {
		return untilRipe(seconds), err
	}
	for _, second := range seconds.Members {
		warning, bucketErr := p.promoteBucket(ctx, second, seconds)
		if bucketErr == nil {
			return 0, errors.Join(err, warning)
		}
		err = bucketErr
	}
	return lookEvery, err
}

func (p *promoter) promoteBucket(ctx context.Context, second string, ripe store.Ripe) (warning, err error) {
	bucket := p.keys.Bucket(second)
	if ripe.Members, err = p.space.ReadList(ctx, bucket, 0, p.bucketSize.limit()); err != nil {
		return nil, err
	}
	if len(ripe.Members) == 0 {
		return nil, p.space.RetireBucket(ctx, second)
	}
	p.bucketSize.adapt(ripe.Members)
	blocked, warning, err := p.move(ctx, bucket, ripe, second)
	if len(blocked) == 0 {
		return warning, err
	}
	// A list has no later place for them, so they wait in the scheduled set.
	var moves []store.Move
	for _, move := range blocked {
		for _, item := range move.Members {
			payload := item
			if format.Check(item) == nil {
				payload = p.space.Format.Stamp(item, ripe.Now)
			}
			writes := append([]format.Write{p.keys.Scheduled.Add(ripe.Now.Add(blockedFor), payload)}, p.keys.Unindex(second, item)...)
			moves = append(moves, store.Move{Members: []string{item}, Indexes: []int{0}, Change: outcome.Change{Store: writes}})
		}
	}
	_, refusal, err := p.space.Move(ctx, bucket, moves)
	return warning, cmp.Or(err, refusal)
}

// move promotes the ripe members of a set, or of the bucket for a second. It returns the moves that were blocked.
func (p *promoter) move(ctx context.Context, from format.Collection, ripe store.Ripe, second string) (blocked []store.Move, warning, err error) {
	promoted := 0
	// A move takes all its members or none. If a rival took one, they are tried singly.
	for _, grouped := range []bool{true, false} {
		moves := p.plan(ripe, second, grouped)
		var results []store.Moved
		if results, warning, err = p.space.Move(ctx, from, moves); err != nil {
			return nil, nil, err
		}
		for i, result := range results {
			switch result {
			case store.Done:
				promoted += len(moves[i].Members)
			case store.Blocked:
				blocked = append(blocked, moves[i])
			case store.Gone:
			}
		}
		// Indexes into a bucket are stale once anything has moved; the next step reads it again.
		if promoted > 0 || len(blocked) > 0 || second != "" {
			break
		}
	}
	if promoted > 0 && p.opts.Metrics != nil {
		p.opts.Metrics.promoted.Add(float64(promoted))
		p.opts.Metrics.lateness.Observe(ripe.Now.Sub(ripe.Earliest).Seconds())
	}
	return blocked, warning, nil
}

// plan sends each member to its list, or to the dead set if it cannot be read.
func (p *promoter) plan(ripe store.Ripe, second string, grouped bool) []store.Move {
	type group struct {
		store.Move
		list     string
		payloads []string
	}
	var groups []*group
	byList := map[string]*group{}
	f := p.space.Format
	for index, member := range ripe.Members {
		g, job := &group{}, format.Job{Payload: member}
		if err := f.Parse(&job, ""); err != nil {
			g.Change = outcome.OfUnreadable(&job, err, format.Process{}, ripe.Now).Change(f)
		} else {
			g.list = format.ListOf(member)
			if grouped {
				g = cmp.Or(byList[g.list], g)
				byList[g.list] = g
			}
			g.payloads = append(g.payloads, f.Stamp(member, ripe.Now))
		}
		if g.Members = append(g.Members, member); len(g.Members) == 1 {
			groups = append(groups, g)
		}
		if second != "" {
			g.Indexes, g.Store = append(g.Indexes, index), append(g.Store, p.keys.Unindex(second, member)...)
		}
	}

	moves := make([]store.Move, len(groups))
	for i, g := range groups {
		if moves[i] = g.Move; g.payloads != nil {
			moves[i].Store = append(p.keys.Push(g.list, g.payloads...), g.Store...)
		}
	}
	return moves
}
