package format

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// StockRegistry is how a format's own workers show themselves in Redis.
type StockRegistry interface {
	// WorkerSet is the set of the stock workers' ids, each of which starts with "host:pid". It is "" if they keep none.
	WorkerSet() string
	// InfoKey is the hash whose field "info" describes a worker, or "" if its id says all.
	InfoKey(id string) string
	// ListsOf returns the lists and patterns that a worker serves.
	ListsOf(id, info string) []string
	// WorkKeys hold the records of the worker's running jobs, for ReadWork.
	WorkKeys(id string) []Collection
	// Abandon returns the writes that clear up after a worker that died with these jobs.
	Abandon(id string, busy []Busy, now time.Time) []Write
}

// StockPID returns the process id in a member of the WorkerSet, or zero.
func StockPID(id string) int {
	_, rest, _ := strings.Cut(id, ":")
	// node-resque's MultiWorker numbers its workers as "pid+1".
	pid, _ := strconv.Atoi(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789")))
	return pid
}

// WithStockPID returns the id that the same worker would have in another process.
func WithStockPID(id string, pid int) string {
	return strings.Replace(id, ":"+strconv.Itoa(StockPID(id)), ":"+strconv.Itoa(pid), 1)
}

// ReadWork reads a stock worker's record of a running job. An unreadable one is still a job.
func ReadWork(f Format, record, classPath string) Busy {
	var busy Busy
	if tooDeep(record) {
		return busy
	}
	work := gjson.Parse(record).Map()
	// Sidekiq quotes the payload and Resque embeds it. String gives the JSON of either.
	busy.Job = Job{Payload: work["payload"].String(), List: work["queue"].String()}
	_ = f.Parse(&busy.Job, classPath) // It fills in what it can.
	busy.Started = readResqueTime(work["run_at"].Str)
	if busy.Started.IsZero() {
		busy.Started = readTime(work["run_at"])
	}
	return busy
}
