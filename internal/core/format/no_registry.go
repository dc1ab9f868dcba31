package format

import "time"

// noRegistry is for a format whose stock workers keep no record of themselves, and no counters.
type noRegistry struct{}

func (noRegistry) Register(Process, []Busy, time.Time) []Write { return nil }
func (noRegistry) Unregister(Process) []Write                  { return nil }
func (noRegistry) Count(Process, *Tally, time.Time) []Write    { return nil }
func (noRegistry) WorkerSet() string                           { return "" }
func (noRegistry) InfoKey(string) string                       { return "" }
func (noRegistry) ListsOf(string, string) []string             { return nil }
func (noRegistry) WorkKeys(string) []Collection                { return nil }
func (noRegistry) Abandon(string, []Busy, time.Time) []Write   { return nil }
