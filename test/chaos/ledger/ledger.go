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

// A run that was killed has only Started.
const (
	Started Event = iota
	Ended
	Interrupted
)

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
