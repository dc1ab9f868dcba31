package format

import (
	"encoding/json"
	"time"
)

func (s sidekiq) WorkerSet() string { return s.Prefix + "processes" }

func (s sidekiq) InfoKey(id string) string { return s.Prefix + id }

func (s sidekiq) ListsOf(_, info string) []string {
	var process struct{ Queues []string }
	_ = json.Unmarshal([]byte(info), &process) // A process that has expired has none.
	return process.Queues
}

func (s sidekiq) WorkKeys(id string) []Collection {
	var hashes []Collection
	for _, key := range s.workKeys(id) {
		hashes = append(hashes, Collection{Key: key, Kind: Hash, State: Running, Stock: true})
	}
	return hashes
}

// Abandon leaves the jobs alone: the record of them is seconds old, so some have finished and others are missing.
func (s sidekiq) Abandon(id string, _ []Busy, _ time.Time) []Write {
	return s.Unregister(Process{ID: id})
}
