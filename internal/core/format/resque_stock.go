package format

import (
	"strings"
	"time"
)

// ResqueDirtyExit is php-resque's class for a job whose process died.
const ResqueDirtyExit = "Resque_Job_DirtyExitException"

func (r resque) WorkerSet() string { return r.Prefix + "workers" }

func (r resque) InfoKey(string) string { return "" }

// ListsOf reads an id, which is "host:pid:lists".
func (r resque) ListsOf(id, _ string) []string {
	parts := strings.SplitN(id, ":", 3)
	return strings.Split(parts[len(parts)-1], ",")
}

func (r resque) WorkKeys(id string) []Collection {
	return []Collection{{Key: r.Prefix + "worker:" + id, Kind: String, State: Running, Stock: true}}
}

// Abandon does what no stock worker will, since no other pod has this one's
// host name. Its failure records are open to the sweep.
func (r resque) Abandon(id string, busy []Busy, now time.Time) []Write {
	var writes []Write
	for _, b := range busy {
		if Check(b.Job.Payload) != nil {
			continue
		}
		writes = append(writes, Write{"RPUSH", r.Dead.Key, object(
			field{"failed_at", quote(resqueTime(now))},
			field{"payload", b.Job.Payload},
			field{"exception", quote(ResqueDirtyExit)},
			field{"error", quote("the worker ended while it ran the job")},
			field{"backtrace", "[]"},
			field{"worker", quote(id)},
			field{"queue", quote(b.Job.List)},
		)})
	}
	key := r.Prefix + "worker:" + id
	keys := Write{"DEL", key, key + ":started", r.Prefix + "stat:processed:" + id, r.Prefix + "stat:failed:" + id}
	// A heartbeat left behind would have the Ruby and Node pruners record the job again.
	name := strings.Join(strings.SplitN(id+"::", ":", 3)[:2], ":")
	return append(writes,
		Write{"SREM", r.WorkerSet(), id}, append(keys, r.Prefix+"worker:ping:"+name), Write{"HDEL", r.WorkerSet() + ":heartbeat", id})
}
