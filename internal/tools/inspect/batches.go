package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// producerSilence is how long an open batch gets nothing before its producer is taken for dead.
	producerSilence = time.Minute
	// quietAfter is how long nothing happens in a batch before that is worth saying.
	quietAfter = time.Minute
	// maxChildren of one batch are shown.
	maxChildren = 100
	// A page of batches reads so many at a time, and passes over only so many of other Queues.
	listedPerRead, maxPassedOver = 250, 10_000
)

// BatchRow is a batch as a list shows it.
type BatchRow struct {
	*batches.Status
	// Note says what a person should know of it, if anything.
	Note string `json:"note,omitempty"`
	// Stuck means that it is unlikely to finish without a person.
	Stuck bool `json:"stuck,omitempty"`
}

func rowOf(status *batches.Status, now time.Time) BatchRow {
	row := BatchRow{Status: status}
	unfilled, quiet := now.Sub(status.FilledAt.Time()), now.Sub(status.ChangedAt.Time())
	switch {
	case status.CancelledBy != "":
		row.Note = "cancelled by " + status.CancelledBy
	case status.Abandoned:
		row.Note = "given up before it was closed, so it never calls back"
	case status.State == batches.Open && unfilled >= producerSilence:
		row.Note, row.Stuck = "not closed, and nothing has been added for "+text.RoughDuration(unfilled)+": its producer may have died", true
	case !status.Finished() && quiet >= quietAfter:
		row.Note = "nothing has happened for " + text.RoughDuration(quiet)
	}
	return row
}

func rowsOf(statuses []*batches.Status, now time.Time) []BatchRow {
	rows := make([]BatchRow, len(statuses))
	for n, status := range statuses {
		rows[n] = rowOf(status, now)
	}
	return rows
}

func (r *BatchRow) addNote(note string) {
	r.Note = strings.TrimPrefix(r.Note+"; "+note, "; ")
}

// BatchList is a page of the batches that have no parent.
type BatchList struct {
	Rows []BatchRow
	// Next is how many the following page skips, or zero if there is none.
	Next int
}

// Batches returns at most so many of the Queue's batches: those of its keyspace of which it serves a list.
// Among very many of other Queues, a page may come short.
func (i *Inspector) Batches(ctx context.Context, listing batches.Listing, skip, most int) (BatchList, error) {
	now, err := i.Now(ctx)
	if err != nil {
		return BatchList{}, err
	}
	ids, next, err := i.ownBatches(ctx, listing, skip, most)
	if err != nil {
		return BatchList{}, err
	}
	statuses, err := batches.Named(i.queue.Keyspace, "any").Relatives(ctx, ids)
	return BatchList{rowsOf(statuses, now), next}, err
}

func (i *Inspector) ownBatches(ctx context.Context, listing batches.Listing, skip, most int) (ids []string, next int, err error) {
	for next = skip; next-skip-len(ids) < maxPassedOver; {
		page, err := listing.Read(ctx, i.queue.Keyspace, next, listedPerRead)
		if err != nil {
			return nil, 0, err
		}
		for _, batch := range page {
			if slices.ContainsFunc(batch.Lists, i.servesKey) {
				if len(ids) == most {
					return ids, next, nil
				}
				ids = append(ids, batch.ID)
			}
			next++
		}
		if len(page) < listedPerRead {
			return ids, 0, nil
		}
	}
	return ids, next, nil
}

func (i *Inspector) servesKey(key string) bool {
	name, ours := strings.CutPrefix(key, i.keys.List("").Key)
	return ours && i.queue.Config.Serves(name)
}

// FoundBatch is a batch, and the Queues in which its jobs may be.
type FoundBatch struct {
	BatchRow
	// Queues are those that serve its lists.
	Queues []*Inspector `json:"-"`
	// Unserved has the keys of its lists that none of them serves.
	Unserved []string `json:"unserved_lists,omitempty"`

	batch batches.Batch
	now   time.Time
	// leftOut names a Queue that serves one of those lists all the same, if an operator knows of one.
	leftOut string
}

// FindBatch looks in each Queue's keyspace, and returns batches.ErrMissing if none has the batch.
func FindBatch(ctx context.Context, queues []*Inspector, id string) (*FoundBatch, error) {
	for _, home := range queues {
		batch := batches.Named(home.queue.Keyspace, id)
		status, err := batch.Status(ctx)
		if errors.Is(err, batches.ErrMissing) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found := &FoundBatch{batch: batch}
		if found.now, err = home.Now(ctx); err != nil {
			return nil, err
		}
		found.BatchRow = rowOf(status, found.now)
		return found, found.findQueues(ctx, queues)
	}
	return nil, batches.ErrMissing
}

func (b *FoundBatch) findQueues(ctx context.Context, queues []*Inspector) error {
	keys, err := b.batch.Lists(ctx)
	if err != nil {
		return err
	}
	b.Unserved = slices.Sorted(slices.Values(keys))
	for _, queue := range queues {
		if !slices.ContainsFunc(keys, queue.servesKey) {
			continue
		}
		// Addresses do not tell whether two Queues share a Redis, but a random id does.
		_, err := batches.Batch{Space: queue.queue.Keyspace, Key: b.batch.Key}.Status(ctx)
		if err == nil {
			b.Queues, b.Unserved = append(b.Queues, queue), slices.DeleteFunc(b.Unserved, queue.servesKey)
		} else if !errors.Is(err, batches.ErrMissing) {
			return err
		}
	}
	return b.findLeftOut(ctx)
}

func (b *FoundBatch) findLeftOut(ctx context.Context) error {
	if len(b.Unserved) == 0 {
		return nil
	}
	roster, err := sampling.ReadRoster(ctx, b.batch.Space, "")
	for _, name := range slices.Sorted(maps.Keys(roster.Claims)) {
		if slices.ContainsFunc(b.Unserved, b.inspectorOf(roster.Claims[name].Queue).servesKey) {
			b.leftOut = name
			break
		}
	}
	return err
}

// inspectorOf looks at a Queue in the batch's own keyspace.
func (b *FoundBatch) inspectorOf(queue config.Queue) *Inspector {
	return New(&store.Queue{Keyspace: b.batch.Space, Config: queue})
}

// ofUnserved shows the jobs of the unserved lists, which may be scheduled, retrying or dead.
func (b *FoundBatch) ofUnserved() *Inspector {
	queue := config.Queue{Keyspace: b.batch.Space.Scope}
	for _, key := range b.Unserved {
		if name, ours := strings.CutPrefix(key, b.batch.Space.Keys.List("").Key); ours {
			queue.Lists = append(queue.Lists, config.List{Name: name})
		}
	}
	return b.inspectorOf(queue)
}

// ChildRows returns some of the batch's children, oldest first. Those that have not succeeded are the last to be left out.
func (b *FoundBatch) ChildRows(ctx context.Context) ([]BatchRow, error) {
	var ids []string
	for _, state := range []outcome.MemberState{outcome.MemberDead, outcome.MemberFailing, outcome.MemberUnrun} {
		for some, err := range b.batch.Members(ctx, format.Children, state) {
			if err != nil {
				return nil, err
			}
			if ids = append(ids, some...); len(ids) >= maxChildren {
				break
			}
		}
	}
	latest, err := b.batch.LatestChildren(ctx, maxChildren)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Backward(latest) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	statuses, err := b.batch.Relatives(ctx, ids[:min(len(ids), maxChildren)])
	slices.SortFunc(statuses, func(a, b *batches.Status) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	return rowsOf(statuses, b.now), err
}

// tree is a batch and those below it that have not succeeded, by key.
type tree map[string]batches.Batch

// walkTree visits each batch before it looks for its children.
func (b *FoundBatch) walkTree(ctx context.Context, visit func(batches.Batch) error) (tree, error) {
	found := tree{}
	for rest := []batches.Batch{b.batch}; len(rest) > 0; rest = rest[1:] {
		batch := rest[0]
		if _, seen := found[batch.Key]; seen {
			continue
		}
		found[batch.Key] = batch
		if err := visit(batch); err != nil && !errors.Is(err, batches.ErrMissing) {
			return nil, err
		}
		// A child that moves on between two reads is then still found.
		for _, state := range []outcome.MemberState{outcome.MemberUnrun, outcome.MemberFailing, outcome.MemberDead} {
			for ids, err := range batch.Members(ctx, format.Children, state) {
				if err != nil {
					return nil, err
				}
				for _, id := range ids {
					rest = append(rest, batch.Relative(id))
				}
			}
		}
	}
	return found, nil
}

func (b *FoundBatch) readTree(ctx context.Context) (tree, error) {
	return b.walkTree(ctx, func(batches.Batch) error { return nil })
}

// statuses reads those of the tree's batches that exist.
func (b *FoundBatch) statuses(ctx context.Context, t tree) ([]*batches.Status, error) {
	var ids []string
	for _, batch := range t {
		ids = append(ids, batch.ID())
	}
	return b.batch.Relatives(ctx, ids)
}

// members selects the jobs of a tree.
type members struct {
	tree
	// callbacks includes those of the children.
	callbacks bool
}

func (m *members) has(job *FoundJob) bool {
	group, _, key := job.Membership.Split()
	_, inTree := m.tree[key]
	return inTree && (group == format.Jobs || m.callbacks)
}

// needle is in the payload of each.
func (m *members) needle() string {
	for _, batch := range m.tree {
		if len(m.tree) == 1 {
			return batch.ID()
		}
	}
	return format.MembershipField
}

// BatchFailure is a member that is retrying or dead.
type BatchFailure struct {
	Brief
	// Queue is the name of the Queue in which it was found.
	Queue string
}

// MaxBatchFailures of one batch are shown.
const MaxBatchFailures = 20

// Failures returns the first of the retrying and dead jobs of the batch and of all below it.
// Where those are all, it adds to the Note how many of the dead are no longer kept.
func (b *FoundBatch) Failures(ctx context.Context) ([]BatchFailure, error) {
	if b.State == batches.Succeeded || b.Children.Total+b.Jobs.Failing+b.Jobs.Dead == 0 {
		return nil, nil
	}
	tree, err := b.readTree(ctx)
	if err != nil {
		return nil, err
	}
	var failures []BatchFailure
	for _, queue := range b.Queues {
		for job, err := range queue.Jobs(ctx, Filter{States: []format.State{format.Dead, format.Retrying}, members: &members{tree, true}}) {
			if err != nil || len(failures) == MaxBatchFailures {
				return failures, err
			}
			failures = append(failures, BatchFailure{job.Brief(), queue.queue.Config.Name})
		}
	}
	return failures, b.noteUnkept(ctx, tree, len(failures))
}

// noteUnkept says nothing of a running batch, whose jobs may have moved since they were found.
func (b *FoundBatch) noteUnkept(ctx context.Context, tree tree, found int) error {
	if !b.Finished() || len(b.Unserved) > 0 {
		return nil
	}
	statuses, err := b.statuses(ctx, tree)
	unkept := -found
	for _, status := range statuses {
		unkept += status.Jobs.Dead + status.Callbacks.Dead
	}
	if unkept > 0 {
		b.addNote("no retry can make it succeed, since it has lost " + text.Count(unkept, "dead job") + " to a discard, a deletion or the dead set's limits")
	}
	return err
}

// DescribeTally words a group's tally, as in "3 of 5 succeeded, 1 dead".
func DescribeTally(tally batches.Tally) string {
	words := []string{fmt.Sprintf("%s of %s succeeded", Count{Jobs: tally.Succeeded}, Count{Jobs: tally.Total})}
	for _, part := range []struct {
		jobs int
		name string
	}{{tally.Failing, "failing"}, {tally.Dead, "dead"}} {
		if part.jobs > 0 {
			words = append(words, fmt.Sprintf("%s %s", Count{Jobs: part.jobs}, part.name))
		}
	}
	return strings.Join(words, ", ")
}

// Fact is a line of a batch's description.
type Fact struct{ Name, Value string }

// Events says when each of the batch's events happened, and when it expires.
func (b *FoundBatch) Events() (facts []Fact) {
	for _, event := range []struct {
		name string
		at   batches.Millis
	}{
		{"Created", b.CreatedAt}, {"First death", b.DeathAt}, {"Complete", b.CompleteAt}, {"Settled", b.SettledAt},
		{"Succeeded", b.SuccessAt}, {"Expires", b.ExpiresAt},
	} {
		if event.at != 0 {
			facts = append(facts, Fact{event.name, text.Relative(event.at.Time(), b.now)})
		}
	}
	return facts
}
