package format

import (
	"time"
)

func (s sidekiq) WorkerSet() string { return s.Prefix + "processes" }

func (s sidekiq) WorkReads(id string) [][]string {
	var reads [][]string
	for _, key := range s.workKeys(Process{ID: id}) {
		reads = append(reads, []string{"HVALS", key})
	}
	return reads
}

// Abandon leaves the jobs alone: the record of them is seconds old, so some have finished and others are missing.
func (s sidekiq) Abandon(id string, _ []Busy, _ time.Time) []Write {
	return s.Unregister(Process{ID: id})
}
