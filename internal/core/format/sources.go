package format

import "time"

// Source is a sorted set whose members go to a list when their score has passed. One whose
// State is Running holds the jobs of stock workers, by the time at which they count as lost.
type Source struct {
	Collection
	// Buckets means that the members are not jobs but epoch seconds, each of which names a Bucket.
	Buckets bool
}

// Sources returns every place where jobs wait for their time. It uses the names only if SourcesByList.
func (k *Keys) Sources(lists []string) []Source {
	if k.SourcesByList {
		sources := make([]Source, 0, 2*len(lists))
		for _, list := range lists {
			sources = append(sources, Source{Collection: k.ScheduledOf(list)}, Source{Collection: k.ReservedOf(list)})
		}
		return sources
	}
	sources := []Source{{Collection: k.Retrying}, {Collection: k.Scheduled}}
	if k.Buckets != "" {
		sources = append(sources, Source{Collection{Key: k.Buckets, Kind: SortedSet, State: Scheduled, Stock: true}, true})
	}
	return sources
}

// ScheduledOf returns the set in which a list's jobs wait for a later time.
func (k *Keys) ScheduledOf(list string) Collection {
	if !k.SourcesByList {
		return k.Scheduled
	}
	return Collection{Key: k.listPrefix + list + delayedSuffix, Kind: SortedSet, State: Scheduled, Stock: true, List: list, WithRetries: true}
}

// ReservedOf returns the set of a list's jobs that stock workers are running. It has no Key unless SourcesByList.
func (k *Keys) ReservedOf(list string) Collection {
	if !k.SourcesByList {
		return Collection{}
	}
	return Collection{Key: k.listPrefix + list + reservedSuffix, Kind: SortedSet, State: Running, Stock: true, List: list}
}

// Schedule returns the writes that have a payload enter a list at a later time.
func (k *Keys) Schedule(list string, at time.Time, payload string) []Write {
	return append([]Write{k.ScheduledOf(list).Add(at, payload)}, k.Announce(list)...)
}

// Announce returns the writes by which upkeep learns of the lists' sources. There are none unless SourcesByList.
func (k *Keys) Announce(lists ...string) []Write {
	if !k.SourcesByList || len(lists) == 0 {
		return nil
	}
	return []Write{append(Write{"SADD", k.Lists}, lists...)}
}

// Holds reports whether the collection can have jobs in the state.
func (c Collection) Holds(state State) bool {
	return c.State == state || c.WithRetries && state == Retrying
}

// StateOf returns the state of a job that is in the collection.
func (c Collection) StateOf(job *Job) State {
	switch {
	case !c.WithRetries:
		return c.State
	case job.Failures > 0:
		return Retrying
	default:
		return Scheduled
	}
}

// ListOf returns the list in which a member of a Source, or of a Bucket, belongs.
func (c Collection) ListOf(payload string) string {
	if c.List != "" {
		return c.List
	}
	return ListOf(payload)
}
