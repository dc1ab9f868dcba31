package inspect

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
)

const maxGroups = 200

// GroupKey is what the jobs of a Group share.
type GroupKey struct {
	Class      string `json:"class"`
	ErrorClass string `json:"errorClass"`
}

// groupKey cuts the names and adds no ellipsis, so that a search can look for them in the stored text.
func (j *FoundJob) groupKey() GroupKey {
	return GroupKey{text.Cut(j.Class, excerptLength), text.Cut(j.Failure.Class, excerptLength)}
}

// Group is the failed jobs of one class with one class of error.
type Group struct {
	GroupKey
	Jobs int `json:"jobs"`
	// Message is that of the Latest failure.
	Message string    `json:"message"`
	Latest  time.Time `json:"latest,omitzero"`
}

// Summary is the groups found so far, largest first.
type Summary struct {
	Groups []Group
	// Ungrouped counts the jobs for whose group there was no room.
	Ungrouped int
	Progress
	// Complete marks the last Summary.
	Complete bool
}

// Failures groups the jobs that match. It yields a Summary ten times a second, until one is Complete.
func (i *Inspector) Failures(ctx context.Context, filter Filter) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		tally := groupTally{index: map[GroupKey]int{}}
		reported := time.Now()
		for batch, err := range i.search(ctx, filter, Cursor{}, true) {
			if err != nil {
				yield(Summary{}, err)
				return
			}
			for n := range batch.Jobs {
				tally.add(&batch.Jobs[n])
			}
			tally.Progress = batch.Progress
			if time.Since(reported) >= reportEvery {
				reported = time.Now()
				if !yield(tally.sorted(), nil) {
					return
				}
			}
		}
		tally.Complete = true
		yield(tally.sorted(), nil)
	}
}

type groupTally struct {
	Summary
	index map[GroupKey]int
}

func (t *groupTally) add(job *FoundJob) {
	key := job.groupKey()
	n, known := t.index[key]
	if !known {
		n = len(t.Groups)
		if n == maxGroups {
			t.Ungrouped++
			return
		}
		// Copies, or the group would keep the whole payload alive.
		key = GroupKey{strings.Clone(key.Class), strings.Clone(key.ErrorClass)}
		t.index[key], t.Groups = n, append(t.Groups, Group{GroupKey: key})
	}
	group := &t.Groups[n]
	group.Jobs++
	if group.Jobs == 1 || job.FailedAt.After(group.Latest) {
		group.Latest, group.Message = job.FailedAt, excerpt(job.Failure.Message)
	}
}

func (t *groupTally) sorted() Summary {
	summary := t.Summary
	summary.Groups = slices.SortedFunc(slices.Values(t.Groups), func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), cmp.Compare(a.Class, b.Class), cmp.Compare(a.ErrorClass, b.ErrorClass))
	})
	return summary
}
