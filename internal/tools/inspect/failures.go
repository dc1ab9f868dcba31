package inspect

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
)

// A Summary has the shownGroups largest groups. Every group is counted, but names and messages are kept only for the largest few thousand.
const shownGroups, keptGroups = 200, 2000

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
	// Message is that of the Latest failure, unless the group was forgotten for a time.
	Message string    `json:"message"`
	Latest  time.Time `json:"latest,omitzero"`
}

// Summary is the groups found so far, largest first.
type Summary struct {
	Groups []Group
	// SmallerGroups are left out, and have Ungrouped jobs among them.
	SmallerGroups, Ungrouped int
	Progress
	// Complete marks the last Summary.
	Complete bool
}

// Failures groups the jobs that match. It yields a Summary ten times a second, until one is Complete.
func (i *Inspector) Failures(ctx context.Context, filter Filter) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		tally := groupTally{counts: map[uint64]groupCount{}, kept: map[GroupKey]*Group{}}
		reported := time.Now()
		for matches, err := range i.search(ctx, filter, Cursor{}, true) {
			if err != nil {
				yield(Summary{}, err)
				return
			}
			for n := range matches.Jobs {
				tally.add(&matches.Jobs[n])
			}
			tally.progress = matches.Progress
			if time.Since(reported) >= reportEvery {
				reported = time.Now()
				if !yield(tally.summary(false), nil) {
					return
				}
			}
		}
		yield(tally.summary(true), nil)
	}
}

type groupTally struct {
	jobs     int
	progress Progress
	// counts goes by a digest of the GroupKey.
	counts map[uint64]groupCount
	kept   map[GroupKey]*Group
}

type groupCount struct {
	jobs   int
	latest time.Time
}

func (t *groupTally) add(job *FoundJob) {
	key := job.groupKey()
	digest := maphash.Comparable(digestSeed, key)
	count := t.counts[digest]
	isLatest := count.jobs == 0 || job.FailedAt.After(count.latest)
	if isLatest {
		count.latest = job.FailedAt
	}
	count.jobs++
	t.counts[digest] = count
	t.jobs++

	group := t.kept[key]
	if group == nil {
		t.makeRoom()
		// Copies, or the group would keep the whole payload alive.
		group = &Group{GroupKey: GroupKey{strings.Clone(key.Class), strings.Clone(key.ErrorClass)}}
		t.kept[group.GroupKey] = group
	}
	if isLatest || group.Jobs == 0 {
		group.Message = excerpt(job.Failure.Message)
	}
	group.Jobs, group.Latest = count.jobs, count.latest
}

// makeRoom forgets small groups. Such a group can become large only by another job, which brings it back.
func (t *groupTally) makeRoom() {
	if len(t.kept) < 2*keptGroups {
		return
	}
	for _, group := range t.largestFirst()[keptGroups:] {
		delete(t.kept, group.GroupKey)
	}
}

func (t *groupTally) largestFirst() []*Group {
	return slices.SortedFunc(maps.Values(t.kept), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), cmp.Compare(a.Class, b.Class), cmp.Compare(a.ErrorClass, b.ErrorClass))
	})
}

func (t *groupTally) summary(complete bool) Summary {
	shown := t.largestFirst()[:min(len(t.kept), shownGroups)]
	summary := Summary{SmallerGroups: len(t.counts) - len(shown), Ungrouped: t.jobs, Progress: t.progress, Complete: complete}
	for _, group := range shown {
		summary.Groups = append(summary.Groups, *group)
		summary.Ungrouped -= group.Jobs
	}
	return summary
}
