package format

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/pack"
)

const (
	// A Tally that has more than maxTallyClasses keeps the heaviest keptClasses by each measure.
	maxTallyClasses, keptClasses = 128, 32
	tallyVersion                 = 1
)

// Use is what some attempts came to.
type Use struct {
	Attempts, Failures int
	Took               time.Duration
}

// Plus adds two uses.
func (u Use) Plus(other Use) Use {
	return Use{u.Attempts + other.Attempts, u.Failures + other.Failures, u.Took + other.Took}
}

// measures are those of a Use, by any of which a class can be heavy.
type measures [3]int64

func (u Use) measures() measures {
	return measures{int64(u.Attempts), int64(u.Failures), int64(u.Took)}
}

func (m measures) use() Use { return Use{int(m[0]), int(m[1]), time.Duration(m[2])} }

func (m measures) plus(other measures) measures {
	return measures{m[0] + other[0], m[1] + other[1], m[2] + other[2]}
}

func (m measures) exceedsAny(other measures) bool {
	return m[0] > other[0] || m[1] > other[1] || m[2] > other[2]
}

// Tally counts attempts by class, for the stock counters and for the Queue's history. It is bounded however many
// classes there are, by the Space-Saving method: it forgets light ones, and never one that has more
// than 1 in 33 of the attempts, the failures or the time. Its totals are exact. The zero value is ready for use.
type Tally struct {
	Use
	classes map[string]*ClassTally
	// forgotten is the most that a class which is not listed can have had.
	forgotten measures
	// spare are forgotten ones, to be used again.
	spare []*ClassTally
}

// ClassTally is one class's part of a Tally.
type ClassTally struct {
	Use
	// missed is the most that it can have had while it was not listed.
	missed measures
	// These count successes only, as Sidekiq's Metrics page does.
	successesTook time.Duration
	histogram     [len(histogramBounds) + 1]uint32
}

// histogramBounds are in microseconds. Those of Sidekiq's Metrics page are among them.
var histogramBounds = [...]int64{
	10, 30, 100, 200, 350, 600, 1e3, 1.5e3, 2.5e3, 4e3, 6e3, 9e3, 13e3,
	20e3, 30e3, 45e3, 65e3, 100e3, 150e3, 225e3, 335e3, 500e3, 750e3, 1.1e6, 1.7e6, 2.5e6,
	3.8e6, 5.75e6, 8.5e6, 13e6, 20e6, 30e6, 45e6, 65e6, 100e6, 150e6, 225e6, 335e6,
	500e6, 750e6, 1.1e9, 1.7e9, 2.5e9, 3.8e9, 5.75e9, 8.5e9, 13e9, 20e9,
}

// Sidekiq's first bucket ends at the bound with this index, and its last has no end.
const firstSidekiqBound, sidekiqBuckets = 13, 26

// Add counts one attempt.
func (t *Tally) Add(class string, took time.Duration, failed bool) {
	use := Use{Attempts: 1, Took: max(took, 0)}
	if failed {
		use.Failures = 1
	}
	t.Use = t.Plus(use)
	c := t.classes[class]
	if c == nil {
		if class == "" || len(class) > maxClass {
			return
		}
		t.forgetPast(maxTallyClasses - 1)
		c = t.list(strings.Clone(class))
	}
	c.Use = c.Plus(use)
	if !failed {
		bucket, _ := slices.BinarySearch(histogramBounds[:], use.Took.Microseconds()+1)
		c.successesTook += use.Took
		c.histogram[bucket]++
	}
}

func (t *Tally) list(class string) (c *ClassTally) {
	if last := len(t.spare) - 1; last >= 0 {
		c, t.spare = t.spare[last], t.spare[:last]
	} else {
		c = new(ClassTally)
	}
	if t.classes == nil {
		t.classes = map[string]*ClassTally{}
	}
	*c, t.classes[class] = ClassTally{missed: t.forgotten}, c
	return c
}

// forgetPast forgets the light classes, if there are more than most in all.
func (t *Tally) forgetPast(most int) {
	if len(t.classes) <= most {
		return
	}
	var sorted [len(measures{})][]int64
	for m := range sorted {
		sorted[m] = make([]int64, 0, len(t.classes))
	}
	for _, c := range t.classes {
		for m, value := range c.atMost() {
			sorted[m] = append(sorted[m], value)
		}
	}
	for m, values := range sorted {
		slices.Sort(values)
		t.forgotten[m] = max(t.forgotten[m], values[len(values)-1-keptClasses])
	}
	for class, c := range t.classes {
		if !c.atMost().exceedsAny(t.forgotten) {
			delete(t.classes, class)
			t.spare = append(t.spare, c)
		}
	}
}

func (c *ClassTally) atMost() measures { return c.measures().plus(c.missed) }

// Merge adds another Tally, and shares no memory with it that changes.
func (t *Tally) Merge(other *Tally) {
	for class, c := range t.classes {
		if other.classes[class] == nil {
			c.missed = c.missed.plus(other.forgotten)
		}
	}
	for class, added := range other.classes {
		c := t.classes[class]
		if c == nil {
			c = t.list(class)
		}
		c.Use, c.missed, c.successesTook = c.Plus(added.Use), c.missed.plus(added.missed), c.successesTook+added.successesTook
		for bucket, count := range added.histogram {
			c.histogram[bucket] += min(count, ^c.histogram[bucket]) // It stops at the most that it can hold.
		}
	}
	t.Use, t.forgotten = t.Plus(other.Use), t.forgotten.plus(other.forgotten)
	t.forgetPast(maxTallyClasses)
}

// Classes are those that are known to outweigh, by some measure, every class that has been forgotten.
func (t *Tally) Classes() iter.Seq2[string, *ClassTally] {
	return func(yield func(string, *ClassTally) bool) {
		for class, c := range t.classes {
			if c.measures().exceedsAny(t.forgotten) && !yield(class, c) {
				return
			}
		}
	}
}

// Exact is false if some of the class's attempts may have been forgotten.
func (c *ClassTally) Exact() bool { return c.missed[0] == 0 }

// P95 is about the time within which 95% of the successes ended, or zero if there were none.
func (c *ClassTally) P95() time.Duration {
	var rank float64
	for _, count := range c.histogram {
		rank += 0.95 * float64(count)
	}
	var from int64
	for bucket, to := range histogramBounds {
		if count := float64(c.histogram[bucket]); count > 0 && count >= rank {
			// The sum bounds it for a class that has run only once or twice.
			return min(time.Duration((float64(from)+float64(to-from)*rank/count)*float64(time.Microsecond)), c.successesTook)
		}
		rank, from = rank-float64(c.histogram[bucket]), to
	}
	return min(time.Duration(from)*time.Microsecond, c.successesTook)
}

func (c *ClassTally) sidekiqHistogram() (buckets [sidekiqBuckets]int) {
	for bucket, count := range c.histogram {
		buckets[min(max(bucket-firstSidekiqBound, 0), sidekiqBuckets-1)] += int(count)
	}
	return buckets
}

// Pack returns what UnpackTally reads.
func (t *Tally) Pack() []byte {
	packed := pack.Int(nil, tallyVersion)
	add := func(all ...measures) {
		for _, m := range all {
			for _, value := range m {
				packed = pack.Int(packed, value)
			}
		}
	}
	add(t.measures(), t.forgotten)
	for _, class := range slices.Sorted(maps.Keys(t.classes)) {
		c := t.classes[class]
		packed = pack.Int(pack.Text(packed, class), int64(c.successesTook))
		add(c.measures(), c.missed)
		for _, count := range c.histogram {
			packed = pack.Int(packed, int64(count))
		}
	}
	return packed
}

// UnpackTally returns an empty Tally for bytes that are damaged, or from a later release.
func UnpackTally(packed string) *Tally {
	r, t := pack.NewReader(packed), &Tally{}
	read := func() measures { return measures{max(r.Int(), 0), max(r.Int(), 0), max(r.Int(), 0)} }
	if r.Int() != tallyVersion {
		return t
	}
	t.Use, t.forgotten = read().use(), read()
	for r.More() && len(t.classes) < maxTallyClasses {
		c := t.list(r.Text())
		c.successesTook, c.Use, c.missed = time.Duration(r.Int()), read().use(), read()
		for bucket := range c.histogram {
			c.histogram[bucket] = uint32(r.Int())
		}
	}
	if r.Err() != nil {
		return &Tally{}
	}
	return t
}
