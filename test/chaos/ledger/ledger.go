// Package ledger records every run of every job in a file. Each entry is one
// write to the kernel, so it outlives a killed worker and never passes through Redis.
package ledger

import (
	"encoding/binary"
	"os"
	"time"
)

// Event is a point in a run.
type Event uint8

// A run has Started and then one of the others, unless it was killed.
const (
	Started Event = iota
	Interrupted
	Succeeded
	// Failed runs may be retried, Refused ones are dead, and Discarded ones are dropped by a rule.
	Failed
	Refused
	Discarded
	// Crashed runs go on to end a process that they share with others.
	Crashed
)

func (e Event) String() string {
	return [...]string{"started", "interrupted", "succeeded", "failed", "refused", "discarded", "crashed"}[e]
}

// Entry is one event of one run.
type Entry struct {
	UnixNano int64
	Job      uint32
	Worker   uint16
	Attempt  uint8
	Event    Event
}

// Writer appends to a ledger. Any number of goroutines and processes may do so at once.
type Writer struct {
	file   *os.File
	worker uint16
}

// Open returns the Writer of one worker.
func Open(path string, worker int) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return &Writer{file, uint16(worker)}, err
}

// Record appends an entry. It panics if it cannot, since the ledger would be false.
func (w *Writer) Record(job, attempt int, event Event) {
	entry := Entry{time.Now().UnixNano(), uint32(job), w.worker, uint8(attempt), event}
	if err := binary.Write(w.file, binary.LittleEndian, entry); err != nil {
		panic(err)
	}
}

// Close closes the file.
func (w *Writer) Close() error { return w.file.Close() }

// Read returns the entries so far, oldest first.
func Read(path string) ([]Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(data)/binary.Size(Entry{}))
	_, err = binary.Decode(data, binary.LittleEndian, entries)
	return entries, err
}
