package format

import (
	"time"
)

func (s sidekiq) WorkerSet() string { return s.Prefix + "processes" }

func (s sidekiq) WorkKeys(id string) []Collection {
	var hashes []Collection
	for _, key := range s.workKeys(Process{ID: id}) {
		hashes = append(hashes, Collection{Key: key, Kind: Hash, State: Running, Stock: true})
	}
	return hashes
}

// Abandon leaves the jobs alone: the record of them is seconds old, so some have finished and others are missing.
func (s sidekiq) Abandon(id string, _ []Busy, _ time.Time) []Write {
	return s.Unregister(Process{ID: id})
}
