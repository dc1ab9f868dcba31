package inspect

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"
)

const (
	maxGroups       = 200
	maxGroupMessage = 500
)

// GroupKey is what the jobs of a Group share.
type GroupKey struct {
	Class      string `json:"class"`
	ErrorClass string `json:"errorClass"`
}

func (j *FoundJob) groupKey() GroupKey { return GroupKey{j.Class, j.Failure.Class} }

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
			if tally.Progress = batch.Progress; time.Since(reported) >= reportEvery {
				if reported = time.Now(); !yield(tally.sorted(), nil) {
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
	n, known := t.index[job.groupKey()]
	if !known {
		if n = len(t.Groups); n == maxGroups {
			t.Ungrouped++
			return
		}
		// Copies, or the group would keep the whole payload alive.
		key := GroupKey{strings.Clone(job.Class), strings.Clone(job.Failure.Class)}
		t.index[key], t.Groups = n, append(t.Groups, Group{GroupKey: key})
	}
	group := &t.Groups[n]
	if group.Jobs++; group.Jobs == 1 || job.FailedAt.After(group.Latest) {
		message := job.Failure.Message
		group.Latest, group.Message = job.FailedAt, strings.Clone(strings.ToValidUTF8(message[:min(len(message), maxGroupMessage)], ""))
	}
}

func (t *groupTally) sorted() Summary {
	summary := t.Summary
	summary.Groups = slices.SortedFunc(slices.Values(t.Groups), func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), cmp.Compare(a.Class, b.Class), cmp.Compare(a.ErrorClass, b.ErrorClass))
	})
	return summary
}
