package inspect

import (
	"hash/maphash"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
)

// digests is a sorted multiset of stored jobs, at eight bytes each. Times could not stand in
// for it: many payloads have none, and stock workers write theirs by other clocks.
type digests []uint64

// taken is the bit that marks a copy as used up.
const taken = 1

var digestSeed = maphash.MakeSeed()

// digestOf is a quicker FoundJob.Version, good only within this process. A cancellation follows its job, so its digest says only who that is.
func (a Action) digestOf(job *FoundJob) uint64 {
	if a == Cancel {
		return maphash.String(digestSeed, job.lastingHandle()) &^ taken
	}
	parts := [...]string{job.from.Key, job.At.Score, job.Member}
	if job.from.State == format.Waiting {
		parts = [...]string{"", job.List, job.Member} // It is the same job in its list and in the lanes.
	}
	return maphash.Comparable(digestSeed, parts) &^ taken
}

// putBack undoes a take.
func (d digests) putBack(digest uint64) {
	if first, found := slices.BinarySearch(d, digest|taken); found {
		d[first] = digest
	}
}

// take uses up one copy, and reports whether any was left. It marks the last, which keeps the order.
func (d digests) take(digest uint64) bool {
	after, _ := slices.BinarySearch(d, digest|taken)
	if after == 0 || d[after-1] != digest {
		return false
	}
	d[after-1] |= taken
	return true
}
