package format

import (
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
)

// Process describes a worker. It is stored in the worker's record, so that
// whoever recovers the worker can also unregister it.
type Process struct {
	// ID is "name:pid:nonce", and new at every registration.
	ID string `json:"id"`
	// Name is the pod's.
	Name        string       `json:"name"`
	PID         int          `json:"pid"`
	Queue       config.Queue `json:"queue"`
	Concurrency int          `json:"concurrency"`
	StartedAt   time.Time    `json:"startedAt"`
	Version     string       `json:"version"`

	// Listings, if there are any, are the processes that the stock tools see in place of the worker.
	Listings []Listing `json:"listings,omitempty"`

	Quiet     bool          `json:"quiet,omitempty"`
	RSSBytes  int           `json:"rssBytes,omitempty"`
	RoundTrip time.Duration `json:"roundTrip,omitempty"`
	// Processes are the handler's resident ones, if it has any.
	Processes []capacity.Process `json:"processes,omitempty"`
}

// Listing is how one of the app's own processes describes itself to the stock tools.
type Listing struct {
	ID string `json:"id"`
	// The rest is not needed to unregister it. Info is JSON.
	PID      int    `json:"-"`
	Info     string `json:"-"`
	RSSBytes int    `json:"-"`
}

// ListedID is the id by which the stock tools know the worker, or the first of its processes.
func (p Process) ListedID() string {
	if len(p.Listings) > 0 {
		return p.Listings[0].ID
	}
	return p.ID
}

// NewWorkerID returns a fresh Process.ID.
func NewWorkerID(name string, pid int) string {
	return strings.ReplaceAll(name, ":", "-") + ":" + strconv.Itoa(pid) + ":" + NewID()[:12]
}

// WorkerName returns the name inside a Process.ID.
func WorkerName(id string) string {
	name, _, _ := strings.Cut(id, ":")
	return name
}

func (p Process) listNames() []string {
	names := make([]string, len(p.Queue.Lists))
	for i, list := range p.Queue.Lists {
		names[i] = list.Name
	}
	return names
}

// Busy is a running job.
type Busy struct {
	Job     Job
	Started time.Time
	// Thread and Listing are the app's ids for the thread and the process that run it, if it has any.
	Thread, Listing string
}

// These keep a heartbeat small: it shows this many slots, and this many bytes of their payloads.
const (
	maxShownSlots = 1000
	maxShownBytes = 512 << 10
)

// shownPayload is the payload of one of `among` running jobs.
func (b Busy) shownPayload(among int) string {
	share := maxShownBytes / max(among, 16)
	if len(b.Job.Payload) <= share {
		return b.Job.Payload
	}
	return Abridge(b.Job.Payload, share)
}

// Signal is a command from a stock tool.
type Signal int

// What a stock tool can ask of a worker.
const (
	NoSignal Signal = iota
	Quiet
	Stop
	DumpStacks
)

// ParseSignal reads an entry of Keys.Signals.
func ParseSignal(name string) Signal {
	return map[string]Signal{"TSTP": Quiet, "USR1": Quiet, "TERM": Stop, "TTIN": DumpStacks}[name]
}

// increments returns a write for each key, unless there is nothing to add.
func increments(by int, keys ...string) []Write {
	var writes []Write
	for _, key := range keys {
		if by > 0 {
			writes = append(writes, Write{"INCRBY", key, strconv.Itoa(by)})
		}
	}
	return writes
}

func expire(key string, after time.Duration) Write {
	return Write{"EXPIRE", key, strconv.Itoa(int(after.Seconds()))}
}
