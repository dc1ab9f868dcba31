package format

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
)

// StockWorker knows how a format's own worker is started and stopped, and how it shows itself in Redis.
type StockWorker interface {
	// Environ adds to environ the variables by which the stock libraries find the
	// Queue. An empty redisURL leaves the connection to the app.
	Environ(queue config.Queue, redisURL string, environ []string) []string
	// Launch says how to run the native handler's command, given its environment and the host's name.
	Launch(w config.Worker, environ []string, host string) (Launch, error)

	// Roster is the set of the stock workers' ids, each of which starts with "host:pid".
	Roster() string
	// WorkReads returns commands that each reply with a list of the worker's running jobs, for ReadWork.
	WorkReads(id string) [][]string
	// Abandon returns the writes that clear up after a worker that died with these jobs.
	Abandon(id string, busy []Busy, now time.Time) []Write
}

// Launch is a way to run stock workers.
type Launch struct {
	Command []string
	// Copies of the command make up the concurrency.
	Copies int
	// Host is the name under which they register.
	Host string
	// Stop lets running jobs finish. Cut, if set, has to follow to end them.
	Stop, Cut syscall.Signal
}

// StockWorkerFor returns the stock worker of a keyspace.
func StockWorkerFor(space config.Keyspace) StockWorker {
	return For(space).(StockWorker)
}

// StockPID returns the process id in a member of the Roster, or zero.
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
	if busy.Started = readResqueTime(work["run_at"].Str); busy.Started.IsZero() {
		busy.Started = readTime(work["run_at"])
	}
	return busy
}

// lookup returns a variable's value. As for a new process, the last one counts.
func lookup(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// withRedisURL sets REDIS_URL unless the app has its own, which may be a cache's.
func withRedisURL(environ []string, redisURL string) []string {
	if lookup(environ, "REDIS_URL") != "" {
		return environ
	}
	return append(environ, "REDIS_URL="+redisURL)
}
