package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// maxPromoted jobs are read from a source at once.
	maxPromoted = 1000
	// maxBuckets due buckets are tried in a step, so that a broken one blocks no other.
	maxBuckets = 16
)

// source is a place where jobs wait until they are due. The other methods act on what read last returned.
type source interface {
	// read returns a batch of due jobs, and where they are. There may be some even with an error.
	read(ctx context.Context) (format.Collection, store.Due, error)
	// readAfter returns the batch that follows the first so many of the due jobs there.
	readAfter(ctx context.Context, skip int) ([]string, error)
	// release returns a member as it leaves the source.
	release(member string) string
	// unindex returns the writes that go with taking a member out.
	unindex(member string) []format.Write
	// postpone takes jobs out of the others' way until a time.
	postpone(ctx context.Context, jobs []dueJob, until time.Time) error
}

// readerOf returns the means of emptying one of the format's sources.
func readerOf(space *store.Keyspace, described format.Source) source {
	if described.Buckets {
		return &buckets{space: space}
	}
	return sortedSet{space, described.Collection}
}

// sortedSet holds jobs by their due time.
type sortedSet struct {
	space *store.Keyspace
	set   format.Collection
}

func (s sortedSet) read(ctx context.Context) (format.Collection, store.Due, error) {
	due, err := s.space.ReadDue(ctx, s.set.Key, 0, maxPromoted)
	return s.set, due, err
}

func (s sortedSet) readAfter(ctx context.Context, skip int) ([]string, error) {
	due, err := s.space.ReadDue(ctx, s.set.Key, skip, maxPromoted)
	return due.Members, err
}

func (sortedSet) release(member string) string { return member }

func (sortedSet) unindex(string) []format.Write { return nil }

func (s sortedSet) postpone(ctx context.Context, jobs []dueJob, until time.Time) error {
	members := make([]string, len(jobs))
	for i, job := range jobs {
		members[i] = job.member
	}
	return s.space.Postpone(ctx, s.set.Key, until, members)
}

// buckets are resque-scheduler's delayed jobs: a list for each second, and a sorted set of the seconds.
type buckets struct {
	space  *store.Keyspace
	second string
}

// read goes on to the first bucket that has jobs, and retires the empty ones on its way.
func (b *buckets) read(ctx context.Context) (format.Collection, store.Due, error) {
	seconds, failed := b.space.ReadDue(ctx, b.space.Keys.Buckets, 0, maxBuckets)
	if len(seconds.Members) > 0 {
		// A stock scheduler runs the app's hooks whichever worker then takes the job, so it goes first.
		if holder, err := b.space.StockValue(ctx, b.space.Keys.SchedulerLock()); holder != "" || err != nil {
			return format.Collection{}, store.Due{}, err
		}
	}
	due := store.Due{Now: seconds.Now, Earliest: seconds.Earliest}
	for _, second := range seconds.Members {
		items, err := b.space.ReadBucket(ctx, second, 0, maxPromoted)
		if len(items) > 0 {
			b.second, due.Members = second, items
			break
		}
		if err == nil {
			err = b.space.RetireBucket(ctx, second)
		}
		failed = errors.Join(failed, err)
	}
	return b.space.Keys.Bucket(b.second), due, failed
}

func (b *buckets) readAfter(ctx context.Context, skip int) ([]string, error) {
	return b.space.ReadBucket(ctx, b.second, skip, maxPromoted)
}

func (*buckets) release(member string) string { return format.MarkDelayed(member) }

func (b *buckets) unindex(member string) []format.Write {
	return b.space.Keys.Unindex(b.second, member)
}

// postpone moves the jobs to the scheduled set, since a list has no later place for them.
func (b *buckets) postpone(ctx context.Context, jobs []dueJob, until time.Time) error {
	moves := make([]store.Move, len(jobs))
	for i, job := range jobs {
		writes := append([]format.Write{b.space.Keys.ScheduledOf(job.list).Add(until, job.payload)}, b.unindex(job.member)...)
		moves[i] = store.Move{Members: []string{job.member}, Indexes: []int{job.index}, Change: outcome.Change{Store: writes}}
	}
	_, refusal, err := b.space.Move(ctx, b.space.Keys.Bucket(b.second), moves)
	return errors.Join(err, refusal)
}
