package exchange

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// listsFreshFor is how long a Queue with patterns goes on with the lists that it knows.
const listsFreshFor = 500 * time.Millisecond

// lists decides which lists an exchange takes from, and how much from each.
type lists struct {
	// all has the patterns expanded, and byEntry holds its names by the entry of the Queue that stands for them.
	all      []config.List
	byEntry  map[string][]string
	withheld []string
	read     time.Time
	err      error

	// offset rounds the shares. It steps by the golden ratio, so that the roundings cancel out soon.
	offset float64
	// owed counts, by list, the jobs that were taken and did not start, until an exchange takes others.
	owed map[string]int
}

// group is the lists that share one weight: a named list, all that a pattern stands for, or every list in strict order.
type group struct {
	names []string
	// Its share of a take runs from one fraction to the other.
	from, to float64
	// owed jobs come before any share.
	owed int
	rank float64
}

func (l *lists) refresh(ctx context.Context, of *store.Queue, settings *config.Settings) error {
	if settings != nil && !slices.Equal(settings.Withheld, l.withheld) {
		l.withheld, l.all, l.byEntry, l.read = settings.Withheld, nil, nil, time.Time{}
	}
	if time.Since(l.read) <= listsFreshFor {
		return nil
	}
	queue := *of
	queue.Config.Withheld = l.withheld
	// If Redis refuses to name the lists, the worker keeps to those that it knows rather than lose its lease.
	switch all, err := queue.Lists(ctx); {
	case err == nil:
		l.all, l.byEntry, l.err = all, namesByEntry(queue.Config, all), nil
	case store.IsRefusal(err):
		l.err = fmt.Errorf("reading the names of the lists: %w", err)
	default:
		return err
	}
	l.read = time.Now()
	return nil
}

// groups returns the groups in the order in which to try them. What
// empty ones leave goes to the first of a weighted shuffle.
func (l *lists) groups(queue config.Queue, unused map[string]int) []group {
	if !queue.Weighted() {
		all := group{to: 1, names: make([]string, len(l.all))}
		for i, list := range l.all {
			all.names[i] = list.Name
		}
		return []group{all}
	}

	groups, total := make([]group, len(queue.Lists)), 0.0
	for i, list := range queue.Lists {
		weight := float64(max(list.Weight, 1))
		g := group{names: l.namesOf(list), from: total, to: total + weight, rank: rand.ExpFloat64() / weight}
		for _, name := range g.names {
			g.owed += l.owed[name] + unused[name]
		}
		groups[i], total = g, g.to
	}
	for i := range groups {
		groups[i].from, groups[i].to = groups[i].from/total, groups[i].to/total
	}
	slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.rank, b.rank) })
	return groups
}

func namesByEntry(queue config.Queue, all []config.List) map[string][]string {
	if !queue.Weighted() {
		return nil
	}
	names, wildcard := map[string][]string{}, queue.Wildcard()
	for _, list := range all {
		entry := list
		if wildcard {
			entry, _ = queue.EntryFor(list.Name)
		}
		names[entry.Name] = append(names[entry.Name], list.Name)
	}
	return names
}

// namesOf shuffles the lists behind a pattern, so that each gets an equal part of its weight.
func (l *lists) namesOf(entry config.List) []string {
	names := slices.Clone(l.byEntry[entry.Name])
	rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

// advance follows an exchange.
func (l *lists) advance(unused map[string]int, taken int) {
	shared := taken
	for _, owed := range []map[string]int{l.owed, unused} {
		for _, count := range owed {
			shared -= count
		}
	}
	// Jobs that were owed use no offset. To skip one for them would favour the lists that the next one falls to.
	if shared > 0 {
		_, l.offset = math.Modf(l.offset + math.Phi)
	}
	if taken > 0 {
		l.owed = nil
	} else if unused != nil {
		l.owed = unused
	}
}
